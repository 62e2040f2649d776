// A call of a formula whose types are known at run time.
#pragma once

#include <kernels/maths.hpp>
#include <warpfold/runtime/arrays/call.hpp>
#include <warpfold/runtime/tables/call_class.hpp>

#include "arrays/typed.hpp"
#include "gpu/turn.hpp"

namespace warpfold::python {

struct typed_call : formula_call {
  using formula_call::formula_call;

  dtype types[max_operands] = {};  ///< of the arrays that are given
};

/// As the compiler of a kernel must be told it.
template <class Formula>
const std::string& spelling_of() {
  static const std::string spelling = type_in(signature_naming<Formula>());
  return spelling;
}

constexpr std::string_view spelling_of(line_kind kind) {
  constexpr std::string_view names[] = {"line_kind::inclusive", "line_kind::exclusive",
                                        "line_kind::reduce"};
  return names[int(kind)];
}

template <class... Types>
tuned_type tuned_type_among(type_list<Types...> /*list*/, dtype type) {
  constexpr tuned_type tuned[] = {tuned_type_of<Types>()...};
  return tuned[int(type)];
}

}  // namespace warpfold::python
