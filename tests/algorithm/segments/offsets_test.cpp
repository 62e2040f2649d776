// Segments by offsets, good and bad.
#include <algorithm>
#include <cmath>
#include <functional>

#include "algorithm/segments/calls.hpp"
#include "support/errors.hpp"
#include "support/iterators.hpp"
#include "support/stretch.hpp"
#include "support/words.hpp"
#if defined(WF_TEST_GPU)
#include "support/cuda_objects.hpp"
#endif

namespace wf_test {
namespace {

using Offsets = backend_test;
using BadOffsets = backend_test;
using Brief = backend_test;

template <algorithm Kind, bool Reverse, class... Types>
using sum = segment_call<Kind, marked_by::offsets, Reverse, Types...>;
template <algorithm Kind, bool Reverse, class Item>
using mixing = segment_call<Kind, marked_by::offsets, Reverse, Item, Item, mix, operation::callers>;

using float_scan = sum<algorithm::inclusive, forward, float>;
using float_reduction = sum<algorithm::reduce, forward, float>;
using widening_scan = sum<algorithm::exclusive, backward, uint8_t, uint64_t>;

TEST_F(Offsets, ScanFloats) {
  EXPECT_TRUE(matches_oracle(float_scan(on)));
  EXPECT_TRUE(matches_oracle_in(float_scan(on), large_mix()));
}

TEST_F(Offsets, ReduceFloats) {
  EXPECT_TRUE(matches_oracle(float_reduction(on)));
  EXPECT_TRUE(matches_oracle_in(float_reduction(on), large_mix()));
}

TEST_F(Offsets, ScanBytesIntoWordsBackward) {
  EXPECT_TRUE(matches_oracle(widening_scan(on)));
  EXPECT_TRUE(matches_oracle_in(widening_scan(on), large_mix()));
}

TEST_F(Offsets, ReduceBackwardInTheExactOrder) {
  EXPECT_TRUE(matches_oracle(mixing<algorithm::reduce, backward, words<uint16_t, 9>>(on)));
}

TEST_F(Offsets, ScanWideItemsInTheExactOrder) {
  EXPECT_TRUE(matches_oracle(mixing<algorithm::exclusive, forward, words<uint64_t, 9>>(on)));
}

TEST_F(Brief, Offsets) {
  EXPECT_TRUE(matches_briefly(float_scan(on)));
  EXPECT_TRUE(matches_briefly(float_reduction(on)));
  EXPECT_TRUE(matches_briefly(widening_scan(on)));
}

TEST_F(Offsets, ASegmentHasTheSameBitsAloneAndAfterANan) {
  constexpr int length = 20011;
  random_source random(1);
  std::vector<float> items(37, NAN);
  for (int i = 0; i < length; ++i) items.push_back(float(random_addend(random)));
  const buffer<float> in(items);
  const buffer<float> alone(length);
  const buffer<float> packed(37 + length);
  const buffer<unsigned> one{0, length};
  const buffer<unsigned> two{0, 37, 37 + length};
  wf::inclusive_scan(on, in.data() + 37, alone.data(), length, wf::by_offsets(one.data(), 1));
  wf::inclusive_scan(on, in.data(), packed.data(), 37 + length, wf::by_offsets(two.data(), 2));
  const std::vector<float> results = packed.read();
  EXPECT_TRUE(std::isnan(results[36]));
  EXPECT_TRUE(alone.holds({results.begin() + 37, results.end()}));
}

TEST_F(Offsets, TheOperatorJoinsOnlyNeighboursAndEachResultIsWrittenOnce) {
  random_source random(2);
  std::vector<int> offsets{0};
  std::vector<stretch> items;
  for (const int64_t length : lengths_of_every_scale(3000, 20000, 3)) {
    for (int i = 0; i < length; ++i) items.push_back(stretch::at_position(random, i));
    offsets.push_back(int(items.size()));
  }
  const auto n = int64_t(items.size());
  const buffer<stretch> in(items);
  const buffer<stretch> out(n);
  const buffer<int> writes(std::vector<int>(items.size(), 0));
  const buffer<int> stored(offsets);
  const buffer<int> complaint{0};
  wf::inclusive_scan(on, in.data(), counted_output<stretch>{out.data(), writes.data()}, n,
                     join_stretches{complaint.data()}, small_tiles,
                     wf::by_offsets(stored.data(), int64_t(offsets.size()) - 1));
  EXPECT_TRUE(complaint.holds({0}));
  EXPECT_TRUE(writes.holds(std::vector<int>(items.size(), 1)));
  const std::vector<stretch> results = out.read();
  EXPECT_TRUE(std::equal(items.begin(), items.end(), results.begin(), [](stretch item, stretch to) {
    return to.first == 0 && to.end == item.end;
  }));
}

#if defined(WF_TEST_GPU)
TEST_F(Offsets, AGraphFollowsNewOffsetsAndRefusesTheCheck) {
  constexpr int n = 100'000;
  const buffer<float> in(std::vector<float>(n, 1));
  const buffer<float> sums(2);
  const buffer<int> offsets{0, 1, n};
  const auto marking = wf::by_offsets(offsets.data(), 2);
  const cuda_stream stream;
  wf::gpu capturing{stream.get()};
  const cuda_graph graph(stream, [&] {
    EXPECT_TRUE(
        is_refused("no graph can capture", [&] { wf::check_offsets(capturing, marking, n); }));
    wf::reduce(capturing, in.data(), sums.data(), n, marking);
  });
  for (const int middle : {1, 70'000, n}) {
    offsets.write({0, middle, n});
    graph.replay(stream);
    stream.finish();
    EXPECT_TRUE(sums.holds({float(middle), float(n - middle)}));
  }
}
#endif

/// Sorted offsets, of which `faults` are then replaced by any number at all.
std::vector<int64_t> spoiled_offsets(random_source& random, int64_t n, int segments, int faults) {
  std::vector<int64_t> offsets;
  for (int i = 0; i <= segments; ++i) offsets.push_back(random.below(n + 1));
  std::sort(offsets.begin(), offsets.end());
  for (int i = 0; i < faults; ++i) {
    offsets[size_t(random.below(segments + 1))] =
        random.one_in(4) ? int64_t(random.bits()) : random.below(n + 2000) - 1000;
  }
  return offsets;
}

// The buffers' guards, the sanitizers and the simulator's watch for a hang are the judges.
size_t first_wrong_offset(const std::vector<int64_t>& offsets, int64_t length) {
  size_t i = 0;
  while (i < offsets.size() && offsets[i] >= (i == 0 ? 0 : offsets[i - 1]) && offsets[i] <= length)
    ++i;
  return i;
}

TEST_F(BadOffsets, StayInBoundsAndFailTheCall) {
  random_source random(4);
  for (int trial = 0; trial < 40; ++trial) {
    const int64_t n = trial < 4 ? 400'000 : 9000;  // the longer is shared out by wf::cpu
    const buffer<float> in(std::vector<float>(size_t(n), 1));
    const buffer<float> out(n);
    const int segments = 1 + int(random.below(trial % 2 == 0 ? 6 : 3000));
    const std::vector<int64_t> values =
        spoiled_offsets(random, n, segments, 1 + int(random.below(segments)));
    const buffer<int64_t> offsets(values);
    const buffer<float> totals(segments);
    const buffer<uint8_t> narrow(n);
    const buffer<uint64_t> wide(n);
    const auto marking = wf::by_offsets(offsets.data(), segments);
    const std::function<void()> calls[] = {
        [&] {
          wf::inclusive_scan(on, in.data(), out.data(), n, marking, wf::policy{1, 2, {}, 4096});
        },
        [&] { wf::reduce(on, in.data(), totals.data(), n, marking, small_tiles); },
        [&] { wf::inclusive_scan(on, out.data(), out.data(), n, marking, small_tiles); },
        [&] {
          wf::exclusive_scan(on, narrow.data(), wide.data(), n, marking, small_tiles, wf::reverse);
        }};
    const size_t wrong = first_wrong_offset(values, n);
    for (const auto& call : calls) {
      const auto to_the_end = [&] {
        call();
        finish(on);
      };
      if (wrong == values.size()) {
        to_the_end();
      } else {
        EXPECT_TRUE(is_refused("offsets[" + std::to_string(wrong) + "] is", to_the_end));
      }
    }
    EXPECT_TRUE(in.holds(std::vector<float>(size_t(n), 1)));
  }
  EXPECT_TRUE(matches_briefly(float_scan(on)));
}

// One offset is only just wrong, or wrong only in its upper word, wherever it falls among the
// tiles.
TEST_F(BadOffsets, AreFoundEvenAlone) {
  constexpr int64_t n = 5000;
  const buffer<float> in(std::vector<float>(size_t(n), 1));
  const buffer<uint8_t> narrow(n);
  const buffer<uint64_t> wide(n);
  random_source random(5);
  for (int trial = 0; trial < 90; ++trial) {
    const int segments = 2 + int(random.below(trial % 2 == 0 ? 8 : 1500));
    std::vector<int64_t> values = spoiled_offsets(random, n, segments, 0);
    const auto at = size_t(1 + random.below(segments - 1));
    const int64_t spoilt[] = {values[at - 1] - 1, values[at + 1] + 1,
                              values[at] + (int64_t{1} << 32)};
    values[at] = spoilt[trial % 3];
    const std::string fault = "offsets[" + std::to_string(first_wrong_offset(values, n)) + "] is";
    const buffer<int64_t> offsets(values);
    const buffer<float> totals(segments);
    const auto by = wf::by_offsets(offsets.data(), segments);
    EXPECT_TRUE(is_refused(fault, [&] {
      wf::reduce(on, in.data(), totals.data(), n, by, small_tiles);
      finish(on);
    }));
    EXPECT_TRUE(is_refused(fault, [&] {
      wf::exclusive_scan(on, narrow.data(), wide.data(), n, by, small_tiles, wf::reverse);
      finish(on);
    }));
  }
}

/// A scan of six floats by four offsets, which start as {0, 4, 3, 6}.
struct scan_of_six {
  buffer<float> items{1, 1, 1, 1, 1, 1};
  buffer<int> offsets;

  explicit scan_of_six(const std::vector<int>& values = {0, 4, 3, 6}) : offsets(values) {}
  template <class Backend>
  void run(Backend&& on) const {
    wf::inclusive_scan(on, items.data(), items.data(), 6, wf::by_offsets(offsets.data(), 3));
  }
};

TEST_F(BadOffsets, FailWithTheirCauseAndLeaveTheBackendUsable) {
  const auto with = [&](const std::vector<int>& offsets) {
    return [this, offsets] {
      const scan_of_six scan(offsets);
      scan.run(on);
      finish(on);
    };
  };
  EXPECT_TRUE(is_refused("offsets[2] is less than the one before it", with({0, 4, 3, 6})));
  EXPECT_TRUE(is_refused("offsets[0] is negative or past the length", with({-1, 4, 3, 6})));
  EXPECT_TRUE(is_refused("offsets[3] is negative or past the length", with({0, 3, 4, 7})));
  EXPECT_NO_THROW(with({1, 1, 4, 5})());
}

#if defined(WF_TEST_GPU)
TEST_F(BadOffsets, FailTheNextCallOnTheirOwnStreamOnce) {
  const scan_of_six bad;
  const scan_of_six good({0, 3, 4, 6});
  for (int round = 0; round < 40; ++round) {  // more streams than the log has entries
    const cuda_stream faulty;
    const cuda_stream other;
    bad.run(wf::gpu{faulty.get()});
    faulty.finish();
    EXPECT_NO_THROW(good.run(wf::gpu{other.get()}));
    EXPECT_TRUE(
        is_refused("in an earlier call, offsets[2]", [&] { good.run(wf::gpu{faulty.get()}); }));
    EXPECT_NO_THROW(wf::gpu{faulty.get()}.synchronize());
  }
}

TEST_F(BadOffsets, InAGraphFailTheNextCallOnAnyStream) {
  const scan_of_six bad;
  const cuda_stream captured;
  const cuda_stream replaying;
  const cuda_graph graph(captured, [&] { bad.run(wf::gpu{captured.get()}); });
  graph.replay(replaying);
  EXPECT_TRUE(is_refused("offsets[2]", [&] { wf::gpu{replaying.get()}.synchronize(); }));
}
#endif

TEST_F(BadOffsets, AreReportedByPosition) {
  const auto check = [&](const std::vector<int>& offsets) {
    return [this, offsets] {
      const buffer<int> stored(offsets);
      wf::check_offsets(on, wf::by_offsets(stored.data(), int64_t(offsets.size()) - 1), 10);
    };
  };
  EXPECT_NO_THROW(check({0, 0, 4, 10, 10})());
  EXPECT_NO_THROW(check({3, 7})());
  EXPECT_TRUE(is_refused("offset 0 is -1, which is negative", check({-1, 4})));
  EXPECT_TRUE(is_refused("offset 2 is 3, which is less than the 4 before", check({0, 4, 3, 11})));
  EXPECT_TRUE(is_refused("offset 2 is 11, which is past the length 10", check({0, 4, 11})));
  std::vector<int> many(20000, 5);
  many[17000] = many[19000] = 4;
  EXPECT_TRUE(is_refused("offset 17000 is 4", check(many)));
}

TEST_F(BadOffsets, AWrongCallWritesNothing) {
  const buffer<float> in{1, 2, 3, 4};
  const buffer<float> out(4);
  const buffer<int> offsets{0, 2, 4};
  const auto scan = [&](const int* at, int64_t segments, float* to, int64_t n = 4) {
    return [&, at, segments, to, n] {
      wf::inclusive_scan(on, in.data(), to, n, wf::by_offsets(at, segments));
    };
  };
  EXPECT_TRUE(is_refused("segments is negative: -1", scan(offsets.data(), -1, out.data())));
  EXPECT_TRUE(is_refused("at most 2^60", scan(offsets.data(), INT64_MAX, out.data())));
  EXPECT_TRUE(is_refused("the length is negative", scan(offsets.data(), 2, out.data(), -4)));
  EXPECT_TRUE(is_refused("offsets is a null pointer", scan(nullptr, 2, out.data())));
  EXPECT_TRUE(is_refused("partly overlap", scan(offsets.data(), 2, in.data() + 1)));
  EXPECT_TRUE(is_refused("the output overlaps the array of offsets",
                         scan(offsets.data(), 2, reinterpret_cast<float*>(offsets.data()), 3)));
  EXPECT_TRUE(is_refused("the output overlaps the input", [&] {
    wf::reduce(on, in.data(), in.data(), 4, wf::by_offsets(offsets.data(), 2));
  }));
  EXPECT_TRUE(out.is_untouched());
  EXPECT_TRUE(in.holds({1, 2, 3, 4}));
  EXPECT_TRUE(offsets.holds({0, 2, 4}));
}

}  // namespace
}  // namespace wf_test
