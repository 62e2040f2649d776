// What only wf::cpu has: threads, and the host's iterators and exceptions.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <future>
#include <memory>
#include <stdexcept>

#include "support/common_calls.hpp"
#include "support/errors.hpp"

namespace wf_test {
namespace {

TEST(Cpu, AnyCountOfThreadsGivesTheSameBits) {
  for (const int threads : {1, 2, 5}) {
    wf::cpu on(threads);
    for (const int64_t length : {16383, 16384, 16385, 262143, 262144, 262145, 786432, 800001}) {
      trial how;
      how.length = length;
      how.with_init = length % 2 == 1;
      EXPECT_TRUE(matches_oracle_in(reduction<wf::plus, float>(on), how)) << threads;
      how.in_place = threads == 2;
      EXPECT_TRUE(matches_oracle_in(inclusive<wf::plus, float>(on), how)) << threads;
    }
  }
}

TEST(Cpu, NeedsAThread) {
  wf::cpu on(0);
  const float_scan scan(10);
  EXPECT_TRUE(is_refused("at least one thread", [&] { scan.run(on); }));
  EXPECT_TRUE(scan.out.is_untouched());
}

TEST(Cpu, VectorsIteratorsAreCheckedLikePointers) {
  wf::cpu on;
  std::vector<float> items = {1, 2, 3};
  EXPECT_TRUE(
      is_refused("overlap", [&] { wf::inclusive_scan(on, items.cbegin(), items.begin() + 1, 2); }));
  wf::inclusive_scan(on, items.cbegin(), items.begin(), 3);
  EXPECT_EQ(items, (std::vector<float>{1, 3, 6}));
}

TEST(Cpu, OperatorsExceptionReachesTheCaller) {
  wf::cpu on(3);
  const auto picky_sum = [](int a, int b) {
    if (a < 0 || b < 0) throw std::domain_error("negative");
    return a + b;
  };
  std::vector<int> items(1000000, 1);
  std::vector<int> out(items.size());
  items[500000] = -1;
  EXPECT_THROW(wf::inclusive_scan(on, items.data(), out.data(), 1000000, picky_sum),
               std::domain_error);
  items[500000] = 1;
  wf::inclusive_scan(on, items.data(), out.data(), 1000000, picky_sum);
  EXPECT_EQ(out.back(), 1000000);
}

/// Whether `holds` does, in a forked child. One that hangs is ended by an alarm.
template <class Holds>
bool holds_in_a_child(const Holds& holds) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(holds() ? 0 : 1);
  }
  int outcome = -1;
  return waitpid(child, &outcome, 0) == child && outcome == 0;
}

TEST(Cpu, FollowsOmpNumThreads) {
  const auto gives = [](const char* setting, int threads) {
    return holds_in_a_child([&] {
      setenv("OMP_NUM_THREADS", setting, 1);
      return wf::cpu{}.threads() == threads && wf::cpu{7}.threads() == 7;
    });
  };
  EXPECT_TRUE(gives("1", 1));
  for (const char* list : {"999", " 999 ", "999,2", "999 , 2,1"}) {
    EXPECT_TRUE(gives(list, 999)) << list;
  }
  for (const char* bad : {"", "0", "-999", "999x", "999,", "999,0", "999 2", "99999999999"}) {
    EXPECT_TRUE(gives(bad, wf::detail::on_cpu::hardware_threads())) << bad;
  }
}

/// Sums enough ones for several threads. With a gate, three threads wait there in their first
/// addition.
struct gated_sum {
  std::atomic<int>* arrivals = nullptr;
  const std::shared_future<void>* gate = nullptr;

  int operator()(int left, int right) const {
    if (gate != nullptr && ++*arrivals <= 3) gate->wait();
    return left + right;
  }

  bool is_right_on(wf::cpu& on) const {
    std::vector<int> items(1000000, 1);
    wf::inclusive_scan(on, items.data(), items.data(), 1000000, *this);
    return items.back() == 1000000;
  }
};

void expect_children_can_go_on(std::unique_ptr<wf::cpu>& on) {
  EXPECT_TRUE(holds_in_a_child([&] {
    on.reset();
    return true;
  }));
  EXPECT_TRUE(holds_in_a_child([&] {
    wf::cpu moved = std::move(*on);
    *on = wf::cpu(2);
    return gated_sum{}.is_right_on(moved) && gated_sum{}.is_right_on(*on);
  }));
  EXPECT_TRUE(holds_in_a_child([&] {
    return gated_sum{}.is_right_on(*on) &&
           holds_in_a_child([&] { return gated_sum{}.is_right_on(*std::exchange(on, nullptr)); });
  }));
}

TEST(Cpu, SurvivesAFork) {
  auto on = std::make_unique<wf::cpu>(3);
  EXPECT_TRUE(gated_sum{}.is_right_on(*on));
  expect_children_can_go_on(on);
  EXPECT_TRUE(gated_sum{}.is_right_on(*on));
}

TEST(Cpu, SurvivesAForkDuringAnotherThreadsCall) {
  auto on = std::make_unique<wf::cpu>(3);
  std::atomic<int> arrivals{0};
  std::promise<void> opening;
  const std::shared_future<void> gate = opening.get_future();
  auto call =
      std::async(std::launch::async, [&] { return gated_sum{&arrivals, &gate}.is_right_on(*on); });
  while (arrivals < 3) sched_yield();
  expect_children_can_go_on(on);
  opening.set_value();
  EXPECT_TRUE(call.get());
}

}  // namespace
}  // namespace wf_test
