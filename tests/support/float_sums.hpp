// The oracle's sums of floats, for tests that make their own calls.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

namespace wf_test {

std::vector<float> random_floats(std::int64_t count, std::uint64_t seed = 0);

/// The inclusive scan.
std::vector<float> prefix_sums(const std::vector<float>& items);
float tree_sum(const std::vector<float>& items);

/// Seeds up to this one give each kind of random_weights.
constexpr std::uint64_t weight_seeds = 4;

/// Non-negative, and half of them zero. Their sizes rise from subnormal to near overflow, or stay
/// at the bottom, the middle or the top of that range.
std::vector<float> random_weights(std::int64_t count, std::uint64_t seed);

/// Whether the inclusive sums of such items never step down, never move at a zero, and are no less
/// than their item. A segment starts at each multiple of `segment_items`.
testing::AssertionResult is_monotone_sum(const std::vector<float>& items,
                                         const std::vector<float>& sums,
                                         std::size_t segment_items = SIZE_MAX);

}  // namespace wf_test
