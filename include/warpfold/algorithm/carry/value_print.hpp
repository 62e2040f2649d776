// A fingerprint of a value of any type. It leaves out padding, which differs between equal values.
#pragma once

#include <type_traits>
#include <utility>
#include <warpfold/algorithm/carry/terms.hpp>
#include <warpfold/hw/padding.hpp>

namespace warpfold::detail {

template <class T, size_t... Index>
bytes_of<T> member_mask(std::index_sequence<Index...> /*all*/) {
  if constexpr (std::has_unique_object_representations_v<T> || is_number<T>) {
    return {{(void(Index), uint8_t{0xff})...}};
  } else {
    return {{(is_member_byte<T, Index> ? uint8_t{0xff} : uint8_t{0})...}};
  }
}

/// Compilers differ in what they know of a type, so two compare only if they have the same
/// `layout`.
struct value_print {
  uint64_t layout = 0, members = 0;

  bool differs_from(const value_print& other) const {
    return layout == other.layout && members != other.members;
  }
};

template <class T>
value_print print_of(const T& value) {
  const bytes_of<T> mask = member_mask<T>(std::make_index_sequence<sizeof(T)>{});
  bytes_of<T> members = mask;
  const auto* const bytes = reinterpret_cast<const unsigned char*>(&value);
  for (size_t i = 0; i < sizeof(T); ++i) {
    if (mask.at[i] != 0) members.at[i] = bytes[i];
  }
  return {hash_of(&mask, sizeof mask, type_term<T>().fingerprint),
          hash_of(&members, sizeof members)};
}

}  // namespace warpfold::detail
