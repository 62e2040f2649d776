// How wf::cpu reads and writes the arrays of a call along an axis.
//
// The arithmetic works on buffers of values, and reaches the arrays through these few functions. So
// it is compiled once for each Math, whatever the formula and the types of the items.
#pragma once

#include <warpfold/algorithm/axis/formula.hpp>
#include <warpfold/algorithm/axis/lines.hpp>

namespace warpfold::detail::on_cpu {

/// Some positions of one sequence of some neighbouring lines.
struct patch_of_lines {
  struct place {
    uintptr_t origin;  ///< of the first line
    int64_t along, across;

    uintptr_t address(int64_t line, int64_t step) const {
      return origin + uintptr_t(line * across + step * along);
    }
  };

  const line_set* set;
  const void* formula;
  place arrays[max_operands];
  int64_t segment;
  position_range sequence;
  int lines;
  int64_t first;
  int positions;
  int pitch;  ///< from one line's values to the next one's, in the buffer

  uintptr_t address_of_line(int k, int64_t line) const { return arrays[k].address(line, segment); }

  /// Calls `visit(line, position, place in the buffer)` for each item, in the order that array k
  /// has in memory.
  template <class Visit>
  void for_each(int k, Visit visit) const {
    struct step {
      int64_t count, lines, positions, places;
    };
    step inner{positions, 0, 1, 1};
    step outer{lines, 1, 0, pitch};
    if (lies_across(set->arrays[k])) std::swap(inner, outer);
    const int64_t start = first;
    for (int64_t i = 0; i < outer.count; ++i) {
      for (int64_t j = 0; j < inner.count; ++j) {
        visit(i * outer.lines + j * inner.lines, start + i * outer.positions + j * inner.positions,
              i * outer.places + j * inner.places);
      }
    }
  }
};

template <class Value>
struct line_access {
  void (*gather)(const patch_of_lines& from, Value* values);
  void (*scatter)(const patch_of_lines& to, const Value* values);
  Value (*read_init)(const patch_of_lines& from, int line);  ///< null with no array of them
  void (*write_total)(const patch_of_lines& to, int line, const Value& folded);  ///< or null
  const void* formula;
};

/// For arrays that have the types of the Form.
struct typed_memory {
  template <class T>
  static T load(const line_set& /*set*/, int /*k*/, uintptr_t address) {
    return load_item<T>(address);
  }
  template <class T>
  static void store(const line_set& /*set*/, int /*k*/, uintptr_t address, const T& item) {
    store_item<T>(address, item);
  }
};

/// The `at` of formula.hpp.
template <class Form, class Memory>
struct place_in_patch {
  const patch_of_lines& patch;
  int64_t line, position;

  bool has(int k) const { return patch.set->arrays[k].is_given(); }
  double scalar(int k) const { return patch.set->scalars[k]; }
  int64_t length() const { return patch.sequence.size(); }
  int64_t index() const { return patch.set->index_of(position); }
  bool is_first() const { return position == patch.sequence.first; }
  bool is_last() const { return position + 1 == patch.sequence.last; }

  template <int K>
  auto get() const {
    constexpr int shift = Form::template array<K>.shift;
    const bool is_outside = (shift < 0 && is_first()) || (shift > 0 && is_last());
    return Memory::template load<typename Form::template type<K>>(
        *patch.set, K, address<K>(is_outside ? 0 : shift));
  }
  template <int K, class T>
  void put(const T& result) const {
    if (Form::template array<K>.is_optional && !has(K)) return;
    Memory::store(*patch.set, K, address<K>(0), result);
  }

 private:
  template <int K>
  uintptr_t address(int shift) const {
    constexpr bool is_per_item = is_in(Form::sizes.inputs | Form::sizes.outputs, K);
    return is_per_item ? patch.arrays[K].address(line, position + shift)
                       : patch.address_of_line(K, line);
  }
};

/// Each loop works on copies of the patch and the formula. The compiler then knows that no store
/// changes them, and a caller's function is never shared between threads.
template <class Form, class Memory = typed_memory>
line_access<typename Form::value> access_for(const line_set& set,
                                             const typename Form::formula& given) {
  using value = typename Form::value;
  using formula = typename Form::formula;
  using at = place_in_patch<Form, Memory>;
  line_access<value> access{nullptr, nullptr, nullptr, nullptr, &given};
  access.gather = [](const patch_of_lines& from, value* values) {
    const patch_of_lines patch = from;
    const formula own = *static_cast<const formula*>(patch.formula);
    from.for_each(main_input, [&](int64_t line, int64_t position, int64_t place) {
      ::new (values + place) value(own.lift(at{patch, line, position}));
    });
  };
  if constexpr (Form::kind != line_kind::reduce) {
    access.scatter = [](const patch_of_lines& to, const value* values) {
      const patch_of_lines patch = to;
      const formula own = *static_cast<const formula*>(patch.formula);
      to.for_each(main_output, [&](int64_t line, int64_t position, int64_t place) {
        write_results<Form>(own, at{patch, line, position}, values[place],
                            typename Form::item_outputs{});
      });
    };
  }
  if (set.has_any(typename Form::line_outputs{})) {
    access.write_total = [](const patch_of_lines& to, int line, const value& folded) {
      write_results<Form>(*static_cast<const formula*>(to.formula), at{to, line, 0}, folded,
                          typename Form::line_outputs{});
    };
  }
  if constexpr (formula::init >= 0) {
    if (!set.arrays[formula::init].is_given()) return access;
    access.read_init = [](const patch_of_lines& from, int line) -> value {
      return formula::lift_init(value_at<formula::init>(at{from, line, 0}));
    };
  }
  return access;
}

}  // namespace warpfold::detail::on_cpu
