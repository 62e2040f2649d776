// A backward call along an axis whose types are known at run time.
#pragma once

#include <warpfold/algorithm/axis/backward/call.hpp>
#include <warpfold/algorithm/axis/backward/scans.hpp>

#include "arrays/typed_call.hpp"
#include "errors.hpp"
#include "xla/recording.hpp"

namespace warpfold::python {

struct typed_backward_call : backward_call {
  using backward_call::backward_call;

  dtype types[backward_operands::arrays] = {};
  dtype accumulator{};
};

inline void place(typed_backward_call& call, const buffer_addresses& buffers) {
  place(static_cast<formula_call&>(call), buffers);
  place(call.marks, buffers);
}

template <template <class...> class Formula, class Accumulators>
struct backward_family {
  template <class Visit>
  static void with_formula(dtype accumulator, const Visit& visit) {
    with_type(Accumulators{}, accumulator,
              [&](auto tag) { visit(type_tag<Formula<typename decltype(tag)::type>>{}); });
  }
};

/// Calls `visit(type_tag<Formula>)` for the formula of that name. Returns false if there is none.
template <class Visit>
bool with_backward_formula(std::string_view name, dtype accumulator, const Visit& visit) {
  using inexact = joined<native_reals, complex_types>;
  const auto among = [&](auto... families) {
    const auto is_it = [&](auto family) {
      std::string_view own;
      family.with_formula(dtype::float32,
                          [&](auto tag) { own = decltype(tag)::type::declared.name; });
      if (own == name) family.with_formula(accumulator, visit);
      return own == name;
    };
    return (is_it(families) || ...);
  };
  return among(backward_family<sum_backward_formula, inexact>{},
               backward_family<mean_backward_formula, native_reals>{},
               backward_family<var_backward_formula, native_reals>{},
               backward_family<extreme_backward_formula, native_reals>{},
               backward_family<log_sum_backward_formula, native_reals>{},
               backward_family<product_backward_formula, inexact>{},
               backward_family<running_extreme_backward_formula, native_reals>{},
               backward_family<running_log_sum_backward_formula, native_reals>{},
               backward_family<running_product_backward_formula, inexact>{});
}

/// An extreme's formula takes indices of 32 bits if it is given those, or else if they will do.
inline bool takes_short_indices(const backward_call& call) {
  const strided& indices = call.arrays[backward_operands::summary];
  return indices.is_given() ? indices.item_bytes == 4 : call.length() <= highest_integer<int32_t>();
}

/// Has the call run over that many axes, from its own on. Every array has the input's rank.
inline void join_span(formula_call& call, int span, bool is_divided) {
  require(check_view(call.input()));
  require(check_axis(call.input(), call.axis));
  if (span < 1 || span > call.input().rank - call.axis || (span > 1 && is_divided)) {
    throw std::invalid_argument("a span of " + std::to_string(span) +
                                " axes does not fit this call");
  }
  call.outer_axes = ((1U << (span - 1)) - 1) << call.axis;
  call.axis += span - 1;
}

/// The call has passed check_backward, and has something to write.
status run(gpu_turn& on, const typed_backward_call& call);
status run(cpu& on, const typed_backward_call& call);

}  // namespace warpfold::python
