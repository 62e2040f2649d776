// The trials that a kind of call is put through.
#include <algorithm>
#include <warpfold/algorithm/tile_plan.hpp>

#include "support/random.hpp"
#include "support/subject.hpp"

namespace wf_test {
namespace {

/// The kernel's own cuts, in items, so that the lengths follow its tuning.
struct cuts {
  std::int64_t run, piece, tile;
};

cuts cuts_of(const subject& call) {
  const bool is_scan = call.is.kind != algorithm::reduce;
  const std::int64_t run =
      wf::detail::run_items_for(std::max(call.is.in.size, is_scan ? call.is.out.size : 0));
  return {run, 32 * run, 32 * run * wf::detail::max_tile_warps};
}

bool can_work_in_place(const subject& call) {
  return call.is.kind != algorithm::reduce && call.is.in.size == call.is.out.size;
}

class sweep {
 public:
  sweep(const subject& call, std::uint64_t seed) : call_(call), random_(seed) {}

  /// Aligned, apart and with no init.
  trial plain(std::int64_t length, const wf::policy& policy = {}) {
    trial how;
    how.length = length;
    how.policy = policy;
    how.seed = random_.bits();
    return how;
  }

  trial varied(std::int64_t length, const wf::policy& policy = {}) {
    trial how = plain(length, policy);
    how.in_offset = offset_for(call_.is.in);
    how.out_offset = offset_for(call_.is.out);
    how.in_place = can_work_in_place(call_) && random_.one_in(3);
    if (how.in_place) how.in_offset -= how.in_offset % call_.is.out.alignment;
    how.with_init = random_.one_in(2);
    return how;
  }

  /// Trials after the first failure would only repeat it.
  void run(const trial& how) {
    if (verdict_) verdict_ = matches_oracle_in(call_, how);
  }

  void run_around(std::int64_t boundary, const wf::policy& policy = {}) {
    for (const int step : {-1, 0, 1}) run(varied(boundary + step, policy));
  }

  random_source& random() { return random_; }
  const testing::AssertionResult& verdict() const { return verdict_; }

 private:
  std::size_t offset_for(const subject::layout& item) {
    return random_.one_in(2) ? 0 : std::size_t(random_.below(16)) * item.alignment % 16;
  }

  const subject& call_;
  random_source random_;
  testing::AssertionResult verdict_ = testing::AssertionSuccess();
};

}  // namespace

testing::AssertionResult matches_oracle(const subject& call) {
  const cuts cut = cuts_of(call);
  sweep trials(call, call.is.in.size + 1000 * std::uint64_t{call.is.features});
  for (const std::int64_t length : {0, 1, 2, 7}) trials.run(trials.plain(length, small_tiles));
  trials.run(trials.varied(0));
  for (const std::int64_t boundary : {cut.run, cut.piece, 4 * cut.piece}) {
    trials.run_around(boundary, small_tiles);
  }
  trials.run(trials.varied(7 * cut.piece - cut.run, {1, 2, wf::tile_claim::ticket}));
  trials.run(trials.varied(3 * cut.piece + 3 * cut.run + 3));
  trials.run_around(cut.tile);
  trials.run(trials.plain(2 * cut.tile, {wf::detail::max_tile_warps}));
  // Long enough for the default policy's second level, and for wf::cpu to use its threads.
  trials.run(trials.varied(34 * cut.tile + cut.piece + 5));
  return trials.verdict();
}

testing::AssertionResult matches_briefly(const subject& call) {
  const cuts cut = cuts_of(call);
  sweep trials(call, 0);
  trials.run(trials.plain(cut.run + 1));
  trials.run(trials.plain(3 * cut.tile, {wf::detail::max_tile_warps}));
  trials.run(trials.varied(5 * cut.piece - 1, {1, 2, wf::tile_claim::block_index, 8192}));
  trials.run(trials.plain(32 * cut.piece + 1, {4, 4}));  // the last tile has two helpers
  trial shifted = trials.plain(7 * cut.piece + 3, {2, 2, wf::tile_claim::ticket});
  shifted.in_offset = call.is.in.alignment;
  shifted.out_offset = 3 * call.is.out.alignment;
  trials.run(shifted);
  return trials.verdict();
}

testing::AssertionResult matches_at_every_boundary(const subject& call) {
  const cuts cut = cuts_of(call);
  sweep trials(call, 1);
  for (std::int64_t length = 0; length <= 2 * cut.run + 1; ++length) {
    trials.run(trials.varied(length, small_tiles));
  }
  for (int runs = 3; runs < 32; ++runs) trials.run_around(runs * cut.run, small_tiles);
  for (int pieces = 1; pieces <= 17; ++pieces) {
    trials.run_around(pieces * cut.piece, small_tiles);
    trials.run_around(pieces * cut.piece, {wf::detail::max_tile_warps});
  }
  for (const int pieces : {31, 32, 33, 63, 64}) trials.run_around(pieces * cut.piece, small_tiles);
  for (const int fan_in : {4, 8, 16, 32}) {
    trials.run_around(fan_in * cut.piece, {1, fan_in});
    trials.run_around((2 * fan_in + 1) * cut.piece, {1, fan_in});
  }
  trials.run_around(64 * cut.piece, {1, 4});
  trials.run_around(64 * cut.piece, {1, 8});
  trials.run(trials.varied(1025 * cut.piece + 1, {1, 32}));
  for (const int warps : {2, 4, 8}) trials.run_around(8 * cut.piece * warps, {warps, 2});
  // More groups before a tile than it has helpers, and then a tile that closes two levels.
  for (const int warps : {4, 8}) trials.run(trials.varied(65 * cut.piece * warps + 1, {warps, 8}));
  return trials.verdict();
}

testing::AssertionResult matches_at_every_alignment(const subject& call) {
  const cuts cut = cuts_of(call);
  const std::size_t out_limit = call.is.kind == algorithm::reduce ? 1 : 16;
  sweep trials(call, 2);
  for (std::size_t in = 0; in < 16; in += call.is.in.alignment) {
    for (std::size_t out = 0; out < out_limit; out += call.is.out.alignment) {
      // Less than a chunk or two, and then a whole piece with a ragged one after it.
      for (const std::int64_t whole : {std::int64_t{0}, cut.piece}) {
        trial how = trials.plain(whole + 1 + trials.random().below(cut.run / 4 + 1), small_tiles);
        how.in_offset = in;
        how.out_offset = out;
        trials.run(how);
        how.in_place = in == out && can_work_in_place(call);
        if (how.in_place) trials.run(how);
      }
    }
  }
  // A piece with others on both sides, starting in each chunk of a cache line.
  for (std::size_t chunk = 0; chunk < 8; ++chunk) {
    trial how = trials.varied(2 * cut.piece + 16, small_tiles);
    how.in_offset += chunk * std::max<std::size_t>(call.is.in.alignment, 16);
    trials.run(how);
  }
  return trials.verdict();
}

testing::AssertionResult matches_in_random_trials(const subject& call, int count,
                                                  std::uint64_t seed) {
  const cuts cut = cuts_of(call);
  sweep trials(call, 3 + seed);
  random_source& random = trials.random();
  for (int i = 0; i < count; ++i) {
    wf::policy policy{1 << random.below(4), 2 << random.below(5),
                      random.one_in(2) ? wf::tile_claim::ticket : wf::tile_claim::block_index,
                      int(random.below(4)) * 20000};
    if (call.has(pipelined)) policy.stages = 2 + int(random.below(wf::detail::max_stages - 1));
    trial how = trials.varied(random.below(cut.piece << random.below(7)), policy);
    if (call.has(stored_count) || random.one_in(4)) how.valid = random.below(how.length + 1);
    trials.run(how);
  }
  return trials.verdict();
}

}  // namespace wf_test
