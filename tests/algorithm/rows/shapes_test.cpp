// Every function against the oracle, over widths, layouts, options and plans.
#include <cmath>

#include "algorithm/rows/subjects.hpp"
#include "support/random.hpp"

namespace wf_test::rows {
namespace {

constexpr double infinity = HUGE_VAL;

using Rows = row_test;
using Brief = row_test;

/// Slices so small that short rows take clusters and rounds.
forced_plan small_slices(int most_slices, int tiles = 2) {
  forced_plan plan{{1, 128, 64, tiles}};
  plan.wish.most_slices = most_slices;
  plan.wish.prefetch_bytes = 1 << 10;
  plan.wish.stages_weights = most_slices != 4;
  plan.wish.busy_blocks = 0;
  plan.device.max_shared_bytes = 24 << 10;
  return plan;
}

forced_plan in_pieces() {
  forced_plan plan = small_slices(1);
  plan.wish.busy_blocks = 1;
  plan.device.multiprocessors = 12;
  return plan;
}

forced_plan in_bands(int warps, int tiles) {
  forced_plan plan{{1, 128, 64, tiles}};
  plan.wish.band_warps = warps;
  plan.wish.most_slices = 16;
  return plan;
}

TEST_F(Rows, EveryShortWidth) {
  for (const subject& tested : subjects) {
    for (std::int64_t width = 1; width <= 4 * tested.chunk_items() + 2; ++width) {
      check(tested, {{3, width}});
    }
  }
}

TEST_F(Rows, WidthsAroundEachSizeOfTeam) {
  for (const subject& tested : subjects) {
    for (const std::int64_t chunks : {16, 32, 128, 448, 1024}) {
      for (const int more : {-1, 0, 1}) check(tested, {{2, chunks * tested.chunk_items() + more}});
    }
  }
}

TEST_F(Rows, APartialChunkAloneInEachBatch) {
  for (const subject& tested : subjects) {
    for (const std::int64_t chunks : {16, 48, 256, 384, 512, 1024}) {
      trial asked{{3, (chunks + 1) * tested.chunk_items() - 1}};
      asked.plan = forced_plan{{4, 2048, 128, 2}};
      asked.plan->wish.stages_weights = chunks != 512;
      check(tested, asked);
    }
  }
}

/// So few rows would get the direct kernel.
TEST_F(Rows, AlignedWidthsInTheKernelForManyRows) {
  for (const subject& tested : subjects) {
    for (const std::int64_t chunks : {1, 16, 96, 640}) {
      trial asked{{19, chunks * tested.chunk_items()}};
      asked.plan = forced_plan{{2, 512, 256, 2}};
      check(tested, asked);
    }
  }
}

TEST_F(Rows, WidthsOfClusters) {
  for (const subject& tested : subjects) {
    check(tested, {{2, 4500 * tested.chunk_items() + 3}});
  }
  check(subjects[0], {{1, 131072}});
}

TEST_F(Rows, ARowTooLongForAnyCluster) { check(subjects[0], {{1, 1200001}}); }

TEST_F(Rows, NoRowsAndNoColumns) {
  for (const subject& tested : subjects) {
    check(tested, {{0, 37}});
    check(tested, {{3, 0, 8}});
    check(tested, {{4, 0}});
  }
}

TEST_F(Rows, OneRowOfRankOne) {
  for (const subject& tested : subjects) check(tested, {{100}});
}

TEST_F(Rows, GradientsOverManyRows) {
  for (const subject& tested : subjects) {
    if (!tested.is_backward || !tested.is_norm()) continue;
    for (const std::int64_t rows : {1, 2, 7, 64, 131}) check(tested, {{rows, 21}});
    trial asked{{1003, 24}};
    asked.plan = forced_plan{{1, 128, 64, 16}};
    check(tested, asked);
    asked.shape = {4200, 3};  // whose partials take two launches
    asked.plan->wish.tiles = 1;
    check(tested, asked);
  }
}

/// In a part of a warp, in a block, and in clusters of a few and of many blocks.
TEST_F(Rows, GradientsInBandsOfTiles) {
  for (const subject& tested : subjects) {
    if (!tested.is_backward || !tested.is_norm()) continue;
    for (const auto& [rows, chunks] : {std::pair{203, 3}, {91, 40}, {23, 130}, {6, 600}}) {
      trial asked{{rows, chunks * tested.chunk_items()}};
      asked.has_residual = chunks % 4 == 0;
      asked.is_in_place = chunks > 100;
      asked.plan = in_bands(2, chunks > 100 ? 4 : 16);
      check(tested, asked);
    }
  }
}

/// In one band and in several, with packs and without.
TEST_F(Rows, GradientsInTwoSteps) {
  for (const subject& tested : subjects) {
    if (!tested.is_backward || !tested.is_norm()) continue;
    for (const auto& [rows, width] : {std::pair{139, 72}, {71, 133}, {5, 1048}, {1, 517}}) {
      trial asked{{rows, width}};
      asked.has_residual = rows > 1;
      asked.is_in_place = width > 100;
      asked.wants_bias_gradient = rows != 71;
      asked.plan = forced_plan{{1, 128, 64, 2}};
      asked.plan->wish.measures_first = true;
      asked.plan->wish.column_blocks = 0;
      check(tested, asked);
      asked.gradient = asked.out = {{1, rows}};
      check(tested, asked);
    }
  }
}

TEST_F(Rows, GradientsOnSeveralThreads) { check(subjects[3], {{700, 500}}); }

TEST_F(Rows, EveryAlignmentGivesTheSameBits) {
  for (const subject& tested : subjects) {
    // A sub-warp and a whole warp shift in different ways.
    for (const std::int64_t chunks : {9, 70}) {
      const std::int64_t width = chunks * tested.chunk_items() + 1;
      trial asked{{3, width}};
      asked.has_residual = true;
      const values aligned = check(tested, asked);
      for (std::int64_t offset = 1; offset < tested.chunk_items(); ++offset) {
        asked.in.offset = asked.weights.offset = std::size_t(offset);
        asked.gradient.offset = asked.residual.offset = std::size_t(offset / 2);
        asked.out = {{width + offset, 1}, std::size_t(tested.chunk_items() - offset)};
        EXPECT_TRUE(agree(check(tested, asked), aligned));
      }
    }
  }
}

TEST_F(Rows, BroadcastGradientAsDense) {
  for (const subject& tested : subjects) {
    if (!tested.is_backward) continue;
    for (const extents& strides : {extents{0, 0}, extents{0, 1}, extents{1, 0}}) {
      trial asked{{9, 200}};
      asked.gradient.strides = strides;
      check(tested, asked);
    }
  }
}

TEST_F(Rows, SpecialValuesStayInTheirRows) {
  constexpr std::size_t width = 43;
  trial asked{{8, width}};
  asked.adjust = [](values& x) {
    x[0 * width + 42] = NAN;
    x[2 * width] = infinity;
    for (std::size_t i = 0; i < width; ++i) {
      if (i % 3 != 1) x[3 * width + i] = -infinity;
      x[4 * width + i] = -infinity;
      x[5 * width + i] = -0.0;
      x[6 * width + i] = -60000 + 32 * double(i % 2);
    }
  };
  for (const subject& tested : subjects) {
    // A logarithm of a probability is never infinitely large.
    if (tested.which == function::log_softmax && tested.is_backward) continue;
    check(tested, asked);
  }
}

/// Among ordinary rows: huge and tiny ones, level ones, and some whose spread is lost beside their
/// mean. For a softmax they have every size of item and of gap.
void make_rows_extreme(values& x, std::size_t width, format item) {
  const bool is_double = item == format::f64;
  const double huge = item == format::half ? 1e4 : (is_double ? 2e307 : 4e37);
  const double tiny = item == format::half ? 1e-6 : (is_double ? 1e-310 : 1e-39);
  const double step = std::ldexp(1, oracle::rows::digits_of(item));
  const std::pair<double, double> means_and_spreads[] = {
      {0, 1},  {0, huge},  {0, tiny},  {684.87, 0},       {huge, 0},           {-huge, huge / step},
      {0, 90}, {11356, 9}, {step, 20}, {-256 * step, 90}, {0, std::sqrt(huge)}};
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto& [mean, spread] = means_and_spreads[i / width % std::size(means_and_spreads)];
    x[i] = oracle::rows::rounded(mean + spread * x[i], item);
  }
}

TEST_F(Rows, ExtremeRowsInEveryKernel) {
  for (const subject& tested : subjects) {
    if (tested.is_backward && !tested.is_norm()) continue;
    const auto check_at = [&](std::int64_t width, const std::optional<forced_plan>& plan) {
      trial asked{{11, width}};
      asked.epsilon = width % 2 == 0 ? 1e-5 : 0;
      asked.is_in_place = true;
      asked.plan = plan;
      asked.adjust = [&](values& x) { make_rows_extreme(x, width, tested.item); };
      check(tested, asked);
    };
    const std::int64_t items = tested.chunk_items();
    for (const std::int64_t width : {std::int64_t{7}, 40 * items, 40 * items + 1})
      check_at(width, {});
    check_at(200 * items, forced_plan{{1, 512, 256, 2}});
    forced_plan one_row{{1, 512, 32, 1}};
    one_row.wish.band_rows = 1;
    check_at(200 * items + 1, one_row);
    if (tested.is_backward) check_at(200 * items, in_bands(2, 2));
    check_at(300 * items + 1, small_slices(4));
    check_at(300 * items, small_slices(1));
    check_at(300 * items + 1, in_pieces());
  }
}

TEST_F(Rows, AThreadForEachRow) {
  for (const subject& tested : subjects) {
    for (const std::int64_t width : {2, 8, 21, 64, 127}) {
      trial asked{{2, 35, width}};
      asked.plan = forced_plan{{1, 128, 64, 1}};
      asked.plan->wish.short_width = 128;
      check(tested, asked);
      asked.in = {{35 * width, 1, 35}};
      asked.out = {{35 * (width + 4), width + 4, 1}, std::size_t(width % 3)};
      check(tested, asked);
      std::swap(asked.in, asked.out);
      check(tested, asked);
    }
  }
}

/// Enough rows for a whole warp and a part of the next.
TEST_F(Rows, SeveralRowsInAThreadsRegisters) {
  for (const subject& tested : subjects) {
    for (const std::int64_t width : {3, 4, 7, 8}) {
      trial asked{{2, 67, width}};
      asked.plan = forced_plan{{1, 128, 64, 1}};
      asked.plan->wish.tiny_widths = 4 + 8;
      check(tested, asked);
      asked.in = asked.out = {{67 * width, 1, 67}};
      check(tested, asked);
    }
  }
}

TEST_F(Rows, AWiderRowInAThreadsRegisters) {
  for (const subject& tested : subjects) {
    for (const std::int64_t width : {9, 12, 16, 17, 26, 28, 32}) {
      trial asked{{2, 37, width}};
      asked.is_in_place = width % 3 == 0;
      asked.plan = forced_plan{{1, 128, 64, 1}};
      asked.plan->wish.tiny_widths = width <= 16 ? 16 : 32;
      asked.adjust = [&](values& x) {
        if (tested.is_norm()) make_rows_extreme(x, width, tested.item);
      };
      check(tested, asked);
      asked.in = {{37 * width, 1, 37}};
      check(tested, asked);
    }
  }
}

TEST_F(Rows, SoftmaxTermsInRegisters) {
  for (const subject& tested : subjects) {
    if (tested.which != function::softmax || tested.result != format::bfloat16) continue;
    for (const std::int64_t width : {520, 4096, 20480, 36888}) {
      trial asked{{3, width}};
      asked.is_in_place = width % 3 == 0;
      asked.plan = forced_plan{{1, 128, 64, 1}};
      asked.plan->wish.softmax_warps = 4;
      asked.plan->wish.prefetch_bytes = 1 << 10;
      check(tested, asked);
    }
  }
}

TEST_F(Rows, RowsThatLieAcross) {
  for (const subject& tested : subjects) {
    for (const std::int64_t width : {std::int64_t{150}, 270 * tested.chunk_items() + 1}) {
      const std::int64_t inner = width == 150 ? 18 : 3;
      trial asked{{2, inner, width}};
      asked.has_residual = true;
      asked.in = asked.residual = {{inner * width, 1, inner}};
      check(tested, asked);
      asked.out = asked.gradient = {{1, 2, 2 * inner}};
      check(tested, asked);
    }
  }
}

TEST_F(Rows, GradientsInTilesOfRowsThatLieAcross) {
  for (const subject& tested : subjects) {
    if (!tested.is_backward || !tested.is_norm()) continue;
    for (const std::int64_t rows : {13, 77}) {
      trial asked{{rows, 150}};
      asked.in = asked.out = {{1, rows}};
      asked.plan = forced_plan{{2, 128, 128, 4}};
      check(tested, asked);
    }
  }
}

TEST_F(Rows, SlicesOfAnyNumberOfSections) {
  for (const subject& tested : subjects) {
    trial asked{{3, 1100 * tested.chunk_items() + int{tested.is_backward}}};
    asked.plan = forced_plan{{1, 512, 256, 1}};
    check(tested, asked);
  }
}

TEST_F(Rows, MaskedItemsGetTheirGradientUnchanged) {
  trial asked{{2, 30}};
  asked.adjust = [](values& x) { x[4] = x[59] = -infinity; };
  for (const subject& tested : subjects) {
    if (tested.which == function::log_softmax && tested.is_backward) check(tested, asked);
  }
}

layout random_layout(random_source& source, const extents& shape, bool may_broadcast) {
  layout chosen{extents(shape.size()), std::size_t(source.below(2) * source.below(8))};
  const std::size_t turn = source.one_in(6) ? 1 : 0;
  std::int64_t stride = source.one_in(8) ? 2 : 1;
  for (std::size_t i = shape.size(); i-- > 0;) {
    const std::size_t axis = (i + turn) % shape.size();
    chosen.strides[axis] = source.one_in(8) ? -stride : stride;
    if (may_broadcast && source.one_in(12)) chosen.strides[axis] = 0;
    stride = stride * shape[axis] + source.below(2) * source.below(9);
  }
  return chosen;
}

TEST_F(Rows, RandomLayoutsOptionsAndPlansGiveTheSameBits) {
  random_source source(5);
  for (int round = 0; round < 12; ++round) {
    for (const subject& tested : subjects) {
      const std::int64_t chunks = 1 + source.below(source.one_in(2) ? 40 : 900);
      const std::int64_t width = chunks * tested.chunk_items() - source.below(2);
      trial asked{{1 + source.below(3), 1 + source.below(chunks > 40 ? 4 : 30), width}};
      asked.is_in_place = source.one_in(3);
      for (layout* input : {&asked.in, &asked.gradient, &asked.residual}) {
        *input = random_layout(source, asked.shape, !asked.is_in_place);
      }
      asked.out = random_layout(source, asked.shape, false);
      asked.weights = random_layout(source, {width}, false);
      if (round % 3 == 0) asked.in = asked.gradient = asked.residual = asked.out = {};
      if (round % 3 != 1) asked.weights = {};
      for (bool* option : {&asked.has_weight, &asked.has_bias, &asked.has_residual,
                           &asked.wants_weight_gradient, &asked.wants_bias_gradient}) {
        *option = !source.one_in(3);
      }
      const values by_default = check(tested, asked);

      const auto power = [&](int least, int choices) { return least << source.below(choices); };
      asked.plan = forced_plan{
          {power(1, 3), power(128, 3), power(32, 4), power(1, 4), power(1, 3), power(1, 4), 512}};
      asked.plan->wish.stages_weights = source.one_in(2);
      asked.plan->wish.goes_direct = source.one_in(4);
      asked.plan->wish.short_width = source.one_in(2) ? 128 : 0;
      asked.plan->wish.softmax_warps = int(source.below(3));
      asked.plan->wish.band_warps = 2 * int(source.below(3));
      asked.plan->wish.busy_blocks = int(source.below(2));
      asked.plan->wish.measures_first = round % 4 == 3;
      asked.plan->device.max_shared_bytes = std::size_t(power(24 << 10, 3));
      EXPECT_TRUE(agree(check(tested, asked), by_default)) << "in round " << round;
    }
  }
}

TEST_F(Brief, ThreadsSubWarpsBlocksClustersRoundsAndPieces) {
  for (const subject& tested : subjects) {
    check(tested, {{40, 5}});
    const std::int64_t items = tested.chunk_items();
    for (const int odd : {0, 1}) {
      trial asked{{11, 5 * items + odd}};
      asked.has_residual = true;
      asked.is_in_place = odd == 0;
      check(tested, asked);
      asked.plan = small_slices(1);
      check(tested, asked);
      asked.plan = {};
      asked.shape = {9, 300 * items + odd};
      check(tested, asked);
      if (tested.is_norm() && tested.is_backward && odd == 0) {
        asked.plan = in_bands(4, 2);
        check(tested, asked);
      }
      if (tested.which == function::softmax && tested.result == format::bfloat16 && odd == 0) {
        trial wide{{2, 1100 * items}};
        wide.plan = small_slices(4);
        wide.plan->wish.softmax_warps = 2;
        check(tested, wide);
      }
      asked.plan = small_slices(4);
      check(tested, asked);
      asked.shape = {2, 1400 * items + odd};
      asked.plan = small_slices(1 + odd);
      check(tested, asked);
      asked.plan = in_pieces();
      asked.in = asked.out = odd == 0 ? layout{} : layout{{1, 2}};
      check(tested, asked);
    }
  }
}

}  // namespace
}  // namespace wf_test::rows
