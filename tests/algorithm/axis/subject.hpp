// Compares one kind of call along an axis with the oracle, in any shape and layout. The types are
// erased, as in subject.hpp.
#pragma once

#include "algorithm/axis/layout.hpp"
#include "support/subject.hpp"

namespace wf_test {

/// Further options of a call. They combine with reversed, with_total and stored_init.
constexpr unsigned scalar_init = 32, init_per_line = 64, short_offsets = 128, long_offsets = 256;
constexpr unsigned any_init = scalar_init | init_per_line | stored_init;
constexpr unsigned any_offsets = short_offsets | long_offsets;

/// The sets of options that are compiled. They share one kernel.
constexpr unsigned forms[] = {0,
                              reversed,
                              reversed | with_total | scalar_init,
                              with_total | init_per_line,
                              stored_init,
                              long_offsets | with_total,
                              short_offsets | reversed | with_total | init_per_line,
                              long_offsets,
                              short_offsets | reversed | scalar_init};
/// Those that take turns. The rest have no arrays per segment, and are for tiles of segments.
constexpr int form_count = 7;
constexpr int first_packed_form = 5;

struct axis_trial {
  index_vector extents;
  int axis = 0;
  int form = 0;  ///< an index into `forms`
  wf::policy policy;
  arrangement in = arrangement::dense, out = arrangement::dense;
  bool in_place = false;  ///< where the call allows it
  index_vector offsets;   ///< random if the form has offsets and this is empty
  bool has_bad_offsets = false;
  unsigned broadcast = 0;  ///< the set of axes along which the gates, or else the input, repeat
  std::uint64_t seed = 0;
};

class axis_subject {
 public:
  struct description {
    algorithm kind;
    bool has_identity, has_gates;
    std::size_t in_bytes, accumulator_bytes, out_bytes, index_bytes;

    /// The nearest form that this kind of call takes.
    constexpr unsigned fitted(unsigned form) const {
      if (kind == algorithm::reduce) form &= ~unsigned{with_total};
      if (index_bytes != 0) form &= ~any_init;
      if (has_gates && (form & stored_init) != 0) form ^= stored_init | scalar_init;
      const bool may_be_empty = kind == algorithm::exclusive || (form & any_offsets) != 0;
      return !has_identity && may_be_empty && (form & any_init) == 0 ? form | scalar_init : form;
    }
  };

  struct array {
    void* data;
    index_vector extents, strides;
  };
  struct arguments {
    int form, axis;
    array in, gates, out, indices, total, init;
    const void* init_on_host;
    const void* offsets;
    std::int64_t segments;
    wf::policy policy;
  };

  /// One sequence on the host, with its items side by side in the order that the call visits them.
  struct sequence {
    std::int64_t length, first_place, direction;
    const void *in, *gates, *init;
    void *out, *indices, *total;
  };

  explicit axis_subject(const description& what) : is(what) {}
  virtual ~axis_subject() = default;

  virtual void make_items(random_source& random, std::int64_t count, void* items,
                          void* gates) const = 0;
  virtual void make_init(random_source& random, void* init) const = 0;
  virtual void call_library(const arguments& with) const = 0;
  virtual void finish_call() const = 0;
  virtual void call_oracle(const sequence& with) const = 0;
  /// For items whose bits differ.
  virtual bool accepts(const void* actual, const void* expected, bool is_total) const = 0;

  const description is;
};

/// Also checks that no other byte of any array changes.
testing::AssertionResult matches_oracle_in(const axis_subject& call, const axis_trial& how);

/// Each way of moving an array, then random trials. Every kind of call gets this.
testing::AssertionResult matches_oracle(const axis_subject& call);

/// A few short trials, for the slow tools of compute-sanitizer.
testing::AssertionResult matches_briefly(const axis_subject& call);

/// Rows and columns that end around a run, a warp's runs and a tile, under several policies.
testing::AssertionResult matches_at_every_boundary(const axis_subject& call);

/// Short axes and short segments, which go to single threads. `matches_oracle` has
/// it.
testing::AssertionResult matches_in_single_threads(const axis_subject& call);

/// Enough columns to fill a GPU with a thread for each.
testing::AssertionResult matches_in_many_columns(const axis_subject& call);

/// Lines and segments of many parts, which a few lanes reduce together.
testing::AssertionResult matches_in_lanes(const axis_subject& call);

/// Segments of a few rows or columns, which go to tiles. Some span several, and some offsets are
/// bad.
testing::AssertionResult matches_in_segment_tiles(const axis_subject& call);

testing::AssertionResult matches_in_random_trials(const axis_subject& call, int count,
                                                  std::int64_t most_bytes, std::uint64_t seed);

/// A few lines of about that many bytes each.
testing::AssertionResult matches_on_long_lines(const axis_subject& call, std::int64_t line_bytes);

/// With the gates, or else the input, broadcast along each set of three axes.
testing::AssertionResult matches_when_broadcast(const axis_subject& call);

/// With no items, no lines or no segments.
testing::AssertionResult matches_when_empty(const axis_subject& call);

/// Offsets that fall, or lie outside the line, are reported, and change no byte outside the
/// outputs' items.
testing::AssertionResult survives_bad_offsets(const axis_subject& call);

}  // namespace wf_test
