// Calls along an axis as subjects: `EXPECT_TRUE(matches_oracle(inclusive_along<wf::plus,
// float>(on)))`.
//
// Each distinct one compiles a kernel in every build, so choose them with care.
#pragma once

#include <cstring>
#include <limits>
#include <warpfold/axis.hpp>
#include <warpfold/recurrence.hpp>

#include "algorithm/axis/subject.hpp"
#include "support/calls.hpp"
#include "support/oracle_axis_arithmetic.hpp"

namespace wf_test {

#if defined(WF_TEST_CPU) || defined(WF_TEST_GPU)
/// wf::cpu splits such a line among threads, and a GPU runs many of its tiles at once.
constexpr std::int64_t long_line_bytes = 2 << 20;
#else
constexpr std::int64_t long_line_bytes = 128 << 10;  // the simulator has no further path
#endif

inline testing::AssertionResult matches_on_long_lines(const axis_subject& call) {
  return matches_on_long_lines(call, long_line_bytes);
}

/// The operator wf::compose stands for wf::linear_recurrence. An Index adds wf::indices.
template <algorithm Kind, class Op, class In, class Acc, class Out, class Index>
class axis_call final : public axis_subject {
  static constexpr bool has_gates = std::is_same_v<Op, wf::compose>;
  static constexpr bool is_log_sum = std::is_same_v<Op, wf::log_add_exp>;
  static constexpr bool has_indices = !std::is_void_v<Index>;
  static constexpr operation which = has_gates || is_log_sum ? operation::sum : operation_of<Op>;
  static constexpr description described{
      Kind,
      which != operation::callers,
      has_gates,
      sizeof(In),
      sizeof(Acc),
      sizeof(Out),
      has_indices ? sizeof(std::conditional_t<has_indices, Index, char>) : 0};

  using plain = std::conditional_t<described.has_identity, oracle::built_in<which, Acc>,
                                   oracle::callers<Op, Acc>>;
  using arithmetic = std::conditional_t<
      has_gates, oracle::gated<Acc>,
      std::conditional_t<
          is_log_sum, oracle::log_sum,
          std::conditional_t<has_indices, oracle::placed_extreme<which, Acc>, plain>>>;
  using value = typename arithmetic::value;

 public:
  explicit axis_call(backend& on, Op op = {}) : axis_subject(described), on_(on), op_(op) {}

  void make_items(random_source& random, std::int64_t count, void* items,
                  void* gates) const override {
    fill<which>(random, count, static_cast<In*>(items));
    if constexpr (has_gates) {
      fill<operation::product>(random, count, static_cast<In*>(gates));
      if constexpr (oracle::is_real<In>) {
        if (random.one_in(3))
          add_decay(random, count, static_cast<In*>(items), static_cast<In*>(gates));
        while (count > 0 && random.one_in(2)) {
          add_excursion(random, count, static_cast<In*>(items), static_cast<In*>(gates));
        }
      }
    }
  }

  void make_init(random_source& random, void* init) const override {
    new (init) Acc(random_item<which, Acc>(random, 1, 3));
  }

  void call_library(const arguments& with) const override {
    call_in_form(with, std::make_integer_sequence<int, int{std::size(forms)}>{});
  }
  void finish_call() const override { finish(on_); }

  void call_oracle(const sequence& with) const override {
    std::vector<value> x;
    x.reserve(std::size_t(with.length));
    for (std::int64_t i = 0; i < with.length; ++i) {
      x.push_back(arithmetic::lift(oracle::convert<Acc>(static_cast<const In*>(with.in)[i])));
      if constexpr (has_gates) {
        x.back().gate =
            arithmetic::split(oracle::convert<Acc>(static_cast<const In*>(with.gates)[i]));
      }
      if constexpr (has_indices) x.back().place = with.first_place + i * with.direction;
    }
    std::optional<value> init;
    if (with.init != nullptr) init = arithmetic::lift(*static_cast<const Acc*>(with.init));

    if constexpr (Kind == algorithm::reduce) {
      store(with, 0, or_identity(oracle::reduce(arithmetic::join, x, init)));
    } else {
      x = oracle::scan(oracle::is_float_sum<arithmetic>, arithmetic::join, std::move(x), init);
      const auto prefix = [&](std::int64_t m) { return m == 0 ? or_identity(init) : x[m - 1]; };
      for (std::int64_t i = 0; i < with.length; ++i) {
        store(with, i, prefix(i + int{Kind == algorithm::inclusive}));
      }
      if (with.total == nullptr) return;
      *static_cast<Acc*>(with.total) = arithmetic::template result<Acc>(prefix(with.length));
    }
  }

  bool accepts(const void* actual, const void* expected, bool is_total) const override {
    return is_total ? agree<Acc>(actual, expected) : agree<Out>(actual, expected);
  }

 private:
  /// Some sequences get special values, which must stay out of the others.
  template <operation Which>
  static void fill(random_source& random, std::int64_t count, In* items) {
    for (std::int64_t i = 0; i < count; ++i) {
      new (items + i) In(random_item<Which, In, Acc>(random, i, count));
      if constexpr (has_indices) {
        if (i > 0 && random.one_in(3)) items[i] = items[i - 1 - random.below(i) % 200];  // a tie
      }
    }
    if constexpr (has_indices && oracle::is_real<In>) add_zeros(random, count, items);
    if constexpr (oracle::is_real<In> || oracle::is_complex<In>) {
      const double specials[] = {0.0, -0.0, -HUGE_VAL, HUGE_VAL, NAN};
      while (count > 0 && random.one_in(5)) {
        const std::int64_t first = random.one_in(4) ? 0 : random.below(count);
        std::fill_n(items + first, random.one_in(4) ? 1 + random.below(count - first) : 1,
                    oracle::convert<In>(specials[random.below(5)]));
      }
    }
  }

  /// As after masking by a product, some sequences start with zeros of both signs.
  static void add_zeros(random_source& random, std::int64_t count, In* items) {
    for (std::int64_t i = random.one_in(4) ? random.below(count + 1) : 0; i > 0; --i) {
      items[i - 1] = oracle::convert<In>(random.one_in(2) ? 0.0 : -0.0);
    }
  }

  static In scaled(const In& x, std::int64_t exponent) {
    return oracle::convert<In>(std::ldexp(oracle::convert<double>(x), int(exponent)));
  }

  /// Small gates throughout. Sometimes a few inputs are so large or so small that even a product of
  /// gates that underflows matters.
  static void add_decay(random_source& random, std::int64_t count, In* items, In* gates) {
    const std::int64_t most_bits = 1 + random.below(60);
    const std::int64_t spread = random.one_in(2) ? 0 : random.below(130);
    for (std::int64_t i = 0; i < count; ++i) {
      gates[i] = scaled(gates[i], -1 - random.below(most_bits));
      if (random.one_in(8))
        items[i] = scaled(items[i], spread);
      else if (i % 64 < 24)
        items[i] = scaled(items[i], -spread);
    }
  }

  /// Gates whose product leaves the accumulator's range, and often comes back. With no inputs
  /// there, the state from before them shows in the results.
  static void add_excursion(random_source& random, std::int64_t count, In* items, In* gates) {
    constexpr int range = std::numeric_limits<Acc>::max_exponent;
    const int first_exponent = int(random.between(-1.1, 0.3) * range) >> random.below(6);
    const std::int64_t length = 1 + random.below(2 * range / (std::abs(first_exponent) + 1) + 4);
    const bool has_inputs = random.one_in(2);
    std::int64_t i = random.below(count);
    for (const int exponent : {first_exponent, random.one_in(3) ? 0 : -first_exponent}) {
      for (const std::int64_t end = std::min(i + length, count); i < end; ++i) {
        gates[i] = scaled(gates[i], exponent);
        if (!has_inputs) items[i] = oracle::convert<In>(random.one_in(2) ? 0.0 : -0.0);
      }
    }
  }

  static value or_identity(const std::optional<value>& folded) {
    if constexpr (described.has_identity) {
      return folded.value_or(arithmetic::identity());
    } else {
      return folded.value();  // NOLINT(bugprone-unchecked-optional-access): throws if a test errs
    }
  }

  static void store(const sequence& with, std::int64_t i, const value& folded) {
    static_cast<Out*>(with.out)[i] = arithmetic::template result<Out>(folded);
    if constexpr (has_indices) static_cast<Index*>(with.indices)[i] = Index(folded.place);
  }

  template <class T>
  static bool agree(const void* actual, const void* expected) {
    if constexpr (oracle::is_real<T> || oracle::is_complex<T>) {
      const T found = oracle::without_payload(*static_cast<const T*>(actual));
      const T wanted = oracle::without_payload(*static_cast<const T*>(expected));
      if constexpr (is_log_sum) {
        const T slack = 32 * std::numeric_limits<T>::epsilon() * std::max(T{1}, std::abs(wanted));
        if (std::isfinite(wanted)) return std::abs(found - wanted) <= slack;
      }
      return bytes_of(&found, sizeof found) == bytes_of(&wanted, sizeof wanted);
    } else {
      return false;
    }
  }

  template <class T>
  static wf::view<T> typed(const array& untyped) {
    return {static_cast<T*>(untyped.data), untyped.extents, untyped.strides};
  }

  template <int... Forms>
  void call_in_form(const arguments& with, std::integer_sequence<int, Forms...> /*all*/) const {
    ((with.form == Forms ? add_init<described.fitted(forms[Forms])>(with) : void()), ...);
  }

  template <unsigned Form>
  void add_init(const arguments& with) const {
    const auto go_on = [&](const auto& init) {
      if constexpr (has_gates) {
        add_options<Form & ~any_init>(with, wf::initial_state(init));
      } else {
        add_options<Form & ~any_init>(with, init);
      }
    };
    if constexpr ((Form & scalar_init) != 0) {
      go_on(*static_cast<const Acc*>(with.init_on_host));
    } else if constexpr ((Form & init_per_line) != 0) {
      go_on(typed<const Acc>(with.init));
    } else if constexpr ((Form & stored_init) != 0) {
      go_on(wf::from_device(static_cast<const Acc*>(with.init.data)));
    } else if constexpr (has_indices) {
      add_options<Form>(with, wf::indices(typed<Index>(with.indices)));
    } else {
      add_options<Form>(with);
    }
  }

  /// Adds the options that are Pending, one at a time, and then makes the call.
  template <unsigned Pending, class... Rest>
  void add_options(const arguments& with, const Rest&... rest) const {
    if constexpr ((Pending & reversed) != 0) {
      add_options<Pending ^ reversed>(with, rest..., wf::reverse);
    } else if constexpr ((Pending & with_total) != 0 && has_gates) {
      add_options<Pending ^ with_total>(with, rest..., wf::final_state(typed<Acc>(with.total)));
    } else if constexpr ((Pending & with_total) != 0) {
      add_options<Pending ^ with_total>(with, rest..., wf::total(typed<Acc>(with.total)));
    } else if constexpr (Pending != 0) {
      using offset = std::conditional_t<Pending == short_offsets, std::int32_t, std::int64_t>;
      add_options<0>(with, rest...,
                     wf::by_offsets(static_cast<const offset*>(with.offsets), with.segments));
    } else {
      call(typed<const In>(with.in), typed<Out>(with.out), with, rest..., with.policy);
    }
  }

  template <class... Rest>
  void call(const wf::view<const In>& in, const wf::view<Out>& out, const arguments& with,
            const Rest&... rest) const {
    const auto axis = wf::axis(with.axis);
    if constexpr (has_gates) {
      wf::linear_recurrence(on_, typed<const In>(with.gates), in, out, axis, rest...);
    } else if constexpr (Kind == algorithm::inclusive) {
      wf::inclusive_scan(on_, in, out, axis, op_, rest...);
    } else if constexpr (Kind == algorithm::exclusive) {
      wf::exclusive_scan(on_, in, out, axis, op_, rest...);
    } else {
      wf::reduce(on_, in, out, axis, op_, rest...);
    }
  }

  backend& on_;
  Op op_;
};

template <class Op, class In, class Acc = In, class Out = In, class Index = void>
using inclusive_along = axis_call<algorithm::inclusive, Op, In, Acc, Out, Index>;
template <class Op, class In, class Acc = In, class Out = In, class Index = void>
using exclusive_along = axis_call<algorithm::exclusive, Op, In, Acc, Out, Index>;
template <class Op, class In, class Acc = In, class Out = In, class Index = void>
using reduction_along = axis_call<algorithm::reduce, Op, In, Acc, Out, Index>;
template <class Item, class Acc = Item>
using recurrence_along = inclusive_along<wf::compose, Item, Acc, Item>;

}  // namespace wf_test
