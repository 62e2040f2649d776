#include "algorithm/sample/trial.hpp"
#include "support/errors.hpp"

namespace wf_test::sampling {
namespace {

using Sample = backend_test;
using Brief = backend_test;

template <class Item>
void expect_the_oracles_tokens(backend& on, int rows, int width, int step = 1) {
  EXPECT_TRUE(batch<Item>(rows + width, rows, width, step).is_sampled_by([&](const auto&... all) {
    wf::sample(on, all...);
  }));
}

TEST_F(Brief, Sample) {
  expect_the_oracles_tokens<float>(on, 3, 9001);
  expect_the_oracles_tokens<__nv_bfloat16>(on, 6, 1001);
}

TEST_F(Sample, GivesTheTokensOfASort) {
  for (const int width : {1, 2, 7, 64, 1000}) {
    expect_the_oracles_tokens<float>(on, 20, width);
    expect_the_oracles_tokens<__nv_bfloat16>(on, 20, width + 1);
  }
  expect_the_oracles_tokens<__nv_bfloat16>(on, 2, 50257);
  expect_the_oracles_tokens<float>(on, 8, 300, 3);
}

/// The tokens that one row gives for these numbers.
template <class... Options>
std::vector<std::int64_t> tokens_for(backend& on, const std::vector<float>& row,
                                     const std::vector<float>& numbers, const Options&... options) {
  const auto rows = std::int64_t(numbers.size());
  const buffer<float> logits(row);
  const buffer<float> uniform(numbers);
  const buffer<std::int64_t> tokens(rows);
  wf::sample(on, wf::view<float>{logits.data(), {rows, std::int64_t(row.size())}, {0, 1}},
             wf::view<float>{uniform.data(), {rows}}, wf::view<std::int64_t>{tokens.data(), {rows}},
             options...);
  finish(on);
  return tokens.read();
}

TEST_F(Sample, TiesGoToTheLowerIndexAndTheRunningSumMustExceed) {
  using tokens = std::vector<std::int64_t>;
  const std::vector<float> row{masked, -0.0F, 0, masked, 0, -0.0F, masked};
  const std::vector<float> numbers{0, 0.25F, 0.5F, 1 - 0x1p-24F};
  EXPECT_EQ(tokens_for(on, row, numbers), (tokens{1, 2, 4, 5}));
  EXPECT_EQ(tokens_for(on, row, numbers, wf::top_k(3)), (tokens{1, 1, 2, 4}));
  EXPECT_EQ(tokens_for(on, row, numbers, wf::top_k(6)), (tokens{1, 2, 4, 5}));
  EXPECT_EQ(tokens_for(on, row, numbers, wf::top_p(0.5)), (tokens{1, 1, 2, 2}));
  EXPECT_EQ(tokens_for(on, row, numbers, wf::top_p(1e-30)), (tokens{1, 1, 1, 1}));
  EXPECT_EQ(tokens_for(on, row, numbers, wf::temperature(0)), (tokens{1, 1, 1, 1}));
  EXPECT_EQ(tokens_for(on, {-3e38F, 3e38F, 0}, numbers, wf::temperature(1e-44)),
            (tokens{1, 1, 1, 1}));
}

TEST_F(Sample, TheLogProbabilityIsThatOfTheScorer) {
  const buffer<float> logits{0, 2, 1, 3, 1, 2};
  const buffer<float> uniform{0.99F, 0.99F};
  const buffer<float> temperatures{0.7F, 0};
  const buffer<int> tokens(2);
  const buffer<float> drawn(2);
  const buffer<float> scored(2);
  const auto rows = [](const auto& items) { return wf::view{items.data(), {2}}; };
  const wf::view matrix{logits.data(), {2, 3}};
  wf::sample(on, matrix, rows(uniform), rows(tokens), wf::top_k(2), wf::logprobs(rows(drawn)),
             wf::temperature(rows(temperatures)));
  wf::token_logprobs(on, matrix, rows(tokens), rows(scored), wf::temperature(rows(temperatures)));
  EXPECT_TRUE(tokens.holds({2, 0}));
  EXPECT_TRUE(drawn.holds(scored.read()));
}

TEST_F(Sample, BadInputIsNamed) {
  const auto is_refused_for = [&](const char* cause, const std::vector<float>& row,
                                  const std::vector<float>& numbers, const auto&... options) {
    return is_refused(cause, [&] { tokens_for(on, row, numbers, options...); });
  };
  EXPECT_TRUE(is_refused_for("uniform: row 1 must", {1, 2}, {0, 1, -1}));
  EXPECT_TRUE(is_refused_for("uniform: row 2 must", {1, 2}, {0, 0, NAN}));
  EXPECT_TRUE(is_refused_for("logits: row 0 has a NaN", {1, -NAN, 2}, {0}));
  EXPECT_TRUE(is_refused_for("logits: row 0 has a NaN or +inf", {1, INFINITY}, {0}));
  EXPECT_TRUE(is_refused_for("logits: row 0 has no token", {masked, masked}, {0}));
  EXPECT_TRUE(is_refused_for("have 0 items", {}, {0}));
  EXPECT_TRUE(is_refused_for("temperature is -1", {1}, {0}, wf::temperature(-1)));
  EXPECT_TRUE(is_refused_for("top_k is 0, and must be at least 1", {1}, {0}, wf::top_k(0)));
  EXPECT_TRUE(is_refused_for("top_p is 0, and must be above 0", {1}, {0}, wf::top_p(0)));
}

TEST_F(Sample, ABadRowGetsTokenZeroAndSparesTheOthers) {
  const buffer<float> logits{0, 50, 0, 50, 0, 50};
  const buffer<float> shares{0.5, 1.5, 0.5};
  const buffer<float> uniform{0.5, 0.5, 0.5};
  const buffer<int> tokens(3);
  EXPECT_TRUE(is_refused("min_p: row 1 must be from 0 to 1", [&] {
    wf::sample(on, wf::view{logits.data(), {3, 2}}, wf::view{uniform.data(), {3}},
               wf::view{tokens.data(), {3}}, wf::min_p(wf::view{shares.data(), {3}}));
    finish(on);
  }));
  EXPECT_TRUE(tokens.holds({1, 0, 1}));
}

}  // namespace
}  // namespace wf_test::sampling
