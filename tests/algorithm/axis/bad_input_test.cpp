// A wrong call along an axis names its argument, and writes nothing. All backends share the checks.
#include <warpfold/axis.hpp>
#include <warpfold/recurrence.hpp>

#include "support/errors.hpp"
#include "support/fixture.hpp"

namespace wf_test {
namespace {

using floats = wf::view<float>;

class BadAxisInput : public backend_test {
 protected:
  void TearDown() override {
    EXPECT_TRUE(out_.is_untouched());
    EXPECT_TRUE(spare_.is_untouched());
    EXPECT_TRUE(in_.holds(std::vector<float>(12, 1)));
    wf::inclusive_scan(on, x(), y(), wf::axis(1));
    EXPECT_TRUE(out_.holds({1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3})) << "the backend is unusable";
  }

  floats x() const { return {in_.data(), {4, 3}}; }
  floats y() const { return {out_.data(), {4, 3}}; }
  float* in() const { return in_.data(); }
  float* out() const { return out_.data(); }
  float* spare() const { return spare_.data(); }

  template <class... Arguments>
  void expect_no_scan(const std::string& phrase, const Arguments&... arguments) {
    EXPECT_TRUE(is_refused(phrase, [&] { wf::inclusive_scan(on, arguments...); })) << phrase;
  }
  template <class... Arguments>
  void expect_no_reduction(const std::string& phrase, const Arguments&... arguments) {
    EXPECT_TRUE(is_refused(phrase, [&] { wf::reduce(on, arguments...); })) << phrase;
  }
  template <class... Arguments>
  void expect_no_recurrence(const std::string& phrase, const Arguments&... arguments) {
    EXPECT_TRUE(is_refused(phrase, [&] { wf::linear_recurrence(on, arguments...); })) << phrase;
  }

 private:
  buffer<float> in_{std::vector<float>(12, 1)};
  buffer<float> out_ = buffer<float>(12), spare_ = buffer<float>(12);
};

TEST_F(BadAxisInput, AxisOutOfRange) {
  expect_no_scan("axis 2", x(), y(), wf::axis(2));
  expect_no_scan("axis -3", x(), y(), wf::axis(-3));
  expect_no_scan("axis 0", floats{in(), {}}, floats{out(), {}}, wf::axis(0));
  expect_no_recurrence("axis 2", x(), x(), y(), wf::axis(2));
}

TEST_F(BadAxisInput, MalformedViews) {
  const auto axis = wf::axis(0);
  const std::vector<int> nine(9, 1);
  const std::int64_t vast = std::int64_t{1} << 40;
  expect_no_scan("the input has a negative extent", floats{in(), {4, -3}}, y(), axis);
  expect_no_scan("the input has 9 axes", floats{in(), nine}, floats{out(), nine}, axis);
  expect_no_scan("the output has 2 extents and 1 strides", x(), floats{out(), {4, 3}, {1}}, axis);
  expect_no_scan("the input is a null pointer", floats{nullptr, {4, 3}}, y(), axis);
  expect_no_scan("past the end of memory", floats{in(), {vast, vast}}, y(), axis);
  auto* const askew = reinterpret_cast<float*>(reinterpret_cast<char*>(out()) + 2);
  expect_no_scan("the output is not aligned", x(), floats{askew, {4, 3}}, axis);
}

TEST_F(BadAxisInput, ShapesThatDisagree) {
  const auto axis = wf::axis(1);
  const floats three{spare(), {3}};
  expect_no_scan("the output has shape (3, 4)", x(), floats{out(), {3, 4}}, axis);
  expect_no_scan("the output has shape (12)", x(), floats{out(), {12}}, axis);
  expect_no_scan("the total has shape (3)", x(), y(), axis, wf::total(three));
  expect_no_scan("init has shape (3)", x(), y(), axis, wf::plus{}, three);
  expect_no_reduction("the output has shape (4, 3)", x(), y(), axis);
  expect_no_recurrence("a has shape (3, 4)", floats{in(), {3, 4}}, x(), y(), axis);
  expect_no_recurrence("initial state has shape (3)", x(), x(), y(), axis,
                       wf::initial_state(three));
  expect_no_recurrence("final state has shape (3)", x(), x(), y(), axis, wf::final_state(three));
}

TEST_F(BadAxisInput, GradientsOfTheRecurrence) {
  const auto expect_refusal = [&](const std::string& phrase, const auto& option) {
    EXPECT_TRUE(is_refused(phrase, [&] {
      wf::linear_recurrence_backward(on, x(), x(), x(), y(), wf::axis(1), option);
    })) << phrase;
  };
  expect_refusal("the gradient of a has shape (2, 3), but needs shape (4, 3), or 1",
                 wf::gate_gradient(floats{spare(), {2, 3}}));
  expect_refusal("the gradient of a overlaps a", wf::gate_gradient(x()));
  expect_refusal("the gradient of a overlaps the gradient of b", wf::gate_gradient(y()));
  expect_refusal("the strides of the gradient of a",
                 wf::gate_gradient(floats{spare(), {4, 3}, {0, 1}}));
  expect_refusal("the gradient of the initial state has shape (3)",
                 wf::initial_gradient(floats{spare(), {3}}));
}

TEST_F(BadAxisInput, OutputThatOverlapsItself) {
  const auto axis = wf::axis(1);
  expect_no_scan("strides of the output", x(), floats{out(), {4, 3}, {2, 1}}, axis);
  expect_no_scan("strides of the output", x(), floats{out(), {4, 3}, {1, 0}}, axis);
  expect_no_scan("strides of the total", x(), y(), axis, wf::total(floats{spare(), {4}, {0}}));
  expect_no_reduction("strides of the output", x(), floats{out(), {4}, {0}}, axis);
  expect_no_recurrence("strides of h", x(), x(), floats{out(), {4, 3}, {0, 1}}, axis);
}

TEST_F(BadAxisInput, ArraysThatOverlap) {
  const auto axis = wf::axis(1);
  const floats transposed{in(), {4, 3}, {1, 4}};
  expect_no_scan("the output partly overlaps the input", x(), transposed, axis);
  expect_no_scan("the output partly overlaps the input", floats{in(), {3, 3}},
                 floats{in() + 1, {3, 3}}, axis);
  expect_no_scan("overlaps", x(), y(), axis, wf::total(floats{out() + 8, {4}}));
  expect_no_scan("overlaps", x(), y(), axis, wf::total(floats{in(), {4}}));
  expect_no_scan("overlaps", x(), y(), axis, wf::plus{}, floats{out(), {4}});
  expect_no_scan("overlaps", x(), y(), axis, wf::plus{}, wf::from_device(out() + 11));
  expect_no_reduction("overlaps", x(), floats{in(), {4}}, axis);
  expect_no_recurrence("h partly overlaps a", transposed, x(), x(), axis);
}

TEST_F(BadAxisInput, Segments) {
  const auto axis = wf::axis(1);
  const buffer<int> offsets{0, 1, 3};
  const auto two = wf::by_offsets(offsets.data(), 2);
  expect_no_scan("segments", x(), y(), axis, wf::by_offsets(offsets.data(), -1));
  expect_no_scan("the offsets", x(), y(), axis, wf::by_offsets(offsets.data(), INT64_MAX));
  expect_no_scan("null pointer", x(), y(), axis, wf::by_offsets<int>(nullptr, 2));
  expect_no_scan("overlaps", x(), y(), axis, wf::by_offsets(reinterpret_cast<int*>(out()), 2));
  expect_no_reduction("the output has shape (4)", x(), floats{out(), {4}}, axis, two);
  expect_no_reduction("the output has shape (4, 3)", x(), y(), axis, two);
}

TEST_F(BadAxisInput, Indices) {
  const auto with = [](const wf::view<int>& places) { return wf::indices(places); };
  const auto axis = wf::axis(1);
  auto* const places = reinterpret_cast<int*>(spare());
  expect_no_reduction("indices has shape (3)", x(), floats{out(), {4}}, axis, wf::maximum{},
                      with({places, {3}}));
  expect_no_reduction("overlaps", x(), floats{spare(), {4}}, axis, wf::maximum{},
                      with({places, {4}}));
  const floats too_long_for_int32{in(), {1, (std::int64_t{1} << 31) + 1}, {0, 0}};
  expect_no_reduction("indices have 32 bits", too_long_for_int32, floats{out(), {1}}, axis,
                      wf::maximum{}, with({places, {1}}));
}

TEST_F(BadAxisInput, Policy) {
  expect_no_scan("warps", x(), y(), wf::axis(0), wf::policy{3});
  expect_no_scan("fan_in", x(), y(), wf::axis(0), wf::policy{1, 64});
}

struct last {
  WF_HOST_DEVICE float operator()(float /*left*/, float right) const { return right; }
};

TEST_F(BadAxisInput, EmptyLinesWithNoIdentityAndNoInit) {
  expect_no_reduction("init", floats{in(), {4, 0}}, floats{out(), {4}}, wf::axis(1), last{});
}

}  // namespace
}  // namespace wf_test
