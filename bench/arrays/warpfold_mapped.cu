// warpfold's calls on transformed inputs, and its search for an extreme.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "arrays/user_code.cuh"
#include "arrays/warpfold_sums.cuh"

namespace bench::arrays {
namespace {

struct indexed_item {
  const float* items;

  __host__ __device__ wf::indexed<float> operator()(int i) const { return {items[i], i}; }
};

const at_load added{[] {
  add_ours<std::uint8_t, int>("count_if", "u8", [](wf::gpu& on, auto in, auto out, auto n) {
    wf::reduce(on, thrust::make_transform_iterator(in, is_large{}), out, n);
  });
  add_ours<unsigned>("transform_reduce", "i32", [](wf::gpu& on, auto in, auto out, auto n) {
    wf::reduce(on, thrust::make_transform_iterator(in, square{}), out, n);
  });
  add_ours<float, wf::indexed<float>>("argmax", "f32", [](wf::gpu& on, auto in, auto out, auto n) {
    wf::reduce(on, in, out, n, wf::arg_max{});
  });
  add_ours<float, wf::indexed<float>>(
      "argmax_by_iterator", "f32", [](wf::gpu& on, auto in, auto out, auto n) {
        const thrust::counting_iterator<int> indices(0);
        wf::reduce(on, thrust::make_transform_iterator(indices, indexed_item{in}), out, n,
                   wf::arg_max{});
      });
  add_ours<float, sales>("three_aggregates", "f32x2", [](wf::gpu& on, auto in, auto out, auto n) {
    wf::reduce(on, wf::map(sales_of_row{}, in, in + n), out, n, add_sales{});
  });
  add_ours<float>("scan_of_products", "f32x2", [](wf::gpu& on, auto in, auto out, auto n) {
    wf::inclusive_scan(on, wf::map(times{}, in, in + n), out, n);
  });
}};

}  // namespace
}  // namespace bench::arrays
