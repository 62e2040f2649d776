// Reads the fields of a symbol that hold numbers: its group and its type.
#pragma once

#include <warpfold/op/type_name.hpp>

namespace warpfold::detail::bridge {

WF_INLINE constexpr bool is(const char* text, const char* word) {
  const char* rest = after(text, word);
  return rest != nullptr && *rest == 0;
}

WF_INLINE constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// A positive number, and the text after it.
struct numeral {
  int value = 0;
  const char* rest;

  WF_INLINE constexpr explicit numeral(const char* text) : rest(text) {
    if (*rest == '0') return;
    for (; is_digit(*rest) && value < 10000; ++rest) value = 10 * value + (*rest - '0');
  }
};

/// N if `text` is `word` and then N, and otherwise 0.
WF_INLINE constexpr int number_after(const char* text, const char* word) {
  const char* digits = after(text, word);
  return digits != nullptr && *numeral(digits).rest == 0 ? numeral(digits).value : 0;
}

enum class kind { unknown, warp, row, block, cluster, grid };

/// The 128 of block128 or of row128in256.
WF_INLINE constexpr int size_in(const char* group) {
  while (*group != 0 && !is_digit(*group)) ++group;
  return numeral(group).value;
}

/// The 256 of row128in256.
WF_INLINE constexpr int block_in(const char* group) {
  const char* sizes = after(group, "row");
  return sizes != nullptr ? number_after(numeral(sizes).rest, "in") : 0;
}

WF_INLINE constexpr kind kind_of(const char* group) {
  if (number_after(group, "warp") != 0) return kind::warp;
  if (number_after(group, "row") != 0 || block_in(group) != 0) return kind::row;
  if (is(group, "block") || number_after(group, "block") != 0) return kind::block;
  if (is(group, "cluster")) return kind::cluster;
  return is(group, "grid") ? kind::grid : kind::unknown;
}

constexpr int number_types = 14;

/// The number's place in this list, plus number_types times the 4 of f32x4. Otherwise -1.
WF_INLINE constexpr int type_code(const char* type) {
  const char* const names[number_types] = {"i8",  "i16", "i32",  "i64", "u8",  "u16",    "u32",
                                           "u64", "f16", "bf16", "f32", "f64", "fltflt", "dbldbl"};
  for (int place = 0; place < number_types; ++place) {
    const char* rest = after(type, names[place]);
    if (rest != nullptr && (*rest == 0 || number_after(rest, "x") != 0)) {
      return place + number_types * number_after(rest, "x");
    }
  }
  return -1;
}

}  // namespace warpfold::detail::bridge
