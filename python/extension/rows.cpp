// _core.rows: the norms and softmaxes, through the library's own typed call.
#include <nanobind/stl/string_view.h>

#include <warpfold/rows.hpp>

#include "dispatch.hpp"
#include "typed.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;

template <row_function Function, bool Backward, class Backend>
status run_typed(Backend& on, const row_call& call, dtype item_type, dtype weight_type) {
  status outcome;
  with_type(real_types{}, item_type, [&](auto item_tag) {
    using item = typename decltype(item_tag)::type;
    using weights = stl::conditional_t<is_norm(Function) && is_short_float<item>,
                                       type_list<item, float>, type_list<item>>;
    with_type(weights{}, weight_type, [&](auto weight_tag) {
      outcome =
          run_row_call<Function, Backward, item, typename decltype(weight_tag)::type>(on, call);
    });
  });
  return outcome;
}

template <row_function Function>
void run(const call_arrays& arrays, nb::handle queue, row_call& call, dtype item, dtype weight) {
  call.function = Function;
  dispatch(arrays, queue, [&](auto& on) {
    return call.is_backward ? run_typed<Function, true>(on, call, item, weight)
                            : run_typed<Function, false>(on, call, item, weight);
  });
}

/// `given` has the arrays under the names below.
void rows(std::string_view function, std::string_view item_name, std::string_view weight_name,
          double epsilon, nb::handle queue, const nb::dict& given) {
  const dtype item = dtype_named(item_name);
  const dtype weight = dtype_named(weight_name);
  call_arrays arrays;
  row_call call;
  const struct {
    const char* name;
    strided& array;
    dtype type;
  } roles[] = {{"x", call.in, item},
               {"out", call.out, item},
               {"residual", call.residual, item},
               {"sum", call.sum, item},
               {"gradient", call.gradient, item},
               {"weight", call.weight, weight},
               {"bias", call.bias, weight},
               {"weight_gradient", call.weight_gradient, weight},
               {"bias_gradient", call.bias_gradient, weight}};
  for (const auto [key, exported] : given) {
    for (const auto& role : roles) {
      if (PyUnicode_CompareWithASCIIString(key.ptr(), role.name) != 0) continue;
      role.array = arrays.read(role.name, exported, role.type);
      break;
    }
  }
  call.epsilon = epsilon;
  call.is_backward = call.gradient.is_given();

  if (function == "rms_norm") {
    run<row_function::rms_norm>(arrays, queue, call, item, weight);
  } else if (function == "layer_norm") {
    run<row_function::layer_norm>(arrays, queue, call, item, weight);
  } else if (function == "softmax") {
    run<row_function::softmax>(arrays, queue, call, item, weight);
  } else if (function == "log_softmax") {
    run<row_function::log_softmax>(arrays, queue, call, item, weight);
  } else {
    throw std::invalid_argument("there is no row function " + std::string(function));
  }
}

}  // namespace

void bind_rows(nb::module_& module) {
  const auto value = nb::arg();
  module.def("rows", rows, value, value, value, value, nb::arg().none(), value);
}

}  // namespace warpfold::python
