// Sets of trials along an axis.
#include <algorithm>
#include <limits>

#include "algorithm/axis/subject.hpp"

namespace wf_test {
namespace {

using std::int64_t;
using testing::AssertionResult;

constexpr arrangement ways[] = {arrangement::along, arrangement::backwards, arrangement::across,
                                arrangement::scattered};

/// Gathers trials, and gives each a seed of its own.
class trial_list {
 public:
  axis_trial& add(const index_vector& extents, int axis, int form, wf::policy policy = {}) {
    axis_trial& how = trials_.emplace_back();
    how.extents = extents;
    how.axis = axis;
    how.form = form;
    how.policy = policy;
    how.seed = trials_.size();
    return how;
  }
  /// The forms take turns.
  axis_trial& add(const index_vector& extents, int axis, wf::policy policy) {
    return add(extents, axis, int(trials_.size() % form_count), policy);
  }

  AssertionResult run(const axis_subject& call) const {
    for (const axis_trial& how : trials_) {
      if (AssertionResult outcome = matches_oracle_in(call, how); !outcome) return outcome;
    }
    return testing::AssertionSuccess();
  }

 private:
  std::vector<axis_trial> trials_;
};

int64_t items_in(int64_t byte_count, const axis_subject& call) {
  return std::max<int64_t>(1, byte_count / int64_t(std::max(call.is.in_bytes, call.is.out_bytes)));
}

int64_t run_of(const axis_subject& call) { return items_in(128, call); }

wf::policy random_policy(random_source& random) {
  if (random.one_in(3)) return {};
  wf::policy policy{1 << random.below(4), 2 << random.below(5)};
  if (random.one_in(2)) policy = small_tiles;
  if (random.one_in(4)) policy.claim = wf::tile_claim::ticket;
  if (random.one_in(4)) policy.prefetch_bytes = int(random.below(3)) * 8192;
  return policy;
}

/// Most segments are short, some are empty, and a few have many parts.
index_vector skewed_offsets(int64_t length, int64_t usual, random_source& random) {
  index_vector offsets{0};
  while (offsets.back() < length) {
    const bool is_long = offsets.size() % 97 == 20;
    const int64_t items =
        is_long ? 256 * random.below(7) + random.below(3) : random.below(2 * usual);
    offsets.push_back(std::min(offsets.back() + items, length));
  }
  return offsets;
}

/// Large values have no kernels of single threads. Each short segment then takes a block, which is
/// slow to simulate, and only the number of blocks would grow with more lines.
AssertionResult matches_when_short_in_boxes(const axis_subject& call) {
  random_source random(7);
  trial_list trials;
  for (const int64_t length : {2, 3, 7, 9, 21, 49}) {
    trials.add({length, 9}, 0, wf::policy{}).in_place = true;
    trials.add({2, length, 3}, 1, wf::policy{});
    trials.add({length == 3 ? 70 : 5, length}, 1, wf::policy{}).in_place = length > 8;
  }
  for (const int form : {first_packed_form, form_count - 1}) {
    trials.add({400, 1}, 0, form).offsets = skewed_offsets(400, 4, random);
    trials.add({3, 60}, 1, form).offsets = skewed_offsets(60, 4, random);
    axis_trial& how = trials.add({60, 5}, 0, form);
    how.offsets = skewed_offsets(60, 4, random);
    how.in_place = true;
    how.policy.claim = wf::tile_claim::ticket;
  }
  return trials.run(call);
}

}  // namespace

AssertionResult matches_in_single_threads(const axis_subject& call) {
  random_source random(7);
  trial_list trials;
  for (const int64_t length : {2, 3, 7, 9, 21, 49}) {
    trials.add({length, 36}, 0, wf::policy{}).in_place = true;
    trials.add({2, length, 67}, 1, wf::policy{});
    trials.add({length == 3 ? 1100 : 70, length}, 1, wf::policy{}).in_place = length > 8;
    trials.add({25, length, 3}, 1, wf::policy{});
  }
  for (const int64_t length : {2, 3, 4}) {
    trials.add({1029, length}, 1, length == 3 ? 3 : 0).in_place = length == 4;  // packed rows
  }
  trials.add({400, 3, 7}, 1, 2).policy.prefetch_bytes = 1000;
  trials.add({3001, 2}, 1, 1).policy.prefetch_bytes = 1000;
  trials.add({3, 8203}, 0, 0);  // a warp has neighbouring lines
  // Threads trade their columns, which lie in another order in the output.
  for (const int64_t length : {2, 3, 4, 7, 8, 32}) {
    trials.add({37, length, length < 7 ? 70 : 33}, 1, int(length % 2)).in = arrangement::transposed;
  }
  trials.add({37, 70, 3}, 2, 0).in = arrangement::transposed;
  trials.add({17, 21, 2, 7, 5}, 1, 0).in = arrangement::transposed;
  for (const int form : {first_packed_form, form_count - 1}) {
    for (const int64_t width : {1, 3, 8, 19}) {
      const int axis = int{width == 3 && form == first_packed_form};
      const int64_t length = width < 8 ? 3000 : 1500;
      index_vector extents{width, width};
      extents[axis] = length;
      axis_trial& how = trials.add(extents, axis, form);
      how.offsets = skewed_offsets(
          length, width == 19 && form == first_packed_form ? 30 : 2 + random.below(8), random);
      how.in_place = width == 8;
      how.policy.prefetch_bytes = 100;
      if (width == 19) how.policy.claim = wf::tile_claim::ticket;
    }
  }
  return trials.run(call);
}

AssertionResult matches_in_many_columns(const axis_subject& call) {
  trial_list trials;
  trials.add({170, 53, 101}, 1, 1).in_place = true;
  return trials.run(call);
}

AssertionResult matches_in_lanes(const axis_subject& call) {
  random_source random(8);
  trial_list trials;
  for (const int64_t length : {16, 31, 130, 1024, 4099, 20001}) {
    for (const arrangement way : ways) {
      trials.add({length > 2000 ? 3 : 10, length}, 1, length % 2 == 0 ? 0 : 3).in = way;
    }
    trials.add({length, length > 2000 ? 2 : 36}, 0, 4).policy.claim = wf::tile_claim::ticket;
  }
  trials.add({4300, 32}, 0, 0);    // two levels of parts, each in a block's slices
  trials.add({2, 700, 13}, 1, 3);  // the same blocks have spare threads
  for (int i = 0; i < 6; ++i) trials.add({3, 5, 1500}, 2, 0).in = arrangement::any;
  for (const int64_t width : {1, 3, 20}) {
    for (const int axis : {0, 1}) {
      const int64_t length = 30000 / (width + 1);
      axis_trial& how =
          trials.add(axis == 0 ? index_vector{length, width} : index_vector{width, length}, axis,
                     first_packed_form);
      how.policy.prefetch_bytes = 100;
      how.offsets = skewed_offsets(length, 17, random);
      how.offsets.erase(how.offsets.begin() + 3,
                        how.offsets.begin() + int64_t(how.offsets.size() / 2));
    }
  }
  return trials.run(call);
}

AssertionResult matches_in_segment_tiles(const axis_subject& call) {
  random_source random(9);
  trial_list trials;
  const bool reduces = call.is.kind == algorithm::reduce;
  const auto add = [&](const index_vector& extents, int axis, int64_t usual) -> axis_trial& {
    axis_trial& how = trials.add(extents, axis, form_count);
    if (!reduces) how.form += int(how.seed % 2);
    how.offsets = skewed_offsets(extents[axis], usual, random);
    return how;
  };
  add({33'001}, 0, 3).in_place = true;
  add({11, 3001}, 1, 9).policy.claim = wf::tile_claim::ticket;
  add({2, 3, 5501}, 2, 40).in = arrangement::along;
  add({4801, 7}, 0, 5).in_place = true;
  add({2, 8203, 2}, 1, 20);
  add({2400, 14}, 0, reduces ? 2 : 70);
  for (int i = 0; i < 2; ++i) {
    index_vector& few = add({11'111, 3}, 0, 9).offsets = {5, 5, 2053, 2053, 2054, 11'100};
    few.resize(99, few.back());  // or lanes would take a reduction
    index_vector& offsets = add({3, 11'111}, 1, 9).offsets;
    offsets.insert(offsets.begin(), 3000, 0);
    add({3, 11'111}, 1, 9).in = arrangement::backwards;
  }
  for (const int64_t bad : {int64_t{-1}, int64_t{3}, int64_t{11'000}, (int64_t{1} << 32) + 20}) {
    axis_trial& how = add({11'000, 3}, 0, 30);
    how.offsets[21 + bad % 2] = bad;
    how.has_bad_offsets = true;
  }
  return trials.run(call);
}

AssertionResult matches_briefly(const axis_subject& call) {
  const int64_t run = run_of(call);
  trial_list trials;
  trials.add({2, 32 * run * 3 + 16}, 1, 3, small_tiles).in_place = true;
  trials.add({8 * run + 1, 16}, 0, 2);
  trials.add({50, 3}, 1, 0);
  trials.add({20, 29, 33}, 1, 0).in = arrangement::transposed;
  trials.add({2, 9001}, 1, 0);
  trials.add({1500, 3}, 0, 0);
  trials.add({600, 3}, 0, 6).offsets = {0, 1, 1, 4, 9, 11, 20, 25, 26, 30, 590, 600};
  random_source random(9);
  trials.add({11'111, 3}, 0, form_count).offsets = skewed_offsets(11'111, 30, random);
  trials.add({33 * run, 17}, 0, 0, wf::policy{8});
  trials.add({3, 40 * run + 1}, 1, 6, small_tiles).in = arrangement::scattered;
  return trials.run(call);
}

AssertionResult matches_oracle(const axis_subject& call) {
  const int64_t run = run_of(call);
  trial_list trials;
  for (const arrangement in : ways) {
    for (const arrangement out : ways) {
      axis_trial& how = trials.add({19, 9 * run + 3}, 1, in == out ? wf::policy{} : small_tiles);
      how.in = in;
      how.out = out;
    }
  }
  // Long lines that start unaligned, in both directions and packed.
  for (int form = 0; form < form_count; ++form) {
    trials.add({3, 41 * run + 1}, 1, form).in_place = form % 3 == 0;
  }
  if (AssertionResult outcome = trials.run(call); !outcome) return outcome;
  const bool fits_threads = call.is.accumulator_bytes <= 32;
  const auto short_ones = fits_threads ? matches_in_single_threads : matches_when_short_in_boxes;
  if (AssertionResult outcome = short_ones(call); !outcome) return outcome;
  return matches_in_random_trials(call, 40, 64 << 10, 1000);
}

AssertionResult matches_at_every_boundary(const axis_subject& call) {
  const int64_t run = run_of(call);
  trial_list trials;
  for (const wf::policy policy : {small_tiles, wf::policy{8}}) {
    for (int64_t edge = 2; edge <= 256 * run; edge *= 2) {
      for (const int64_t length : {edge - 1, edge, edge + 1}) {
        // Enough lines to fill a tile and start another.
        const int64_t lines = std::max<int64_t>(1, 32 * run * policy.warps / edge);
        trials.add({lines + 1, length}, 1, policy);
        trials.add({length, lines + 1}, 0, policy);
        trials.add({length, (lines + 4) / 4 * 4}, 0, policy);  // aligned, for items of four bytes
      }
    }
    // A block has no threads for the lines past these widths, up to five eighths of a power of two.
    for (const int64_t width : {5, 9, 10, 11, 17, 20, 21, 33, 40}) {
      trials.add({3 * 64 * run * policy.warps / width + 5, width}, 0, policy);
      trials.add({2, 64 * run * policy.warps / width, width}, 1, policy);
    }
  }
  return trials.run(call);
}

AssertionResult matches_in_random_trials(const axis_subject& call, int count, int64_t most_bytes,
                                         std::uint64_t seed) {
  random_source random(seed);
  trial_list trials;
  for (int i = 0; i < count; ++i) {
    int axis = 0;
    const index_vector extents = random_extents(items_in(most_bytes, call), axis, random);
    axis_trial& how = trials.add(extents, axis, random_policy(random));
    const auto some_way = [&] {
      return random.one_in(2) ? arrangement::any : arrangement(random.below(5));
    };
    how.in = some_way();
    how.out = random.one_in(2) ? how.in : some_way();
    how.in_place = random.one_in(5);
    how.seed += seed;
  }
  return trials.run(call);
}

AssertionResult matches_on_long_lines(const axis_subject& call, int64_t line_bytes) {
  const int64_t length = items_in(line_bytes, call) + 37;
  trial_list trials;
  trials.add({length}, 0, 2);
  trials.add({2, length}, 1, 0).in_place = true;
  trials.add({length, 2}, 0, 3);
  trials.add({1, length}, 1, 6).offsets = {3, 40, 40, length - 5, length};
  trials.add({length / 100, 100}, 0, 1);
  trials.add({length / 100, 100}, 1, 3);
  return trials.run(call);
}

AssertionResult matches_when_broadcast(const axis_subject& call) {
  const int64_t run = run_of(call);
  trial_list trials;
  for (unsigned axes = 1; axes < 8; ++axes) {
    trials.add({5 * run + 3, 3, 16}, 0, wf::policy{}).broadcast = axes;
    trials.add({2, 9 * run, 9}, 1, small_tiles).broadcast = axes;
    trials.add({3, 5, 4 * run + 1}, 2, wf::policy{}).broadcast = axes;
    trials.add({7, 3, 33}, 1, wf::policy{}).broadcast = axes;
  }
  return trials.run(call);
}

AssertionResult matches_when_empty(const axis_subject& call) {
  trial_list trials;
  for (int form = 0; form < form_count; ++form) {
    trials.add({0, 5}, 1, form);
    trials.add({5, 3, 0}, 0, form).in = arrangement::any;
    if (call.is.has_identity || (call.is.fitted(forms[form]) & any_init) != 0) {
      trials.add({0}, 0, form);
      trials.add({300, 0, 2}, 1, form);
    }
    if (form >= first_packed_form) {
      trials.add({3, 50}, 1, form).offsets = {7};
      trials.add({50, 3}, 0, form).offsets = {0, 0, 50, 50, 50};
      trials.add({3, 50}, 1, form).offsets = {20, 20, 20};
    }
  }
  return trials.run(call);
}

AssertionResult survives_bad_offsets(const axis_subject& call) {
  const int64_t length = 100 * run_of(call);
  const int64_t most = std::numeric_limits<int64_t>::max();
  const int64_t most_short = std::numeric_limits<std::int32_t>::max();
  const std::vector<index_vector> lists{{length, 0},
                                        {0, length + 1},
                                        {-1, 5, length},
                                        {0, length, 0, length, 0, length, 0, length},
                                        {0, length - 9, 7, length / 2, 3 * length},
                                        {-most_short - 1, most_short, 0, most_short},
                                        {-most - 1, most, -most - 1, 0, most}};
  trial_list trials;
  for (const index_vector& offsets : lists) {
    for (int form = first_packed_form; form < form_count; ++form) {
      for (const int axis : {0, 1}) {
        axis_trial& how = trials.add(axis == 0 ? index_vector{length, 4} : index_vector{2, length},
                                     axis, form, small_tiles);
        how.offsets = offsets;
        how.has_bad_offsets = true;
        if (axis == 1) how.out = arrangement::scattered;
        // With enough empty segments after them, the mean is short and threads take the segments.
        axis_trial in_threads = how;
        in_threads.policy = {};
        in_threads.offsets.resize(400, offsets.back());
        trials.add({}, 0, 0) = in_threads;
        // With fewer, lanes share them in a reduction.
        in_threads.offsets.resize(60);
        if (call.is.kind == algorithm::reduce) trials.add({}, 0, 0) = in_threads;
      }
    }
  }
  return trials.run(call);
}

}  // namespace wf_test
