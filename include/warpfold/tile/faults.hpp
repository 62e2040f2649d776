// Faults that only a kernel can see, and the log in the host's memory where it leaves them.
#pragma once

#include <warpfold/hw/atomics.hpp>

namespace warpfold::detail {

enum class fault_kind : uint8_t {
  none,
  graph_overlap,
  offset_outside,
  offset_decreases,
  first_offset_not_zero,
  last_offset_not_length,
  index_outside,
  order_outside,
  // The position of each of these is a row of logits.
  target_outside,
  bad_temperature,
  logits_not_finite,
  logits_all_masked,
  ranks_disagree,
  bad_uniform,
  bad_top_k,
  bad_top_p,
  bad_min_p,
};

/// One word, so that an atomic can keep the fault of the lowest position. 0 is no fault.
struct device_fault {
  uint64_t word;

  static WF_INLINE device_fault of(fault_kind kind, int64_t position) {
    return {uint64_t(position) << 8 | uint8_t(kind)};
  }
  WF_INLINE fault_kind kind() const { return fault_kind(word & 0xff); }
  WF_INLINE int64_t position() const { return int64_t(word >> 8); }
};

/// A stream takes an entry only while it has a fault to report.
struct fault_log {
  static constexpr int size = 16;
  /// Whose entry is the first. A graph may run on any stream, so its faults go there, as do those
  /// for which no entry is free.
  static constexpr uint64_t any_stream = 0;

  static WF_HOST_DEVICE constexpr uint64_t key_of(unsigned long long stream_id) {
    return stream_id + 1;
  }

  struct entry {
    uint64_t stream;
    uint64_t fault;
  };
  entry entries[size];
};

/// Where the kernels of one call record their faults.
struct fault_sink {
  fault_log* log;
  uint64_t stream;

  /// Each atomic crosses to the host, so one is made only where a read shows that it is needed.
  WF_INLINE void record(device_fault fault) const {
    uint64_t* const kept = &own_entry().fault;
    for (uint64_t seen = read(kept); seen == 0 || seen > fault.word; seen = read(kept)) {
      hw::compare_and_swap(kept, seen, fault.word);
    }
  }

 private:
  static WF_INLINE uint64_t read(const volatile uint64_t* word) { return *word; }

  WF_INLINE fault_log::entry& own_entry() const {
    WF_NO_UNROLL
    for (int i = 1; i < fault_log::size && stream != fault_log::any_stream; ++i) {
      uint64_t* const owner = &log->entries[i].stream;
      if (read(owner) == 0) hw::compare_and_swap(owner, 0, stream);
      if (read(owner) == stream) return log->entries[i];
    }
    return log->entries[0];
  }
};

}  // namespace warpfold::detail
