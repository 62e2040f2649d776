// _core.reduce_and_keep: a forward reduction that also writes its backward call's summaries.
#include <nanobind/stl/string_view.h>

#include <kernels/keeping.hpp>

#include "arrays/segments.hpp"
#include "backward/call.hpp"
#include "cpu/items.hpp"
#include "dispatch.hpp"
#include "gpu/lines.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;
using operands = keeping_operands;

template <class Backward>
line_fold<keeping_formula<Backward>> fold_of(const typed_call& call) {
  using formula = keeping_formula<Backward>;
  return {{formula::math::identity(), true}, {}, formula::of(call.scalars[0])};
}

template <class Backward>
status reduce(gpu_turn& on, const typed_call& call) {
  const std::string form =
      instance("line_form", spelling_of<keeping_formula<Backward>>(), spelling_of(call.kind),
               spelling_of(call.types[operands::x]), spelling_of<Backward>() + "::summary_type",
               spelling_of(call.types[operands::out]));
  return launch_named_lines(on, call, fold_of<Backward>(call), {}, {"summaries.hpp", form, {}});
}

template <class Backward>
status reduce(cpu& on, const typed_call& call) {
  using acc = typename Backward::accumulator;
  using form = line_form<keeping_formula<Backward>, line_kind::reduce, acc,
                         typename Backward::summary_type, acc>;
  const line_set lines = lines_of(call);
  if (lines.has_offsets()) WF_DETAIL_TRY(check_offsets_now(lines.offsets, true));
  const auto fold = fold_of<Backward>(call);
  on_cpu::line_access access = on_cpu::access_for<form>(lines, fold.formula);
  for (const int k : {operands::x, operands::out})
    convert_array<acc>(access.formats[k], call.types[k], k == operands::out);
  return on_cpu::fold_lines<false>(driver<cpu>::team(on), lines, call.kind, access, fold.init,
                                   fold.op);
}

/// A formula with one accumulator.
struct runner {
  const declaration* declared;
  size_t summary_bytes;
  status (*on_gpu)(gpu_turn& on, const typed_call& call);
  status (*on_cpu)(cpu& on, const typed_call& call);

  status operator()(gpu_turn& on, const typed_call& call) const { return on_gpu(on, call); }
  status operator()(cpu& on, const typed_call& call) const { return on_cpu(on, call); }
};

template <class... Backward>
constexpr array<runner, sizeof...(Backward)> runners_of{
    {{&keeping_formula<Backward>::declared, sizeof(typename Backward::summary_type),
      reduce<Backward>, reduce<Backward>}...}};

template <class Acc>
const runner& runner_named(std::string_view name) {
  for (const runner& each :
       runners_of<var_backward_formula<Acc>, extreme_backward_formula<Acc, int32_t>,
                  log_sum_backward_formula<Acc>, product_backward_formula<Acc>>) {
    if (name == each.declared->name) return each;
  }
  throw std::invalid_argument("there is no formula " + std::string(name));
}

/// The arguments are those of _core.backward.
void reduce_and_keep(std::string_view formula, nb::handle queue, const nb::dict& given,
                     dtype accumulator, double scalar, int axis, int span) {
  const runner& run =
      accumulator == dtype::float64 ? runner_named<double>(formula) : runner_named<float>(formula);
  typed_call call(*run.declared);
  call.kind = line_kind::reduce;
  call.scalars[0] = scalar;
  call.axis = axis;

  call_arrays arrays;
  for (int k = 0; k < run.declared->count(); ++k) {
    const char* const name = run.declared->arrays[k].name;
    const auto pair = nb::cast<nb::tuple>(given[name]);
    call.types[k] = nb::cast<dtype>(pair[1]);
    call.arrays[k] = arrays.read(name, pair[0], call.types[k]);
  }
  if (call.arrays[operands::summaries].item_bytes != run.summary_bytes)
    refuse_dtype(call.types[operands::summaries]);
  call.offsets = read_places(arrays, "offsets", given["offsets"]);
  call.offsets_must_span = true;
  join_span(call, span, call.offsets.is_given());
  require(check_lines(call));
  if (!has_nothing_to_write(call)) dispatch(arrays, queue, call, run);
}

}  // namespace

void bind_keeping(nb::module_& module) {
  const auto value = nb::arg();
  module.def("reduce_and_keep", reduce_and_keep, value, nb::arg().none(), value, value, value,
             value, value);
}

}  // namespace warpfold::python
