// wf::mpi_shards. Every rank makes the whole input, takes its own shard, and checks all the
// results.
#include <csignal>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <warpfold/mpi.hpp>

#include "algorithm/carry/released_bytes.hpp"
#include "algorithm/carry/split_call.hpp"
#include "support/errors.hpp"
#include "support/float_sums.hpp"
#include "support/words.hpp"

namespace {
int gathered_bytes = 0;
bool gathers_fail = false;
}  // namespace

// MPI's profiling interface lets a program stand in for any of its functions.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): each MPI has its own names
extern "C" int MPI_Allgather(const void* own, int own_count, MPI_Datatype own_type, void* all,
                             int count, MPI_Datatype type, MPI_Comm communicator) {
  gathered_bytes += count;
  if (gathers_fail) return MPI_ERR_OTHER;
  return PMPI_Allgather(own, own_count, own_type, all, count, type, communicator);
}

namespace wf_test {
namespace {

int rank = 0;
int ranks = 0;

class Mpi : public backend_test {
 protected:
  wf::mpi_shards shards{MPI_COMM_WORLD};
};

struct over_mpi {
  wf::mpi_shards* shards;
  random_source random{3};

  template <class Call>
  void run(const Call& call, const subject::arguments& with) {
    std::vector<range> parts = random_parts(random, with.valid, ranks);
    if (Call::is_reverse) std::reverse(parts.begin(), parts.end());
    call.take_with_init(with, parts[rank], *shards);
    if (call.is.kind == algorithm::reduce) return;
    for (int owner = 0; owner < ranks; ++owner) {
      auto* const at =
          static_cast<char*>(with.out) + call.lowest_of(with, parts[owner]) * call.is.out.size;
      bytes results(std::size_t(parts[owner].size()) * call.is.out.size);
      memory::download(results.data(), at, results.size());
      MPI_Bcast(results.data(), int(results.size()), MPI_BYTE, owner, MPI_COMM_WORLD);
      memory::upload(at, results.data(), results.size());
    }
  }
};

using pair = words<uint32_t, 2>;

TEST_F(Mpi, ScansForward) {
  const split_call<over_mpi, algorithm::inclusive, wf::plus, float, float, float, with_total> call(
      on, {&shards});
  EXPECT_TRUE(matches_oracle(call));
}

TEST_F(Mpi, SumsNeverStepDown) {
  constexpr int each = 3001;
  for (std::uint64_t seed = 0; seed < weight_seeds; ++seed) {
    const std::vector<float> items = random_weights(ranks * each, seed);
    const buffer<float> own({items.begin() + rank * each, items.begin() + (rank + 1) * each}, 0);
    wf::inclusive_scan(on, own.data(), own.data(), each, shards);
    std::vector<float> sums(items.size());
    MPI_Allgather(own.read().data(), each, MPI_FLOAT, sums.data(), each, MPI_FLOAT, MPI_COMM_WORLD);
    EXPECT_TRUE(is_monotone_sum(items, sums));
  }
}

TEST_F(Mpi, ScansInReverse) {
  const split_call<over_mpi, algorithm::exclusive, mix, pair, pair, pair, reversed | with_total>
      call(on, {&shards});
  EXPECT_TRUE(matches_oracle(call));
}

TEST_F(Mpi, Reduces) {
  EXPECT_TRUE(
      matches_oracle(split_call<over_mpi, algorithm::reduce, wf::plus, float>(on, {&shards})));
  EXPECT_TRUE(matches_briefly(
      split_call<over_mpi, algorithm::reduce, mix, pair, pair, pair, reversed>(on, {&shards})));
}

TEST_F(Mpi, StagesHostShardsAndSendsAFewBytes) {
  constexpr int n = 50'000;
  std::vector<float> x(n, 1);
  float total = 0;
  gathered_bytes = 0;
  wf::inclusive_scan(on, x.data(), x.data(), n, shards, wf::host_staging{30'000},
                     wf::total(&total));
  EXPECT_EQ(gathered_bytes, 128 + 520);
  EXPECT_EQ(total, float(ranks * n));
  for (int i = 0; i < n; ++i) ASSERT_EQ(x[i], float(rank * n + i + 1));
}

/// The last rank makes one call, and the others another.
class MpiDisagreement : public Mpi {
 protected:
  void SetUp() override {
    if (ranks == 1) GTEST_SKIP() << "one rank agrees with itself";
  }

  template <class Odd>
  testing::AssertionResult all_hear(const std::string& cause, const Odd& odd) {
    x = {1, 1};
    auto verdict = is_refused(cause, [&] { rank + 1 == ranks ? odd() : usual(); });
    EXPECT_EQ(x, (std::vector<float>{1, 1}));
    usual();
    EXPECT_EQ(x.back(), float(2 * rank + 2));
    return verdict;
  }

  template <class Odd>
  testing::AssertionResult differ(const std::string& what, const std::string& first,
                                  const std::string& last, const Odd& odd) {
    return all_hear("warpfold: the ranks disagree on the " + what + ": rank 0 has " + first +
                        ", and rank " + std::to_string(ranks - 1) + " has " + last,
                    odd);
  }

  template <class... Rest>
  void scan(Rest... rest) {
    wf::inclusive_scan(host, x.data(), x.data(), 2, rest..., shards);
  }
  void usual() { scan(wf::plus{}, 0.0F); }

  wf::cpu host;
  std::vector<float> x;
};

TEST_F(MpiDisagreement, OnTheCall) {
  double wide[2] = {};
  EXPECT_TRUE(differ("call", "inclusive_scan", "reduce",
                     [&] { wf::reduce(host, x.data(), x.data(), 2, shards); }));
  EXPECT_TRUE(differ("direction", "forward", "reverse", [&] { scan(wf::reverse); }));
  EXPECT_TRUE(differ("input type", "float", "double",
                     [&] { wf::inclusive_scan(host, wide, wide, 2, shards); }));
  EXPECT_TRUE(differ("accumulator", "float", "double", [&] { scan(wf::plus{}, 0.0); }));
  EXPECT_TRUE(differ("operator", "wf::plus", "wf::maximum", [&] { scan(wf::maximum{}, 0.0F); }));
  EXPECT_TRUE(differ("init", "a value", "none", [&] { scan(); }));
  EXPECT_TRUE(differ("init", "a value", "another", [&] { scan(wf::plus{}, 1.0F); }));
}

TEST_F(MpiDisagreement, OnTheVersion) {
  if (rank + 1 != ranks) {
    x = {1, 1};
    EXPECT_TRUE(is_refused("different versions of warpfold: rank 0 has " + this_version() +
                               ", and rank " + std::to_string(ranks - 1) + " has 0.1.0",
                           [&] { usual(); }));
    return;
  }
  const bytes header = released_bytes("shard_header");
  bytes all(header.size() * std::size_t(ranks));
  const auto count = int(header.size());
  MPI_Allgather(header.data(), count, MPI_BYTE, all.data(), count, MPI_BYTE, MPI_COMM_WORLD);
  EXPECT_NE(std::memcmp(all.data(), header.data(), 4), 0) << "0.1.0 compares these bytes";
}

TEST_F(MpiDisagreement, OnAnInitInMemory) {
  const bool is_last = rank + 1 == ranks;
  const buffer<float> starts{10, 20};
  const buffer<float> items{1};
  const auto scan_from = [&](const float* start) {
    wf::inclusive_scan(on, items.data(), items.data(), 1, wf::plus{}, wf::from_device(start),
                       shards);
  };
  EXPECT_TRUE(is_refused("disagree on the init", [&] { scan_from(starts.data() + is_last); }));
  EXPECT_TRUE(is_refused("init is a null", [&] { scan_from(is_last ? nullptr : starts.data()); }));
  scan_from(starts.data());
  EXPECT_TRUE(items.holds({float(11 + rank)}));
}

struct padded {
  char count;
  double sum;
};

struct add_padded {
  padded operator()(const padded& left, const padded& right) const {
    return {char(left.count + right.count), left.sum + right.sum};
  }
};

TEST_F(MpiDisagreement, OnTheMembersOfAnInitButNotOnItsPadding) {
  const bool is_last = rank + 1 == ranks;
  const padded item{1, 1};
  padded start;
  std::memset(&start, rank, sizeof start);
  for (const bool is_in_memory : {false, true}) {
    padded total{};
    const auto reduce_from = [&](char count, double sum) {
      start.count = count;
      start.sum = sum;
      is_in_memory
          ? wf::reduce(host, &item, &total, 1, add_padded{}, wf::from_device(&start), shards)
          : wf::reduce(host, &item, &total, 1, add_padded{}, start, shards);
    };
    EXPECT_TRUE(is_refused("disagree on the init", [&] { reduce_from(0, is_last ? 1 : 2); }));
    EXPECT_TRUE(is_refused("disagree on the init", [&] { reduce_from(is_last ? 1 : 2, 0); }));
    reduce_from(0, 0.5);
    EXPECT_EQ(total.sum, ranks + 0.5);
  }
}

TEST_F(MpiDisagreement, OneHasABadArgument) {
  const std::string lead = "warpfold: on rank " + std::to_string(ranks - 1) + ", ";
  EXPECT_TRUE(all_hear(lead + "the output is a null pointer", [&] {
    wf::inclusive_scan(host, x.data(), static_cast<float*>(nullptr), 2, shards);
  }));
  EXPECT_TRUE(all_hear(lead + "the valid count 3", [&] { scan(wf::valid(3)); }));
}

struct add_or_throw {
  bool throws;

  float operator()(float left, float right) const {
    if (throws) throw std::domain_error("the caller's own");
    return left + right;
  }
};

TEST_F(MpiDisagreement, OnesOperatorThrows) {
  x = {1, 1};
  const auto call = [&] { scan(add_or_throw{rank == 0}); };
  if (rank == 0) {
    EXPECT_THROW(call(), std::domain_error);
  } else {
    EXPECT_TRUE(fails_with(wf::errc::communication_error, "on rank 0, the operator", call));
  }
  EXPECT_TRUE(is_refused("there are no items", [&] {
    wf::reduce(host, x.data(), x.data(), 0, add_or_throw{false}, shards);
  }));
}

TEST(MpiEngine, ItsErrorsReachTheCaller) {
  float x = 1;
  const auto reduce_over = [&](MPI_Comm communicator) {
    wf::reduce(wf::cpu{}, &x, &x, 1, wf::mpi_shards{communicator});
  };
  EXPECT_TRUE(is_refused("MPI_COMM_NULL", [&] { reduce_over(MPI_COMM_NULL); }));
  gathers_fail = true;
  EXPECT_TRUE(fails_with(wf::errc::communication_error, "MPI cannot gather",
                         [&] { reduce_over(MPI_COMM_WORLD); }));
  gathers_fail = false;
}

/// CTest looks for the launcher's report of the signal.
TEST(ProcessThatDies, EndsTheJob) {
  float x = 1;
  if (rank == 1) std::raise(SIGKILL);
  wf::reduce(wf::cpu{}, &x, &x, 1, wf::mpi_shards{MPI_COMM_WORLD});
  ADD_FAILURE() << "the call returned without rank 1";
}

}  // namespace
}  // namespace wf_test

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &wf_test::rank);
  MPI_Comm_size(MPI_COMM_WORLD, &wf_test::ranks);
  testing::InitGoogleTest(&argc, argv);
  const int failed = RUN_ALL_TESTS();
  MPI_Finalize();
  return failed;
}
