// The arithmetic of the row functions, which kernels, wf::cpu and callers' kernels all share.
//
// A formula is the statistics of one row. For each of its one or two passes, terms(pass, item) is
// folded over the row under pass_math_of<Formula, Pass>, and take(pass, totals, constants) gets the
// totals. Then result(item) gives each output.
#pragma once

#include <warpfold/hw/arithmetic.hpp>
#include <warpfold/hw/exponential.hpp>
#include <warpfold/op/math_traits.hpp>

namespace warpfold::detail {

enum class row_function { rms_norm, layer_norm, softmax, log_softmax };

WF_HOST_DEVICE constexpr bool is_norm(row_function function) {
  return function == row_function::rms_norm || function == row_function::layer_norm;
}

WF_HOST_DEVICE constexpr double default_epsilon(row_function function) {
  return function == row_function::rms_norm ? 1e-6 : 1e-5;
}

/// The Math of N independent sums.
template <class Acc, int N>
struct sums_math {
  using accumulator = Acc;
  using value = array<Acc, N>;
  static constexpr bool is_plain = true;

  static WF_INLINE value lift(Acc x) {
    value all{};
    WF_UNROLL
    for (Acc& each : all.at) each = x;
    return all;
  }
  static WF_INLINE value combine(value left, const value& right) {
    WF_UNROLL
    for (int i = 0; i < N; ++i) left[i] = hw::add(left[i], right[i]);
    return left;
  }
};
template <class Acc, int N>
inline constexpr bool is_real_sum<sums_math<Acc, N>> = true;

/// Cheaper than wf::maximum, since it drops NaN. A softmax finds that again in its sum.
template <class Acc>
struct peak_math {
  using accumulator = Acc;
  using value = Acc;
  static constexpr bool is_plain = true;

  static WF_INLINE value identity() { return identity_of<operation::maximum, Acc>(); }
  static WF_INLINE value combine(value left, value right) { return hw::larger(left, right); }
};
template <class Acc>
inline constexpr bool order_is_hidden<peak_math<Acc>> = true;

template <class Terms>
struct math_of_terms {
  using type = peak_math<Terms>;
};
template <class Acc, int N>
struct math_of_terms<array<Acc, N>> {
  using type = sums_math<Acc, N>;
};

template <class Formula, class Pass>
using pass_math_of =
    typename math_of_terms<decltype(stl::declval<Formula>().terms(Pass{}, {}))>::type;

struct first_pass {};
struct second_pass {};
constexpr int max_row_sums = 3;

/// One column of one row. An absent weight is 1 and an absent bias -0, which change nothing. The x
/// of a softmax's backward pass is the softmax's output.
template <class Acc>
struct row_item {
  Acc x, gradient, weight, bias;
};

template <class Acc>
struct row_constants {
  Acc width, epsilon;

  WF_INLINE Acc mean(Acc total) const { return hw::divide(total, width); }
  WF_INLINE Acc inverse_deviation(Acc squares) const {
    return hw::reciprocal(hw::square_root(hw::add(mean(squares), epsilon)));
  }
};

/// What the two norms share. RMSNorm has no center.
template <class Acc, bool Centers>
struct normaliser {
  static constexpr int passes = Centers ? 2 : 1;
  using last_pass = stl::conditional_t<Centers, second_pass, first_pass>;
  using mean_pass = stl::conditional_t<Centers, first_pass, second_pass>;
  Acc center, scale;

  WF_INLINE array<Acc, 1> terms(mean_pass /*pass*/, const row_item<Acc>& item) const {
    return {{item.x}};
  }
  WF_INLINE void take(mean_pass /*pass*/, array<Acc, 1> totals, row_constants<Acc> row) {
    center = row.mean(totals[0]);
  }

  WF_INLINE Acc centered(Acc x) const { return Centers ? hw::subtract(x, center) : x; }
  WF_INLINE Acc normalised(Acc x) const { return hw::multiply(centered(x), scale); }

  /// This row's part of the weight's gradient.
  WF_INLINE Acc weight_term(const row_item<Acc>& item) const {
    return hw::multiply(item.gradient, normalised(item.x));
  }
};

template <class Acc, bool Centers>
struct forward_norm : normaliser<Acc, Centers> {
  using typename normaliser<Acc, Centers>::last_pass;
  using normaliser<Acc, Centers>::take;
  using normaliser<Acc, Centers>::terms;

  WF_INLINE array<Acc, 1> terms(last_pass /*pass*/, const row_item<Acc>& item) const {
    const Acc d = this->centered(item.x);
    return {{hw::multiply(d, d)}};
  }
  WF_INLINE void take(last_pass /*pass*/, array<Acc, 1> totals, row_constants<Acc> row) {
    this->scale = row.inverse_deviation(totals[0]);
  }
  WF_INLINE Acc result(const row_item<Acc>& item) const {
    const Acc weighted = hw::multiply(this->normalised(item.x), item.weight);
    return Centers ? hw::add(weighted, item.bias) : weighted;
  }
};

template <class Acc, bool Centers>
struct backward_norm : normaliser<Acc, Centers> {
  using typename normaliser<Acc, Centers>::last_pass;
  using normaliser<Acc, Centers>::take;
  using normaliser<Acc, Centers>::terms;
  using sums = array<Acc, Centers ? 3 : 2>;
  Acc slope, offset;

  WF_INLINE sums terms(last_pass /*pass*/, const row_item<Acc>& item) const {
    const Acc d = this->centered(item.x);
    const Acc h = hw::multiply(item.gradient, item.weight);
    sums all{{hw::multiply(d, d), hw::multiply(h, d)}};
    if constexpr (Centers) all[2] = h;
    return all;
  }
  WF_INLINE void take(last_pass /*pass*/, const sums& totals, row_constants<Acc> row) {
    this->scale = row.inverse_deviation(totals[0]);
    slope = hw::multiply(row.mean(totals[1]), this->scale);
    if constexpr (Centers) offset = row.mean(totals[2]);
  }
  WF_INLINE Acc result(const row_item<Acc>& item) const {
    Acc h = hw::multiply(item.gradient, item.weight);
    if constexpr (Centers) h = hw::subtract(h, offset);
    return hw::multiply(hw::subtract(h, hw::multiply(this->normalised(item.x), slope)),
                        this->scale);
  }
};

template <class Acc, bool Logarithm>
struct forward_softmax {
  static constexpr int passes = 2;
  Acc peak;
  Acc of_sum;  ///< its logarithm, or else its reciprocal

  WF_INLINE Acc terms(first_pass /*pass*/, const row_item<Acc>& item) const { return item.x; }
  WF_INLINE void take(first_pass /*pass*/, Acc largest, row_constants<Acc> /*row*/) {
    peak = largest;
  }
  WF_INLINE array<Acc, 1> terms(second_pass /*pass*/, const row_item<Acc>& item) const {
    return {{hw::exponential(hw::subtract(item.x, peak))}};
  }
  WF_INLINE void take(second_pass /*pass*/, array<Acc, 1> totals, row_constants<Acc> /*row*/) {
    of_sum =
        Logarithm ? hw::log_one_plus(hw::subtract(totals[0], Acc{1})) : hw::reciprocal(totals[0]);
  }
  WF_INLINE Acc result(const row_item<Acc>& item) const {
    const Acc d = hw::subtract(item.x, peak);
    return Logarithm ? hw::subtract(d, of_sum) : hw::multiply(hw::exponential(d), of_sum);
  }
};

template <class Acc, bool Logarithm>
struct backward_softmax {
  static constexpr int passes = 1;
  Acc sum;

  WF_INLINE array<Acc, 1> terms(first_pass /*pass*/, const row_item<Acc>& item) const {
    return {{Logarithm ? item.gradient : hw::multiply(item.gradient, item.x)}};
  }
  WF_INLINE void take(first_pass /*pass*/, array<Acc, 1> totals, row_constants<Acc> /*row*/) {
    sum = totals[0];
  }
  WF_INLINE Acc result(const row_item<Acc>& item) const {
    return Logarithm ? hw::subtract(item.gradient, hw::multiply(hw::exponential(item.x), sum))
                     : hw::multiply(hw::subtract(item.gradient, sum), item.x);
  }
};

template <row_function Function, bool Backward, class Acc>
using row_formula = stl::conditional_t<
    is_norm(Function),
    stl::conditional_t<Backward, backward_norm<Acc, Function == row_function::layer_norm>,
                       forward_norm<Acc, Function == row_function::layer_norm>>,
    stl::conditional_t<Backward, backward_softmax<Acc, Function == row_function::log_softmax>,
                       forward_softmax<Acc, Function == row_function::log_softmax>>>;

}  // namespace warpfold::detail
