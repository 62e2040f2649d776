// Moves a box of lines that run over several axes, so that each unit has an address of its own.
#pragma once

#include <warpfold/algorithm/axis/transfer.hpp>

namespace warpfold::detail {

template <class Buffer>
WF_INLINE uintptr_t joined_address(const joined_axes& joined, const box& at, const walker& unit) {
  return unit.address + uintptr_t(joined.jumped(Buffer::array, unit.position(at)));
}

template <class Buffer>
WF_INLINE void load_joined_items(const joined_axes& joined, const box& at, walker from) {
  constexpr int batch =
      lesser(+Buffer::run_items, bypasses_registers<typename Buffer::item> ? 2 : 16);
  auto to = from;
  WF_NO_UNROLL
  for (int first = 0; first < Buffer::run_items; first += batch) {
    item_loads<Buffer, batch> loads;
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      loads.start(i, from.is_valid(), joined_address<Buffer>(joined, at, from), from.place);
      from.go_to(i + 1 < batch ? i + 1 : first + batch);
    }
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      loads.finish(i, to.place);
      to.go_to(i + 1 < batch ? i + 1 : first + batch);
    }
  }
}

/// As move_box. A unit is an item, or a chunk in which no jump falls.
template <bool Loads, class Buffer>
WF_INLINE void move_joined_box(const typename Buffer::job_type& job, const box& at) {
  using item = typename Buffer::item;
  const joined_axes& joined = job.schedule.lines.joined;
  walker unit = first_unit<Buffer>(job, at);
  const bool has_chunks = Buffer::chunk_items > 1 && Buffer::walk(job).unit == box_unit::chunk;
  if (Loads && !has_chunks) return load_joined_items<Buffer>(joined, at, unit);
  const int turns = has_chunks ? Buffer::run_items / Buffer::chunk_items : Buffer::run_items;
  WF_NO_UNROLL
  for (int turn = 1; turn <= turns; unit.go_to(turn++)) {
    if (!unit.is_valid()) continue;
    const uintptr_t address = joined_address<Buffer>(joined, at, unit);
    if constexpr (Loads) {
      hw::copy_async(reinterpret_cast<hw::chunk*>(Buffer::at(unit.place)),
                     hw::global_pointer<const hw::chunk>(address));
    } else if (has_chunks) {
      detail::store_item<hw::chunk>(address, Buffer::template load<hw::chunk>(unit.place));
    } else {
      detail::store_item<item>(address, Buffer::template load<hw::storage_of<item>>(unit.place));
    }
  }
}

}  // namespace warpfold::detail
