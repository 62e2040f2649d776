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

template <class T>
using algorithm = std::function<void(const T* in, T* out, std::int64_t n)>;

template <class T>
constexpr const char* type_name = sizeof(T) == 4 ? "f32" : "f64";

/// The library's order: result i is the tree of the items so far. Each pass doubles the blocks
/// within which that holds.
template <class T>
std::vector<T> scan_in_order(std::vector<T> items) {
  for (std::size_t half = 1; half < items.size(); half *= 2) {
    for (std::size_t i = half; i < items.size(); ++i) {
      if ((i & half) != 0) items[i] += items[(i & ~(half - 1)) - 1];
    }
  }
  return items;
}

template <class T>
class host_trial final : public trial {
 public:
  host_trial(role plays, algorithm<T> timed, std::int64_t n)
      : plays_(plays), timed_(std::move(timed)), n_(n), storage_(2 * n + gap) {
    for (std::int64_t i = 0; i < n_; ++i) in()[i] = static_cast<T>(random_fraction(i));
  }

  void launch() override { timed_(in(), out(), n_); }

  void check() override {
    if (plays_ == role::peer) {
      // These sums are exact, so the peer's own order gives the same bits.
      for (std::int64_t i = 0; i < n_; ++i) in()[i] = static_cast<T>(random_small_integer(i));
    }
    std::vector<T> expected(in(), in() + n_);
    if (plays_ != role::copy) expected = scan_in_order(expected);
    std::fill_n(out(), n_, std::numeric_limits<T>::quiet_NaN());
    launch();
    const T* wrong = std::mismatch(expected.begin(), expected.end(), out()).second;
    if (wrong != out() + n_) {
      throw std::runtime_error("wrong result at index " + std::to_string(wrong - out()));
    }
  }

 private:
  // Half a page. Two allocations may fall a few bytes apart within their pages, where a CPU takes
  // loads to depend on stores, and a copy ran ten times slower.
  static constexpr std::int64_t gap = 2048 / sizeof(T);

  T* in() { return storage_.data(); }
  T* out() { return storage_.data() + n_ + gap; }

  role plays_;
  algorithm<T> timed_;
  std::int64_t n_;
  std::vector<T> storage_;
};

/// `prepare` runs for each trial, so that no threads idle beside another contender.
template <class T>
void add(const char* name, const contender& who, std::function<algorithm<T>()> prepare) {
  add_contender(name, type_name<T>, who,
                [plays = who.plays, prepare = std::move(prepare)](std::int64_t n, void*) {
                  return std::make_unique<host_trial<T>>(plays, prepare(), n);
                });
}

template <class T>
void declare(const char* name, int threads) {
  declare_case({"Inclusive sum on the CPU, beside peers on one thread",
                name,
                type_name<T>,
                {1 << 16, 1 << 20, 1 << 24},
                clock::wall,
                sizeof(T),
                sizeof(T)});
  add<T>(name, {"warpfold", "warpfold", role::ours}, [threads] {
    return [on = std::make_shared<wf::cpu>(threads)](const T* in, T* out, std::int64_t n) {
      wf::inclusive_scan(*on, in, out, n);
    };
  });
  add<T>(name, {"std", "std::inclusive_scan", role::peer}, [] {
    return [](const T* in, T* out, std::int64_t n) { std::inclusive_scan(in, in + n, out); };
  });
  add<T>(name, {"copy", "Copy", role::copy}, [] {
    return [](const T* in, T* out, std::int64_t n) { std::memcpy(out, in, n * sizeof(T)); };
  });
}

const at_load declared{[] {
  declare<float>("cpu_1_thread", 1);
  declare<double>("cpu_1_thread", 1);
  declare<float>("cpu_2_threads", 2);
  declare<float>("cpu_all_threads",
                 static_cast<int>(std::max(1U, std::thread::hardware_concurrency())));
}};

}  // namespace
}  // namespace bench
