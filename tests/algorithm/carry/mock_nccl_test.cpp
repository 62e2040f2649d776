// The exchanges of wf::nccl_shards, with a second rank and no GPU.
#include "algorithm/carry/mock_nccl.hpp"

#include <warpfold/nccl.hpp>

#include "algorithm/carry/released_bytes.hpp"
#include "support/errors.hpp"

namespace wf_test {
namespace {

using std::chrono::milliseconds;
using wf::detail::nccl_engine;

constexpr milliseconds patient{60'000};

/// The first step of a call, for shards of five items. Gives the length of the sequence.
std::int64_t agree_over(nccl_engine& engine) {
  const wf::detail::label same("the same");
  wf::detail::signature call{};
  for (const wf::detail::label*& label : call.labels) label = &same;
  wf::detail::shard_place at;
  wf::detail::report(engine.find_rank());
  wf::detail::report(wf::detail::agree(engine, {}, call, 5, false, at));
  return at.length;
}

testing::AssertionResult fails_for_good(const std::string& cause, nccl_engine& engine) {
  const auto call = [&] { agree_over(engine); };
  auto verdict = fails_with(wf::errc::communication_error, cause, call);
  EXPECT_TRUE(fails_with(wf::errc::communication_error, "an earlier call", call));
  return verdict;
}

TEST(MockNccl, GathersWhetherOrNotTheCommunicatorBlocks) {
  for (const bool is_blocking : {true, false}) {
    ncclComm communicator;
    communicator.is_blocking = is_blocking;
    nccl_engine engine(&communicator, patient);
    EXPECT_EQ(agree_over(engine), 10);
    nccl_engine moved = std::move(engine);
    EXPECT_EQ(agree_over(moved), 10);
  }
}

TEST(MockNccl, RefusesARankOfTheFirstRelease) {
  ncclComm communicator;
  communicator.from_rank_1 = released_bytes("shard_header");
  nccl_engine engine(&communicator, patient);
  EXPECT_TRUE(
      is_refused("versions of warpfold: rank 0 has " + this_version() + ", and rank 1 has 0.1.0",
                 [&] { agree_over(engine); }));
}

TEST(MockNccl, GivesUpOnADeadRankWhileNcclBlocks) {
  ncclComm communicator;
  communicator.has_dead_rank = true;
  {
    nccl_engine engine(&communicator, milliseconds(20));
    EXPECT_TRUE(fails_for_good("within 20 ms, and ncclAllGather has not returned", engine));
  }
  // The gather may go on after the object has gone.
  while (!communicator.is_in_gather) sched_yield();
  communicator.has_dead_rank = false;
  while (communicator.is_in_gather) sched_yield();
}

TEST(MockNccl, GivesUpOnADeadRankWhileNcclIsInProgress) {
  static ncclComm communicator;  // on a busy machine, the gather may start after the time-out
  communicator.polls_left = 0;
  communicator.is_blocking = false;
  communicator.has_dead_rank = true;
  nccl_engine engine(&communicator, milliseconds(500));
  EXPECT_TRUE(fails_for_good("within 500 ms", engine));
}

TEST(MockNccl, WorksInsideAGroupUnlessThatHoldsTheCommunicator) {
  ncclComm communicator;
  nccl_engine engine(&communicator, patient);
  ncclGroupStart();
  EXPECT_EQ(agree_over(engine), 10);
  char callers[2] = {};
  ncclAllGather(callers, callers, 1, ncclChar, &communicator, nullptr);
  EXPECT_TRUE(fails_for_good("between ncclGroupStart and ncclGroupEnd", engine));
  ncclGroupEnd();
}

TEST(MockNccl, SummariesKeepTheirPlaceInTheCallersStream) {
  ncclComm communicator;
  nccl_engine engine(&communicator, patient);
  agree_over(engine);
  const auto work_for = [&](cudaStream_t stream) {
    wf::gpu on{stream};
    int all[2] = {7, 0};
    queued_work().clear();
    wf::detail::report(engine.gather_summaries(wf::detail::inner(on), all, sizeof *all, {}));
    EXPECT_EQ(all[1], 7);
    return queued_work();
  };
  EXPECT_EQ(work_for(nullptr), "gather on null; ");
  EXPECT_EQ(work_for(cudaStreamPerThread),
            "mark on thread's; wait on side; gather on side; mark on side; wait on thread's; ");
}

}  // namespace
}  // namespace wf_test
