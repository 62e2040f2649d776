// The sequences behind the carries in released/. Version 0.1.0 compiled this file, summarized the
// first items of each and saved the carry, so none may change.
#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <warpfold/warpfold.hpp>

namespace wf_test::released {

constexpr int saved_items = 1003;

/// In [-1, 1).
inline double noise(int i) {
  const std::uint64_t bits = (std::uint64_t(i) + 1) * 0x9E3779B97F4A7C15U;
  return double(((bits ^ bits >> 31) * 0xD6E8FEB86659FD93U) >> 11) * 0x1p-52 - 1;
}
inline double near_one(int i) { return 1 + noise(i + 50'000) / 64; }

/// Calls `visit(name, carry, operator, item, options...)`, where item(i) is the i-th to be folded.
template <class Visit>
void for_each_sequence(const Visit& visit) {
  using complex = std::complex<float>;
  using step = wf::affine<float>;
  const auto sequence = [&](const char* name, auto op, auto item, auto... options) {
    visit(name, wf::array_carry<decltype(item(0)), decltype(op)>{}, op, +item, options...);
  };
  visit(
      "float_sum", wf::array_carry<float>{0.3F}, wf::plus{},
      +[](int i) { return float(noise(i)); });
  sequence("double_sum_in_reverse", wf::plus{}, [](int i) { return noise(i); }, wf::reverse);
  sequence("complex_sum", wf::plus{},
           [](int i) { return complex(float(noise(i)), float(near_one(i))); });
  sequence("integer_sum", wf::plus{}, [](int i) { return std::int64_t(noise(i) * 0x1p62); });
  sequence("product", wf::multiplies{}, [](int i) {
    return float(near_one(i)) * (i < 900 ? 4 : i < 1800 ? 0.25F : 1);
  });
  sequence("maximum", wf::maximum{}, [](int i) { return float(noise(i)); });
  sequence("arg_max", wf::arg_max{},
           [](int i) { return wf::indexed<float>{std::floor(float(noise(i)) * 400), i}; });
  // The saved totals of this one took no exponential that could round.
  sequence("exact_log_sum", wf::log_add_exp{}, [](int i) {
    return i >= saved_items ? float(noise(i)) : i % 2 == 0 ? 0.7F : -HUGE_VALF;
  });
  sequence("log_sum", wf::log_add_exp{}, [](int i) { return float(noise(i)) * 8; });

  visit(
      "recurrence", wf::array_carry<step, wf::compose>{step{1, 5}}, wf::compose{},
      +[](int i) { return step{float(near_one(i)), float(noise(i))}; });
  sequence("decaying_recurrence", wf::compose{},
           [](int i) { return step{float(near_one(i)) / 4, float(noise(i))}; });
  sequence("growing_recurrence", wf::compose{}, [](int i) {
    return i < saved_items ? step{4, 0} : step{float(near_one(i)), float(noise(i))};
  });
  sequence("double_recurrence", wf::compose{},
           [](int i) { return wf::affine<double>{i == 700 ? 0 : near_one(i), noise(i)}; });
  sequence("complex_recurrence", wf::compose{}, [](int i) {
    return wf::affine<complex>{{float(near_one(i)), float(noise(i)) / 8}, {float(noise(i + 1)), 1}};
  });
}

}  // namespace wf_test::released
