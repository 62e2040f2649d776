// A checked selection, as every backend receives it.
#pragma once

#include <warpfold/tile/job.hpp>

namespace warpfold::detail {

/// Stands in for a sequence's Math where the items are only moved.
template <class Item>
struct moved_items {
  using accumulator = Item;
  using value = Item;
  static constexpr bool is_plain = false;
};

/// The least shared memory that an item takes. A partition of bytes packs the others apart.
WF_HOST_DEVICE constexpr size_t narrowest_selected(bool has_others) { return has_others ? 2 : 1; }

/// Count is none or a stored<Integer>.
template <class In, class Count = none>
using items_to_select = sequence<moved_items<value_of<In>>, In, none, Count, false>;

// The three tests of whether an item is kept.

WF_DETAIL_BEGIN_CALLERS_CODE
template <class Predicate>
struct predicate_test {
  mutable Predicate predicate;

  template <class Item>
  WF_INLINE bool keeps(const Item& /*before*/, const Item& item) const {
    return static_cast<bool>(predicate(item));
  }
};

/// The first item of all is kept without it.
template <class Equal>
struct change_test {
  mutable Equal equal;

  template <class Item>
  WF_INLINE bool keeps(const Item& before, const Item& item) const {
    return !equal(before, item);
  }
};
WF_DETAIL_END_CALLERS_CODE

template <class Flags>
struct flags_test {
  Flags at;
};

template <class Test>
inline constexpr bool is_change_test = false;
template <class Equal>
inline constexpr bool is_change_test<change_test<Equal>> = true;

template <class Test>
inline constexpr bool is_flags_test = false;
template <class Flags>
inline constexpr bool is_flags_test<flags_test<Flags>> = true;

/// An integer of 32 or 64 bits, or nothing. It has no type, so that both sizes share a kernel.
struct count_output {
  void* at = nullptr;
  bool is_wide = true;

  WF_INLINE void write(int64_t count) const {
    if (at == nullptr) return;
    if (is_wide) {
      hw::store(at, uint64_t(count));
    } else {
      hw::store(at, uint32_t(count));
    }
  }
};

/// What one pass over the items writes.
struct select_pass {
  int64_t room;  ///< in each output. What lies beyond is dropped, so with 0 a pass only counts
  count_output count;
  const int64_t* others_start = nullptr;  ///< in their output, if not at 0

  WF_INLINE int64_t first_of_others() const { return others_start == nullptr ? 0 : *others_start; }
  /// How many of the `items` from position `first` on have room.
  WF_INLINE int fitting(int64_t first, int items) const {
    return int(clamped<int64_t>(room - first, 0, items));
  }
};

/// Others is the output for the items that are not kept, or none.
template <class Sequence, class Test, class Out, class Others>
struct select_job {
  using sequence_type = Sequence;
  using test_type = Test;
  using item = typename Sequence::value;
  static constexpr bool has_others = is_given<Others>;

  Sequence items;
  Test test;
  Out out;
  Others others;
  select_pass pass;

  WF_INLINE void write_for_no_items() const { pass.count.write(0); }
};

}  // namespace warpfold::detail
