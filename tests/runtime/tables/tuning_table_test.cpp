// Finding a table and an entry, and what any entry may make of a plan.
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>
#include <warpfold/algorithm/flat/plan.hpp>
#include <warpfold/runtime/launch_rules.hpp>

#include "algorithm/rows/problems.hpp"

namespace wf_test::tuning_tables {
namespace {

using namespace wf::detail;  // NOLINT(google-build-using-namespace)

constexpr tuning_table models[] = {{"A100", 80, 108, 5120, {}},
                                   {"H100", 90, 132, 5120, {}},
                                   {"H200", 90, 132, 6016, {}},
                                   {"RTX 5090", 120, 170, 512, {}}};

const char* nearest_to(int architecture, int multiprocessors, int bus_bits) {
  return nearest_of({models, 4}, {architecture, multiprocessors, 0, bus_bits})->gpu_name;
}

TEST(TuningTable, AGpuTakesTheNearestTable) {
  EXPECT_STREQ(nearest_to(90, 132, 5120), "H100");
  EXPECT_STREQ(nearest_to(90, 114, 5120), "H100");
  EXPECT_STREQ(nearest_to(90, 132, 6144), "H200");
  EXPECT_STREQ(nearest_to(100, 148, 8192), "H200");
  EXPECT_STREQ(nearest_to(89, 128, 384), "A100");
  EXPECT_STREQ(nearest_to(75, 40, 256), "A100");
  EXPECT_STREQ(nearest_to(121, 48, 256), "RTX 5090");
}

TEST(TuningTable, AnOwnTableYieldsToAShippedOneForANearerGpu) {
  device_traits h100;
  choose_tables(h100, {models, 1}, {models + 1, 2});
  EXPECT_EQ(h100.own_table, nullptr);
  choose_tables(h100, {models, 2}, {models + 1, 2});
  EXPECT_EQ(h100.own_table, models + 1);
  EXPECT_EQ(h100.shipped_table, models + 1);
}

call_class scan_of(std::int64_t type) {
  return {tuned_kernel::scan, tuned_operation::cumsum, tuned_type(type), tuned_layout::aligned};
}

TEST(TuningTable, FindsWhatASearchFromTheStartWould) {
  random_source source(1);
  for (std::size_t count = 0; count < 40; ++count) {
    std::vector<table_entry> entries(count);
    for (std::size_t i = 0; i < count; ++i) {
      const std::int64_t before = i == 0 ? 1 : std::int64_t(entries[i - 1].calls.type);
      entries[i].calls = scan_of(std::min<std::int64_t>(before + source.below(4) / 3, 11));
      entries[i].items = {source.below(3), 2 + source.below(3)};
    }
    const tuning_table table{"", 90, 132, 5120, {entries.data(), count}};
    for (int asked = 0; asked < 12 * 6; ++asked) {
      const auto first = std::find_if(entries.begin(), entries.end(), [&](const table_entry& it) {
        return int(it.calls.type) == asked / 6 && it.items.has(asked % 6);
      });
      EXPECT_EQ(table.find(scan_of(asked / 6), asked % 6, 1),
                first == entries.end() ? nullptr : &*first);
    }
  }
}

TEST(TuningTable, AnOwnEntryHidesAShippedOneAndNoOther) {
  const table_entry shipped[] = {{scan_of(1), {}, {}, {4}, {}}, {scan_of(2), {}, {}, {4}, {}}};
  const table_entry own[] = {{scan_of(1), {}, {}, {}, {}}};
  const tuning_table tables[] = {{"", 90, 132, 5120, {own, 1}}, {"", 90, 132, 5120, {shipped, 2}}};
  device_traits device;
  choose_tables(device, {tables, 1}, {tables + 1, 1});
  EXPECT_EQ(entry_for(device, scan_of(1), 5, 1), own);
  EXPECT_EQ(entry_for(device, scan_of(2), 5, 1), shipped + 1);
  EXPECT_EQ(entry_for(device, scan_of(3), 5, 1), nullptr);
}

TEST(TuningTable, OnlyTheUsualArithmeticHasAClass) {
  const auto type_of = [](call_class kind) { return kind.type; };
  constexpr auto scan = tuned_kernel::scan;
  using wide_sum = plain_math<wf::detail::operation::sum, double>;
  using byte_sum = plain_math<wf::detail::operation::sum, uint8_t>;
  EXPECT_EQ(type_of(kind_of_fold<wide_sum, double, double>(scan, true)), tuned_type::float64);
  EXPECT_EQ(type_of(kind_of_fold<wide_sum, float, float>(scan, true)), tuned_type::none);
  EXPECT_EQ(type_of(kind_of_fold<wide_sum, double, float>(scan, true)), tuned_type::none);
  EXPECT_EQ(type_of(kind_of_fold<byte_sum, uint8_t, uint8_t>(scan, true)), tuned_type::int8);
  EXPECT_EQ(tuned_type_of<widest_uint>(), tuned_type::int128);
}

TEST(TuningTable, NoShippedEntryMakesACallCompileThePipelinedKernel) {
  for (const tuning_table& table : shipped_tables) {
    for (const table_entry& entry : table.entries) {
      EXPECT_NE(entry.tiles.schedule, wf::scan_schedule::pipelined) << table.gpu_name;
    }
  }
}

TEST(TuningTable, ShippedEntriesKeepScratchUnderAFifthOfAPercent) {
  constexpr size_t bytes_of_type[] = {0, 1, 2, 4, 8, 16, 2, 2, 4, 8, 8, 16};
  for (const tuning_table& table : shipped_tables) {
    device_traits device;
    device.shipped_table = &table;
    for (const table_entry& entry : table.entries) {
      if (entry.calls.kernel > tuned_kernel::reduce) continue;
      const size_t bytes = bytes_of_type[int(entry.calls.type)];
      const auto n = greater<int64_t>(entry.items.least, 1 << 16);
      const tile_problem problem{entry.calls.kernel == tuned_kernel::scan, n, bytes,
                                 greater<size_t>(bytes, 4), entry.calls};
      tile_plan plan;
      ASSERT_TRUE(plan_tiles(problem, device, resolved({}, problem, device), plan).ok());
      EXPECT_LT(plan.scratch_bytes * 500, size_t(n) * bytes) << table.gpu_name << ' ' << n;
    }
  }
}

/// Of all that the reader of tables lets through.
row_policy any_row_policy(random_source& source) {
  const auto power = [&](int least, int choices) {
    return source.one_in(4) ? wf::policy::automatic : least << source.below(choices);
  };
  return {power(1, 3), power(128, 7), power(32, 5),         power(1, 5),         power(1, 3),
          power(1, 5), power(1, 29),  int(source.below(2)), int(source.below(2))};
}

TEST(TuningTable, EveryRowPolicyCanLaunchOnEveryDevice) {
  const device_traits devices[] = {
      {}, {75, 40, 64 << 10}, {80, 108, 163 << 10}, {120, 170, 99 << 10}};
  random_source source(2);
  for (int round = 0; round < 40000; ++round) {
    const device_traits& device = devices[round % 4];
    const row_problem problem =
        random_row_problem(source, 1 + source.below(int64_t{1} << source.below(23)));
    row_tuning wish = tuning_for(problem, device);
    follow(any_row_policy(source), wish);
    row_plan plan;
    ASSERT_EQ(plan_rows(problem, device, wish, plan).message(), "") << round;
    ASSERT_NO_FATAL_FAILURE(expect_sound_plan(problem, device, plan)) << round;
  }
}

}  // namespace
}  // namespace wf_test::tuning_tables
