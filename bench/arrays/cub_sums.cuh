// CUB's sums of one type.
#pragma once

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <type_traits>

#include "arrays/cub_call.cuh"
#include "arrays/cub_lookahead.cuh"

namespace bench::arrays {

template <class T>
void add_cub_sums(const char* type) {
  const auto exclusive = [](void* storage, std::size_t& bytes, auto... rest) {
    return cub::DeviceScan::ExclusiveSum(storage, bytes, rest...);
  };
  const auto inclusive = [](void* storage, std::size_t& bytes, auto... rest) {
    return cub::DeviceScan::InclusiveSum(storage, bytes, rest...);
  };
  const auto reduce = [](void* storage, std::size_t& bytes, auto... rest) {
    return cub::DeviceReduce::Sum(storage, bytes, rest...);
  };
  add_cub<T>("exclusive_sum", type, exclusive);
  add_cub<T>("inclusive_sum", type, inclusive);
  add_cub<T>("reduce", type, reduce);
  add_cub<T>("unaligned_exclusive", type, exclusive);
  add_cub<T>("unaligned_inclusive", type, inclusive);
  add_cub<T>("pipelined_sum", type, exclusive);
  add_cub_lookahead<T>(type);
  if constexpr (std::is_same_v<T, float>) {
    for (const char* name :
         {"single_call", "single_call_pool", "single_call_host", "single_call_pool_host"}) {
      add_cub<T>(name, type, exclusive);
    }
  }
}

}  // namespace bench::arrays
