// What a group promises besides its results: ranks, memory order, and safety in any sequence.
#include "group/fixture.hpp"
#include "group/scopes.hpp"

namespace wf_test {
namespace {

using Members = backend_test;
using MemoryOrder = backend_test;
using Sequences = backend_test;
using Brief = backend_test;

int threads_of(const wf::launch_shape& shape) {
  return int(shape.grid.x * shape.grid.y * shape.grid.z * shape.block.x * shape.block.y *
             shape.block.z);
}

template <class Rule>
std::vector<int> for_each_of(int count, Rule rule) {
  std::vector<int> all(count);
  for (int i = 0; i < count; ++i) all[i] = rule(i);
  return all;
}

constexpr int facts = 13;

WF_KERNEL void report_places(wf::grid_scratch scratch, int* out) {
  out += facts * thread_in_grid();
  const auto report = [&](const auto& group) {
    *out++ = int(group.rank());
    *out++ = int(group.size());
  };
  report(wf::this_warp<4>());
  report(wf::this_warp());
  report(wf::this_row<96>());
  report(wf::this_block());
  report(wf::this_cluster());
  report(wf::this_grid(scratch));
  *out = wf::this_row<96>().index();
}

TEST_F(Members, AreRankedWithXFastest) {
  const unsigned cluster = has_clusters() ? 2 : 1;
  const wf::launch_shape shape{{2, 2, 2}, {12, 4, 4}, 0, cluster};
  std::vector<int> expected;
  for (int thread = 0; thread < threads_of(shape); ++thread) {
    for (const int size : {4, 32, 96, 192, 192 * int(cluster), threads_of(shape)}) {
      expected.insert(expected.end(), {thread % size, size});
    }
    expected.push_back(thread % 192 / 96);
  }
  const buffer<int> out(facts * threads_of(shape));
  on.launch_cooperative(shape, report_places, out.data());
  EXPECT_TRUE(out.holds(expected));
}

constexpr int ways_to_meet = 8;

/// In each step a member writes, meets the others in a way of that step's, and reads what the
/// member opposite wrote. Steps alternate between two cells, so that one meeting a step is enough.
template <class Scope>
WF_KERNEL void pass_notes(wf::grid_scratch scratch, int* cells, int* seen, int ways) {
  const auto group = Scope::group(scratch);
  const int self = thread_in_grid();
  const int opposite = self + int(group.size()) - 1 - 2 * int(group.rank());
  const int pair[2] = {1, 2};
  WF_NO_UNROLL
  for (int step = 0; step < ways; ++step) {
    cells[2 * self + step % 2] = ways * self + step;
    if (step == 0) group.sync();
    if (step == 1) (void)wf::sum(group, 1);
    if (step == 2) (void)wf::sum(group, 1, wf::leader_only);
    if (step == 3) (void)wf::exclusive_scan(group, 1);
    if (step == 4) (void)wf::broadcast(group, 1);
    if (step == 5) (void)wf::reduce_n(group, 0, [](std::int64_t /*i*/) { return 1; });
    if (step == 6) (void)wf::reduce_scatter(group, pair, wf::plus{});
    if (step == 7) (void)wf::sum(group, 1, wf::valid(0));
    seen[ways * self + step] = cells[2 * opposite + step % 2];
  }
}

template <class Scope>
void expect_notes_arrive(const wf::launch_shape& shape, int members, int ways = ways_to_meet,
                         int seeds = 4) {
  const int threads = threads_of(shape);
  const std::vector<int> expected = for_each_of(ways * threads, [&](int i) {
    const int self = i / ways;
    return ways * (self + members - 1 - 2 * (self % members)) + i % ways;
  });
  for (int seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(testing::Message() << members << " members, seed " << seed);
    backend on = make_seeded_backend(seed);
    const buffer<int> cells(2 * threads);
    const buffer<int> seen(ways * threads);
    if constexpr (std::is_same_v<Scope, scope::grid>) {
      on.launch_cooperative(shape, pass_notes<Scope>, cells.data(), seen.data(), ways);
    } else {
      on.launch(shape, pass_notes<Scope>, wf::grid_scratch{}, cells.data(), seen.data(), ways);
    }
    EXPECT_TRUE(seen.holds(expected));
  }
}

TEST_F(MemoryOrder, SyncOrdersASubWarp) { expect_notes_arrive<scope::warp<8>>({1, 64}, 8, 1); }

TEST_F(MemoryOrder, EveryCollectiveOrdersARow) {
  expect_notes_arrive<scope::row<8>>({1, 64}, 8);
  expect_notes_arrive<scope::row<64>>({1, 192}, 64);
}

TEST_F(MemoryOrder, EveryCollectiveOrdersABlock) {
  for (const unsigned threads : {7, 32, 100}) {
    expect_notes_arrive<scope::block<>>({2, threads}, int(threads));
  }
}

TEST_F(MemoryOrder, EveryCollectiveOrdersACluster) {
  expect_notes_arrive<scope::cluster>({2, 40}, 40);
  if (has_clusters()) expect_notes_arrive<scope::cluster>({6, 40, 0, 3}, 120);
}

TEST_F(MemoryOrder, EveryCollectiveOrdersAGrid) {
  expect_notes_arrive<scope::grid>({1, 40}, 40);
  expect_notes_arrive<scope::grid>({9, 40}, 360);
}

/// Two passes, in a loop. Every value is a small integer, so the results are exact.
WF_KERNEL void WF_TEST_ANY_BLOCK mean_and_variance(int rounds, float* out) {
  const auto block = wf::this_block();
  const auto size = float(block.size());
  for (int round = 0; round < rounds; ++round) {
    const auto x = float(10 * round + (block.rank() % 2 == 0 ? round + 1 : -round - 1));
    const float mean = wf::sum(block, x) / size;
    const float variance = wf::sum(block, (x - mean) * (x - mean)) / size;
    float* const own = out + 2 * (round * block.size() + block.rank());
    own[0] = mean;
    own[1] = variance;
  }
}

void expect_mean_and_variance(unsigned threads, int seed) {
  constexpr int rounds = 6;
  std::vector<float> expected;
  for (int round = 0; round < rounds; ++round) {
    for (unsigned rank = 0; rank < threads; ++rank) {
      expected.insert(expected.end(), {float(10 * round), float((round + 1) * (round + 1))});
    }
  }
  const buffer<float> out(std::int64_t(expected.size()));
  make_seeded_backend(seed).launch({1, threads}, mean_and_variance, rounds, out.data());
  EXPECT_TRUE(out.holds(expected)) << threads << " threads, seed " << seed;
}

TEST_F(Sequences, MeanAndThenVariance) {
  for (int seed = 0; seed < 6; ++seed) {
    for (const unsigned threads : {2, 34, 256}) expect_mean_and_variance(threads, seed);
  }
}

constexpr int mixed_block = 384;

enum scripted_call {
  block_sum,
  block_scan,
  block_broadcast,
  wider_block_sum,
  sized_block_sum,
  sum_of_64,
  scan_of_64,
  sum_of_128,
  sum_of_96,
  cluster_sum,
  grid_sum,
  grid_scan,
  grid_broadcast,
  scripted_calls
};

/// Makes the calls that `script` lists, on groups that overlap, and then exits at once.
WF_KERNEL void WF_TEST_ANY_BLOCK follow_script(wf::grid_scratch scratch, const int* script,
                                               int steps, int* out) {
  const auto block = wf::this_block();
  const auto same_block = wf::this_block();
  const auto grid = wf::this_grid(scratch);
  const auto make = [&](int call, int x) {
    switch (call) {
      case block_sum:
        return wf::sum(block, x);
      case block_scan:
        return wf::exclusive_scan(same_block, x);
      case block_broadcast:
        return wf::broadcast(same_block, x, mixed_block - 1);
      case wider_block_sum:
        return int(wf::sum<double>(block, x));
      case sized_block_sum:
        return wf::sum(wf::this_block<mixed_block>(), x);
      case sum_of_64:
        return wf::sum(wf::this_row<64>(), x);
      case scan_of_64:
        return wf::exclusive_scan(wf::this_row<64>(), x);
      case sum_of_128:
        return wf::sum(wf::this_row<128>(), x);
      case sum_of_96:
        return wf::sum(wf::this_row<96>(), x);
      case cluster_sum:
        return wf::sum(wf::this_cluster(), x);
      case grid_sum:
        return wf::sum(grid, x);
      case grid_scan:
        return wf::exclusive_scan(grid, x);
      default:
        return wf::broadcast(wf::this_grid(scratch), x, grid.size() - 1);
    }
  };
  WF_NO_UNROLL
  for (int step = 0; step < steps; ++step) {
    out[step * grid.size() + thread_in_grid()] = make(script[step], thread_in_grid() + 1000 * step);
  }
}

int scripted_result(int call, int step, int thread, const wf::launch_shape& shape) {
  const int size = call >= grid_sum      ? threads_of(shape)
                   : call == cluster_sum ? mixed_block * int(shape.cluster.x)
                   : call == sum_of_96   ? 96
                   : call == sum_of_128  ? 128
                   : call >= sum_of_64   ? 64
                                         : mixed_block;
  const int first = thread - thread % size + 1000 * step;
  if (call == block_broadcast || call == grid_broadcast) return first + size - 1;
  const bool is_scan = call == block_scan || call == scan_of_64 || call == grid_scan;
  const int count = is_scan ? thread % size : size;
  return count * first + count * (count - 1) / 2;
}

/// Each call comes straight after each.
void expect_every_pair_of_calls(int seed) {
  std::vector<int> script;
  for (int before = 0; before < scripted_calls; ++before) {
    for (int after = before; after < scripted_calls; ++after) {
      script.insert(script.end(), {before, after});
    }
    script.push_back(before);
  }
  const wf::launch_shape shape{4, mixed_block, 0, has_clusters() ? 2U : 1U};
  const int threads = threads_of(shape);
  const int steps = int(script.size());
  const std::vector<int> expected = for_each_of(steps * threads, [&](int i) {
    return scripted_result(script[i / threads], i / threads, i % threads, shape);
  });
  const buffer<int> stored(script);
  const buffer<int> out(steps * threads);
  backend on = make_seeded_backend(seed);
  on.launch_cooperative(shape, follow_script, stored.data(), steps, out.data());
  EXPECT_TRUE(out.holds(expected)) << "seed " << seed;
}

TEST_F(Sequences, OfCallsOnOverlappingGroups) {
  for (int seed = 0; seed < 4; ++seed) expect_every_pair_of_calls(seed);
}

TEST_F(Brief, Sequences) {
  expect_mean_and_variance(100, 0);
  expect_every_pair_of_calls(0);
}

}  // namespace
}  // namespace wf_test
