// A run of gathered positions of a thread's bundle of lines, in registers.
#pragma once

#include <warpfold/algorithm/axis/direct/bundle.hpp>

namespace warpfold::detail {

/// If it is Packed, the items of a position are one aligned access. Otherwise the bundle's last
/// line stands in for any that it lacks, so that no step has to test for those.
template <class Form, int Positions, int Lines, bool Packed, class Inputs = typename Form::inputs>
class gathered_run;

template <class Form, int Positions, int Lines, bool Packed, int... K>
class gathered_run<Form, Positions, Lines, Packed, operand_list<K...>> {
 public:
  /// The `at` of formula.hpp, with no neighbours.
  struct item : line_in_bundle<Form> {
    const gathered_run& run;
    int slot, i;

    WF_INLINE int64_t index() const { return run.places_[i]; }

    template <int J>
    WF_INLINE auto get() const {
      if constexpr (is_in(Form::sizes.inputs, J)) {
        return item_in<typename Form::template type<J>>(
            member_at<rank_in(Form::sizes.inputs, J)>(run.rows_)[i], slot);
      } else {
        return line_in_bundle<Form>::template get<J>();
      }
    }
  };

  /// Loads the `valid` positions from `first` on. The last one stands in for the others,
  /// since a GPU keeps few loads in flight that are each under a condition.
  WF_INLINE gathered_run(const bundle<Form>& of, uint32_t first, int valid) : of_(of) {
    WF_UNROLL
    for (int i = 0; i < Positions; ++i) places_[i] = of.set.order[first + lesser(i, valid - 1)];
    WF_UNROLL
    for (int i = 0; i < Positions; ++i) (load_row<K>(i), ...);
  }

  WF_INLINE item at(int slot, int i) const { return {{of_, line_of(slot)}, *this, slot, i}; }

 private:
  template <class Item>
  using row =
      stl::conditional_t<Packed, hw::storage_of<array<Item, Lines>>, array<words_of<Item>, Lines>>;

  template <class Item>
  static WF_INLINE Item item_in(const row<Item>& items, int slot) {
    if constexpr (!Packed) {
      return detail::bit_cast<Item>(items[slot]);
    } else if constexpr (sizeof(Item) <= 2) {
      const int byte = slot * int{sizeof(Item)};
      const uint32_t word = detail::bit_cast<words_of<row<Item>>>(items)[byte / 4];
      return detail::bit_cast<Item>(narrow_bits<Item>(word >> byte % 4 * 8));
    } else {
      return detail::bit_cast<Item>(
          detail::bit_cast<array<hw::storage_of<Item>, Lines>>(items)[slot]);
    }
  }
  template <class Item>
  using narrow_bits = stl::conditional_t<sizeof(Item) == 1, uint8_t, uint16_t>;

  WF_INLINE int line_of(int slot) const { return Packed ? slot : lesser(slot, of_.lines - 1); }

  template <int J>
  WF_INLINE void load_row(int i) {
    using type = typename Form::template type<J>;
    row<type>& items = member_at<rank_in(Form::sizes.inputs, J)>(rows_)[i];
    const uintptr_t address = of_.origins[J] + places_[i] * uintptr_t(of_.set.arrays[J].along);
    if constexpr (Packed) {
      items = load_item<row<type>>(address);
    } else {
      WF_UNROLL
      for (int slot = 0; slot < Lines; ++slot) {
        items[slot] =
            load_item<type, words_of<type>>(address + uintptr_t(line_of(slot) * of_.line_bytes(J)));
      }
    }
  }

  const bundle<Form>& of_;
  uint32_t places_[Positions] = {};
  tuple<array<row<typename Form::template type<K>>, Positions>...> rows_{};
};

}  // namespace warpfold::detail
