// Which bytes of a type are padding, as far as the host's compiler can tell.
#pragma once

#include <warpfold/hw/types.hpp>

namespace warpfold::detail {

template <class T>
struct bytes_of {
  unsigned char at[sizeof(T)];
};

/// Whether byte `Index` of a T is known to belong to a member. A byte of padding has no value in a
/// constant expression, and neither has any byte of a type that cannot be made from bytes there.
template <class T, size_t Index, class = void>
inline constexpr bool is_member_byte = false;
#if defined(__has_builtin)
#if __has_builtin(__builtin_bit_cast)
template <class T>
constexpr unsigned char byte_of_zeroed(size_t index) {
  return __builtin_bit_cast(bytes_of<T>, __builtin_bit_cast(T, bytes_of<T>{})).at[index];
}
template <class T, size_t Index>
inline constexpr bool is_member_byte<T, Index, stl::enable_if_t<byte_of_zeroed<T>(Index) == 0>> =
    true;
#endif
#endif

}  // namespace warpfold::detail
