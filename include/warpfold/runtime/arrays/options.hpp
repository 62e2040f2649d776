// How the views and the named options of a C++ call reach a formula's operands.
#pragma once

#include <warpfold/op/math.hpp>
#include <warpfold/runtime/arrays/call.hpp>
#include <warpfold/runtime/arrays/view.hpp>

namespace warpfold::detail {

/// An operand's name as a template argument, which a string cannot be in C++17.
WF_HOST_DEVICE constexpr uint64_t key_of(const char* name) {
  uint64_t key = 0;
  for (; name != nullptr && *name != '\0'; ++name) key = key * 131 + uint64_t(*name);
  return key;
}

/// Gives a number or an array to the operand of that name, and `next` to the array after it.
template <uint64_t Key, class Value, class Next = none>
struct named_option {
  Value value;
  Next next = {};
};

template <uint64_t Key, class Value>
named_option<Key, Value> option(const Value& value) {
  return {value};
}

template <class Option>
inline constexpr uint64_t key_in = 0;
template <uint64_t Key, class Value, class Next>
inline constexpr uint64_t key_in<named_option<Key, Value, Next>> = Key;

template <class Option, class... All>
inline constexpr int times_given = (0 + ... + int{key_in<All> == key_in<Option>});

/// Or -1.
template <class Operand, size_t Count>
constexpr int place_of(uint64_t key, const Operand (&operands)[Count]) {
  for (size_t k = 0; k < Count; ++k) {
    if (key != 0 && key_of(operands[k].name) == key) return int(k);
  }
  return -1;
}

template <class Formula, class Option>
inline constexpr int array_named_by = place_of(key_in<Option>, Formula::declared.arrays);
template <class Formula, class Option>
inline constexpr int scalar_named_by = place_of(key_in<Option>, Formula::declared.scalars);

template <class Formula, class Option>
inline constexpr bool takes =
    array_named_by<Formula, Option> >= 0 || scalar_named_by<Formula, Option> >= 0;

template <class Formula, int K, class Array>
void give_array(formula_call& call, [[maybe_unused]] const Array& array) {
  static_assert(is_shaped<Array>, "warpfold: in this call, every array is a wf::view or an mdspan");
  static_assert(moves_as_bytes<item_of<Array>> && sizeof(item_of<Array>) <= max_item_bytes,
                "warpfold: an item must be trivially copyable, and no larger than 256 bytes");
  static_assert(
      !Formula::declared.arrays[K].is_written || !stl::is_const_v<typename element_of<Array>::type>,
      "warpfold: the output must have items that can be written");
  if constexpr (is_shaped<Array>) {  // so that no second error follows from the first
    call.arrays[K] = untyped(call.declared->arrays[K].label, detail::view_of(array));
  }
}

/// Does nothing with an option that the formula does not take.
template <class Formula, class Option>
void give_option([[maybe_unused]] formula_call& call, [[maybe_unused]] const Option& given) {
  constexpr int k = array_named_by<Formula, Option>;
  if constexpr (k >= 0) {
    give_array<Formula, k>(call, given.value);
    if constexpr (is_given<decltype(given.next)>) give_array<Formula, k + 1>(call, given.next);
  } else if constexpr (takes<Formula, Option>) {
    call.scalars[scalar_named_by<Formula, Option>] = given.value;
  }
}

}  // namespace warpfold::detail
