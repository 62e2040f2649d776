// A table changes the plan of the calls that it catches, of no others, and never a bit. CMake
// compiles table.json into this program, as it would a user's.
#include <functional>
#include <warpfold/axis.hpp>
#include <warpfold/reduce.hpp>
#include <warpfold/rows.hpp>
#include <warpfold/scan.hpp>

#include "support/fixture.hpp"
#include "support/random.hpp"

namespace wf_test {
namespace {

/// The test's backend, with or without the table. It notes each launch.
struct watched {
  inner_backend& real;
  bool has_table;
  wf::detail::device_traits traits;
  std::vector<std::size_t> launches;
};

}  // namespace
}  // namespace wf_test

template <>
struct wf::detail::driver<wf_test::watched> {
  using watched = wf_test::watched;
  using real = driver<wf_test::inner_backend>;
  static constexpr bool runs_kernels = true;

  static status open(watched& on) {
    WF_DETAIL_TRY(real::open(on.real));
    on.traits = real::traits(on.real);
    choose_tables(on.traits, on.has_table ? own_tables : constant_list<tuning_table>{}, {});
    return {};
  }
  static const device_traits& traits(const watched& on) { return on.traits; }
  static status check_reachable(watched& on, const void* pointer, const char* name) {
    return real::check_reachable(on.real, pointer, name);
  }
  static status board(watched& on, size_t bytes, board_memory& board) {
    return real::board(on.real, bytes, board);
  }
  static status faults(watched& on, fault_sink& sink) { return real::faults(on.real, sink); }
  template <class Kernel>
  static status fits_cluster(watched& on, const launch_shape& shape, bool& fits) {
    return real::fits_cluster<Kernel>(on.real, shape, fits);
  }
  static status workspace(watched& on, size_t bytes, void*& at) {
    return real::workspace(on.real, bytes, at);
  }
  template <class Kernel>
  static status launch(watched& on, const launch_shape& shape, const Kernel& kernel) {
    on.launches.insert(on.launches.end(),
                       {volume(shape.grid), volume(shape.block), shape.shared_bytes});
    return real::launch(on.real, shape, kernel);
  }
};

namespace wf_test {
namespace {

class Tables : public backend_test {  // NOLINT(readability-identifier-naming)
 protected:
  using call = std::function<void(watched& on, const float* in, float* out)>;

  /// Also checks that the bits are the same.
  bool changes_plan(std::int64_t items, std::size_t offset, const call& tested) {
    random_source source(1);
    std::vector<float> values(std::size_t(items), 0);
    for (float& value : values) value = float(source.between(-1, 3));
    const buffer<float> in(values, offset);
    const buffer<float> by_default(items);
    const buffer<float> by_table(items);
    watched plain{wf::detail::inner(on), false, {}, {}};
    watched tuned{wf::detail::inner(on), true, {}, {}};
    tested(plain, in.data(), by_default.data());
    tested(tuned, in.data(), by_table.data());
    EXPECT_FALSE(by_default.is_untouched());
    EXPECT_TRUE(by_table.holds(by_default.read()));
    launches = tuned.launches;
    return tuned.launches != plain.launches;
  }

  bool changes_scan(std::int64_t n, std::size_t offset = 0) {
    return changes_plan(n, offset, [n](watched& it, const float* in, float* out) {
      wf::inclusive_scan(it, in, out, n);
    });
  }

  bool changes_columns(std::int64_t rows, std::int64_t width, std::size_t offset = 0) {
    return changes_plan(rows * width, offset, [=](watched& it, const float* in, float* out) {
      wf::inclusive_scan(it, wf::view{in, {rows, width}}, wf::view{out, {rows, width}},
                         wf::axis{0});
    });
  }

  bool changes_softmax(std::int64_t rows, std::int64_t width) {
    return changes_plan(rows * width, 0, [=](watched& it, const float* in, float* out) {
      wf::softmax(it, wf::view{in, {rows, width}}, wf::view{out, {rows, width}});
    });
  }

  std::vector<std::size_t> launches;  ///< of the last call with the table
};

TEST_F(Tables, AScanFollowsTheFirstEntryThatCatchesIt) {
  for (const std::int64_t n : {20000, 29999}) {
    EXPECT_TRUE(changes_scan(n));
    EXPECT_EQ(launches.at(1), 32U);
  }
  EXPECT_FALSE(changes_scan(19999));
  EXPECT_FALSE(changes_scan(40000));
  EXPECT_FALSE(changes_scan(25000, 1));
}

TEST_F(Tables, ATableBringsThePipelinedKernelWithIt) {
  using wf::detail::kind_of_fold;
  using wf::detail::operation;
  using wf::detail::plain_math;
  constexpr auto scan = wf::detail::tuned_kernel::scan;
  static_assert(tables_may_pipeline(
      kind_of_fold<plain_math<operation::sum, float>, float, float>(scan, true)));
  static_assert(!tables_may_pipeline(
      kind_of_fold<plain_math<operation::product, float>, float, float>(scan, true)));

  const bool changes = changes_scan(39999);
  if (traits_of(on).architecture < 90) return;
  EXPECT_TRUE(changes);
  EXPECT_GT(launches.at(2), std::size_t{5} * 2 * 4096);  // five stages of two pieces
}

TEST_F(Tables, TheCallersPolicyComesFirst) {
  const auto scan_with = [](wf::policy chosen) {
    return [chosen](watched& it, const float* in, float* out) {
      wf::inclusive_scan(it, in, out, 35000, chosen);
    };
  };
  wf::policy chosen;
  chosen.schedule = wf::scan_schedule::tile_per_block;
  EXPECT_FALSE(changes_plan(35000, 0, scan_with(chosen)));
  chosen.schedule = wf::scan_schedule::pipelined;
  chosen.warps = 1;
  chosen.stages = 2;
  EXPECT_FALSE(changes_plan(35000, 0, scan_with(chosen)));
}

TEST_F(Tables, AReductionIsKnownByItsInputsAlignment) {
  const auto sum = [](watched& it, const float* in, float* out) {
    wf::reduce(it, in, out, 50001, wf::plus{});
  };
  EXPECT_TRUE(changes_plan(50001, 3, sum));
  EXPECT_FALSE(changes_plan(50001, 0, sum));
}

TEST_F(Tables, AnAxisEntryCatchesOnlyItsWidthsAndAlignment) {
  EXPECT_TRUE(changes_columns(1500, 8));
  EXPECT_FALSE(changes_columns(1500, 7));
  EXPECT_FALSE(changes_columns(1500, 12));
  EXPECT_FALSE(changes_columns(1500, 8, 1));
}

TEST_F(Tables, ARowEntryCatchesOnlyItsWidthsAndAlignment) {
  EXPECT_TRUE(changes_softmax(9, 513));
  EXPECT_TRUE(changes_softmax(9, 1023));
  EXPECT_FALSE(changes_softmax(9, 1024));
  EXPECT_FALSE(changes_softmax(9, 1025));
}

TEST_F(Tables, TheGpusNameIsStillItsText) {
  EXPECT_STREQ(wf::detail::own_tables.begin()->gpu_name, "Not measured \"; */ \\ \u00e9?\?/");
}

#if defined(WF_TEST_GPU)
TEST_F(Tables, AGpuChoosesItsTablesWhenItOpens) {
  cudaDeviceProp gpu{};
  ASSERT_EQ(cudaGetDeviceProperties(&gpu, 0), cudaSuccess);
  wf::detail::device_traits expected{10 * gpu.major + gpu.minor, gpu.multiProcessorCount, 0,
                                     gpu.memoryBusWidth};
  choose_tables(expected, wf::detail::own_tables, wf::detail::shipped_tables);
  EXPECT_EQ(traits_of(on).own_table, expected.own_table);
  EXPECT_EQ(traits_of(on).shipped_table, expected.shipped_table);
  EXPECT_TRUE(expected.own_table != nullptr || expected.shipped_table != nullptr);
}
#endif

}  // namespace
}  // namespace wf_test
