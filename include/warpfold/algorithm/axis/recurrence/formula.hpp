// The linear recurrence h[t] = a[t] * h[t - 1] + b[t], as a formula of the calls along an axis.
#pragma once

#include <warpfold/algorithm/axis/formula.hpp>
#include <warpfold/algorithm/axis/recurrence/run.hpp>
#include <warpfold/order/array_tree.hpp>
#include <warpfold/order/register_counter.hpp>

namespace warpfold::detail {

/// The first four have the places of a fold's, so that shards treat the two alike.
struct recurrence_operands : line_formula {
  enum { b, h, init, total, a };
  static constexpr declaration declared{
      "recurrence",
      {reads(per::item, "b", "b"), writes(per::item, "h", "h"),
       reads(per::line, "initial", "the initial state").optional(),
       writes(per::line, "final", "the final state").optional(), reads(per::item, "a", "a")}};
};

/// A shard is summed up by whole steps, so they are what this Math accumulates.
template <class State>
struct recurrence_math : affine_math<State> {
  using accumulator = chained_steps<State>;

  static WF_INLINE accumulator lift(const accumulator& steps) { return steps; }
  template <class Out>
  static WF_INLINE Out result(const accumulator& steps) {
    if constexpr (stl::is_same_v<Out, accumulator>) {
      return steps;
    } else {
      return detail::convert<Out>(steps.state);
    }
  }
};

/// No result depends on the gate of a prefix, so these two leave it out.
template <class State>
struct next_state_math : affine_math<State> {
  using value = chained_steps<State>;

  static WF_INLINE value combine(const value& before, const value& steps) {
    return {blank<State>(), affine_math<State>::applied(steps, before.state), 0};
  }
};
template <class Real>
struct finite_next_state_math : finite_affine_math<Real> {
  /// The steps are finite, but the state before them need not be.
  static WF_INLINE affine<Real> combine(const affine<Real>& before, const affine<Real>& steps) {
    const Real kept = detail::choose(words::is_zero(steps.gate), Real{0}, before.state);
    return finite_affine_math<Real>::combine({0, kept}, steps);
  }
};

template <class State>
WF_INLINE next_state_math<State> for_prefixes(const recurrence_math<State>& /*math*/) {
  return {};
}

/// The second shortcut of a Formula of real steps, for gates that are small.
template <class Formula, class Real>
struct decaying_shortcut {
  /// It goes in a loop over parts of the run, which compiles in a fraction of the time.
  template <int Count, class Run>
  static WF_INLINE bool total(const Run& run, chained_steps<Real>& total) {
    constexpr int part = lesser(Count, 16);
    const decaying_steps<Real> math;
    auto total_of_part = [&](int index) {
      auto items = run.items_from(index * part);
      auto step = [&](int i) { return math.lift(Formula::step(items.advance(i))); };
      return tree_total<part>(math, all_valid{}, step);
    };
    return math.template finish<Count>(
        total_by_items<Count / part>(math, Count / part, total_of_part), total);
  }

  static WF_INLINE bool can_follow(const chained_steps<Real>& before) {
    return decaying_steps<Real>::can_follow(before.state);
  }
};

/// The shortcut of a Formula of real steps, which has step(at): a run with no exponents. Each half
/// must be in range, and only their product may leave it.
template <class Formula, class Real>
struct steps_in_range : finite_affine_math<Real> {
  using general = affine_math<Real>;

  template <int Count, class Items>
  static WF_INLINE bool total(Items& items, chained_steps<Real>& total) {
    least_gate_product<Real> least[2];
    auto step = [&](int i) {
      const affine<Real> next = Formula::step(items.advance(i));
      least[i / (Count / 2)].see(next.gate);
      return next;
    };
    const auto left = tree_total<Count / 2>(steps_in_range{}, all_valid{}, step);
    const auto right = tree_total<Count / 2>(steps_in_range{}, all_valid{}, step, Count / 2);
    const affine<Real> both = steps_in_range::combine(left, right);
    total = general::combine(general::lift(left), general::lift(right));
    total.state = both.state;
    // An infinity or a NaN anywhere in the run reaches `both`.
    return least[0].is_in_range() && least[1].is_in_range() &&
           detail::is_zero(hw::fma(both.gate, Real{0}, hw::multiply(both.state, Real{0})));
  }

  /// Returns the result of item `wanted`, which a tree of selections picks as the results appear.
  template <int Count, bool Inclusive, class Items>
  static WF_INLINE chained_steps<Real> scan(Items& items,
                                            const end_prefixes<chained_steps<Real>>& ends,
                                            int wanted) {
    array<Real, log2_of(Count) + 1> picked{};
    const auto write = [&](int i, const affine<Real>& reached) {
      items.write(i, {0, reached.state, 0});
      Real state = reached.state;
      WF_UNROLL
      for (int level = 0; level < picked.size(); ++level) {
        if ((i + 1) % (2 << level) == 0) {
          state = detail::choose((wanted >> level & 1) != 0, state, picked[level]);
        } else if ((i + 1) % (1 << level) == 0) {
          picked[level] = state;
        }
      }
    };
    auto step = [&](int i) { return Formula::step(items.advance(i)); };
    const end_prefixes<affine<Real>> states{{{0, ends.before.folded.state}, ends.before.is_empty},
                                            {0, ends.after.state}};
    scan_between<Count, Inclusive>(steps_in_range{}, all_valid{}, states, step, write);
    return {0, picked[log2_of(Count)], 0};
  }
};

template <class Formula, class Real>
WF_INLINE finite_next_state_math<Real> for_prefixes(const steps_in_range<Formula, Real>& /*math*/) {
  return {};
}

template <class State>
struct recurrence_formula : recurrence_operands {
  using math = recurrence_math<State>;
  using accumulator = State;
  using shortcut =
      stl::conditional_t<is_real<State>, steps_in_range<recurrence_formula, State>, none>;
  // Products of doubles in one run hardly ever underflow.
  using second_shortcut = stl::conditional_t<stl::is_same_v<State, float>,
                                             decaying_shortcut<recurrence_formula, State>, none>;
  static constexpr bool keeps_result = is_real<State>;
  static constexpr bool has_scan_run = true;
  static constexpr int run_bytes = is_real<State> ? long_run_bytes : short_run_bytes;
  static constexpr int run_value_bytes = 768;

  template <class At>
  static WF_INLINE affine<State> step(const At& at) {
    return {detail::convert<State>(value_at<a>(at)), detail::convert<State>(value_at<b>(at))};
  }
  template <class At>
  static WF_INLINE chained_steps<State> lift(const At& at) {
    return affine_math<State>::lift(step(at));
  }
  template <class Init>
  static WF_INLINE chained_steps<State> lift_init(const Init& initial) {
    return {detail::convert<State>(1), detail::convert<State>(initial), 0};
  }
  template <int K, class T, class At>
  static WF_INLINE T result(const At& /*at*/, const chained_steps<State>& folded) {
    return math::template result<T>(folded);
  }

  /// It writes garbage past the `valid` items, and neither its results nor `before` need a gate.
  template <int Count, class At, class Write, class After>
  static WF_INLINE chained_steps<State> scan_run(int valid,
                                                 const prefix<chained_steps<State>>& before, At at,
                                                 Write write, After after) {
    auto run = blank<step_run<State, Count, true>>();
    WF_UNROLL
    for (int i = 0; i < Count; ++i) run.steps[i] = step(at(i));
    if (valid < Count) run.keep_only(valid);
    needs_exponents need{};
    const chained_steps<State> tree = run.total(need);
    const State last = valid < Count ? blank<State>() : after(tree).state;
    const auto found = run.states(need, {before.folded.state, before.is_empty}, last);
    WF_UNROLL
    for (int i = 0; i < Count; ++i) write(i, {blank<State>(), found[i], 0});
    return {blank<State>(), valid < Count ? element_at(found, valid - 1) : last, 0};
  }
};

}  // namespace warpfold::detail
