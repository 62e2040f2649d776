// The whole-array cases: every job, its types and its sizes.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "arrays/family.hpp"
#include "arrays/recipes.cuh"
#include "arrays/trials.cuh"
#include "harness/copy.cuh"

namespace bench::arrays {
namespace {

using size_list = std::vector<std::int64_t>;

const size_list all_sizes{1LL << 16, 1LL << 20, 1LL << 24, 1LL << 28, 1LL << 32};
const size_list up_to_large{1LL << 16, 1LL << 20, 1LL << 24, 1LL << 28};
const size_list from_medium{1LL << 24, 1LL << 28};
const size_list large{1LL << 28};

std::map<std::pair<std::string, std::string>, job> jobs;

void declare(const char* table, const char* name, const char* type, const size_list& sizes,
             const job& what, clock timed_by = clock::gpu) {
  jobs.emplace(std::pair{name, type}, what);
  declare_case({table, name, type, sizes, timed_by, static_cast<int>(what.input_size),
                static_cast<int>(what.bytes_written_per_item())});
  add_copy(name, type, static_cast<double>(what.input_size + what.bytes_written_per_item()));
}

template <class Recipe>
void declare_sums(const char* type) {
  declare("Exclusive sum", "exclusive_sum", type, all_sizes, job::of<Recipe>(results::exclusive));
  declare("Inclusive sum", "inclusive_sum", type, all_sizes, job::of<Recipe>(results::inclusive));
  declare("Reduce", "reduce", type, all_sizes, job::of<Recipe>(results::total));
  declare("Exclusive sum under the pipelined schedule", "pipelined_sum", type, from_medium,
          job::of<Recipe>(results::exclusive));
  const char* table = "Input and output one item off alignment";
  declare(table, "unaligned_exclusive", type, large, job::of<Recipe>(results::exclusive, 1));
  declare(table, "unaligned_inclusive", type, large, job::of<Recipe>(results::inclusive, 1));
}

void declare_single_calls() {
  const job what = job::of<real_sum<float>>(results::exclusive);
  const char* table = "Exclusive sum on a wf::gpu made for the one call";
  declare(table, "single_call", "f32", up_to_large, what);
  declare(table, "single_call_pool", "f32", up_to_large, what);
  table = "Exclusive sum on a wf::gpu made for the one call, host time included";
  declare(table, "single_call_host", "f32", up_to_large, what, clock::gpu_and_host);
  declare(table, "single_call_pool_host", "f32", up_to_large, what, clock::gpu_and_host);
}

void declare_other_scans() {
  const char* table = "Other scans";
  using bytes_into_words = integer_sum<std::uint8_t, std::uint32_t>;
  declare(table, "sum_in_double", "f32", large,
          job::of<real_sum<float, double>>(results::exclusive));
  declare(table, "reverse_sum", "f32", large, job::of<real_sum<float>>(results::reverse_inclusive));
  declare(table, "maximum", "f32", large, job::of<running_maximum>(results::inclusive));
  declare(table, "product", "f32", large, job::of<product>(results::inclusive));
  declare(table, "transform_sum", "f32", large, job::of<tripled_sum>(results::inclusive));
  declare(table, "sum_into_i32", "u8", large, job::of<bytes_into_words>(results::exclusive));
  declare(table, "user_operator", "f32x2", large, job::of<composition>(results::inclusive));
}

void declare_mapped_inputs() {
  const char* table = "Transformed inputs, and indices of extremes";
  declare(table, "count_if", "u8", {1LL << 29}, job::of<count_of_large>(results::total));
  declare(table, "transform_reduce", "i32", {1LL << 27}, job::of<sum_of_squares>(results::total));
  declare(table, "argmax", "f32", {1LL << 27}, job::of<first_largest>(results::total));
  declare(table, "argmax_by_iterator", "f32", {1LL << 27}, job::of<first_largest>(results::total));
  declare(table, "three_aggregates", "f32x2", {1LL << 26}, job::of<sales_totals>(results::total));
  declare(table, "scan_of_products", "f32x2", large, job::of<sum_of_products>(results::inclusive));
}

void declare_accurate_sums() {
  const char* table = "Floats summed in fltflt, and doubles in dbldbl";
  declare(table, "accurate_scan", "fltflt", large, job::of<pair_sum<float>>(results::inclusive));
  declare(table, "accurate_reduce", "dbldbl", large, job::of<pair_sum<double>>(results::total));
}

const at_load declared{[] {
  declare_sums<integer_sum<std::uint8_t>>("i8");
  declare_sums<integer_sum<std::uint16_t>>("i16");
  declare_sums<integer_sum<std::uint32_t>>("i32");
  declare_sums<integer_sum<std::uint64_t>>("i64");
  declare_sums<integer_sum<unsigned __int128>>("i128");
  declare_sums<half_sum<__half>>("f16");
  declare_sums<half_sum<__nv_bfloat16>>("bf16");
  declare_sums<real_sum<float>>("f32");
  declare_sums<real_sum<double>>("f64");
  declare_sums<complex_sum>("cf32");
  declare_single_calls();
  declare_other_scans();
  declare_mapped_inputs();
  declare_accurate_sums();
}};

}  // namespace

void add(const std::string& name, const std::string& type, contender who, call_factory prepare,
         grouping groups) {
  const role plays = who.plays;
  add_contender(
      name, type, std::move(who),
      [name, type, plays, groups, prepare = std::move(prepare)](std::int64_t n, void* stream) {
        return std::make_unique<contender_trial>(jobs.at({name, type}), plays, groups, prepare, n,
                                                 static_cast<cudaStream_t>(stream));
      });
}

}  // namespace bench::arrays
