// CUB's calls by key.
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda/std/functional>

#include "segments/cub_call.cuh"

namespace bench::segments {
namespace {

const at_load added{[] {
  add_cub(job::scan, marked_by::keys, [](void* storage, std::size_t& bytes, const operands& with) {
    return cub::DeviceScan::InclusiveSumByKey(storage, bytes, with.keys, with.in, with.out, with.n,
                                              cuda::std::equal_to<>{}, with.stream);
  });
  add_cub(job::reduce, marked_by::keys,
          [](void* storage, std::size_t& bytes, const operands& with) {
            return cub::DeviceReduce::ReduceByKey(storage, bytes, with.keys, with.first_keys,
                                                  with.in, with.out, with.count,
                                                  cuda::std::plus<>{}, with.n, with.stream);
          });
}};

}  // namespace
}  // namespace bench::segments
