// CUB's calls by offsets. Only its recent versions have the scan.
#include <cub/device/device_segmented_reduce.cuh>
#if __has_include(<cub/device/device_segmented_scan.cuh>)
#include <cub/device/device_segmented_scan.cuh>
#define BENCH_HAS_SEGMENTED_SCAN
#endif

#include "segments/cub_call.cuh"

namespace bench::segments {
namespace {

const at_load added{[] {
#if defined(BENCH_HAS_SEGMENTED_SCAN)
  add_cub(
      job::scan, marked_by::offsets, [](void* storage, std::size_t& bytes, const operands& with) {
        return cub::DeviceSegmentedScan::InclusiveSegmentedSum(storage, bytes, with.in, with.out,
                                                               with.offsets, with.offsets + 1,
                                                               with.segments, with.stream);
      });
#endif
  add_cub(job::reduce, marked_by::offsets,
          [](void* storage, std::size_t& bytes, const operands& with) {
            return cub::DeviceSegmentedReduce::Sum(storage, bytes, with.in, with.out, with.segments,
                                                   with.offsets, with.offsets + 1, with.stream);
          });
}};

}  // namespace
}  // namespace bench::segments
