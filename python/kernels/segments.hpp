// The same as flat.hpp, for a sequence in segments.
#pragma once

#include <kernels/flat.hpp>
#include <warpfold/algorithm/segments/marks_scan.hpp>
#include <warpfold/algorithm/segments/offsets_kernel.hpp>

namespace warpfold::python {

template <class Call, size_t ItemBytes, size_t ValueBytes,
          class Kernel = offset_scan_kernel<typename Call::job>>
struct segments_by_offsets : standing_for<Kernel, offset_schedule, ValueBytes> {
  static_assert(Kernel::slot_bytes == ItemBytes);
  static constexpr bool starts_early = Kernel::starts_early;

  WF_INLINE void operator()() const { Kernel{this->schedule, Call::job_of(*this)}(); }
};

struct equal_integers {
  template <class Key>
  WF_INLINE bool operator()(Key left, Key right) const {
    return left == right;
  }
};

template <class Mark>
using flags_of = flag_marks<const Mark*>;
template <class Mark>
using keys_of = key_marks<const Mark*, equal_integers>;

template <class Call, size_t ItemBytes, size_t ValueBytes, class Marks,
          class Kernel = marks_scan_kernel<typename Call::job, Marks>>
struct segments_by_marks : standing_for<Kernel, tile_schedule, ValueBytes> {
  static_assert(Kernel::layout::item_bytes == ItemBytes);

  WF_INLINE void operator()() const {
    const Marks given{static_cast<decltype(Marks::at)>(this->marks)};
    Kernel{this->schedule, {Call::job_of(*this), given}}();
  }
};

}  // namespace warpfold::python
