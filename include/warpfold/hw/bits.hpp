// Objects as raw bytes, and operations on the bits of a word.
#pragma once

#include <warpfold/hw/types.hpp>

namespace warpfold {

/// N items that one thread holds. Unlike std::array, it works in device code.
template <class T, int N>
struct array {
  T at[N];

  WF_INLINE constexpr T& operator[](int index) { return at[index]; }
  WF_INLINE constexpr const T& operator[](int index) const { return at[index]; }
  WF_INLINE constexpr T* begin() { return at; }
  WF_INLINE constexpr const T* begin() const { return at; }
  WF_INLINE constexpr T* end() { return at + N; }
  WF_INLINE constexpr const T* end() const { return at + N; }
  static WF_INLINE constexpr int size() { return N; }
};

}  // namespace warpfold

namespace warpfold::detail {

using warpfold::array;

/// Room for a T that need not have a default constructor.
template <class T>
union uninitialized {
  T object;
  WF_INLINE uninitialized() {}  // NOLINT(modernize-use-equals-default): the default is deleted
};

template <class T>
inline constexpr bool is_int128 =
    sizeof(T) == 16 && (stl::is_same_v<T, widest_int> || stl::is_same_v<T, widest_uint>);

/// The first bytes of `from` as a To. Bytes that `from` lacks are zero.
template <class To, class From>
WF_INLINE To bit_cast(const From& from) {
  // nvcc would copy a 128-bit integer through local memory.
  if constexpr (is_int128<From>) {
    return detail::bit_cast<To>(array<uint64_t, 2>{{uint64_t(from), uint64_t(from >> 32 >> 32)}});
  } else if constexpr (is_int128<To>) {
    const auto halves = detail::bit_cast<array<uint64_t, 2>>(from);
    return To(widest_uint{halves.at[1]} << 32 << 32 | halves.at[0]);
  } else if constexpr (stl::is_same_v<To, bool>) {
    return detail::bit_cast<uint8_t>(from) != 0;  // a byte past the end need not be 0 or 1
  } else {
    uninitialized<To> to;
    if constexpr (sizeof(To) > sizeof(From)) hw::zero_bytes<sizeof(To)>(&to.object);
    // nvcc reads what it only copies as bytes one at a time, if that is in global memory.
    const stl::conditional_t<hw::device_pass, From, const From&> source = from;
    hw::copy_bytes(&to.object, &source, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to.object;
  }
}

/// A T of zero bytes, to stand where a value is required and will not be used.
template <class T>
WF_INLINE T blank() {
  return detail::bit_cast<T>(uint8_t{0});
}

/// A T as the whole number of Words that covers it.
template <class T, class Word = uint32_t>
using words_of = array<Word, (sizeof(T) + sizeof(Word) - 1) / sizeof(Word)>;

/// `first ? a : b` on references chooses between addresses, which forces both into local memory.
template <class T>
WF_INLINE T choose(bool first, T a, T b) {  // NOLINT(performance-unnecessary-value-param)
  if (first) return a;
  return b;
}

template <class T>
WF_INLINE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
WF_INLINE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}
template <class T>
WF_INLINE constexpr T clamped(T x, T low, T high) {
  return lesser(greater(x, low), high);
}

/// How many of `each` it takes to cover `count`, which is not negative.
WF_INLINE constexpr int covering(int count, int each) {
  return int((unsigned(count) + unsigned(each) - 1) / unsigned(each));
}

WF_INLINE constexpr bool is_power_of_two(int x) { return x > 0 && (x & (x - 1)) == 0; }

/// The least power of two that is not below `x`. For constants: at run time use hw::highest_bit.
WF_INLINE constexpr int power_of_two_from(int x) {
  int power = 1;
  while (power < x) power *= 2;
  return power;
}

WF_INLINE constexpr int log2_of(int power) { return power <= 1 ? 0 : 1 + log2_of(power / 2); }

/// `unit` is a power of two.
WF_INLINE constexpr int round_up(int x, int unit) { return (x + unit - 1) & -unit; }

namespace hw {

/// The position of the highest set bit. `word` is not 0.
WF_INLINE int highest_bit(uint32_t word) {
#if defined(__CUDA_ARCH__)
  return 31 - __clz(int(word));
#else
  return 31 - __builtin_clz(word);
#endif
}

/// The position of the lowest set bit. `word` is not 0.
WF_INLINE int lowest_bit(uint32_t word) { return highest_bit(word & (0 - word)); }

WF_INLINE int set_bits(uint32_t word) {
#if defined(__CUDA_ARCH__)
  return __popc(word);
#else
  return __builtin_popcount(word);
#endif
}

/// A choice that stays one instruction. The compiler would turn a row of them on one condition into
/// a branch, and diverge around the shuffles in between.
WF_INLINE uint32_t select(bool first, uint32_t a, uint32_t b) {
#if defined(__CUDA_ARCH__)
  asm("{.reg .pred p; setp.ne.u32 p, %3, 0; selp.b32 %0, %1, %2, p;}"
      : "=r"(a)
      : "r"(a), "r"(b), "r"(int{first}));
  return a;
#else
  return first ? a : b;
#endif
}

/// Swaps the words if `bits` has Bit, with no branch. Tests of several bits of one word share its
/// register, where each condition given to `select` would hold one of its own.
template <int Bit>
WF_INLINE void swap_if_bit(int bits, uint32_t& a, uint32_t& b) {
  const uint32_t first = a;
  const uint32_t second = b;
#if defined(__CUDA_ARCH__)
  asm("{.reg .pred p; .reg .b32 bit; and.b32 bit, %4, %5; setp.ne.u32 p, bit, 0;"
      " selp.b32 %1, %2, %3, p; selp.b32 %0, %3, %2, p;}"
      : "=&r"(a), "=&r"(b)
      : "r"(first), "r"(second), "r"(bits), "n"(Bit));
#else
  a = (bits & Bit) != 0 ? second : first;
  b = (bits & Bit) != 0 ? first : second;
#endif
}

/// One predicated add, where the compiler would select and then add.
WF_INLINE uint32_t add_if(bool wanted, uint32_t sum, uint32_t addend) {
#if defined(__CUDA_ARCH__)
  asm("{.reg .pred p; setp.ne.u32 p, %2, 0; @p add.u32 %0, %0, %1;}"
      : "+r"(sum)
      : "r"(addend), "r"(int{wanted}));
  return sum;
#else
  return wanted ? sum + addend : sum;
#endif
}

/// The four bytes that start `bytes` into the pair (low, high), for `bytes` from 0 to 3.
WF_INLINE uint32_t shift_bytes(uint32_t low, uint32_t high, int bytes) {
#if defined(__CUDA_ARCH__)
  return __funnelshift_r(low, high, 8 * bytes);
#else
  return uint32_t((low | uint64_t{high} << 32) >> 8 * bytes);
#endif
}

/// Byte i of the result is the byte of the pair (low, high) that hex digit i of `picks` names.
WF_INLINE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t picks) {
#if defined(__CUDA_ARCH__)
  return __byte_perm(low, high, picks);
#else
  const uint64_t pair = low | uint64_t{high} << 32;
  uint32_t picked = 0;
  for (int i = 0; i < 4; ++i) picked |= uint32_t(pair >> 8 * (picks >> 4 * i & 7) & 0xff) << 8 * i;
  return picked;
#endif
}

/// That byte of the word, in one instruction. Left to itself the compiler shifts and then masks.
WF_INLINE uint8_t byte_of(uint32_t word, int index) {
  const uint32_t byte = pick_bytes(word, 0, 0x4440 + index);
#if defined(__CUDA_ARCH__)
  __builtin_assume(byte <= 0xff);
#endif
  return uint8_t(byte);
}

/// `sum` plus each byte of `bytes` times the same byte of `weights`, which is 0 or 1.
template <bool Signed>
WF_INLINE uint32_t add_bytes(uint32_t sum, uint32_t bytes, uint32_t weights) {
#if defined(__CUDA_ARCH__)
  return Signed ? uint32_t(__dp4a(int(bytes), int(weights), int(sum)))
                : __dp4a(bytes, weights, sum);
#else
  for (int i = 0; i < 32; i += 8) {
    const uint32_t byte = bytes >> i & 0xff;
    sum += (Signed ? (byte ^ 0x80) - 0x80 : byte) * (weights >> i & 1);
  }
  return sum;
#endif
}

/// A pointer that the compiler knows is into global memory, so that it uses that space's loads and
/// stores and not the slower generic ones.
template <class T>
WF_INLINE T* global_pointer(uintptr_t address) {
#if defined(__CUDA_ARCH__)
  return static_cast<T*>(__cvta_global_to_generic(address));
#else
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
#endif
}

/// For an address that several branches turn into a global_pointer. If nvcc 13 or NVRTC 13 merges
/// those conversions, its search for their memory space may never end.
WF_INLINE uintptr_t kept_apart(uintptr_t address) {
#if defined(__CUDA_ARCH__)
  asm volatile("" : "+l"(address));
#endif
  return address;
}
/// For a place in shared memory that the compiler should step from, and not work out anew.
WF_INLINE int kept_apart(int place) {
#if defined(__CUDA_ARCH__)
  asm("" : "+r"(place));
#endif
  return place;
}

/// A global_pointer, unless it MayBeShared: then the address is that of a pointer into either
/// memory.
template <class T, bool MayBeShared>
WF_INLINE T* pointer_to(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return MayBeShared ? reinterpret_cast<T*>(address) : global_pointer<T>(address);
}

/// What a T is moved as when its address is a multiple of the largest power of two, up to a chunk,
/// that divides its size.
template <class T>
using storage_of = words_of<
    T, stl::conditional_t<
           sizeof(T) % 16 == 0, chunk,
           stl::conditional_t<
               sizeof(T) % 8 == 0, uint64_t,
               stl::conditional_t<sizeof(T) % 4 == 0, uint32_t,
                                  stl::conditional_t<sizeof(T) % 2 == 0, uint16_t, uint8_t>>>>>;

/// Reads one word of a storage_of, from memory that may hold other types at other times.
template <class Word>
WF_INLINE void load(Word& word, const void* from) {
#if defined(__CUDA_ARCH__)
  word = *static_cast<const Word*>(from);
#else
  copy_bytes(&word, __builtin_assume_aligned(from, sizeof(Word)), sizeof(Word));
#endif
}

template <class Word>
WF_INLINE void store(void* to, const Word& word) {
#if defined(__CUDA_ARCH__)
  *static_cast<Word*>(to) = word;
#else
  copy_bytes(__builtin_assume_aligned(to, sizeof(Word)), &word, sizeof(Word));
#endif
}

}  // namespace hw
}  // namespace warpfold::detail
