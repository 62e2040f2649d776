// What one thread does with a run of a recurrence's steps: total them, and later find their states.
#pragma once

#include <warpfold/algorithm/axis/recurrence/decaying.hpp>
#include <warpfold/hw/threads.hpp>
#include <warpfold/op/unbounded.hpp>
#include <warpfold/order/tree.hpp>

namespace warpfold::detail {

/// A run's steps fill 32 registers.
WF_HOST_DEVICE constexpr int recurrence_run_items(size_t state_bytes) {
  return int(64 / state_bytes);
}

/// As is_zero, in one instruction of a GPU's even for a complex number.
template <class State>
WF_INLINE bool has_only_zeros(const State& x) {
  if constexpr (is_complex<State>) {
    const auto parts = detail::bit_cast<complex_parts<State>>(x);
    return (detail::magnitude_bits(parts.real) | detail::magnitude_bits(parts.imag)) == 0;
  } else {
    return detail::is_zero(x);
  }
}

/// Steps with no exponents. They have the bits of affine_math if each part of every product of
/// gates is 0 or moderate, since then no product of two parts underflows, scaled or not.
template <class State>
class moderate_steps {
 public:
  using value = affine<State>;

  static WF_INLINE State applied(const value& steps, const State& before) {
    const bool has_zero = has_only_zeros(steps.gate) || has_only_zeros(before);
    const State product = detail::multiply(steps.gate, before);
    return detail::add(detail::choose(has_zero, blank<State>(), product), steps.state);
  }
  static WF_INLINE value combine(const value& left, const value& right) {
    return {detail::multiply(left.gate, right.gate), applied(right, left.state)};
  }

  template <int Count>
  static WF_INLINE bool are_in_range(const array<value, Count>& steps) {
    const gauge seen;
    auto gate = [&](int i) { return seen.see(steps[i].gate); };
    tree_total<Count>(seen, all_valid{}, gate);
    return seen.least >= words::bits_of(words::power_of_two<real>(-2 * bias / 5)) - 1 &&
           seen.greatest <= words::bits_of(words::power_of_two<real>(bias / 12));
  }

 private:
  using real = part_of<State>;
  static constexpr int bias = real_format<real>::bias;

  struct gauge {
    using value = State;
    using bits = typename real_format<real>::bits;
    mutable bits least = ~bits{0};  ///< less 1, which sends the zeros to the top
    mutable bits greatest = 0;

    WF_INLINE State see(const State& gate) const {
      return detail::each_part(gate, [&](real part) {
        least = lesser<bits>(least, detail::magnitude_bits(part) - 1);
        greatest = greater<bits>(greatest, detail::magnitude_bits(part));
        return part;
      });
    }
    WF_INLINE State combine(const State& left, const State& right) const {
      return see(detail::multiply(left, right));
    }
  };
};

/// The same for real steps, in fewer instructions where there is a fused multiply-add. A zero gate
/// must not meet a state that is not finite.
template <class Real>
struct fused_steps : finite_affine_math<Real> {
  static WF_INLINE Real applied(const affine<Real>& steps, Real before) {
    return hw::add(hw::fma(steps.gate, before, Real{0}), steps.state);
  }
};

/// The state after `steps`. With no state before them, their gate takes no part.
template <class Math, class Steps, class State>
WF_INLINE State state_after(const Steps& steps, const prefix<State>& before) {
  return detail::choose(before.is_empty, steps.state, Math::applied(steps, before.folded));
}

/// Replaces each value by its node: the total of the largest aligned block that ends with it.
template <class Math, int Half = 1, class Value, int Count>
WF_INLINE void make_nodes(array<Value, Count>& values) {
  WF_UNROLL
  for (int i = 2 * Half - 1; i < Count; i += 2 * Half) {
    values[i] = Math::combine(values[i - Half], values[i]);
  }
  if constexpr (2 * Half < Count) make_nodes<Math, 2 * Half>(values);
}

/// The state after each node. That `after` the last comes from the larger blocks that end with it.
template <class Math, class Steps, int Count, class State>
WF_INLINE array<State, Count> states_of_nodes(const array<Steps, Count>& nodes,
                                              const prefix<State>& before, const State& after) {
  auto found = blank<array<State, Count>>();
  WF_UNROLL
  for (int i = 0; i < Count - 1; ++i) {
    const int first = i & (i + 1);
    found[i] = first == 0 ? state_after<Math>(nodes[i], before)
                          : Math::applied(nodes[i], found[greater(first - 1, 0)]);
  }
  found[Count - 1] = after;
  return found;
}

/// Whether a run's steps give the same bits with no exponents.
enum class needs_exponents : unsigned { never, after_a_large_state, always };

/// If Fused, real steps take the shortcuts that suit a GPU.
template <class State, int Count, bool Fused>
struct step_run {
  array<affine<State>, Count> steps;

  /// Garbage in the other steps would change no result, but it might need exponents.
  WF_INLINE void keep_only(int valid) {
    WF_UNROLL
    for (int i = 0; i < Count; ++i) {
      if (i >= valid) steps[i] = {detail::convert<State>(1), blank<State>()};
    }
  }

  WF_INLINE chained_steps<State> total(needs_exponents& need) const {
    const chained_steps<State> found = raw_total(need);
    return with_exponent(found, need);
  }
  static WF_INLINE chained_steps<State> with_exponent(const chained_steps<State>& raw,
                                                      needs_exponents need) {
    return is_fused && need == needs_exponents::never ? general::lift(raw) : raw;
  }

  /// If real steps never need exponents, this has their plain product as its gate.
  WF_INLINE chained_steps<State> raw_total(needs_exponents& need) const {
    auto nodes = steps;
    make_nodes<plain>(nodes);
    const affine<State>& all = nodes[Count - 1];
    need = needs_exponents::never;
    if constexpr (is_fused) {
      if (has_ordinary_gates(all.gate)) return {all.gate, all.state, 0};
    }
    chained_steps<State> found = general::lift(all);
    if constexpr (is_fused) {
      need = needs_exponents::after_a_large_state;
      typename in_range_affine<State>::gauge gauge;
      WF_UNROLL
      for (const affine<State>& step : steps) gauge.see(step);
      if (gauge.is_in_range()) return found;
      // Products of doubles in one run hardly ever underflow.
      if constexpr (stl::is_same_v<State, float>) {
        const decaying_steps<State> math;
        auto step = [&](int i) { return math.lift(steps[i]); };
        if (math.template finish<Count>(tree_total<Count>(math, all_valid{}, step), found))
          return found;
      }
    } else {
      if (plain::are_in_range(steps)) return found;
    }
    need = needs_exponents::always;
    auto rescued = blank<general_nodes>();
    make_general_nodes(rescued);
    return rescued[Count - 1];
  }

  WF_INLINE array<State, Count> states(needs_exponents need, const prefix<State>& before,
                                       const State& after) const {
    bool is_plain = need == needs_exponents::never;
    if constexpr (is_fused) {
      is_plain = is_plain || (need != needs_exponents::always &&
                              decaying_steps<State>::can_follow(before.folded));
    }
    if (is_plain) {
      auto nodes = steps;
      make_nodes<plain>(nodes);
      return states_of_nodes<plain>(nodes, before, after);
    }
    auto rescued = blank<general_nodes>();
    make_general_nodes(rescued);
    WF_NO_UNROLL
    for (int i = 0; i < Count - 1; ++i) {
      const int first = i & (i + 1);
      prefix<State> earlier = before;
      if (first != 0) earlier = {rescued[first - 1].state, false};
      rescued[i].state = state_after<general>(rescued[i], earlier);
    }
    auto found = blank<array<State, Count>>();
    WF_UNROLL
    for (int i = 0; i < Count; ++i) found[i] = i + 1 == Count ? after : rescued[i].state;
    return found;
  }

  /// If every gate is below 2, no product of some of them is much smaller than that of `all`. One
  /// bit of a gate tells, so this takes less than an instruction for each.
  WF_INLINE bool has_ordinary_gates(State all) const {
    uint32_t bits = 0;
    WF_UNROLL
    for (const affine<State>& step : steps) bits |= words::upper_bits(step.gate);
    const auto least = words::power_of_two<State>(Count + 4 - real_format<State>::bias);
    return hw::is_less(least, (bits & words::upper_bits(State{2})) == 0 ? hw::absolute(all) : 0);
  }

 private:
  static constexpr bool is_fused = Fused && is_real<State>;
  using plain = stl::conditional_t<is_fused, fused_steps<State>, moderate_steps<State>>;
  using general = affine_math<State>;
  /// These are indexed in loops, which keeps them out of a GPU's registers and the kernel short.
  using general_nodes = array<chained_steps<State>, Count>;

  WF_INLINE void make_general_nodes(general_nodes& nodes) const {
    WF_UNROLL
    for (int i = 0; i < Count; ++i) {
      nodes[i].gate = steps[i].gate;
      nodes[i].state = steps[i].state;
    }
    WF_NO_UNROLL
    for (int i = 0; i < Count; ++i) {
      chained_steps<State> node = general::lift(nodes[i]);
      WF_NO_UNROLL
      for (int half = 1; (i & half) != 0; half *= 2) node = general::combine(nodes[i - half], node);
      nodes[i] = node;
    }
  }
};

/// The nodes of a thread's runs. Mostly these need no exponents either.
template <class State, int Runs>
struct run_nodes {
  array<chained_steps<State>, Runs> nodes;
  unsigned needs;  ///< two bits for each run's needs_exponents
  bool are_plain;

  WF_INLINE needs_exponents need_of(int run) const { return needs_exponents(needs >> 2 * run & 3); }

  /// For a whole warp. Turns the raw totals into nodes, and returns the last with its exponent.
  WF_INLINE chained_steps<State> make() {
    if constexpr (is_real<State>) {
      const totals raw{without_exponents()};
      auto plain = raw.steps;
      make_nodes<fused_steps<State>>(plain);
      const bool is_ordinary = needs == 0 && raw.has_ordinary_gates(plain[Runs - 1].gate);
      are_plain = hw::ballot(hw::all_lanes, !is_ordinary) == 0;
      if (are_plain) {
        WF_UNROLL
        for (int i = 0; i < Runs; ++i) nodes[i] = {plain[i].gate, plain[i].state, 0};
        return affine_math<State>::lift(plain[Runs - 1]);
      }
    }
    WF_UNROLL
    for (int i = 0; i < Runs; ++i) nodes[i] = totals::with_exponent(nodes[i], need_of(i));
    make_nodes<affine_math<State>>(nodes);
    return nodes[Runs - 1];
  }

  /// After each run.
  WF_INLINE array<State, Runs> states(const prefix<State>& before, const State& after) const {
    if constexpr (is_real<State>) {
      if (are_plain) return states_of_nodes<fused_steps<State>>(without_exponents(), before, after);
    }
    return states_of_nodes<affine_math<State>>(nodes, before, after);
  }

 private:
  using totals = step_run<State, Runs, true>;

  WF_INLINE array<affine<State>, Runs> without_exponents() const {
    auto steps = blank<array<affine<State>, Runs>>();
    WF_UNROLL
    for (int i = 0; i < Runs; ++i) steps[i] = {nodes[i].gate, nodes[i].state};
    return steps;
  }
};

template <class State>
struct gradient_sum {
  using accumulator = State;
  using value = State;
  static constexpr bool is_plain = true;

  static WF_INLINE State combine(const State& x, const State& y) { return detail::add(x, y); }
  /// -0, which changes no sum.
  static WF_INLINE State zero() {
    return detail::each_part(blank<State>(), [](part_of<State> part) { return hw::negate(part); });
  }
};

/// The chain rule's product. It is +0 if either factor is zero, even if the other has overflowed.
template <class State>
WF_INLINE State chained_gradient(const State& gradient, const State& factor) {
  return detail::choose(has_only_zeros(gradient) || has_only_zeros(factor), blank<State>(),
                        detail::multiply(gradient, detail::conjugate(factor)));
}

/// The same for each of a run, where there is a fused multiply-add. Adding +0 to a real product is
/// all that a zero needs, unless the other factor is not finite.
template <class State, int Count>
WF_INLINE array<State, Count> chained_gradients(const array<State, Count>& gradients,
                                                const array<State, Count>& factors) {
  auto products = blank<array<State, Count>>();
  if constexpr (is_real<State>) {
    array<State, 2> sums{};  // two chains of additions take half as long
    WF_UNROLL
    for (int i = 0; i < Count; ++i) {
      products[i] = hw::fma(gradients[i], factors[i], State{0});
      sums[i % 2] = i < 2 ? products[i] : hw::add(sums[i % 2], products[i]);
    }
    const State all = hw::add(sums[0], sums[1]);
    if (hw::is_equal(all, all)) return products;
  }
  WF_UNROLL
  for (int i = 0; i < Count; ++i) products[i] = chained_gradient(gradients[i], factors[i]);
  return products;
}

}  // namespace warpfold::detail
