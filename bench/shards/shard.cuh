// The last shard of a sequence of floats, and the check of a call on it.
#pragma once

#include <memory>
#include <tuple>
#include <utility>
#include <warpfold/streaming.hpp>

#include "harness/copy.cuh"

namespace bench::shards {

enum class job { scan, reduce };

inline constexpr std::int64_t shard_items = std::int64_t{1} << 28;

/// Item i is level(i + 1) - level(i). So every order is exact, and any block's total is known.
__host__ __device__ inline float level(std::int64_t index) {
  return static_cast<float>(random_bits(index) >> 56);
}

/// `n` items on the GPU that stand from `begin` on, and room for their results.
class shard {
 public:
  shard(job wanted, std::int64_t first, std::int64_t items, void* stream)
      : what(wanted),
        begin(first),
        n(items),
        on(static_cast<cudaStream_t>(stream)),
        buffers_(sizeof(float) * items, sizeof(float) * outputs(), 0) {
    fill();
  }

  float* in() const { return reinterpret_cast<float*>(buffers_.in); }
  float* out() const { return reinterpret_cast<float*>(buffers_.out); }
  std::int64_t outputs() const { return what == job::scan ? n : 1; }

  template <class... Options>
  void call(const float* from, float* to, Options&... options) {
    if (what == job::scan) {
      wf::inclusive_scan(on, from, to, n, options...);
    } else {
      wf::reduce(on, from, to, n, options...);
    }
  }

  void fill() const {
    for_each_index(on.stream(), n, [items = in(), first = begin] __device__(std::int64_t i) {
      items[i] = level(first + i + 1) - level(first + i);
    });
  }

  void poison() const { buffers_.poison(sizeof(float) * outputs(), on.stream()); }

  void compare() const {
    const std::int64_t first_end = begin + (what == job::scan ? 1 : n);
    for_each_index(on.stream(), outputs(),
                   [results = out(), found = buffers_.found, first_end] __device__(std::int64_t i) {
                     if (results[i] != level(first_end + i) - level(0)) found->record(i);
                   });
    buffers_.require_no_mismatch(on.stream());
  }

  job what;
  std::int64_t begin, n;
  wf::gpu on;

 private:
  buffers buffers_;
};

/// A call on the GPU's own arrays, with at most one option.
template <class... Option>
class shard_trial final : public trial {
 public:
  explicit shard_trial(shard items, Option... option)
      : items_(std::move(items)), option_(std::move(option)...) {}

  void launch() override {
    std::apply([&](auto&... option) { items_.call(items_.in(), items_.out(), option...); },
               option_);
  }

  void check() override {
    items_.poison();
    launch();
    items_.compare();
  }

 private:
  shard items_;
  std::tuple<Option...> option_;
};

inline std::string name_of(job what) { return what == job::scan ? "scan" : "reduce"; }

/// Declares a case, with the plain call on as many items as its peer.
inline void declare_beside_plain(const std::string& table, const std::string& name, job what,
                                 std::vector<std::int64_t> sizes, clock timed_by) {
  const int written = what == job::scan ? 4 : 0;
  declare_case({table, name, "f32", std::move(sizes), timed_by, 4, written});
  add_contender(name, "f32", {"plain", "Plain call"}, [=](std::int64_t n, void* stream) {
    return std::make_unique<shard_trial<>>(shard(what, 0, n, stream));
  });
}

inline contender ours() { return {"warpfold", "warpfold", role::ours}; }

}  // namespace bench::shards
