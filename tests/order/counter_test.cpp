// Every form of the order in one thread, against the oracle. The operator neither associates nor
// commutes, so any other grouping gives another number.
#include <gtest/gtest.h>

#include <cstdint>
#include <optional>
#include <vector>
#include <warpfold/order/cpu.hpp>
#include <warpfold/order/register_counter.hpp>
#include <warpfold/order/summary.hpp>

#include "support/oracle_order.hpp"

namespace wf_test::of_order {
namespace {

namespace detail = wf::detail;
using std::uint64_t;
using values = std::vector<uint64_t>;

uint64_t join(uint64_t left, uint64_t right) {
  const uint64_t mixed = (left * 3 + right) * 0x9e3779b97f4a7c15U;
  return mixed ^ mixed >> 29;
}

struct mixing_math {
  using value = uint64_t;
  static constexpr bool is_plain = false;
  static value combine(value left, value right) { return join(left, right); }
};
constexpr mixing_math math{};
constexpr int levels = 6;
constexpr int most_items = (1 << levels) - 1;

values first_items(int count) {
  values x;
  for (int i = 0; i < count; ++i) x.push_back(join(i, 1));
  return x;
}

/// Calls `check(x, init, init as a prefix)` for each length, with and without an init.
template <class Check>
void for_each_sequence(Check check) {
  for (int count = 1; count <= most_items; ++count) {
    SCOPED_TRACE(count);
    check(first_items(count), std::optional<uint64_t>{}, detail::prefix<uint64_t>{0, true});
    check(first_items(count), std::optional<uint64_t>{7}, detail::prefix<uint64_t>{7, false});
  }
}

TEST(Order, OfCounters) {
  for_each_sequence([](const values& x, const auto& init, const auto& start) {
    const int count = int(x.size());
    uint64_t blocks[levels] = {};
    detail::levels_in_memory<uint64_t> in_memory{blocks};
    detail::register_counter<uint64_t, levels> in_registers;
    for (int i = 0; i < count; ++i) {
      detail::merge_step(math, in_memory, i, false, x[i]);
      in_registers.append(math, x[i]);
    }
    const uint64_t prefix = *oracle::prefix(join, x, init, x.size());
    EXPECT_EQ(detail::fold_prefix(math, start, blocks, count).folded, prefix);
    EXPECT_EQ(detail::fold_prefix_unrolled<levels>(math, start, blocks, count).folded, prefix);
    EXPECT_EQ(detail::fold_prefix_of_units<32>(math, start, x.data(), count).folded, prefix);
    EXPECT_EQ(in_registers.prefix_after(math, start).folded, prefix);

    const uint64_t reduction = *oracle::reduce(join, x, init);
    EXPECT_EQ(detail::fold_reduction(math, start, blocks, count).folded, reduction);
    EXPECT_EQ(start.then(math, in_registers.tree(math)).folded, reduction);
  });
}

TEST(Order, OfRuns) {
  for_each_sequence([](const values& x, const auto& init, const auto& start) {
    constexpr int run = most_items + 1;
    const int count = int(x.size());
    auto item = [&](std::int64_t i) { return x.at(i); };
    const uint64_t tree = oracle::tree(join, x, 0, x.size());
    EXPECT_EQ(detail::tree_total<run>(math, count, item), tree);
    EXPECT_EQ(detail::total_by_items<run>(math, count, item), tree);
    EXPECT_EQ(detail::on_cpu::total_of_span(math, item, 0, count), tree);
    EXPECT_EQ(detail::on_cpu::tree_in_place(math, values(x).data(), count), tree);

    values unrolled(x.size());
    values by_items(x.size());
    values on_cpu(x.size());
    const auto into = [](values& out) {
      return [&out](std::int64_t i, uint64_t result) { out.at(i) = result; };
    };
    const detail::end_prefixes<uint64_t> ends{start, 0};
    detail::scan_between<run, true>(math, count, ends, item, into(unrolled));
    detail::scan_by_items<run, true>(math, count, ends, item, into(by_items));
    detail::on_cpu::scan_state<mixing_math> state(start);
    auto write = into(on_cpu);
    detail::on_cpu::scan_items<true>(math, state, item, write, 0, count);
    const values prefixes = oracle::prefixes(join, x, init);
    EXPECT_EQ(unrolled, prefixes);
    EXPECT_EQ(by_items, prefixes);
    EXPECT_EQ(on_cpu, prefixes);
  });
}

TEST(Order, OfASummaryThatStartsAnywhere) {
  const values x = first_items(most_items);
  for (std::int64_t first = 0; first < most_items; ++first) {
    detail::summary<uint64_t> totals{};
    for (std::int64_t i = first; i < most_items; ++i) {
      detail::append_block(math, totals.left, totals.right, first, i, 0, x[i]);
      for (detail::block_walk walk(first, i + 1); !walk.is_done();) {
        const detail::aligned_block block = walk.take();
        ASSERT_EQ(block.total_in(totals), oracle::tree(join, x, block.position, 1U << block.level));
      }
    }
  }
}

TEST(Order, OfCountsBeyond32Bits) {
  const auto block = [](int level) { return uint64_t(level); };
  const std::int64_t count = (std::int64_t{1} << 62) + (std::int64_t{1} << 32) + (1U << 31) + 1;
  const detail::prefix<uint64_t> start{7, false};
  EXPECT_EQ(detail::fold_prefix(math, start, block, count).folded,
            join(join(join(join(7, 62), 32), 31), 0));
  EXPECT_EQ(detail::fold_reduction(math, start, block, count).folded,
            join(7, join(62, join(32, join(31, 0)))));
}

}  // namespace
}  // namespace wf_test::of_order
