// Reductions by index: each bin has the bits of the plain reduction of its items.
#include <functional>
#include <numeric>
#include <warpfold/index_backward.hpp>

#include "algorithm/index/indices.hpp"
#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/items.hpp"
#include "support/oracle_order.hpp"
#include "support/words.hpp"

namespace wf_test {
namespace {

using ByIndex = backend_test;
using Brief = backend_test;

/// An input of shape (outer, n, inner), with the index along its middle axis.
template <class Item>
struct binned {
  int64_t outer, n, inner, bins;
  bool skewed;
  std::vector<int> index = random_indices(n, bins, skewed);
  std::vector<Item> items = random_items();
  buffer<int> given_index{index};
  buffer<Item> in{items};
  buffer<Item> out = buffer<Item>(outer * bins * inner);

  std::vector<Item> random_items() const {
    random_source random(7);
    std::vector<Item> made;
    made.reserve(size_t(outer * n * inner));
    for (int64_t i = 0; i < outer * n * inner; ++i) {
      made.push_back(random_item<operation::sum, Item>(random, 1, 3));
    }
    return made;
  }

  wf::view<Item> input() const { return wf::view(in.data(), {outer, n, inner}); }
  wf::view<Item> output() const { return wf::view(out.data(), {outer, bins, inner}); }
  auto by_index() const { return wf::by_index(given_index.data(), bins); }

  /// `fold(items, their positions)` of each bin, in the order of the output.
  template <class Fold>
  auto each_bin(const Fold& fold) const {
    const auto members = members_of(index, bins);
    std::vector<decltype(fold(items, members[0]))> results;
    for (int64_t i = 0; i < outer * bins * inner; ++i) {
      const std::vector<int>& positions = members[size_t(i / inner % bins)];
      std::vector<Item> own;
      own.reserve(positions.size());
      for (const int at : positions) {
        own.push_back(items[size_t((i / inner / bins * n + at) * inner + i % inner)]);
      }
      results.push_back(fold(own, positions));
    }
    return results;
  }

  template <class Join>
  testing::AssertionResult is_reduced_by(const Join& join, const std::optional<Item>& init,
                                         const Item& if_empty) const {
    auto found = out.holds(each_bin([&](const std::vector<Item>& own, const auto& /*positions*/) {
      return oracle::reduce(join, own, init).value_or(if_empty);
    }));
    out.wipe();
    return found << " in (" << outer << ", " << n << ", " << inner << ") into " << bins;
  }
};

void expect_sums(backend& on, const binned<float>& x) {
  wf::reduce(on, x.input(), x.output(), wf::axis(1), x.by_index());
  EXPECT_TRUE(x.is_reduced_by(std::plus<>{}, {}, 0));
  if (x.outer * x.inner != 1) return;
  wf::reduce(on, x.in.data(), x.out.data(), x.n, x.by_index());
  EXPECT_TRUE(x.is_reduced_by(std::plus<>{}, {}, 0));
}

TEST_F(Brief, SumsByIndex) {
  expect_sums(on, {1, 700, 1, 40, true});
  expect_sums(on, {1, 300, 8, 5, true});
  expect_sums(on, {3, 200, 7, 90, true});
}

TEST_F(ByIndex, SumsInEveryLayout) {
  expect_sums(on, {1, 0, 1, 3, false});
  expect_sums(on, {2, 0, 4, 3, false});
  expect_sums(on, {1, 8500, 1, 3, true});
  expect_sums(on, {9, 500, 1, 2, false});
  expect_sums(on, {1, 4200, 4, 1, false});
  expect_sums(on, {1, 5100, 4, 3, true});
  if (!is_quick) return;
  expect_sums(on, {1, 300000, 1, 70000, true});
  expect_sums(on, {1, 140000, 4, 2, true});
  expect_sums(on, {1, 300, 516, 3000, true});
}

TEST_F(ByIndex, OneSortServesAnyOperatorInTheExactOrder) {
  using item = words<uint64_t, 5>;
  const binned<item> x{1, 3300, 1, 6, true};
  const item init = x.items[5];
  const buffer<int64_t> order(x.n);
  const buffer<int> offsets(x.bins + 1);
  wf::bucket(on, x.given_index.data(), x.n, x.bins, order.data(), offsets.data());
  const auto buckets = wf::by_buckets(order.data(), offsets.data(), x.bins);
  wf::reduce(on, x.input(), x.output(), wf::axis(1), mix{}, init, buckets);
  EXPECT_TRUE(x.is_reduced_by(mix{}, init, init));
  wf::reduce(on, x.in.data(), x.out.data(), x.n, mix{}, init, buckets);
  EXPECT_TRUE(x.is_reduced_by(mix{}, init, init));
  wf::reduce(on, x.in.data(), x.out.data(), x.n, mix{}, init, x.by_index());
  EXPECT_TRUE(x.is_reduced_by(mix{}, init, init));
}

TEST_F(ByIndex, AnInitForEachBinMayBeTheOutput) {
  const buffer<float> rows{1, 2, 3, 4, 5, 6};
  const buffer<uint8_t> index{2, 0, 2};
  const buffer<float> sums{10, 20, 30, 40, 50, 60};
  const wf::view out(sums.data(), {3, 2});
  wf::reduce(on, wf::view(rows.data(), {3, 2}), out, wf::axis(0), wf::plus{}, out,
             wf::by_index(index.data(), 3));
  EXPECT_TRUE(sums.holds({13, 24, 30, 40, 56, 68}));
}

TEST_F(ByIndex, IndicesCountAlongTheAxis) {
  for (const int inner : {1, 4}) {
    const binned<float> x{2, 400, inner, 150, true};
    const buffer<int> places(2 * x.bins * inner);
    wf::reduce(on, x.input(), x.output(), wf::axis(1), wf::maximum{}, x.by_index(),
               wf::indices(wf::view(places.data(), {2, x.bins, inner})));
    EXPECT_TRUE(places.holds(x.each_bin([](const auto& own, const std::vector<int>& positions) {
      const auto best = std::max_element(own.begin(), own.end());
      return own.empty() ? -1 : positions[size_t(best - own.begin())];
    })));
  }
}

/// `backward(on, out_gradient, in, in_gradient, segments)` by index must give each item the bits
/// that wf::cpu gives it by offsets, among the items in the order of their bins.
template <class Backward>
void expect_gradients(backend& on, const binned<float>& x, const Backward& backward) {
  std::vector<int> order;
  std::vector<int> offsets{0};
  for (const std::vector<int>& members : members_of(x.index, x.bins)) {
    order.insert(order.end(), members.begin(), members.end());
    offsets.push_back(int(order.size()));
  }
  const auto source_of = [&](size_t sorted) {
    const auto position = int64_t(sorted) / x.inner % x.n;
    return sorted + size_t((order[size_t(position)] - position) * x.inner);
  };
  std::vector<float> sorted(x.items.size());
  for (size_t i = 0; i < sorted.size(); ++i) sorted[i] = x.items[source_of(i)];
  std::vector<float> of_bins(size_t(x.outer * x.bins * x.inner));
  std::iota(of_bins.begin(), of_bins.end(), 0.3F);
  const wf::view all(sorted.data(), {x.outer, x.n, x.inner});
  wf::cpu host{1};
  backward(host, wf::view(of_bins.data(), {x.outer, x.bins, x.inner}), all, all,
           wf::by_offsets(offsets.data(), x.bins));
  std::vector<float> expected(sorted.size());
  for (size_t i = 0; i < sorted.size(); ++i) expected[source_of(i)] = sorted[i];

  const buffer<float> incoming(of_bins);
  const buffer<float> in_place(x.items);
  const wf::view items(in_place.data(), {x.outer, x.n, x.inner});
  backward(on, wf::view(incoming.data(), {x.outer, x.bins, x.inner}), items, items, x.by_index());
  EXPECT_TRUE(in_place.holds(expected)) << x.n << " items into " << x.bins;
}

void expect_all_gradients(backend& on, const binned<float>& x) {
  const wf::axis along(1);
  expect_gradients(on, x, [&](auto& by, auto of_bins, auto /*in*/, auto out, auto bins) {
    wf::sum_backward(by, of_bins, out, along, bins);
  });
  expect_gradients(on, x, [&](auto& by, auto of_bins, auto /*in*/, auto out, auto bins) {
    wf::mean_backward(by, of_bins, out, along, bins);
  });
  const auto under = [&](auto op) {
    expect_gradients(on, x, [&](auto& by, auto of_bins, auto in, auto out, auto bins) {
      wf::reduce_backward(by, of_bins, in, out, along, op, bins);
    });
  };
  under(wf::minimum{});
  under(wf::maximum{});
#if defined(WF_TEST_CPU)  // the others differ only in their formulas
  under(wf::multiplies{});
  under(wf::log_add_exp{});
  expect_gradients(on, x, [&](auto& by, auto of_bins, auto in, auto out, auto bins) {
    wf::var_backward(by, of_bins, in, out, along, wf::correction(0.5), bins);
  });
#endif
}

TEST_F(Brief, GradientsByIndex) {
  expect_all_gradients(on, {1, 300, 8, 40, true});
  expect_all_gradients(on, {2, 200, 1, 90, true});
}

TEST_F(ByIndex, GradientsInEveryLayout) {
  expect_all_gradients(on, {2, 0, 4, 3, false});
  expect_all_gradients(on, {3, 100, 3, 1, false});
  if (is_quick) expect_all_gradients(on, {1, 9000, 4, 300, true});
}

TEST_F(ByIndex, AGradientNamesABadIndex) {
  const binned<float> x{1, 3, 1, 300, false};
  const buffer<int8_t> index{0, 127, -1};
  const auto by = wf::by_index(index.data(), x.bins);
  EXPECT_TRUE(is_refused("index[2]", [&] {
    wf::sum_backward(on, x.output(), x.input(), wf::axis(1), by);
    finish(on);
  }));
  EXPECT_TRUE(is_refused("index[2]", [&] {
    wf::reduce_backward(on, x.output(), x.input(), x.input(), wf::axis(1), wf::maximum{}, by);
    finish(on);
  }));
  EXPECT_TRUE(is_refused("needs shape (1, 2, 1)", [&] {
    wf::sum_backward(on, x.output(), x.input(), wf::axis(1), wf::by_index(index.data(), 2));
  }));
}

TEST_F(ByIndex, NamesABadIndexOrderOrOffset) {
  const binned<float> x{1, 3, 1, 2, false};
  const auto fails = [&](const char* phrase, auto call) {
    return is_refused(phrase, [&] {
      call();
      finish(on);
    });
  };
  const auto along = [&](auto by) {
    return [&, by] { wf::reduce(on, x.input(), x.output(), wf::axis(1), by); };
  };
  const buffer<int> bad{0, 4, 1};
  const buffer<int> good{0, 1, 2};
  EXPECT_TRUE(fails("index[1]", along(wf::by_index(bad.data(), 2))));
  EXPECT_TRUE(fails("index[1]", [&] {
    wf::reduce(on, x.in.data(), x.out.data(), 3, wf::by_index(bad.data(), 2));
  }));
  EXPECT_TRUE(fails("order[1]", along(wf::by_buckets(bad.data(), good.data(), 2))));
  EXPECT_TRUE(fails("offsets[1]", along(wf::by_buckets(good.data(), bad.data(), 2))));
  EXPECT_TRUE(fails("needs shape (1, 3, 1)", along(wf::by_index(good.data(), 3))));
  EXPECT_TRUE(fails("the index is a null", along(wf::by_index(static_cast<int*>(nullptr), 2))));
  EXPECT_TRUE(fails("the output overlaps the index",
                    along(wf::by_index(reinterpret_cast<const uint8_t*>(x.out.data()), 2))));
}

}  // namespace
}  // namespace wf_test
