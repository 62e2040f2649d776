// A caller's kernel gets the bits of the array calls, from any size of group.
#include <warpfold/hw/sim/cuda_names.hpp>

#include "algorithm/rows/subjects.hpp"

namespace wf_test::rows {
namespace {

template <function Which, class Group>
__device__ void apply(const Group& group, float* x, const float* weight, int width) {
  const auto item = [x](std::int64_t i) { return x[i]; };
  const auto write = [&](const auto& result) {
    for (int i = group.rank(); i < width; i += group.size()) x[i] = result(i);
  };
  if constexpr (Which == function::rms_norm) {
    const auto norm = wf::rms_norm_row(group, width, item);
    write([&](int i) { return norm(x[i], weight[i]); });
  } else if constexpr (Which == function::layer_norm) {
    const auto norm = wf::layer_norm_row(group, width, item, 0.5);
    write([&](int i) { return norm(x[i], weight[i], weight[i]); });
  } else if constexpr (Which == function::softmax) {
    const auto share = wf::softmax_row(group, width, item);
    write([&](int i) { return share(x[i]); });
  } else {
    const auto logarithm = wf::log_softmax_row(group, width, item);
    write([&](int i) { return logarithm(x[i]); });
  }
}

template <function Which>
__global__ void in_place(float* x, const float* weight, int width) {
  if constexpr (Which == function::rms_norm) {
    apply<Which>(wf::this_cluster(), x, weight, width);
  } else if constexpr (Which == function::softmax) {
    apply<Which>(wf::this_block<96>(), x, weight, width);
  } else {
    apply<Which>(wf::this_warp<4>(), x, weight, width);
  }
}

class RowsInKernel : public backend_test {
 protected:
  using floats = wf::view<float>;

  template <class Call>
  void expect_same_bits(const wf::launch_shape& shape, void (*kernel)(float*, const float*, int),
                        const Call& call) {
    for (const int width : {1, 37, 3000}) {
      test_array ours(format::f32, {width});
      test_array theirs(format::f32, {width});
      test_array weight(format::f32, {width});
      theirs.write(ours.write(random_items(width, format::f32, 1)));
      weight.write(random_items(width, format::f32, 2));
      call(floats{ours.data<float>(), {width}}, floats{weight.data<float>(), {width}});
      on.launch(shape, kernel, theirs.data<float>(), weight.data<float>(), width);
      EXPECT_TRUE(agree(theirs.read(), ours.read())) << "at width " << width;
    }
  }
};

TEST_F(RowsInKernel, RmsNormByABlockOfAnySize) {
  for (const unsigned threads : {7, 256}) {
    expect_same_bits(
        {1, threads}, in_place<function::rms_norm>,
        [&](const floats& x, const floats& w) { wf::rms_norm(on, x, x, wf::weight(w)); });
  }
}

TEST_F(RowsInKernel, LayerNormByASubWarp) {
  expect_same_bits({1, 4}, in_place<function::layer_norm>, [&](const floats& x, const floats& w) {
    wf::layer_norm(on, x, x, wf::weight(w), wf::bias(w), wf::epsilon(0.5));
  });
}

TEST_F(RowsInKernel, Softmaxes) {
  expect_same_bits({1, 96}, in_place<function::softmax>,
                   [&](const floats& x, const floats& /*w*/) { wf::softmax(on, x, x); });
  expect_same_bits({1, 4}, in_place<function::log_softmax>,
                   [&](const floats& x, const floats& /*w*/) { wf::log_softmax(on, x, x); });
}

}  // namespace
}  // namespace wf_test::rows
