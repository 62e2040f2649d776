// The kernels compile at run time, with no host headers.
#include <gtest/gtest.h>
#include <nvrtc.h>

#include <sstream>
#include <string>
#include <vector>

namespace wf_test {
namespace {

constexpr const char* source = R"(
#include <warpfold/thread.hpp>
#include <warpfold/hw/cuda/entry.hpp>
#include <warpfold/algorithm/flat/kernels.hpp>

using namespace warpfold::detail;

template <class Op, class Item, bool Reverse, class Math = decltype(make_math<Item>(Op{}))>
using items = sequence<Math, const Item*, prefix<typename Math::value>, none, Reverse>;

struct larger {
  __device__ int operator()(int a, int b) const { return a < b ? b : a; }
};

using float_scan = flat_kernel<scan_job<items<wf::plus, float, false>, float*, float*, true>>;
using callers_reduce = flat_kernel<reduce_job<items<larger, int, true>, int*>>;
)";

constexpr const char* group_source = R"(
#include <warpfold/group.hpp>

extern "C" __global__ void collectives(wf::grid_scratch scratch, float* x, int n) {
  wf::carry<float> carry;
  float own[2] = {x[threadIdx.x], x[n]};
  own[0] = wf::inclusive_scan(wf::this_block(), own[0], carry, wf::valid(n), wf::reverse);
  own[1] = wf::exclusive_scan(wf::this_row<64>(), own, wf::total(x))[1];
  own[0] = wf::reduce_scatter(wf::this_warp(), wf::reduce_each(wf::this_warp<4>(), own));
  own[1] = wf::sum(wf::this_cluster(), wf::broadcast(wf::this_warp(), own[0]), wf::leader_only);
  const auto cluster = wf::this_cluster();
  own[1] = wf::broadcast(cluster, wf::inclusive_scan(cluster, wf::reduce_scatter(cluster, own)));
  const auto item = [=](long long i) { return wf::indexed<float>{x[i] + own[1], int(i)}; };
  x[threadIdx.x] = wf::reduce_n(wf::this_grid(scratch), n, item, wf::arg_max{}).value;
}
)";

std::vector<std::string> options() {
  std::vector<std::string> all = {"--std=c++17", "--gpu-architecture=compute_90"};
  std::istringstream folders(WF_TEST_INCLUDE_PATH);
  for (std::string folder; std::getline(folders, folder, ':');) all.push_back("-I" + folder);
  return all;
}

std::string log_of(nvrtcProgram program) {
  size_t size = 0;
  nvrtcGetProgramLogSize(program, &size);
  std::string log(size, '\0');
  nvrtcGetProgramLog(program, log.data());
  return log.substr(0, log.find('\0'));
}

nvrtcResult compile(nvrtcProgram program) {
  const std::vector<std::string> owned = options();
  std::vector<const char*> pointers;
  pointers.reserve(owned.size());
  for (const std::string& option : owned) pointers.push_back(option.c_str());
  return nvrtcCompileProgram(program, int(pointers.size()), pointers.data());
}

std::string ptx_of(nvrtcProgram program) {
  size_t size = 0;
  nvrtcGetPTXSize(program, &size);
  std::string ptx(size, '\0');
  nvrtcGetPTX(program, ptx.data());
  return ptx;
}

TEST(Nvrtc, CompilesTheCollectives) {
  nvrtcProgram program = nullptr;
  ASSERT_EQ(nvrtcCreateProgram(&program, group_source, "groups.cu", 0, nullptr, nullptr),
            NVRTC_SUCCESS);
  ASSERT_EQ(compile(program), NVRTC_SUCCESS) << log_of(program);
  EXPECT_EQ(log_of(program), "");
  const std::string ptx = ptx_of(program);
  for (const char* part : {".entry collectives", "shfl.sync", "barrier.cluster"}) {
    EXPECT_NE(ptx.find(part), std::string::npos) << part;
  }
  nvrtcDestroyProgram(&program);
}

TEST(Nvrtc, CompilesTheDoubleWords) {
  constexpr const char* numbers = R"(
#include <warpfold/number.hpp>

extern "C" __global__ void numbers(wf::fltflt* x, wf::dbldbl* y, long long n) {
  x[0] = wf::fast::div(exp(x[1]), fmod(x[2], 3)) + cuda::std::numeric_limits<wf::fltflt>::min();
  y[0] = log(sqrt(y[1])) * n + round(x[3]) + int(y[2]) + wf::fltflt{0.1};
}
)";
  nvrtcProgram program = nullptr;
  ASSERT_EQ(nvrtcCreateProgram(&program, numbers, "numbers.cu", 0, nullptr, nullptr),
            NVRTC_SUCCESS);
  ASSERT_EQ(compile(program), NVRTC_SUCCESS) << log_of(program);
  EXPECT_EQ(log_of(program), "");
  EXPECT_NE(ptx_of(program).find("rcp.approx"), std::string::npos);
  nvrtcDestroyProgram(&program);
}

/// Compiles the entry points of these functors, whose code must hold that instruction.
void expect_kernels(const char* code, std::vector<std::string> kernels, const char* instruction) {
  nvrtcProgram program = nullptr;
  ASSERT_EQ(nvrtcCreateProgram(&program, code, "kernels.cu", 0, nullptr, nullptr), NVRTC_SUCCESS);
  for (std::string& kernel : kernels) {
    kernel.insert(0, "&warpfold::detail::hw::kernel_entry<").append(">");
    nvrtcAddNameExpression(program, kernel.c_str());
  }
  ASSERT_EQ(compile(program), NVRTC_SUCCESS) << log_of(program);
  EXPECT_EQ(log_of(program), "");
  const std::string ptx = ptx_of(program);
  for (const std::string& kernel : kernels) {
    const char* lowered = nullptr;
    ASSERT_EQ(nvrtcGetLoweredName(program, kernel.c_str(), &lowered), NVRTC_SUCCESS);
    EXPECT_NE(ptx.find(std::string(".entry ") + lowered), std::string::npos) << kernel;
  }
  EXPECT_NE(ptx.find(instruction), std::string::npos);
  nvrtcDestroyProgram(&program);
}

TEST(Nvrtc, CompilesAScanAndAReduction) {
  expect_kernels(source, {"float_scan", "callers_reduce"}, "add.rn.f32");
}

TEST(Nvrtc, CompilesTheKernelsForSegments) {
  const std::string segments = std::string(source) + R"(
#include <warpfold/algorithm/segments/marks_reduce.hpp>
#include <warpfold/algorithm/segments/marks_scan.hpp>
#include <warpfold/algorithm/segments/offsets_kernel.hpp>
#include <warpfold/algorithm/segment_options.hpp>

using doubles = items<wf::plus, double, false>;
using scan = scan_job<doubles, double*, none, true>;
using by_offsets = offset_scan_kernel<scan>;
using by_flags = marks_scan_kernel<scan, flag_marks<const bool*>>;
using by_keys = marks_reduce_kernel<marks_reduce_job<doubles, double*, int*, int*>,
                                  key_marks<const int*, equal_keys>>;
)";
  expect_kernels(segments.c_str(), {"offset_tiles_kernel", "by_offsets", "by_flags", "by_keys"},
                 "add.rn.f64");
}

TEST(Nvrtc, CompilesTheKernelsThatCarry) {
  const std::string carried = std::string(source) + R"(
#include <warpfold/algorithm/carry/kernel.hpp>
#include <warpfold/algorithm/carry/merge.hpp>

using floats = items<wf::plus, float, true>;
using scan = carried_kernel<carried_job<fold_kind::exclusive_scan, floats, float*, float*>>;
using merge = merge_kernel<merge_job<floats, float*>>;
)";
  expect_kernels(carried.c_str(), {"scan", "merge"}, "add.rn.f32");
}

TEST(Nvrtc, CompilesTheKernelsAlongAnAxis) {
  constexpr const char* lines = R"(
#include <warpfold/hw/cuda/entry.hpp>
#include <warpfold/algorithm/axis/extreme.hpp>
#include <warpfold/algorithm/axis/fold.hpp>
#include <warpfold/algorithm/axis/kernel.hpp>
#include <warpfold/algorithm/axis/recurrence/kernel.hpp>
#include <warpfold/op/log_add_exp.hpp>

using namespace warpfold::detail;

template <class Op>
using float_math = decltype(make_math<float>(Op{}));

using log_sums = line_kernel<line_form<fold_formula<float_math<wf::log_add_exp>>, line_kind::exclusive, float, float, float, float>>;
using places = line_kernel<line_form<extreme_formula<float_math<wf::maximum>, int>, line_kind::reduce, float, float, int, none>>;
using recurrence = recurrence_kernel<float, float, float, float>;
)";
  expect_kernels(lines, {"log_sums", "places", "recurrence"}, "mul.rn.f32");
}

TEST(Nvrtc, CompilesTheRowKernels) {
  constexpr const char* rows = R"(
#include <warpfold/group_rows.hpp>
#include <warpfold/hw/cuda/entry.hpp>
#include <warpfold/algorithm/rows/direct_kernel.hpp>
#include <warpfold/algorithm/rows/kernel.hpp>

using namespace warpfold::detail;

using backward = row_kernel<layer_norm_backward_formula<float>, float, float, float, row_kernel_kind::general>;
using direct = direct_row_kernel<softmax_formula<double>, double>;

__global__ void callers(float* x, int n) {
  x[n] = wf::rms_norm_row(wf::this_warp(), n, [=](long long i) { return x[i]; })(x[0], x[1]);
}
)";
  expect_kernels(rows, {"backward", "direct", "partials_kernel<float>"}, "st.async");
}

}  // namespace
}  // namespace wf_test
