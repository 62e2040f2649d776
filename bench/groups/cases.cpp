// The cases of collectives inside a kernel. A case's size is the number of steps in its chain.
#include <map>
#include <utility>
#include <vector>

#include "groups/family.hpp"
#include "groups/job.hpp"
#include "groups/trial.hpp"

namespace bench::groups {
namespace {

constexpr item_type i8{"i8", 1};
constexpr item_type i16{"i16", 2};
constexpr item_type i32{"i32", 4};
constexpr item_type i64{"i64", 8};
constexpr item_type f16{"f16", 2, 11};
constexpr item_type f32{"f32", 4, 24};
constexpr item_type f64{"f64", 8, 53};

// Numbers of blocks a multiprocessor that stand for something else.
constexpr int one_block = 0;
constexpr int full_gpu = -1;

struct chain_case {
  std::string name;
  job work;
  int blocks_a_multiprocessor;
};

std::map<std::pair<std::string, std::string>, std::vector<chain_case>> cases_of_job;

int device_attribute(cudaDeviceAttr which) {
  int device = 0;
  int value = 0;
  require(cudaGetDevice(&device), "finding the device");
  require(cudaDeviceGetAttribute(&value, which, device), "querying the device");
  return value;
}

placement place(const chain_case& chosen, cudaStream_t stream) {
  if (chosen.blocks_a_multiprocessor == one_block) {
    return {1, chosen.work.members <= 32 ? 32U : block_threads, stream};
  }
  const int most = device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / block_threads;
  const int each =
      chosen.blocks_a_multiprocessor == full_gpu ? most : chosen.blocks_a_multiprocessor;
  if (each > most) throw does_not_fit("a multiprocessor holds " + std::to_string(most) + " blocks");
  return {static_cast<unsigned>(each * device_attribute(cudaDevAttrMultiProcessorCount)),
          block_threads, stream};
}

void declare(const std::string& table, const std::string& job_name, const std::string& suffix,
             const job& work, int blocks_a_multiprocessor, int steps) {
  declare_case({table + "; items are steps", job_name + suffix, work.type.name, {steps}});
  cases_of_job[{job_name, work.type.name}].push_back(
      {job_name + suffix, work, blocks_a_multiprocessor});
}

/// The chains are long enough to dwarf a launch, and no longer.
void declare_both(const std::string& table, const std::string& name, const job& work) {
  const int steps = work.items == 1 ? 2048 : 4096 / work.items;
  const int lone_steps = work.members <= 32 ? 8 * steps : 2 * steps;
  declare(table + ", throughput", name, "_throughput", work, full_gpu, steps);
  declare(table + ", latency", name, "_latency", work, one_block, lone_steps);
}

void declare_warp_reductions() {
  const char* table = "Warp reductions (CUB's reach the leader only)";
  for (const item_type& type : {i8, i16, i32, i64, f16, f32, f64}) {
    declare_both(table, "warp_sum", {operation::sum, type, 32});
    declare_both(table, "warp4_sum", {operation::sum, type, 4});
  }
  declare_both(table, "warp_min", {operation::minimum, f32, 32});
  declare_both(table, "warp_max", {operation::maximum, f32, 32});
}

void declare_batches() {
  const char* table = "Several warp sums at once";
  for (const int items : {4, 8, 16, 32}) {
    declare_both(table, "warp_scatter_" + std::to_string(items),
                 {operation::scatter, f32, 32, items});
  }
  declare_both(table, "warp_each_4", {operation::sum, f32, 32, 4});
  declare_both(table, "warp4_each_4", {operation::sum, f32, 4, 4});
}

void declare_block_sums() {
  const char* table = "Block and row sums to every thread";
  for (const char* name : {"block_sum", "block_sum_runtime"}) {
    for (const item_type& type : {i32, f32}) {
      declare_both(table, name, {operation::sum, type, block_threads});
    }
  }
  declare_both(table, "row_sum", {operation::sum, f32, row_threads});
  declare_both(table, "row_sum_runtime", {operation::sum, f32, row_threads});
}

void declare_scans(const std::string& kind, operation what) {
  const char* table = "Warp and block scans";
  for (const item_type& type : {i32, f32}) {
    declare_both(table, "warp_" + kind, {what, type, 32});
    declare_both(table, "block_" + kind, {what, type, block_threads});
    declare_both(table, "block_" + kind + "_runtime", {what, type, block_threads});
  }
}

void declare_other_algorithms() {
  const char* table = "Beside CUB's other block algorithms";
  for (const item_type& type : {i32, f32}) {
    declare_both(table, "block_sum_vs_raking", {operation::sum, type, block_threads});
    declare_both(table, "block_inclusive_vs_warp_scans",
                 {operation::inclusive_sum, type, block_threads});
    declare_both(table, "block_exclusive_vs_warp_scans",
                 {operation::exclusive_sum, type, block_threads});
  }
}

void declare_grids(const char* name, const job& work) {
  for (const int blocks : {1, 4, 8}) {
    declare("Grid sync, and grid sum to every thread", name,
            "_" + std::to_string(blocks) + "_per_sm", work, blocks, 512);
  }
}

const at_load declared{[] {
  declare_warp_reductions();
  declare_batches();
  declare_block_sums();
  declare_scans("inclusive", operation::inclusive_sum);
  declare_scans("exclusive", operation::exclusive_sum);
  declare_both("Warp and block scans", "block_inclusive_4",
               {operation::inclusive_sum, f32, block_threads, 4});
  declare_other_algorithms();
  declare_grids("grid_sync", {operation::pass_on, i32, whole_grid});
  declare_grids("grid_sum", {operation::sum, f32, whole_grid});
}};

}  // namespace

void add_to_job(const std::string& name, const std::string& type, const contender& who,
                result_in holder, const launcher_factory& prepare) {
  for (const chain_case& chosen : cases_of_job.at({name, type})) {
    add_contender(chosen.name, type, who, [=](std::int64_t steps, void* stream) {
      return open_chain(chosen.work, holder, place(chosen, static_cast<cudaStream_t>(stream)),
                        static_cast<int>(steps), prepare);
    });
  }
}

}  // namespace bench::groups
