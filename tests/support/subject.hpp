// Compares one kind of array call with the oracle, at any length, alignment and policy.
//
// The types are erased, so that a further kind of call costs little more to compile than its
// kernel.
#pragma once

#include <optional>
#include <warpfold/runtime/policy.hpp>

#include "support/buffer.hpp"

namespace wf_test {

enum class algorithm { inclusive, exclusive, reduce };

/// What makes a call another kernel. They combine with `|`.
enum feature : unsigned {
  reversed = 1,
  named_accumulator = 2,
  with_total = 4,
  stored_init = 8,    ///< wf::from_device
  stored_count = 16,  ///< wf::valid(wf::from_device)
  oracle_only = 32,   ///< no kernel, for a subject that calls the library in its own way
  pipelined = 64,     ///< under scan_schedule::pipelined, whatever the trial's policy says
};

/// What does not.
struct trial {
  std::int64_t length = 0;
  wf::policy policy;
  std::size_t in_offset = 0, out_offset = 0;  ///< bytes past a 16-byte boundary
  bool in_place = false;
  bool with_init = false;  ///< a call that needs an init gets one anyway
  std::optional<std::int64_t> valid;
  std::uint64_t seed = 0;
};

/// Tiles of one warp under a binary tree, which reach the upper levels after a few thousand items.
constexpr wf::policy small_tiles{1, 2};

constexpr wf::policy pipelined_policy(int warps = wf::policy::automatic,
                                      int stages = wf::policy::automatic,
                                      int fan_in = wf::policy::automatic) {
  wf::policy policy{warps, fan_in};
  policy.schedule = wf::scan_schedule::pipelined;
  policy.stages = stages;
  return policy;
}

class subject {
 public:
  struct layout {
    std::size_t size, alignment;
  };
  struct description {
    algorithm kind;
    unsigned features;
    bool has_identity;
    layout in, accumulator, out;
  };
  struct arguments {
    const void* in;
    void* out;
    std::int64_t length, valid;
    const std::int64_t* stored_valid;
    const void* init;  ///< an accumulator or null; in the backend's memory with stored_init
    void* total;
    wf::policy policy;
  };

  explicit subject(const description& what) : is(what) {}
  virtual ~subject() = default;

  bool has(feature wanted) const { return (is.features & wanted) != 0; }

  /// In the order that the call visits them, as are the oracle's `in` and `out`.
  virtual void make_items(std::uint64_t seed, std::int64_t count, void* items) const = 0;
  virtual void make_init(std::uint64_t seed, void* init) const = 0;
  virtual void call_library(const arguments& with) const = 0;
  virtual void call_oracle(const arguments& with) const = 0;
  virtual void drop_payloads(void* out, std::int64_t count, void* total) const = 0;

  const description is;
};

/// On these items. The trial's length is ignored.
testing::AssertionResult matches_oracle_on(const subject& call, const bytes& items, trial how = {});

/// On random items.
testing::AssertionResult matches_oracle_in(const subject& call, const trial& how);

/// Around the ends of a run, a piece and a tile, and across levels. Alignment, init and working in
/// place vary along the way. Every kind of call gets this.
testing::AssertionResult matches_oracle(const subject& call);

/// Four short trials, for the slow tools of compute-sanitizer.
testing::AssertionResult matches_briefly(const subject& call);

/// Around every boundary up to the sixth level, and under every policy.
testing::AssertionResult matches_at_every_boundary(const subject& call);

/// At every pair of offsets within 16 bytes that the types allow, and across a cache line.
testing::AssertionResult matches_at_every_alignment(const subject& call);

testing::AssertionResult matches_in_random_trials(const subject& call, int count,
                                                  std::uint64_t seed = 0);

}  // namespace wf_test
