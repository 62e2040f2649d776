// Log-probabilities have the oracle's bits. The entropy, the losses and the gradients are near
// their definitions in double, and have the bits of wf::cpu. Python's tests cover the other types.
#include <cmath>
#include <warpfold/logprobs.hpp>
#include <warpfold/number/short_float_bits.hpp>

#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/oracle_exponential.hpp"
#include "support/oracle_order.hpp"
#include "support/random.hpp"

namespace wf_test::logprobs {
namespace {

using bfloat = __nv_bfloat16;
using floats = std::vector<float>;
using wf::detail::convert;
constexpr int ignored = -100;

/// Rows of logits, `gap` items apart and `shift` items past an aligned address.
struct problem {
  int rows, width;
  int gap = 0, shift = 0, step = 1;
  // NOLINTBEGIN(readability-redundant-member-init): g++ warns of a list that leaves them out
  floats items{};
  std::vector<std::int64_t> targets{};
  // NOLINTEND(readability-redundant-member-init)

  int pitch() const { return width * step + gap; }
  float& at(int row, int column) { return items[row * pitch() + column * step]; }
  float at(int row, int column) const { return items[row * pitch() + column * step]; }

  /// Rows take turns to be ordinary, mostly masked, huge, of a wide range, and ignored.
  problem& fill() {
    random_source random(rows * 1000 + width);
    items.assign(rows * pitch() - gap, NAN);
    for (int row = 0; row < rows; ++row) {
      const double middle[] = {0, 5, -3e4, 100, 0};
      const double spread[] = {9, 3, 300, 400, 1};
      const int kind = (row + width) % (rows == 1 ? 1 : 5);
      targets.push_back(kind == 4 ? ignored : random.below(width));
      for (int column = 0; column < width && kind != 4; ++column) {
        const bool is_masked = kind == 1 && column != targets[row] && column / 70 % 3 != 1;
        const double logit = middle[kind] + spread[kind] * random.between(-1, 1);
        at(row, column) = is_masked ? -INFINITY : convert<float>(convert<bfloat>(logit));
      }
    }
    return *this;
  }

  template <class Item>
  std::vector<Item> items_as() const {
    std::vector<Item> converted;
    for (const float each : items) converted.push_back(convert<Item>(each));
    return converted;
  }
  template <class Item>
  wf::view<Item> view_of(Item* data) const {
    return {data, {rows, width}, {pitch(), step}};
  }
  template <class T>
  wf::view<T> per_row(T* data) const {
    return {data, {rows}};
  }
};

float logprob_by_oracle(const problem& given, int row, float scale) {
  using math = oracle::exponentials<float>;
  if (given.targets[row] == ignored) return 0;
  std::vector<math::sum> terms;
  terms.reserve(given.width);
  for (int i = 0; i < given.width; ++i) terms.push_back(math::term(given.at(row, i) * scale));
  const math::sum total = oracle::tree(math::join, terms, 0, terms.size());
  return terms[given.targets[row]].top - total.top - math::excess(total);
}

/// One row by the definitions.
struct distribution {
  std::vector<double> logs;
  double log_sum = 0, entropy = 0, mean_log = 0;

  template <class Change>
  distribution(const problem& given, int row, const Change& change) {
    for (int i = 0; i < given.width; ++i) logs.push_back(change(given.at(row, i)));
    const double top = *std::max_element(logs.begin(), logs.end());
    double sum = 0;
    for (const double each : logs) sum += std::exp(each - top);
    log_sum = top + std::log(sum);
    for (double& each : logs) {
      each = each - top - std::log(sum);
      mean_log += each / given.width;
      if (std::isfinite(each)) entropy -= std::exp(each) * each;
    }
  }
};

struct scores {
  floats plain;  ///< with no option
  floats logprobs, entropy;
  std::vector<bfloat> gradient;
};

/// Forward and backward, with these gradients of each log-probability and entropy.
constexpr float of_logprob = 1.5F, of_entropy = -0.25F;

template <template <class> class Memory, class Backend>
scores score(Backend& on, const problem& given, const floats& temperatures, bool in_place) {
  const Memory<bfloat> logits(given.items_as<bfloat>(), given.shift);
  const Memory<bfloat> apart(given.items_as<bfloat>());
  const Memory<std::int64_t> targets(given.targets);
  const Memory<float> each(temperatures);
  const Memory<float> out(floats(given.rows, 7));
  const Memory<float> plain(floats(given.rows, 7));
  const Memory<float> entropy(floats(given.rows, 7));
  const Memory<float> incoming(floats{of_logprob, of_entropy});
  const Memory<wf::logit_statistics<>> kept(std::vector<wf::logit_statistics<>>(given.rows));
  const auto x = given.view_of(logits.data());
  wf::token_logprobs(on, x, given.per_row(targets.data()), given.per_row(plain.data()));
  const auto temperature = wf::temperature(given.per_row(each.data()));
  wf::token_logprobs(on, x, given.per_row(targets.data()), given.per_row(out.data()), temperature,
                     wf::entropy(given.per_row(entropy.data())),
                     wf::statistics(given.per_row(kept.data())));
  const auto& gradient = in_place ? logits : apart;
  wf::token_logprobs_backward(
      on, wf::view{incoming.data(), {}}, x, given.per_row(targets.data()),
      given.per_row(kept.data()), given.view_of(gradient.data()), temperature,
      wf::entropy_gradient(given.per_row(entropy.data()), wf::view{incoming.data() + 1, {}}));
  return {plain.read(), out.read(), entropy.read(), gradient.read()};
}

/// A buffer that wf::cpu can use, whichever backend is under test.
template <class T>
struct host_buffer {
  mutable std::vector<T> items;

  explicit host_buffer(std::vector<T> given, std::size_t /*offset*/ = 0)
      : items(std::move(given)) {}
  T* data() const { return items.data(); }
  std::vector<T> read() const { return items; }
};

void expect_definitions(const problem& given, int row, float scale, const scores& found) {
  const bool is_ignored = given.targets[row] == ignored;
  const distribution exact(given, row, [&](float x) { return is_ignored ? 0 : x * scale; });
  EXPECT_NEAR(found.entropy[row], is_ignored ? 0 : exact.entropy, 3e-7 + 1e-6 * exact.entropy);
  for (int i = 0; i < given.width; ++i) {
    const double share = std::exp(exact.logs[i]);
    const double surprise = share == 0 ? 0 : exact.logs[i] + exact.entropy;
    const double slope =
        of_logprob * (int{i == given.targets[row]} - share) - of_entropy * share * surprise;
    const double expected = is_ignored ? 0 : slope * scale;
    ASSERT_NEAR(convert<float>(found.gradient[row * given.pitch() + i * given.step]), expected,
                std::abs(expected) / 200 + 1e-5 * share * scale + 1e-37)
        << "column " << i;
  }
}

class Logprobs : public backend_test {
 protected:
  void check(problem given, bool in_place) {
    SCOPED_TRACE(std::to_string(given.rows) + " rows of " + std::to_string(given.width));
    given.fill();
    floats temperatures;
    for (int row = 0; row < given.rows; ++row) {
      temperatures.push_back(floats{0.7F, 0, 1, 40, 2e-4F, 1.3F}[(row + given.shift) % 6]);
    }
    const scores found = score<buffer>(on, given, temperatures, in_place);
    floats expected;
    for (int row = 0; row < given.rows; ++row) {
      const float scale = temperatures[row] == 0 ? 1 : 1 / temperatures[row];
      expected.push_back(logprob_by_oracle(given, row, scale));
      expect_definitions(given, row, scale, found);
    }
    EXPECT_TRUE(same_bits(bytes_of(found.logprobs), bytes_of(expected), 4));

    wf::cpu host{1};
    const scores on_cpu = score<host_buffer>(host, given, temperatures, false);
    EXPECT_TRUE(same_bits(bytes_of(found.plain), bytes_of(on_cpu.plain), 4));
    EXPECT_TRUE(same_bits(bytes_of(found.entropy), bytes_of(on_cpu.entropy), 4));
    EXPECT_TRUE(same_bits(bytes_of(found.gradient), bytes_of(on_cpu.gradient), 2));
  }

  /// The rows' mean loss has a cap, smoothing and a z-loss. Returns each row's.
  floats check_loss(problem given) {
    constexpr double cap = 30;
    constexpr double smoothing = 0.125;
    constexpr double z_loss = 0.01;
    given.fill();
    const buffer<float> logits(given.items, given.shift);
    const buffer<int> targets(std::vector<int>(given.targets.begin(), given.targets.end()));
    const buffer<float> losses(given.rows);
    const buffer<float> total(1);
    const buffer<wf::logit_statistics<>> kept(given.rows);
    const auto x = given.view_of(logits.data());
    const auto loss = [&](const wf::view<float>& out, wf::reduction reduces) {
      wf::cross_entropy(on, x, given.per_row(targets.data()), out, reduces, wf::softcap(cap),
                        wf::label_smoothing(smoothing), wf::z_loss(z_loss),
                        wf::statistics(given.per_row(kept.data())));
    };
    loss(given.per_row(losses.data()), wf::reduction::none);
    floats found = losses.read();
    const float sum = oracle::tree(std::plus<>{}, found, 0, found.size());
    const auto count =
        float(given.rows - std::count(given.targets.begin(), given.targets.end(), ignored));
    loss({total.data(), {}}, wf::reduction::sum);
    EXPECT_TRUE(total.holds({sum}));
    loss({total.data(), {}}, wf::reduction::mean);
    EXPECT_TRUE(total.holds({sum / count}));

    total.write({2 * count});
    wf::cross_entropy_backward(on, wf::view{total.data(), {}}, x, given.per_row(targets.data()),
                               given.per_row(kept.data()), x, wf::softcap(cap),
                               wf::label_smoothing(smoothing), wf::z_loss(z_loss));
    problem gradient = given;
    gradient.items = logits.read();
    for (int row = 0; row < given.rows; ++row) {
      const std::int64_t target = given.targets[row];
      const auto capped = [&](float logit) {
        return target == ignored ? 0 : cap * std::tanh(logit / cap);
      };
      const distribution exact(given, row, capped);
      const double expected = target == ignored ? 0
                                                : z_loss * exact.log_sum * exact.log_sum -
                                                      smoothing * exact.mean_log -
                                                      (1 - smoothing) * exact.logs[target];
      EXPECT_NEAR(found[row], expected, 2e-5) << "row " << row;
      for (int i = 0; i < given.width; ++i) {
        const double wanted = (1 - smoothing) * int{i == target} + smoothing / given.width;
        const double share = std::exp(exact.logs[i]) * (1 + 2 * z_loss * exact.log_sum);
        const double slope = 1 - std::pow(capped(given.at(row, i)) / cap, 2);
        EXPECT_NEAR(gradient.at(row, i), target == ignored ? 0 : 2 * (share - wanted) * slope,
                    2e-5 * (std::abs(share) + wanted));
      }
    }
    return found;
  }
};
using Brief = Logprobs;

TEST_F(Brief, EachPathThroughTheKernels) {
  check({5, 70, 1, 3}, false);
  check({2, 4200}, true);
  check({1, 20011, 0, 5}, false);
  check_loss({300, 3});
  check_loss({2, 3101});
}

TEST_F(Logprobs, EveryAlignmentAndEnd) {
  for (int shift = 0; shift < 8; ++shift) {
    for (const int width : {1 + shift, 29 + shift, 64 + 8 * shift, 1019 + 3 * shift}) {
      check({5, width, shift % 3, shift}, (shift + width) % 2 == 0);
    }
  }
  check({5, 1100, 1, 0, 3}, true);
}

TEST_F(Logprobs, VocabulariesInFewRowsAndMany) {
  check({1, 151936}, true);
  check({3, 50257}, false);
#if defined(WF_TEST_GPU)
  check({310, 50257}, true);
  check({4300, 2100, 7}, false);
  check({1, (1 << 21) + 77, 0, 1}, false);
#endif
}

TEST_F(Logprobs, LossesAndTheirTotals) {
  for (int shift = 0; shift < 4; ++shift) check_loss({5, 330 + shift, shift, shift});
  check_loss({6, 9000});
  for (const int shift : {0, 3}) check_loss({1, 200011, 0, shift});  // several steps for each warp
#if defined(WF_TEST_GPU) || defined(WF_TEST_CPU)
  check_loss({70001, 2});
#endif
}

TEST_F(Logprobs, PlansFitTheSharedMemoryOfEveryGpu) {
  using wf::detail::logit_warps;
  wf::detail::device_traits device;
  wf::detail::logits_job job{};
  for (const std::size_t kibibytes : {64, 99, 227}) {
    device.max_shared_bytes = kibibytes << 10;
    for (const int blocks : {1, +logit_warps::max_blocks}) {
      for (job.length = 1; job.length < 1 << 20; job.length += job.length / 8 + 1) {
        for (job.rows = 1; job.rows < 1 << 13; job.rows *= 16) {
          const wf::detail::logprobs_plan plan(job, logit_warps::shared_bytes(8, 32), device,
                                               blocks);
          ASSERT_LT(plan.shape.shared_bytes, device.max_shared_bytes);
          ASSERT_GE(int(plan.shape.grid.y * plan.shape.block.y), plan.warps.row_warps);
        }
      }
    }
  }
}

TEST_F(Logprobs, ASliceIsReadWhereItLies) {
  problem given{6, 40};
  given.fill();
  const buffer<bfloat> logits(given.items_as<bfloat>());
  const buffer<std::int64_t> targets(given.targets);
  const buffer<float> out(4);
  wf::token_logprobs(on, wf::view<const bfloat>{logits.data(), {2, 2, 40}, {120, 40, 1}},
                     wf::view{targets.data(), {2, 2}, {3, 1}}, wf::view{out.data(), {2, 2}});
  floats expected;
  for (const int row : {0, 1, 3, 4}) expected.push_back(logprob_by_oracle(given, row, 1));
  EXPECT_TRUE(out.holds(expected));
}

TEST_F(Logprobs, BadValuesAreReportedByNameAndRow) {
  const auto reports = [&](const char* phrase, const auto& spoil) {
    problem given{4, 40};
    floats temperatures(4, 1);
    spoil(given.fill(), temperatures);
    return is_refused(phrase, [&] {
      score<buffer>(on, given, temperatures, false);
      finish(on);
    });
  };
  for (const std::int64_t target : {std::int64_t{40}, std::int64_t{-1}, std::int64_t{1} << 32}) {
    EXPECT_TRUE(reports("targets: row 2 is outside the vocabulary", [&](problem& given, floats&) {
      given.targets[2] = given.targets[3] = target;
    }));
  }
  for (const float bad : {-1.0F, NAN, INFINITY}) {
    EXPECT_TRUE(reports("temperature: row 1 is negative or not finite",
                        [&](problem&, floats& each) { each[1] = bad; }));
  }
  for (const float bad : {NAN, INFINITY}) {
    EXPECT_TRUE(reports("logits: row 3 has a NaN or +inf",
                        [&](problem& given, floats&) { given.at(3, 29) = bad; }));
  }
  EXPECT_TRUE(reports("logits: row 0 has no token", [&](problem& given, floats&) {
    std::fill_n(given.items.begin(), 40, -INFINITY);
  }));
  check({4, 40}, false);
}

TEST_F(Logprobs, BadArgumentsAreRefusedBeforeAnyWrite) {
  const buffer<float> items(floats(12, 1));
  const buffer<int> tokens{0, 1, 2};
  const buffer<float> out(3);
  const wf::view logits{items.data(), {3, 4}};
  const wf::view targets{tokens.data(), {3}};
  const wf::view one{out.data(), {}};
  const auto refuses = [&](const char* phrase, const wf::view<float>& x,
                           const wf::view<int>& wanted, const wf::view<float>& result,
                           double cap = 1, double smoothing = 0) {
    return is_refused(phrase, [&] {
      wf::cross_entropy(on, x, wanted, result, wf::softcap(cap), wf::label_smoothing(smoothing));
    });
  };
  EXPECT_TRUE(refuses("the targets has shape (2)", logits, {tokens.data(), {2}}, one));
  EXPECT_TRUE(refuses("a sum or a mean is one item", logits, targets, {out.data(), {3}}));
  EXPECT_TRUE(refuses("the output overlaps the logits", logits, targets, {items.data(), {}}));
  EXPECT_TRUE(refuses("have no items", {items.data(), {3, 0}}, targets, one));
  EXPECT_TRUE(refuses("at most 2^30", {items.data(), {3, 1L << 31}, {0, 0}}, targets, one));
  EXPECT_TRUE(refuses("softcap is 0", logits, targets, one, 0));
  EXPECT_TRUE(refuses("softcap is 1e+50", logits, targets, one, 1e50));
  EXPECT_TRUE(refuses("label_smoothing is 1.5", logits, targets, one, 1, 1.5));
  EXPECT_TRUE(out.is_untouched());
}

}  // namespace
}  // namespace wf_test::logprobs
