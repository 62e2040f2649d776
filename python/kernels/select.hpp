// The library's selection, behind arguments whose layout no type changes.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/select/kernel.hpp>

namespace warpfold::python {

enum class selection { select, partition, unique };

/// As NumPy's ==, so a NaN differs from itself and the two zeros are equal.
struct equal_numbers {
  template <class Number>
  WF_INLINE bool operator()(const Number& left, const Number& right) const {
    if constexpr (is_short_float<Number>) {
      return detail::convert<float>(left) == detail::convert<float>(right);
    } else {
      return left == right;
    }
  }
};

struct select_arrays {
  const void* in;
  const void* mask;
  void* out;
  int64_t length;
  select_pass pass;
};

template <selection Which, class Item>
WF_INLINE auto select_job_of(const select_arrays& given) {
  using items = items_to_select<const Item*>;
  using by_mask = flags_test<const bool*>;
  const items in{static_cast<const Item*>(given.in), given.length, {}, {}, {}};
  auto* const out = static_cast<Item*>(given.out);
  [[maybe_unused]] const by_mask mask{static_cast<const bool*>(given.mask)};
  if constexpr (Which == selection::select) {
    return select_job<items, by_mask, Item*, none>{in, mask, out, {}, given.pass};
  } else if constexpr (Which == selection::partition) {
    return select_job<items, by_mask, Item*, Item*>{in, mask, out, out, given.pass};
  } else {
    return select_job<items, change_test<equal_numbers>, Item*, none>{in, {}, out, {}, given.pass};
  }
}

struct select_arguments {
  tile_schedule schedule;
  select_arrays arrays;
};

template <selection Which, class Item>
struct selected_items : select_arguments {
  using kernel = select_kernel<decltype(select_job_of<Which, Item>({}))>;
  static_assert(kernel::layout::item_bytes ==
                greater(sizeof(Item), narrowest_selected(Which == selection::partition)));
  static constexpr int max_threads = kernel::max_threads;
  static constexpr int resident_blocks = kernel::resident_blocks;

  WF_INLINE void operator()() const { kernel{schedule, select_job_of<Which, Item>(arrays)}(); }
};

/// Zeros the output from the count on. The output starts at a chunk.
struct clear_unused_kernel {
  static constexpr int max_threads = 256;
  static constexpr int resident_blocks = 1;

  void* out;
  int64_t room, item_bytes;
  count_output count;

  WF_INLINE int64_t end() const { return room * item_bytes; }
  WF_INLINE int64_t begin() const {
    const int64_t kept = count.is_wide ? *static_cast<const int64_t*>(count.at)
                                       : *static_cast<const int32_t*>(count.at);
    return lesser(kept, room) * item_bytes;
  }

  WF_INLINE void operator()() const {
    const int64_t thread = int64_t{hw::block_index().x} * max_threads + hw::thread_index().x;
    const int64_t threads = int64_t{hw::grid_extent().x} * max_threads;
    const int64_t first = begin();
    for (int64_t at = (first / hw::chunk_bytes + thread) * hw::chunk_bytes; at < end();
         at += threads * hw::chunk_bytes) {
      auto* const bytes = static_cast<uint8_t*>(out);
      if (at >= first && at + hw::chunk_bytes <= end()) {
        hw::store(bytes + at, hw::chunk{});
        continue;
      }
      const int64_t last = lesser(at + hw::chunk_bytes, end());
      for (int64_t byte = greater(at, first); byte < last; ++byte) bytes[byte] = 0;
    }
  }
};

}  // namespace warpfold::python
