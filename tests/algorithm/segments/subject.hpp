// Compares one kind of call on segments with the oracle. The types are erased, so that a further
// kind costs little more to compile than its kernel.
#pragma once

#include "support/random.hpp"
#include "support/subject.hpp"

namespace wf_test {

enum class marked_by { offsets, flags, keys };

using lengths = std::vector<std::int64_t>;

struct segment_trial {
  lengths segments;  ///< by flags or keys, the empty ones vanish
  wf::policy policy = small_tiles;
  std::int64_t before = 0, after = 0;         ///< items in no segment, by offsets
  std::size_t in_offset = 0, out_offset = 0;  ///< in items
  bool in_place = false, with_init = false, has_wide_offsets = false;
  std::uint64_t seed = 0;
};

/// Keys of one segment differ in their low bits, so it shows which of them a reduction keeps.
struct same_high_bits {
  WF_HOST_DEVICE bool operator()(int left, int right) const { return left >> 4 == right >> 4; }
};

class segment_subject {
 public:
  struct description {
    algorithm kind;
    marked_by marking;
    bool is_reverse, has_identity, is_float_sum;
    std::size_t in_bytes, value_bytes, out_bytes;
  };
  struct arguments {
    const void* in;
    void* out;
    std::int64_t length;
    const void* marks;  ///< offsets, flags of one byte, or int keys
    std::int64_t segments;
    bool has_wide_offsets;
    const void* init;  ///< an item on the host, or null
    std::int64_t* count;
    int* keys;
    wf::policy policy;
  };

  explicit segment_subject(const description& what) : is(what) {}
  virtual ~segment_subject() = default;

  virtual void call_library(const arguments& with) const = 0;
  virtual void make_item(random_source& random, void* item) const = 0;

  // The oracle's arithmetic. With a null item, `lift` gives the identity.
  virtual void lift(const void* item, void* value) const = 0;
  virtual void join(const void* left, const void* right, void* value) const = 0;
  virtual void round(const void* value, void* out) const = 0;

  const description is;
};

/// Lengths that add up to at least `total`, geometrically distributed from 0 up.
lengths lengths_around(double mean, std::int64_t total, std::uint64_t seed);

/// The same, with as many between 10 and 100 as between 100 and 1000.
lengths lengths_of_every_scale(std::int64_t longest, std::int64_t total, std::uint64_t seed);

testing::AssertionResult matches_oracle_in(const segment_subject& call, segment_trial how);

/// Tiny, huge, empty and mixed segments, and those that end at each edge of a run or a tile.
/// Alignment, init, policy and working in place vary along the way.
testing::AssertionResult matches_oracle(const segment_subject& call);

/// Two short trials, for the slow tools of compute-sanitizer.
testing::AssertionResult matches_briefly(const segment_subject& call);

}  // namespace wf_test
