// How wf::cpu reads and writes the arrays of a call along an axis.
//
// The arithmetic works on buffers of values, and reaches the arrays through these few functions. So
// it is compiled once for each Math, whatever the types of the items.
#pragma once

#include <warpfold/algorithm/axis/call.hpp>

namespace warpfold::detail::on_cpu {

/// Some positions of some neighbouring lines.
struct patch_of_lines {
  const line_set* set;
  uintptr_t origins[line_roles];  ///< of the first line
  int lines;
  int64_t first;
  int positions;
  int pitch;  ///< from one line's values to the next one's, in the buffer

  uintptr_t address(int role, int line, int64_t along) const {
    const line_array& array = set->arrays[role];
    return origins[role] + uintptr_t(line * array.across[0] + along * array.along);
  }

  /// Calls `visit(address, second address, position, place in the buffer)` for each item of that
  /// role's array and the next role's, in the order that the first has in memory.
  template <class Visit>
  void for_each(int role, Visit visit) const {
    struct step {
      int count;
      int64_t bytes, second_bytes, positions, places;
    };
    const line_array* arrays = set->arrays + role;
    step inner{positions, arrays[0].along, arrays[1].along, 1, 1};
    step outer{lines, arrays[0].across[0], arrays[1].across[0], 0, pitch};
    if (lies_across(arrays[0])) std::swap(inner, outer);
    const uintptr_t corner = address(role, 0, first);
    const uintptr_t second_corner = address(role + 1, 0, first);
    const int64_t start = first;
    for (int64_t i = 0; i < outer.count; ++i) {
      for (int64_t j = 0; j < inner.count; ++j) {
        visit(corner + uintptr_t(i * outer.bytes + j * inner.bytes),
              second_corner + uintptr_t(i * outer.second_bytes + j * inner.second_bytes),
              start + i * outer.positions + j * inner.positions,
              i * outer.places + j * inner.places);
      }
    }
  }
};

template <class Value>
struct line_access {
  void (*gather)(const patch_of_lines& from, Value* values);
  void (*scatter)(const patch_of_lines& to, const Value* values);
  Value (*read_start)(uintptr_t address);
  void (*write_result)(uintptr_t output, uintptr_t index, const Value& folded);
  void (*write_total)(uintptr_t address, const Value& folded);
};

template <class Form>
line_access<typename Form::value> access_for() {
  using value = typename Form::value;
  const auto gather = [](const patch_of_lines& from, value* values) {
    from.for_each(first_input, [&](uintptr_t item, uintptr_t gate, int64_t position, int64_t at) {
      ::new (values + at)
          value(Form::lift(load_item<typename Form::input>(item),
                           load_item<typename Form::gate>(gate), from.set->index_of(position)));
    });
  };
  const auto scatter = [](const patch_of_lines& to, const value* values) {
    to.for_each(first_output, [&](uintptr_t output, uintptr_t index, int64_t, int64_t at) {
      store_result<Form>(output, index, values[at]);
    });
  };
  line_access<value> access{gather, scatter, nullptr, store_result<Form>, store_total<Form>};
  if constexpr (is_given<typename Form::start>) {
    access.read_start = [](uintptr_t address) {
      return Form::lift_start(load_item<typename Form::start>(address));
    };
  }
  return access;
}

}  // namespace warpfold::detail::on_cpu
