// wf::sample: draws a token from each row of a language model's logits.
#pragma once

#include <warpfold/algorithm/arguments.hpp>
#include <warpfold/algorithm/sample/checks.hpp>
#include <warpfold/algorithm/sample/cpu.hpp>
#include <warpfold/algorithm/sample/plan.hpp>
#include <warpfold/algorithm/temperature.hpp>
#include <warpfold/backends.hpp>
#include <warpfold/logprobs.hpp>

namespace warpfold {
namespace detail::sampling {

/// An option that is a number, or a view with one for each row.
template <uint64_t OfNumber, uint64_t OfView, bool IsCount, class Value>
auto setting(const Value& value) {
  if constexpr (std::is_arithmetic_v<Value>) {
    static_assert(!IsCount || is_integer<Value>, "warpfold: wf::top_k takes an integer");
    return option<OfNumber>(double(value));
  } else {
    return option<OfView>(value);
  }
}

template <int K, class Array>
constexpr bool has_right_items() {
  if constexpr (K < 0) {
    return true;
  } else if constexpr (formula::declared.arrays[K].is_index) {
    return is_signed_integer<item_of<Array>> &&
           (sizeof(item_of<Array>) == 4 || sizeof(item_of<Array>) == 8);
  } else {
    return is_one_of<item_of<Array>, float, double>;
  }
}

/// Which setting or result an option gives, as a number or as a view.
template <class Option>
inline constexpr int place_given_by =
    scalar_named_by<formula, Option> >= 0
        ? formula::first_setting + scalar_named_by<formula, Option>
        : array_named_by<formula, Option>;
template <class Option, class... All>
inline constexpr bool is_given_once =
    (0 + ... + int{place_given_by<All> == place_given_by<Option>}) == 1;

template <class Logits, class Uniform, class Tokens, class... Options>
formula_call call_of(const Logits& logits, const Uniform& uniform, const Tokens& tokens,
                     const Options&... options) {
  static_assert(is_one_of<item_of<Logits>, __half, __nv_bfloat16, float>,
                "warpfold: wf::sample takes logits of half, bfloat16 or float");
  static_assert((takes<formula, Options> && ...), "warpfold: wf::sample does not take that option");
  static_assert((is_given_once<Options, Options...> && ...), "warpfold: an option is given twice");
  static_assert(
      has_right_items<formula::uniform, Uniform>() && has_right_items<formula::out, Tokens>() &&
          (has_right_items<array_named_by<formula, Options>, decltype(Options::value)>() && ...),
      "warpfold: the tokens and top_k are int32_t or int64_t, and the other arrays with an item "
      "for each row are float or double");

  formula_call call(formula::declared);
  give_array<formula, formula::x>(call, logits);
  give_array<formula, formula::uniform>(call, uniform);
  give_array<formula, formula::out>(call, tokens);
  (give_option<formula>(call, options), ...);
  return call;
}

template <class Item, class Backend>
status draw_tokens(Backend& on, formula_call call) {
  call_operands operands{};
  WF_DETAIL_TRY(check(on, call, operands));
  if constexpr (driver<Backend>::runs_kernels) {
    return launch(on, operands, sizeof(Item), compiled_kernel<Item>{});
  } else if constexpr (hw::device_pass) {
    return {};
  } else {
    return run_on_cpu(driver<Backend>::team(on), operands, load_row<Item>);
  }
}

/// The first of the options that is for that place.
template <int Place, class First, class... Later>
auto option_for([[maybe_unused]] const First& first, [[maybe_unused]] const Later&... later) {
  if constexpr (place_given_by<First> == Place) {
    return first;
  } else {
    return option_for<Place>(later...);
  }
}

}  // namespace detail::sampling

/// Keeps that many of the most likely tokens. It is an integer from 1 up, or a view with one for
/// each row.
template <class Value>
auto top_k(const Value& count) {
  return detail::sampling::setting<detail::key_of("top_k"), detail::key_of("top_ks"), true>(count);
}

/// Keeps the fewest of the most likely tokens that have that share of the probability which
/// wf::top_k leaves. It is a number in (0, 1], or a view with one for each row.
template <class Value>
auto top_p(const Value& share) {
  return detail::sampling::setting<detail::key_of("top_p"), detail::key_of("top_ps"), false>(share);
}

/// Keeps the tokens that have at least that share of the most likely one's probability. It is a
/// number in [0, 1], or a view with one for each row.
template <class Value>
auto min_p(const Value& share) {
  return detail::sampling::setting<detail::key_of("min_p"), detail::key_of("min_ps"), false>(share);
}

/// Also writes there what wf::token_logprobs gives for each drawn token at its temperature. The
/// filters do not change it.
template <class Array>
auto logprobs(const Array& out) {
  return detail::option<detail::key_of("logprobs")>(out);
}

/// Draws a token from each row of `logits`, by that row's `uniform` number in [0, 1). A row's token
/// is the same in any batch and on any backend.
///
/// The arrays are wf::views or mdspans. `uniform` and `tokens` have the shape of `logits` without
/// its last axis. Takes wf::temperature, where 0 picks the first maximum, wf::top_k, wf::top_p,
/// wf::min_p and wf::logprobs.
template <class Backend, class Logits, class Uniform, class Tokens, class... Options,
          detail::if_backend<Backend> = 0>
WF_REPORTS status sample(Backend&& on, const Logits& logits, const Uniform& uniform,
                         const Tokens& tokens, const Options&... options) {
  namespace sampling = detail::sampling;
  using formula = sampling::formula;
  status drawn = sampling::draw_tokens<detail::item_of<Logits>>(
      detail::inner(on), sampling::call_of(logits, uniform, tokens, options...));
  if constexpr (((sampling::place_given_by<Options> == formula::logprobs) || ...)) {
    if (drawn.ok()) {
      return warpfold::token_logprobs(
          on, logits, tokens, sampling::option_for<formula::logprobs>(options...).value,
          sampling::option_for<formula::temperature>(options..., warpfold::temperature(1)));
    }
  }
  return detail::report(std::move(drawn));
}

}  // namespace warpfold
