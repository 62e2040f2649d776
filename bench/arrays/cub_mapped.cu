// CUB's calls on transformed inputs, and its search for an extreme.
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/zip_function.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "arrays/cub_call.cuh"
#include "arrays/user_code.cuh"

namespace bench::arrays {
namespace {

template <class Function>
auto sum_of(Function function) {
  return
      [function](void* storage, std::size_t& bytes, auto in, auto out, int n, cudaStream_t stream) {
        return cub::DeviceReduce::Sum(storage, bytes, thrust::make_transform_iterator(in, function),
                                      out, n, stream);
      };
}

template <class Function>
auto rows_through(Function function, const float* in, int n) {
  return thrust::make_transform_iterator(thrust::make_zip_iterator(in, in + n),
                                         thrust::make_zip_function(function));
}

cudaError_t three_aggregates(void* storage, std::size_t& bytes, const float* in, sales* out, int n,
                             cudaStream_t stream) {
  return cub::DeviceReduce::Reduce(storage, bytes, rows_through(sales_of_row{}, in, n), out, n,
                                   add_sales{}, sales{}, stream);
}

cudaError_t scan_of_products(void* storage, std::size_t& bytes, const float* in, float* out, int n,
                             cudaStream_t stream) {
  return cub::DeviceScan::InclusiveSum(storage, bytes, rows_through(times{}, in, n), out, n,
                                       stream);
}

const at_load added{[] {
  add_cub_32<std::uint8_t, int>("count_if", "u8", sum_of(is_large{}));
  add_cub_32<unsigned>("transform_reduce", "i32", sum_of(square{}));
  add_cub_32<float, sales>("three_aggregates", "f32x2", three_aggregates);
  add_cub_32<float>("scan_of_products", "f32x2", scan_of_products);
#if CUB_VERSION >= 200800  // before that, it gave the index ahead of the value
  const auto argmax = [](void* storage, std::size_t& bytes, const float* in, float* out, int n,
                         cudaStream_t stream) {
    return cub::DeviceReduce::ArgMax(storage, bytes, in, out, reinterpret_cast<int*>(out + 1), n,
                                     stream);
  };
  add_cub_32<float>("argmax", "f32", argmax);
  add_cub_32<float>("argmax_by_iterator", "f32", argmax);
#endif
}};

}  // namespace
}  // namespace bench::arrays
