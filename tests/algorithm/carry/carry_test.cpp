// A carry's own rules: far positions, saved bytes, and bad input.
#include <cstring>
#include <map>
#include <warpfold/op/affine.hpp>

#include "algorithm/carry/split_call.hpp"
#include "support/errors.hpp"
#include "support/float_sums.hpp"
#include "support/iterators.hpp"
#include "support/words.hpp"

namespace wf_test {
namespace {

using Carry = backend_test;
using three_words = words<uint32_t, 3>;

/// The order, for a sequence of which only the totals of some blocks are known.
class sparse_sequence {
 public:
  void set(std::int64_t first, std::int64_t count, float total) { totals_[{first, count}] = total; }

  float tree(std::int64_t first, std::int64_t count) {
    if (const auto known = totals_.find({first, count}); known != totals_.end())
      return known->second;
    std::int64_t head = 1;
    while (2 * head < count) head *= 2;
    const float total = oracle::sum(tree(first, head), tree(first + head, count - head));
    set(first, count, total);
    return total;
  }

 private:
  std::map<std::pair<std::int64_t, std::int64_t>, float> totals_;
};

template <class T>
void append(bytes& to, const T& object) {
  const bytes more = bytes_of(&object, sizeof object);
  to.insert(to.end(), more.begin(), more.end());
}

std::uint64_t fnv(const bytes& text) {
  std::uint64_t hash = 14695981039346656037U;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 1099511628211U;
  return hash;
}

/// Version 1 of a float sum of the items from 0 up to `last`, written here so that it cannot drift.
bytes saved_sum(std::int64_t last, const std::vector<float>& totals) {
  bytes saved{'w', 'c', 'r', 'y', 1, 0, 0, 0};
  append(saved, fnv(bytes_of("float", 5)));
  append(saved, fnv(bytes_of("wf::plus", 8)));
  append(saved, std::int64_t{0});
  append(saved, last);
  append(saved, 0.0F);
  for (const float total : totals) append(saved, total);
  append(saved, fnv(saved));
  return saved;
}

TEST_F(Carry, CrossesFarBoundaries) {
  constexpr std::int64_t n = 9000;
  random_source random(0);
  for (const int bit : {31, 32, 42, 45, 61}) {
    for (const wf::policy& policy : {small_tiles, wf::policy{}}) {
      const std::int64_t begin = (std::int64_t{1} << bit) - 1 - random.below(n - 1);
      SCOPED_TRACE(begin);
      sparse_sequence whole;
      std::vector<float> totals;
      for (std::int64_t size = std::int64_t{1} << 61; size != 0; size /= 2) {
        if ((begin & size) == 0) continue;
        totals.push_back(float(random_addend(random)));
        whole.set(begin & -(2 * size), size, totals.back());
      }
      std::vector<float> items(n);
      std::vector<float> expected(n);
      for (std::int64_t i = 0; i < n; ++i) {
        whole.set(begin + i, 1, items[i] = float(random_addend(random)));
        expected[i] = whole.tree(0, begin + i + 1);
      }

      const buffer<float> in(items);
      const buffer<float> out(n);
      const buffer<float> result(1);
      wf::array_carry<float> carry;
      wf::load(on, carry, saved_sum(begin, totals));
      wf::inclusive_scan(on, in.data(), out.data(), n, carry, policy);
      EXPECT_TRUE(out.holds(expected));

      wf::array_carry<float> own{wf::starting_at(begin)};
      wf::summarize(on, in.data(), n, own, policy);
      wf::load(on, carry, saved_sum(begin, totals));
      wf::merge(on, carry, own);
      wf::reduce(on, in.data(), result.data(), 0, carry);
      EXPECT_TRUE(result.holds({whole.tree(0, begin + n)}));
    }
  }
}

TEST_F(Carry, SumsNeverStepDown) {
  constexpr std::int64_t n = 30'000;
  for (std::uint64_t seed = 0; seed < weight_seeds; ++seed) {
    random_source random(seed);
    const std::vector<float> items = random_weights(n, seed);
    const buffer<float> sums(items);
    wf::array_carry<float> carry;
    for (const range& part : random_parts(random, n, 9)) {
      float* const own = sums.data() + part.begin;
      wf::inclusive_scan(on, own, own, part.size(), carry);
    }
    EXPECT_TRUE(is_monotone_sum(items, sums.read()));
  }
}

TEST_F(Carry, KeepsAProductOfGatesThatIsOutOfRange) {
  using step = wf::affine<float>;
  constexpr int n = 8192;
  std::vector<step> steps(n, {1, 0});
  for (int i = 0; i < 200; ++i) {
    steps[1000 + i].gate = 2;
    steps[6000 + i].gate = 0.5F;
  }
  const buffer<step> in_place(steps);
  wf::array_carry<step, wf::compose> carry{step{1, 0x1p-100F}};
  bytes saved;
  for (const range part : {range{0, 1100}, range{1100, 5000}, range{5000, n}}) {
    step* const first = in_place.data() + part.begin;
    wf::inclusive_scan(on, first, first, part.size(), wf::compose{}, carry);
    wf::save(on, carry, saved);
    wf::load(on, carry, saved);
  }
  int doublings = 0;
  for (step& each : steps) {
    doublings += std::ilogb(each.gate);
    each = {std::ldexp(1.0F, doublings), std::ldexp(1.0F, doublings - 100)};
  }
  EXPECT_TRUE(in_place.holds(steps));
}

TEST_F(Carry, SavesTheTotalsOfItsBlocks) {
  const buffer<float> in{1, 2, 3, 4, 5, 6, 7};
  wf::array_carry<float> carry;
  wf::summarize(on, in.data(), 7, carry);
  bytes saved;
  wf::save(on, carry, saved);
  EXPECT_EQ(saved, saved_sum(7, {10, 11, 7}));
}

TEST_F(Carry, RefusesDamagedBytesAndStaysAsItWas) {
  const bytes good = saved_sum(7, {10, 11, 7});
  wf::array_carry<float> carry;
  wf::load(on, carry, good);
  const auto refuses = [&](const char* phrase, const bytes& saved) {
    return is_refused(phrase, [&] { wf::load(on, carry, saved); });
  };
  for (std::size_t i = 0; i < good.size(); ++i) {
    bytes changed = good;
    changed[i] ^= 2;
    EXPECT_TRUE(refuses(i < 4 ? "not a saved carry" : i < 6 ? "version" : "damaged", changed));
    EXPECT_TRUE(refuses(i < 48 ? "too few" : "cut short", bytes_of(good.data(), i)));
  }
  EXPECT_TRUE(refuses("damaged", saved_sum(6, {10, 11, 7})));
  EXPECT_TRUE(refuses("damaged", saved_sum(-1, {})));
  wf::array_carry<double> wider;
  EXPECT_TRUE(is_refused("another accumulator than double", [&] { wf::load(on, wider, good); }));
  wf::array_carry<float, wf::maximum> top;
  EXPECT_TRUE(is_refused("another operator than wf::maximum", [&] { wf::load(on, top, good); }));

  bytes saved;
  wf::save(on, carry, saved);
  EXPECT_EQ(saved, good);
}

TEST_F(Carry, MovesAndStartsAgain) {
  const buffer<float> in{1, 2, 3};
  const buffer<float> out(3);
  wf::array_carry<float> first{100};
  wf::inclusive_scan(on, in.data(), out.data(), 3, first);
  wf::array_carry<float> second = std::move(first);
  wf::inclusive_scan(on, in.data(), out.data(), 3, second, wf::valid(2));
  EXPECT_TRUE(out.holds({107, 109, 106}));
  EXPECT_EQ(second.last(), 5);
  second = {};
  wf::inclusive_scan(on, in.data(), out.data(), 3, second);
  EXPECT_TRUE(out.holds({1, 3, 6}));
}

TEST_F(Carry, TakesIteratorsAndWritesEachOutputOnce) {
  constexpr int n = 5000;
  std::vector<float> counts(n);
  for (int i = 0; i < n; ++i) counts[i] = float(6 * (i + 1));
  const buffer<float> twos(std::vector<float>(n, 2));
  const buffer<float> threes(std::vector<float>(n, 3));
  const buffer<float> out(n);
  const buffer<int> writes{std::vector<int>(n)};
  wf::array_carry<float> carry;
  for (const range part : {range{0, 37}, range{37, 4099}, range{4099, n}}) {
    wf::inclusive_scan(on, products<float>{twos.data(), threes.data()},
                       counted_output<float>{out.data() + part.begin, writes.data() + part.begin},
                       part.size(), carry);
  }
  EXPECT_TRUE(out.holds(counts));
  EXPECT_TRUE(writes.holds(std::vector<int>(n, 1)));
}

TEST_F(Carry, RefusesBadCallsBeforeAnythingChanges) {
  const buffer<float> in{1, 2, 3};
  const buffer<float> out(3);
  wf::array_carry<float> carry;
  wf::summarize(on, in.data(), 3, carry);
  const auto refuses_scan = [&](const char* phrase, const float* from, std::int64_t n,
                                auto&& with) {
    return is_refused(phrase, [&] { wf::inclusive_scan(on, from, out.data(), n, with); });
  };
  EXPECT_TRUE(refuses_scan("the length is negative", in.data(), -1, carry));
  EXPECT_TRUE(refuses_scan("the input is a null pointer", nullptr, 3, carry));
  EXPECT_TRUE(refuses_scan("partly overlap", out.data() + 1, 2, carry));
  EXPECT_TRUE(
      refuses_scan("starts at index 5", in.data(), 3, wf::array_carry<float>{wf::starting_at(5)}));
  EXPECT_TRUE(refuses_scan("not -1", in.data(), 3, wf::array_carry<float>{wf::starting_at(-1)}));

  wf::array_carry<float> far{wf::starting_at((std::int64_t{1} << 62) - 2)};
  EXPECT_TRUE(is_refused("past index 2^62", [&] { wf::summarize(on, in.data(), 3, far); }));
  EXPECT_TRUE(is_refused("ends at index 3, and the next one starts at 0",
                         [&] { wf::merge(on, carry, carry); }));
  wf::array_carry<float> empty;
  EXPECT_TRUE(
      is_refused("may have an init", [&] { wf::merge(on, empty, wf::array_carry<float>{1}); }));

  EXPECT_TRUE(out.is_untouched());
  wf::inclusive_scan(on, in.data(), out.data(), 3, carry);
  EXPECT_TRUE(out.holds({7, 9, 12}));
}

TEST_F(Carry, KeepsToOneDirection) {
  random_source random(0);
  const buffer<three_words> in{three_words(random)};
  bytes saved;
  wf::array_carry<three_words, mix> backwards;
  wf::summarize(on, in.data(), 1, mix{}, backwards, wf::reverse);
  wf::save(on, backwards, saved);
  saved[6] = 0;
  saved.resize(saved.size() - 8);
  append(saved, fnv(saved));
  wf::array_carry<three_words, mix> forwards;
  wf::load(on, forwards, saved);

  EXPECT_TRUE(is_refused("runs forward",
                         [&] { wf::summarize(on, in.data(), 1, mix{}, forwards, wf::reverse); }));
  wf::array_carry<three_words, mix> next{wf::starting_at(1)};
  wf::summarize(on, in.data(), 1, mix{}, next, wf::reverse);
  EXPECT_TRUE(is_refused("runs forward", [&] { wf::merge(on, forwards, next); }));
}

TEST_F(Carry, NeedsAnInitOnlyWhereNoItemCameBefore) {
  random_source random(0);
  const three_words item(random);
  const buffer<three_words> in{item};
  const buffer<three_words> out(1);
  wf::array_carry<three_words, mix> carry;
  const auto scan = [&] {
    wf::exclusive_scan(on, in.data(), out.data(), 1, mix{}, carry, wf::reverse);
  };
  EXPECT_TRUE(is_refused("needs a carry with an init", scan));
  EXPECT_TRUE(is_refused("there are no items", [&] {
    wf::reduce(on, in.data(), out.data(), 0, mix{}, carry, wf::reverse);
  }));
  wf::summarize(on, in.data(), 1, mix{}, carry, wf::reverse);
  scan();
  EXPECT_TRUE(out.holds({item}));
}

}  // namespace
}  // namespace wf_test
