// Hands a row formula to the library's planner, or to wf::cpu.
#pragma once

#include <warpfold/algorithm/rows/cpu.hpp>
#include <warpfold/algorithm/rows/launch.hpp>

#include "arrays/typed_call.hpp"
#include "cpu/turn.hpp"

namespace warpfold::python {

/// The Kernels of algorithm/rows/launch.hpp, by name.
class named_row_kernels {
 public:
  static constexpr unsigned tiny_widths = tiny_row_job::all_widths;

  dtype item, result, weight;

  named_row_kernels(const typed_call& call, std::string_view formula, bool may_widen)
      : item(call.types[main_input]), result(item), weight(item), formula_(formula) {
    if (item < dtype::float16 || item > dtype::float64) refuse_dtype(item);
    const dtype accumulator = item == dtype::float64 ? item : dtype::float32;
    bool has_weight = false;
    for (int k = main_output; k < max_operands; ++k) {
      if (!call.arrays[k].is_given()) continue;
      const operand& declared = call.declared->arrays[k];
      const dtype type = call.types[k];
      dtype wanted = item;
      if (declared.scope == per::line) {
        wanted = declared.is_index ? dtype::int64 : accumulator;
      } else if (declared.scope == per::column) {
        if (!std::exchange(has_weight, true) && type == accumulator) weight = type;
        wanted = weight;
      } else if (k == main_output && may_widen && (type == accumulator || type == dtype::float64)) {
        wanted = result = type;
      }
      if (type == wanted) continue;
      throw nanobind::type_error((std::string(declared.name) + " has dtype " +
                                  std::string(all_dtypes[int(type)].name) + ", and must have " +
                                  std::string(all_dtypes[int(wanted)].name))
                                     .c_str());
    }
  }

  row_problem problem_of(const formula_call& call, const row_needs& needs) const {
    return {call, needs, bytes_of(weight), tuned_type_among(every_type{}, item)};
  }

  status fits_cluster(gpu_turn& on, const row_plan& plan, bool& fits) const {
    fits = on.fits_cluster(plan.shape, name_for(plan), sizeof plan.job);
    return {};
  }
  status launch(gpu_turn& on, const row_plan& plan) const {
    const auto run = [&](const auto& job) { return on.launch(plan.shape, name_for(plan), job); };
    if (plan.kernel == row_kernel_kind::short_rows) return run(plan.short_job);
    if (plan.kernel == row_kernel_kind::tiny) return run(plan.tiny_job);
    return plan.kernel == row_kernel_kind::direct ? run(plan.direct_job) : run(plan.job);
  }
  status launch_columns(gpu_turn& on, const row_plan& plan) const {
    const std::string type =
        instance("column_kernel", formula_, spelling_of(item), spelling_of(weight));
    return on.launch(plan.columns_shape, {"rows.hpp", type, {}, true}, plan.columns);
  }
  status launch_partials(gpu_turn& on, const launch_shape& shape, const partials_job& job) const {
    return on.launch(shape,
                     {"rows.hpp", instance("partials_kernel", spelling_of(weight)), {}, true}, job);
  }

 private:
  kernel_name name_for(const row_plan& plan) const {
    return {"rows.hpp", type_for(plan), {}, plan.kernel == row_kernel_kind::general};
  }

  std::string type_for(const row_plan& plan) const {
    using kind = row_kernel_kind;
    const auto of = [&](const char* kernel, const auto&... rest) {
      return instance(kernel, formula_, spelling_of(item), rest...);
    };
    const auto results = spelling_of(result);
    const auto weights = spelling_of(weight);
    switch (plan.kernel) {
      case kind::aligned:
        return of("row_kernel", results, weights, "row_kernel_kind::aligned");
      case kind::dense:
        return of("row_kernel", results, weights, "row_kernel_kind::dense");
      case kind::general:
        break;
      case kind::direct:
        return of("direct_row_kernel", weights);
      case kind::short_rows:
        return of("short_row_kernel", results, weights);
      case kind::tiny: {
        const int least = plan.tiny_width == 2 ? 1 : plan.tiny_width / 2 + 1;
        return of("tiny_row_kernel", results, weights, std::to_string(least),
                  std::to_string(plan.tiny_width));
      }
      case kind::softmax:
        return of("softmax_kernel");
      case kind::bands:
        return of("band_kernel", weights);
    }
    return of("row_kernel", results, weights, "row_kernel_kind::general");
  }

  std::string_view formula_;
};

template <class Acc>
on_cpu::strip_codec<Acc> codec_for(dtype type) {
  on_cpu::strip_codec<Acc> codec{};
  with_type(real_types{}, type, [&](auto tag) {
    codec = on_cpu::strip_codec<Acc>::template of<typename decltype(tag)::type>();
  });
  return codec;
}

template <class Formula, class Backend>
status apply_to_rows(Backend& on, typed_call& call) {
  const named_row_kernels kernels(call, spelling_of<Formula>(), Formula::may_widen);
  if constexpr (Formula::rounded_sum >= 0) {
    if (call.arrays[Formula::addend].is_given() != call.arrays[Formula::rounded_sum].is_given()) {
      return invalid_argument("a residual and its sum must be given together");
    }
  }
  WF_DETAIL_TRY(check_rows(on, call));
  const row_problem problem = kernels.problem_of(call, needs_of<Formula>);
  if constexpr (driver<Backend>::runs_kernels) {
    return launch_rows(on, problem, kernels);
  } else {
    using acc = typename Formula::accumulator;
    return on_cpu::row_runner<Formula>(
               problem, {codec_for<acc>(kernels.item), codec_for<acc>(kernels.result),
                         codec_for<acc>(kernels.weight)})
        .run(driver<Backend>::team(on));
  }
}

}  // namespace warpfold::python
