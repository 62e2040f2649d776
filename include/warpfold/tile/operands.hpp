// How a formula declares what it reads and writes.
//
// A formula is the arithmetic of one operation along the lines of an array. It has a constant
// `declared`, and an enum that names the places in it. The checks, the layout of shared memory, the
// kernels' loads and stores, the CPU form and the Python binding all follow from that.
//
// Array 0 is the input, which gives the call its shape, and array 1 is the main output. The rest of
// a formula is in algorithm/axis/formula.hpp or algorithm/rows/formula.hpp.
#pragma once

#include <warpfold/hw/bits.hpp>
#include <warpfold/hw/memory.hpp>

namespace warpfold::detail {

constexpr int max_operands = 8;
constexpr int max_scalars = 4;
constexpr int main_input = 0;
constexpr int main_output = 1;

/// What an array has a value for. A column is one position of every line. With offsets, an array
/// per line has a value for each segment of it.
enum class per { item, line, column };

/// In a reduction, the outputs that are declared per item are per line.
enum class line_kind { inclusive, exclusive, reduce };

struct operand {
  const char* name = nullptr;   ///< as a keyword; null past the last operand
  const char* label = nullptr;  ///< in the messages of a C++ call
  per scope = per::item;
  bool is_written = false, is_optional = false, is_index = false;
  int shift = 0;
  float absent = 0;

  /// A column that is not given reads as `otherwise`.
  WF_HOST_DEVICE constexpr operand optional(float otherwise = 0) const {
    return {name, label, scope, is_written, true, is_index, shift, otherwise};
  }
  /// Its values are integers that name positions along the axis.
  WF_HOST_DEVICE constexpr operand of_indices() const {
    return {name, label, scope, is_written, is_optional, true, shift, absent};
  }
  /// In place of each item the formula sees the one before it (-1) or after it (1).
  WF_HOST_DEVICE constexpr operand neighbour(int step) const {
    return {name, label, scope, is_written, is_optional, is_index, step, absent};
  }
};

WF_HOST_DEVICE constexpr operand reads(per scope, const char* name, const char* label) {
  return {name, label, scope, false};
}
WF_HOST_DEVICE constexpr operand writes(per scope, const char* name, const char* label) {
  return {name, label, scope, true};
}

/// One finite number for the whole call.
struct scalar_operand {
  const char* name = nullptr;
  double otherwise = 0;
  bool may_be_negative = false;
};

struct declaration {
  const char* name = nullptr;
  operand arrays[max_operands] = {};
  scalar_operand scalars[max_scalars] = {};

  WF_HOST_DEVICE constexpr int count() const {
    int count = 0;
    while (count < max_operands && arrays[count].name != nullptr) ++count;
    return count;
  }

  WF_HOST_DEVICE constexpr bool has_later_neighbour() const {
    bool has = false;
    for (const operand& each : arrays) has = has || each.shift > 0;
    return has;
  }

  /// A set of arrays has a bit for each.
  WF_HOST_DEVICE constexpr unsigned inputs(per scope) const { return those(scope, false); }
  WF_HOST_DEVICE constexpr unsigned outputs(per scope) const { return those(scope, true); }

  WF_HOST_DEVICE constexpr unsigned those(per scope, bool are_written) const {
    unsigned set = 0;
    for (int k = 0; k < max_operands && arrays[k].name != nullptr; ++k) {
      if (arrays[k].scope == scope && arrays[k].is_written == are_written) set |= 1U << k;
    }
    return set;
  }
};

WF_INLINE constexpr bool is_in(unsigned set, int k) { return (set >> k & 1) != 0; }

/// The set of the places that are true.
template <bool... Is>
WF_HOST_DEVICE constexpr unsigned set_where() {
  unsigned set = 0;
  unsigned bit = 1;
  ((set |= Is ? bit : 0, bit *= 2), ...);
  return set;
}

/// How many of the set's arrays come before array k.
WF_INLINE constexpr int rank_in(unsigned set, int k = max_operands) {
  int rank = 0;
  for (int earlier = 0; earlier < k; ++earlier) rank += int{is_in(set, earlier)};
  return rank;
}

/// A set as template arguments, so that each of its arrays can have code and a type of its own.
template <int... K>
struct operand_list {};
template <unsigned Set, int Left, int... Later>
struct list_of_set
    : stl::conditional_t<is_in(Set, Left - 1), list_of_set<Set, Left - 1, Left - 1, Later...>,
                         list_of_set<Set, Left - 1, Later...>> {};
template <unsigned Set, int... All>
struct list_of_set<Set, 0, All...> {
  using type = operand_list<All...>;
};
template <unsigned Set>
using operands_in = typename list_of_set<Set, max_operands>::type;
template <class Formula>
using all_operands = operands_in<(1U << Formula::declared.count()) - 1>;

constexpr int max_line_dimensions = 7;

/// Where an array's values lie. Strides are in bytes.
struct line_array {
  uintptr_t origin;  ///< 0 if the array is not given
  int64_t along;     ///< to the next position, or in an array per line to the next segment
  int64_t across[max_line_dimensions];

  WF_INLINE bool is_given() const { return origin != 0; }
};

/// A scan of float sums along an axis may have more arrays like init's, at equal steps after it. It
/// adds each in turn, as it does a stored_list.
struct init_rows {
  int count;
  int64_t bytes_apart;
};

/// A call's operands as a kernel gets them. The other axes are merged into as few dimensions as
/// they can be, the innermost first.
template <class Array>
struct line_operands {
  int64_t length;
  int dimensions;
  int64_t extents[max_line_dimensions];
  double scalars[max_scalars];
  Array arrays[max_operands];
};

/// An item in global memory, as the widest words that its alignment allows. Items move as words
/// because in place the output may have another type than the input.
template <class T>
using stored_words =
    words_of<T,
             stl::remove_extent_t<decltype(hw::storage_of<array<uint8_t, int{alignof(T)}>>::at)>>;

template <class T, class As = T, bool MayBeShared = false>
WF_INLINE As load_item(uintptr_t address) {
  stored_words<T> words;
  WF_UNROLL
  for (auto& word : words.at) {
    hw::load(word, hw::pointer_to<const void, MayBeShared>(address));
    address += sizeof(word);
  }
  return detail::bit_cast<As>(words);
}

/// As load_item, for an item that is read once, by a kernel that writes little.
template <class T, class As = T>
WF_INLINE As stream_item(uintptr_t address) {
  stored_words<T> words;
  WF_UNROLL
  for (auto& word : words.at) {
    hw::load_once(word, hw::global_pointer<const void>(address));
    address += sizeof(word);
  }
  return detail::bit_cast<As>(words);
}

template <class T, bool MayBeShared = false, class As>
WF_INLINE void store_item(uintptr_t address, const As& item) {
  const auto words = detail::bit_cast<stored_words<T>>(item);
  WF_UNROLL
  for (const auto& word : words.at) {
    hw::store(hw::pointer_to<void, MayBeShared>(address), word);
    address += sizeof(word);
  }
}

}  // namespace warpfold::detail
