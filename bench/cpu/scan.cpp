// A float sum scan on the host: wf::cpu beside std::inclusive_scan and a copy.
#include <algorithm>
#include <cstring>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <string>
#include <thread>
#include <utility>
#include <vector>
#include <warpfold/scan.hpp>

#include "harness/random.hpp"
#include "harness/registry.hpp"

namespace bench {
namespace {

namespace wf = warpfold;

using floats = std::vector<float>;
using algorithm = std::function<void(const float* in, float* out, std::int64_t n)>;

/// The library's order: result i is the tree of the items so far. Each pass doubles the blocks
/// within which that holds.
floats scan_in_order(floats items) {
  for (std::size_t half = 1; half < items.size(); half *= 2) {
    for (std::size_t i = half; i < items.size(); ++i) {
      if ((i & half) != 0) items[i] += items[(i & ~(half - 1)) - 1];
    }
  }
  return items;
}

class host_trial final : public trial {
 public:
  host_trial(role plays, algorithm timed, std::int64_t n)
      : plays_(plays), timed_(std::move(timed)), n_(n), storage_(2 * n + gap) {
    for (std::int64_t i = 0; i < n_; ++i) in()[i] = static_cast<float>(random_fraction(i));
  }

  void launch() override { timed_(in(), out(), n_); }

  void check() override {
    if (plays_ == role::peer) {
      // These sums are exact, so the peer's own order gives the same bits.
      for (std::int64_t i = 0; i < n_; ++i) in()[i] = static_cast<float>(random_small_integer(i));
    }
    floats expected(in(), in() + n_);
    if (plays_ != role::copy) expected = scan_in_order(expected);
    std::fill_n(out(), n_, std::numeric_limits<float>::quiet_NaN());
    launch();
    const float* wrong = std::mismatch(expected.begin(), expected.end(), out()).second;
    if (wrong != out() + n_) {
      throw std::runtime_error("wrong result at index " + std::to_string(wrong - out()));
    }
  }

 private:
  // Half a page. Two allocations may fall a few bytes apart within their pages, where a CPU takes
  // loads to depend on stores, and a copy ran ten times slower.
  static constexpr std::int64_t gap = 2048 / sizeof(float);

  float* in() { return storage_.data(); }
  float* out() { return storage_.data() + n_ + gap; }

  role plays_;
  algorithm timed_;
  std::int64_t n_;
  floats storage_;
};

/// `prepare` runs for each trial, so that no threads idle beside another contender.
void add(const char* name, const contender& who, std::function<algorithm()> prepare) {
  add_contender(name, "f32", who,
                [plays = who.plays, prepare = std::move(prepare)](std::int64_t n, void*) {
                  return std::make_unique<host_trial>(plays, prepare(), n);
                });
}

void declare(const char* name, int threads) {
  declare_case({"Inclusive sum on the CPU, beside peers on one thread",
                name,
                "f32",
                {1 << 16, 1 << 20, 1 << 24},
                clock::wall,
                sizeof(float),
                sizeof(float)});
  add(name, {"warpfold", "warpfold", role::ours}, [threads] {
    return [on = std::make_shared<wf::cpu>(threads)](const float* in, float* out, std::int64_t n) {
      wf::inclusive_scan(*on, in, out, n);
    };
  });
  add(name, {"std", "std::inclusive_scan", role::peer}, [] {
    return
        [](const float* in, float* out, std::int64_t n) { std::inclusive_scan(in, in + n, out); };
  });
  add(name, {"copy", "Copy", role::copy}, [] {
    return [](const float* in, float* out, std::int64_t n) {
      std::memcpy(out, in, n * sizeof(float));
    };
  });
}

const at_load declared{[] {
  declare("cpu_1_thread", 1);
  declare("cpu_2_threads", 2);
  declare("cpu_all_threads", static_cast<int>(std::max(1U, std::thread::hardware_concurrency())));
}};

}  // namespace
}  // namespace bench
