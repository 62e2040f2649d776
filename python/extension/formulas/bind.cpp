// _core.apply: any formula of warpfold/formulas.hpp, with its operands by their declared names.
#include <nanobind/stl/string_view.h>

#include <warpfold/formulas.hpp>

#include "arrays/segments.hpp"
#include "arrays/span.hpp"
#include "dispatch.hpp"
#include "formulas/axis.hpp"
#include "formulas/rows.hpp"
#include "formulas/sample.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;
using text = std::string_view;

/// A formula with one accumulator.
struct runner {
  status (*on_gpu)(gpu_turn& on, typed_call& call);
  status (*on_cpu)(cpu& on, typed_call& call);

  status operator()(gpu_turn& on, typed_call& call) const { return on_gpu(on, call); }
  status operator()(cpu& on, typed_call& call) const { return on_cpu(on, call); }
};

template <class Formula>
constexpr runner runner_of() {
  if constexpr (std::is_same_v<Formula, sampling::formula>) {
    return {sample_on_gpu, sample_on_cpu};
  } else if constexpr (std::is_base_of_v<row_formula, Formula>) {
    return {apply_to_rows<Formula, gpu_turn>, apply_to_rows<Formula, cpu>};
  } else {
    return {apply_along_axis<Formula, gpu_turn>, apply_along_axis<Formula, cpu>};
  }
}

struct binding {
  const declaration* declared;
  runner in_float, in_double;
  bool takes_span;
};

template <class... InFloat, class... InDouble>
constexpr array<binding, sizeof...(InFloat)> bind_all(formula_list<InFloat...> /*list*/,
                                                      formula_list<InDouble...> /*list*/) {
  return {{{&InFloat::declared, runner_of<InFloat>(), runner_of<InDouble>(),
            std::is_base_of_v<line_formula, InFloat>}...}};
}

constexpr auto bindings = bind_all(named_formulas<float>{}, named_formulas<double>{});

/// Or -1.
template <class Operand, size_t Count>
int place_named(text name, const Operand (&operands)[Count]) {
  for (size_t k = 0; k < Count && operands[k].name != nullptr; ++k) {
    if (name == operands[k].name) return int(k);
  }
  return -1;
}

const binding& binding_for(text formula, const nb::dict& operands) {
  std::string fault = "there is no formula ";
  for (const binding& each : bindings) {
    if (formula != each.declared->name) continue;
    text unknown;
    for (const auto [key, value] : operands) {
      const auto name = nb::cast<text>(key);
      if (value.is_none() || place_named(name, each.declared->arrays) >= 0) continue;
      if (place_named(name, each.declared->scalars) < 0) unknown = name;
    }
    if (unknown.empty()) return each;
    fault = std::string(unknown) + " is not an operand of ";
  }
  throw std::invalid_argument(fault.append(formula));
}

/// Whether a float does not hold every value of the type.
bool needs_double(dtype type) { return bytes_of(type) >= 4 && type != dtype::float32; }

void apply(text formula, nb::handle queue, const nb::dict& operands, int axis, int span,
           nb::handle offsets, nb::handle order) {
  const binding& bound = binding_for(formula, operands);
  const declaration& declared = *bound.declared;
  call_arrays arrays;
  typed_call call(declared);
  call.axis = axis;
  bool is_in_double = false;
  for (const auto [key, value] : operands) {
    if (value.is_none()) continue;
    const auto name = nb::cast<text>(key);
    const int k = place_named(name, declared.arrays);
    if (k < 0) {
      call.scalars[place_named(name, declared.scalars)] = nb::cast<double>(value);
      continue;
    }
    const auto pair = nb::cast<nb::tuple>(value);
    call.types[k] = nb::cast<dtype>(pair[1]);
    call.arrays[k] = arrays.read(declared.arrays[k].name, pair[0], call.types[k]);
    is_in_double = is_in_double || (needs_double(call.types[k]) && !declared.arrays[k].is_index);
  }
  for (int k = 0; k < declared.count(); ++k) {
    if (call.arrays[k].is_given() || declared.arrays[k].is_optional) continue;
    throw std::invalid_argument(std::string(formula) + " needs " + declared.arrays[k].name);
  }
  call.offsets = read_places(arrays, "offsets", offsets);
  call.offsets_must_span = true;
  call.order = read_places(arrays, "order", order);
  if ((span != 1 || call.offsets.is_given()) && !bound.takes_span) {
    throw std::invalid_argument(std::string(formula) + " runs along one whole axis");
  }
  require(spread_over_axes(call, span));
  const runner& run = is_in_double ? bound.in_double : bound.in_float;
  dispatch(arrays, queue, call, run);
}

}  // namespace

void bind_formulas(nb::module_& module) {
  module.def("apply", apply, nb::arg(), nb::arg().none(), nb::arg(), nb::arg() = -1, nb::arg() = 1,
             nb::arg() = nb::none(), nb::arg() = nb::none());
}

}  // namespace warpfold::python
