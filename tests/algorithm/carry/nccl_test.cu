// wf::nccl_shards, with the one rank that NCCL allows on one GPU.
#include <warpfold/nccl.hpp>

#include "algorithm/carry/blocked_stream.hpp"
#include "algorithm/carry/split_call.hpp"
#include "support/errors.hpp"

namespace wf_test {
namespace {

class Nccl : public backend_test {
 protected:
  /// It takes seconds to make, so the tests share it.
  static ncclComm_t communicator() {
    static const auto made = [] {
      ncclComm_t one = nullptr;
      EXPECT_EQ(ncclCommInitAll(&one, 1, nullptr), ncclSuccess);
      return one;
    }();
    return made;
  }
};

struct over_nccl {
  wf::nccl_shards* shards;

  template <class Call>
  void run(const Call& call, const subject::arguments& with) const {
    call.take_with_init(with, {0, with.valid}, *shards);
    shards->synchronize(call.on);
  }
};

TEST_F(Nccl, MatchesOneCall) {
  wf::nccl_shards shards{communicator()};
  EXPECT_TRUE(matches_oracle(
      split_call<over_nccl, algorithm::inclusive, wf::plus, float, float, float, with_total>(
          on, {&shards})));
  EXPECT_TRUE(
      matches_oracle(split_call<over_nccl, algorithm::reduce, wf::plus, float>(on, {&shards})));
}

TEST_F(Nccl, ReportsBadArgumentsAndStaysUsable) {
  const buffer<float> x{1, 2, 3};
  const auto scan = [&](std::int64_t n, wf::nccl_shards&& shards) {
    wf::inclusive_scan(on, x.data(), x.data(), n, shards);
  };
  EXPECT_TRUE(is_refused("the communicator is null", [&] { scan(3, wf::nccl_shards{nullptr}); }));
  EXPECT_TRUE(is_refused("time-out", [&] { scan(3, wf::nccl_shards{communicator(), {}}); }));
  EXPECT_TRUE(is_refused("on rank 0, the length is negative",
                         [&] { scan(-1, wf::nccl_shards{communicator()}); }));
  scan(3, wf::nccl_shards{communicator()});
  EXPECT_TRUE(x.holds({1, 3, 6}));
}

TEST_F(Nccl, WorksInAGroupAndOnTheThreadsOwnStream) {
  const buffer<float> start{10};
  const buffer<float> x{1, 2, 3};
  wf::gpu queue{cudaStreamPerThread};
  wf::nccl_shards shards{communicator()};
  ASSERT_EQ(ncclGroupStart(), ncclSuccess);
  wf::inclusive_scan(queue, x.data(), x.data(), 3, wf::plus{}, wf::from_device(start.data()),
                     shards);
  ASSERT_EQ(ncclGroupEnd(), ncclSuccess);
  shards.synchronize(queue);
  EXPECT_TRUE(x.holds({11, 13, 16}));
}

TEST_F(Nccl, GivesUpAtItsTimeOut) {
  const cuda_stream stream;
  const wf::gpu queue{stream.get()};
  wf::nccl_shards shards{communicator(), std::chrono::milliseconds(20)};
  const auto wait = [&] { shards.synchronize(queue); };
  const blocked_stream blocked(stream);
  EXPECT_TRUE(fails_with(wf::errc::communication_error, "within 20 ms", wait));
  EXPECT_TRUE(fails_with(wf::errc::communication_error, "an earlier call", wait));
}

}  // namespace
}  // namespace wf_test
