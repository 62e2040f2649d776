#include "algorithm/rows/trial.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <warpfold/runtime/arrays/options.hpp>

#include "support/random.hpp"

namespace wf_test::rows {
namespace {

std::size_t count_of(const extents& shape) {
  return std::size_t(
      std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>{}));
}

extents strides_of(const extents& shape, const layout& where) {
  if (!where.strides.empty()) return where.strides;
  extents dense(shape.size(), 1);
  for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
    dense[axis - 1] = dense[axis] * shape[axis];
  }
  return dense;
}

std::vector<std::size_t> places_of(const extents& shape, const extents& strides, format its) {
  std::vector<std::size_t> places(count_of(shape));
  for (std::size_t i = 0; i < places.size(); ++i) {
    auto rest = std::int64_t(i);
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      const std::int64_t index = rest % shape[axis] - (strides[axis] < 0 ? shape[axis] - 1 : 0);
      places[i] += std::size_t(index * strides[axis]) * oracle::rows::bytes_of(its);
    }
  }
  return places;
}

std::size_t span_of(const std::vector<std::size_t>& places, format its) {
  if (places.empty()) return 0;
  return *std::max_element(places.begin(), places.end()) + oracle::rows::bytes_of(its);
}

std::string name_of(const subject& tested, const trial& asked) {
  constexpr const char* functions[] = {"rms_norm", "layer_norm", "softmax", "log_softmax"};
  constexpr const char* formats[] = {"half", "bfloat16", "float", "double"};
  return std::string(functions[int(tested.which)]) + (tested.is_backward ? "_backward" : "") +
         " of " + formats[int(tested.item)] + " " + testing::PrintToString(asked.shape);
}

/// Or -1, if the formula has no array of that name.
int place_of(const wf::detail::formula_call& call, const char* name) {
  return wf::detail::place_of(wf::detail::key_of(name), call.declared->arrays);
}

/// Does nothing if the formula does not take it. Returns whether it does.
bool give(wf::detail::formula_call& call, const char* name, const test_array& array) {
  const int place = place_of(call, name);
  if (place >= 0) call.arrays[place] = array.described(name);
  return place >= 0;
}

void check_if_given(const wf::detail::formula_call& call, const char* name, const test_array& array,
                    const values& right) {
  const int place = place_of(call, name);
  if (place < 0 || !call.arrays[place].is_given()) return;
  EXPECT_TRUE(agree(array.read(), right)) << "in " << name;
}

}  // namespace

test_array::test_array(format its, const extents& shape, const layout& where)
    : format_(its),
      shape_(shape),
      strides_(strides_of(shape, where)),
      places_(places_of(shape, strides_, its)),
      memory_(span_of(places_, its), where.offset * oracle::rows::bytes_of(its)) {}

values test_array::write(const values& items) {
  bytes contents(span_of(places_, format_), poison);
  for (std::size_t i = 0; i < places_.size(); ++i) {
    const std::uint64_t bits = oracle::rows::encode(items[i], format_);
    std::memcpy(&contents[places_[i]], &bits, oracle::rows::bytes_of(format_));
  }
  memory_.write(contents);
  return read();
}

values test_array::read() const {
  const bytes contents = memory_.read();
  bytes gaps = contents;
  values items;
  for (const std::size_t place : places_) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &contents[place], oracle::rows::bytes_of(format_));
    std::memset(&gaps[place], poison, oracle::rows::bytes_of(format_));
    items.push_back(oracle::rows::decode(bits, format_));
  }
  EXPECT_TRUE(gaps == bytes(gaps.size(), poison)) << "a byte between the items was written";
  return items;
}

wf::detail::strided test_array::described(const char* name) const {
  wf::detail::strided array;
  array.name = name;
  array.data = static_cast<char*>(memory_.data()) + (places_.empty() ? 0 : places_[0]);
  array.item_bytes = array.alignment = oracle::rows::bytes_of(format_);
  array.rank = array.stride_count = int(shape_.size());
  std::copy(shape_.begin(), shape_.end(), array.extents);
  std::copy(strides_.begin(), strides_.end(), array.strides);
  return array;
}

values random_items(std::size_t count, format its, std::uint64_t seed, double low, double high) {
  random_source source(seed);
  values items(count);
  for (double& item : items) item = oracle::rows::rounded(source.between(low, high), its);
  return items;
}

testing::AssertionResult agree(const values& actual, const values& expected,
                               const values& tolerance) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double a = actual[i];
    const double b = expected[i];
    const bool is_same =
        a == b ? std::signbit(a) == std::signbit(b) : std::isnan(a) && std::isnan(b);
    if (is_same || (!tolerance.empty() && std::isfinite(b) && std::abs(a - b) <= tolerance[i]))
      continue;
    return testing::AssertionFailure() << "item " << i << " is " << a << ", not " << b;
  }
  return testing::AssertionSuccess();
}

values check(const subject& tested, const trial& asked) {
  SCOPED_TRACE(name_of(tested, asked));
  const bool backward = tested.is_backward;
  const std::size_t count = count_of(asked.shape);
  const extents row{asked.shape.back()};
  const auto width = std::size_t(row[0]);
  test_array in(tested.item, asked.shape, asked.in);
  test_array gradient(tested.item, backward ? asked.shape : extents{0},
                      backward ? asked.gradient : layout{});
  test_array residual(tested.item, asked.shape, asked.residual);
  test_array own_out(tested.result, asked.shape, asked.out);
  const test_array own_sum(tested.item, asked.shape, asked.out);
  test_array weight(tested.weight_item, row, asked.weights);
  test_array bias(tested.weight_item, row, asked.weights);
  const test_array weight_gradient(tested.weight_item, row, asked.weights);
  const test_array bias_gradient(tested.weight_item, row, asked.weights);
  const bool has_own_out = !asked.is_in_place || tested.result != tested.item;
  const test_array& out = has_own_out ? own_out : (backward ? gradient : in);
  const test_array& sum = asked.is_in_place ? residual : own_sum;

  oracle::rows::problem given{tested.which,
                              backward,
                              tested.item,
                              tested.weight_item,
                              width == 0 ? 0 : count / width,
                              width,
                              asked.epsilon,
                              {},
                              {},
                              {},
                              {},
                              {}};
  given.result = tested.result;
  wf::detail::formula_call call(*tested.declared);
  if (tested.is_norm()) call.scalars[0] = asked.epsilon;
  give(call, "x", in);
  give(call, "out", out);
  const bool takes_logarithms = backward && tested.which == function::log_softmax;
  given.x =
      random_items(count, tested.item, count, takes_logarithms ? -9 : -3, takes_logarithms ? 0 : 4);
  if (asked.adjust) asked.adjust(given.x);
  given.x = in.write(given.x);
  if (give(call, "gradient", gradient)) {
    given.gradient = gradient.write(random_items(count, tested.item, 1));
  }
  if (asked.has_residual && give(call, backward ? "sum_gradient" : "residual", residual)) {
    given.residual = residual.write(random_items(count, tested.item, 2));
    give(call, "sum", sum);
  }
  if (asked.has_weight && give(call, "weight", weight)) {
    given.weight = weight.write(random_items(width, tested.weight_item, 3));
  }
  if (asked.has_bias && give(call, "bias", bias)) {
    given.bias = bias.write(random_items(width, tested.weight_item, 4));
  }
  if (asked.wants_weight_gradient) give(call, "weight_gradient", weight_gradient);
  if (asked.wants_bias_gradient) give(call, "bias_gradient", bias_gradient);

  const wf::status outcome = tested.run(call, asked.plan);
  EXPECT_TRUE(outcome.ok()) << outcome.message();
  const oracle::rows::answer expected = oracle::rows::solve(given);
  values results = out.read();
  EXPECT_TRUE(agree(results, expected.out));
  if (!expected.exact.empty()) {
    EXPECT_TRUE(agree(results, expected.exact, expected.tolerance));
  }
  check_if_given(call, "sum", sum, expected.sum);
  check_if_given(call, "weight_gradient", weight_gradient, expected.weight_gradient);
  check_if_given(call, "bias_gradient", bias_gradient, expected.bias_gradient);
  return results;
}

}  // namespace wf_test::rows
