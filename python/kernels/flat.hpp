// The library's kernels for one dense sequence, behind arguments whose layout no type changes.
#pragma once

#include <kernels/maths.hpp>
#include <warpfold/algorithm/flat/kernels.hpp>

namespace warpfold::python {

template <class Schedule>
struct flat_arguments {
  Schedule schedule;
  const void* in;
  void* out;
  int64_t length;
  const void* initial;  ///< of the accumulator's type
  const void* marks;    ///< flags or keys
  int initial_count;
};

template <class Math, class In, class Out, line_kind Kind, bool Reverse, bool HasInitial>
struct flat_call {
  using initial = stored_list<typename Math::accumulator>;
  using start = stl::conditional_t<HasInitial, initial, prefix<typename Math::value>>;
  using items = sequence<Math, const In*, start, none, Reverse>;
  static constexpr bool reduces = Kind == line_kind::reduce;
  using job = stl::conditional_t<reduces, reduce_job<items, Out*>,
                                 scan_job<items, Out*, none, Kind == line_kind::inclusive>>;

  template <class Arguments>
  static WF_INLINE job job_of(const Arguments& given) {
    const auto* const in = static_cast<const In*>(given.in);
    return {static_cast<Out*>(given.out), items{in, given.length, start_of(given), {}, {}}};
  }

 private:
  template <class Arguments>
  static WF_INLINE start start_of([[maybe_unused]] const Arguments& given) {
    if constexpr (HasInitial) {
      return {static_cast<const typename Math::accumulator*>(given.initial), given.initial_count};
    } else {
      return bare_start<Math>();
    }
  }
};

/// The base of a kernel that stands for one of the library's. The extension planned it with these
/// sizes, so they must be the kernel's own.
template <class Kernel, class Schedule, size_t ValueBytes>
struct standing_for : flat_arguments<Schedule> {
  static_assert(sizeof(typename Kernel::value) == ValueBytes);
  static constexpr int max_threads = Kernel::max_threads;
  static constexpr int resident_blocks = Kernel::resident_blocks;
};

template <class Call, size_t ItemBytes, size_t ValueBytes,
          class Kernel = flat_kernel<typename Call::job>>
struct whole_array : standing_for<Kernel, tile_schedule, ValueBytes> {
  static_assert(Kernel::layout::item_bytes == ItemBytes);

  WF_INLINE void operator()() const { Kernel{this->schedule, Call::job_of(*this)}(); }
};

}  // namespace warpfold::python
