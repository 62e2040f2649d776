// A tuning table: for one model of GPU, the policies that beat the planners' own choices.
#pragma once

#include <warpfold/runtime/launch_shape.hpp>
#include <warpfold/runtime/policy.hpp>
#include <warpfold/runtime/tables/call_class.hpp>

namespace warpfold::detail {

/// Both ends belong to it.
struct count_range {
  static constexpr int64_t endless = 0x7fffffffffffffff;

  int64_t least = 0, most = endless;

  constexpr bool has(int64_t count) const { return count >= least && count <= most; }
};

/// The fields of a row_tuning, each of which may be automatic.
struct row_policy {
  int batches = policy::automatic, slice_chunks = policy::automatic, threads = policy::automatic;
  int tiles = policy::automatic, band_rows = policy::automatic, most_slices = policy::automatic;
  int prefetch_bytes = policy::automatic;
  int stages_weights = policy::automatic, goes_direct = policy::automatic;
};

struct table_entry {
  call_class calls;
  count_range items, width;
  policy tiles;
  row_policy rows;
};

template <class T>
struct constant_list {
  const T* first = nullptr;
  size_t count = 0;

  constexpr const T* begin() const { return first; }
  constexpr const T* end() const { return first + count; }
};

struct tuning_table {
  const char* gpu_name;
  int architecture, multiprocessors, memory_bus_bits;
  constant_list<table_entry> entries;  ///< in rising rank of their class

  /// The first entry that catches the call, or null.
  const table_entry* find(call_class calls, int64_t items, int64_t width) const {
    const uint32_t rank = calls.rank();
    const table_entry* entry = entries.begin();
    // By halves, since <algorithm> would cost every caller compile time.
    for (size_t left = entries.count; left > 1; left -= left / 2) {
      if (entry[left / 2].calls.rank() < rank) entry += left / 2;
    }
    if (entry != entries.end() && entry->calls.rank() < rank) ++entry;
    for (; entry != entries.end() && entry->calls.rank() == rank; ++entry) {
      if (entry->items.has(items) && entry->width.has(width)) return entry;
    }
    return nullptr;
  }
};

inline int given_or(int given, int tuned) { return given == policy::automatic ? tuned : given; }

/// The architecture counts most. An H100 and an H200 differ only in their memory's bus.
inline int64_t distance_between(const tuning_table& table, const device_traits& device) {
  const auto apart = [](int a, int b) { return int64_t{a < b ? b - a : a - b}; };
  return apart(table.architecture / 10, device.architecture / 10) << 48 |
         apart(table.architecture, device.architecture) << 32 |
         apart(table.memory_bus_bits, device.memory_bus_bits) << 16 |
         apart(table.multiprocessors, device.multiprocessors);
}

inline const tuning_table* nearest_of(constant_list<tuning_table> tables,
                                      const device_traits& device) {
  const tuning_table* nearest = nullptr;
  for (const tuning_table& table : tables) {
    if (nearest == nullptr || distance_between(table, device) < distance_between(*nearest, device))
      nearest = &table;
  }
  return nearest;
}

/// The caller's own table is left out where a shipped one is for a nearer GPU.
inline void choose_tables(device_traits& device, constant_list<tuning_table> own,
                          constant_list<tuning_table> shipped) {
  device.own_table = nearest_of(own, device);
  device.shipped_table = nearest_of(shipped, device);
  if (device.own_table != nullptr && device.shipped_table != nullptr &&
      distance_between(*device.shipped_table, device) <
          distance_between(*device.own_table, device)) {
    device.own_table = nullptr;
  }
}

/// Null if neither of the device's tables catches the call. A whole array has a width of 1.
inline const table_entry* entry_for(const device_traits& device, call_class calls, int64_t items,
                                    int64_t width) {
  const auto in = [&](const tuning_table* table) {
    return table != nullptr ? table->find(calls, items, width) : nullptr;
  };
  const table_entry* const own = in(device.own_table);
  return own != nullptr ? own : in(device.shipped_table);
}

/// The caller's fields over the entry's. Those of another schedule would mean something else.
inline policy over_entry(policy chosen, const table_entry* entry) {
  if (entry == nullptr) return chosen;
  const policy& tuned = entry->tiles;
  if (chosen.schedule == scan_schedule::automatic) chosen.schedule = tuned.schedule;
  const auto pipelines = [](const policy& it) { return it.schedule == scan_schedule::pipelined; };
  if (pipelines(chosen) != pipelines(tuned)) return chosen;
  chosen.warps = given_or(chosen.warps, tuned.warps);
  chosen.fan_in = given_or(chosen.fan_in, tuned.fan_in);
  chosen.prefetch_bytes = given_or(chosen.prefetch_bytes, tuned.prefetch_bytes);
  chosen.stages = given_or(chosen.stages, tuned.stages);
  return chosen;
}

}  // namespace warpfold::detail
