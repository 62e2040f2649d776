// However a sequence is split, the results are those of one call.
#include "algorithm/carry/replayed_ranks.hpp"
#include "algorithm/carry/split_call.hpp"
#include "support/errors.hpp"
#include "support/words.hpp"

namespace wf_test {
namespace {

using Splits = backend_test;
using Brief = backend_test;

/// Each call takes the next of three ways.
struct every_way {
  int most_parts = 7, fewest_parts = 1;
  random_source random{1};
  int calls = 0;

  template <class Call>
  void run(const Call& call, const subject::arguments& with) {
    const int count = fewest_parts + int(random.below(most_parts - fewest_parts + 1));
    const auto parts = random_parts(random, with.valid, count);
    switch (calls++ % 3) {
      case 0:
        return in_turn(call, with, parts);
      case 1:
        return from_summaries(call, with, parts);
      default:
        return as_ranks(call, with, parts);
    }
  }

  /// With no init, an operator of the caller's has no total before the first item.
  static bool has_result(const subject::arguments& with, const range& part) {
    return part.end != 0 || with.init != nullptr || with.valid == 0;
  }

  template <class Call>
  static void in_turn(const Call& call, const subject::arguments& with,
                      const std::vector<range>& parts) {
    auto carry = call.make_carry(with);
    for (const range& part : parts) {
      if (has_result(with, part)) call.take(with, part, carry);
      EXPECT_EQ(carry.last(), part.end);
    }
  }

  /// Each part is summed up on its own, in two calls. Its scan then starts from a copy of what
  /// the earlier ones merge into, two at a time.
  template <class Call>
  void from_summaries(const Call& call, const subject::arguments& with,
                      const std::vector<range>& parts) {
    using carry_type = typename Call::carry_type;
    carry_type before = call.make_carry(with);
    carry_type waiting;
    std::vector<unsigned char> saved;
    for (const range& part : parts) {
      carry_type own{wf::starting_at(part.begin)};
      const std::int64_t middle = part.begin + random.below(part.size() + 1);
      call.summarize(with, {part.begin, middle}, own);
      call.summarize(with, {middle, part.end}, own);

      carry_type copy;
      wf::save(call.on, before, saved);
      wf::load(call.on, copy, saved);
      wf::merge(call.on, copy, waiting);
      if (has_result(with, part)) call.take(with, part, copy);

      wf::save(call.on, own, saved);
      wf::load(call.on, own, saved);
      wf::merge(call.on, waiting, own);
      if (random.one_in(2)) continue;
      wf::merge(call.on, before, waiting);
      waiting = carry_type{wf::starting_at(part.end)};
    }
    wf::merge(call.on, before, waiting);
    call.take(with, {with.valid, with.valid}, before);
  }

  template <class Call>
  static void as_ranks(const Call& call, const subject::arguments& with, std::vector<range> parts) {
    if (Call::is_reverse) std::reverse(parts.begin(), parts.end());
    std::vector<std::int64_t> lengths;
    lengths.reserve(parts.size());
    for (const range& part : parts) lengths.push_back(part.size());
    replayed_shards shards{replayed_ranks(lengths)};
    replayed_ranks& ranks = shards.state_;
    const auto take_shard = [&] { call.take_with_init(with, parts[ranks.rank], shards); };

    for (ranks.rank = 0; ranks.rank < int(parts.size()); ++ranks.rank) {
      EXPECT_TRUE(fails_with(wf::errc::communication_error, "the first round", take_shard));
    }
    ranks.is_first_round = false;
    for (ranks.rank = int(parts.size()) - 1; ranks.rank >= 0; --ranks.rank) take_shard();
  }
};

using float_scan =
    split_call<every_way, algorithm::inclusive, wf::plus, float, float, float, with_total>;
using float_reduction = split_call<every_way, algorithm::reduce, wf::plus, float>;
using triple = words<uint32_t, 3>;
using reverse_triple_scan =
    split_call<every_way, algorithm::exclusive, mix, triple, triple, triple, reversed | with_total>;

TEST_F(Splits, FloatScan) {
  EXPECT_TRUE(matches_oracle(float_scan(on)));
  EXPECT_TRUE(matches_in_random_trials(float_scan(on), 36));
}

TEST_F(Splits, FloatReduction) {
  EXPECT_TRUE(matches_oracle(float_reduction(on)));
  EXPECT_TRUE(matches_in_random_trials(float_reduction(on), 36));
}

TEST_F(Splits, ReverseScanUnderACallersOperator) {
  EXPECT_TRUE(matches_oracle(reverse_triple_scan(on)));
  EXPECT_TRUE(matches_in_random_trials(reverse_triple_scan(on), 36));
}

TEST_F(Splits, ReverseReductionUnderACallersOperator) {
  const split_call<every_way, algorithm::reduce, mix, triple, triple, triple, reversed> call(on);
  EXPECT_TRUE(matches_in_random_trials(call, 36));
}

TEST_F(Splits, BytesSummedIntoIntegers) {
  const split_call<every_way, algorithm::exclusive, wf::plus, uint8_t, int32_t, int32_t> call(on);
  EXPECT_TRUE(matches_in_random_trials(call, 18));
}

TEST_F(Splits, ProductWithItsOwnExponent) {
  const split_call<every_way, algorithm::inclusive, wf::multiplies, float> call(on);
  EXPECT_TRUE(matches_in_random_trials(call, 18));
}

TEST_F(Splits, WidestAccumulator) {
  const split_call<every_way, algorithm::inclusive, mix, words<uint64_t, 32>> call(on);
  EXPECT_TRUE(matches_briefly(call));
}

TEST_F(Splits, MoreRanksThanOneBlockMerges) {
  const every_way many{67, 67, random_source{4}, 2};
  trial how;
  how.length = 5011;
  EXPECT_TRUE(matches_oracle_in(float_reduction(on, many), how));
  EXPECT_TRUE(matches_oracle_in(reverse_triple_scan(on, many), how));
}

TEST_F(Splits, LongEnoughForThreads) {
  if (std::is_same_v<backend, wf::sim::device>) GTEST_SKIP() << "short trials reach all its paths";
  trial how;
  how.length = 1'200'003;
  const float_scan call(on, {2, 2});
  for (how.seed = 0; how.seed < 3; ++how.seed) EXPECT_TRUE(matches_oracle_in(call, how));
}

TEST_F(Brief, Splits) {
  EXPECT_TRUE(matches_briefly(float_scan(on, {3})));
  EXPECT_TRUE(matches_briefly(float_reduction(on, {3})));
  EXPECT_TRUE(matches_briefly(reverse_triple_scan(on, {3})));
}

}  // namespace
}  // namespace wf_test
