// Which trials each call on segments gets.
#include <cmath>

#include "algorithm/segments/subject.hpp"

namespace wf_test {
namespace {

using std::int64_t;

template <class Draw>
lengths drawn_until(int64_t total, std::uint64_t seed, Draw draw) {
  random_source random(seed);
  lengths drawn;
  for (; total > 0; total -= drawn.back()) drawn.push_back(int64_t(draw(random)));
  return drawn;
}

/// The items in a tile of one warp.
int64_t small_tile_of(const segment_subject::description& is) {
  std::size_t widest = std::max<std::size_t>(is.in_bytes, 4);
  if (is.kind != algorithm::reduce) widest = std::max(widest, is.out_bytes);
  int64_t items = 32;
  for (; 2 * widest <= 128; widest *= 2) items *= 2;
  return items;
}

testing::AssertionResult matches_in_each(const segment_subject& call,
                                         std::vector<segment_trial> trials) {
  random_source random(trials.size());
  for (segment_trial& how : trials) {
    how.seed = random.bits() % 1000;
    how.before = random.one_in(2) ? 0 : random.below(2000);
    how.after = random.one_in(2) ? 0 : random.below(2000);
    how.in_offset = std::size_t(random.one_in(2) ? 0 : random.below(32));
    how.out_offset = std::size_t(random.below(32));
    how.in_place = random.one_in(3);
    how.with_init = random.one_in(2);
    how.has_wide_offsets = random.one_in(2);
    if (auto same = matches_oracle_in(call, how); !same) return same;
  }
  return testing::AssertionSuccess();
}

}  // namespace

lengths lengths_around(double mean, int64_t total, std::uint64_t seed) {
  return drawn_until(total, seed, [&](random_source& random) {
    return std::log(1 - random.between(0, 1)) / std::log(mean / (mean + 1));
  });
}

lengths lengths_of_every_scale(int64_t longest, int64_t total, std::uint64_t seed) {
  return drawn_until(total, seed, [&](random_source& random) {
    return std::pow(double(longest), random.between(-0.1, 1));
  });
}

testing::AssertionResult matches_oracle(const segment_subject& call) {
  const int64_t tile = small_tile_of(call.is);
  const int64_t run = tile / 32;
  lengths every_short_one;
  for (int64_t length = 0; length <= 3 * run + 1; ++length) every_short_one.push_back(length);
  lengths around_empty_ones(size_t(3 * tile), 0);
  around_empty_ones.front() = around_empty_ones[size_t(tile)] = tile + 5;

  const wf::policy by_ticket{2, 4, wf::tile_claim::ticket, 8192};
  const wf::policy large_tiles{8, 2, wf::tile_claim::block_index, 65536};
  return matches_in_each(
      call, {{{}},
             {{0}},
             {{1}},
             {{0, 0, 1, 0}, {}},
             {every_short_one},
             {around_empty_ones},
             {lengths(size_t(2 * tile + 1), 1)},
             {lengths(40, run)},
             {lengths(5, tile)},
             {{tile - 1, tile + 1, 0, tile, 2 * tile, 1, 2 * tile - 1, 4 * tile + 1, 4 * tile}},
             {{3, 21 * tile + 7 * run + 1, 2}},
             {{37 * tile + 1}, {1, 32}},
             {lengths_around(3, 4 * tile, 1), by_ticket},
             {lengths_around(double(3 * run), 20 * tile, 2), large_tiles},
             {lengths_around(double(tile), 20 * tile, 3)},
             {lengths_of_every_scale(8 * tile, 30 * tile, 4), by_ticket},
             {lengths_of_every_scale(8 * tile, 12 * tile, 5), {}},
             {{5, 8 * tile, 27 * tile + 3 * run, 1}, large_tiles}});
}

testing::AssertionResult matches_briefly(const segment_subject& call) {
  const int64_t tile = small_tile_of(call.is);
  return matches_in_each(
      call, {{{3, 0, 70, 5 * tile + 40, 1, 1, tile}}, {{2, 9 * tile, 0, 100, 7}, {4, 2}}});
}

}  // namespace wf_test
