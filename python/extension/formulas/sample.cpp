#include "formulas/sample.hpp"

#include <warpfold/algorithm/sample/checks.hpp>
#include <warpfold/algorithm/sample/cpu.hpp>
#include <warpfold/algorithm/sample/plan.hpp>

namespace warpfold::python {
namespace {

using logit_types = type_list<__half, __nv_bfloat16, float>;

/// PyTorch's operator can be called with any tensors.
template <class Backend>
status check(Backend& on, typed_call& call, sampling::call_operands& operands) {
  with_type(logit_types{}, call.types[main_input], [](auto /*tag*/) {});
  for (int k = main_output; k < max_operands; ++k) {
    if (!call.arrays[k].is_given()) continue;
    const dtype type = call.types[k];
    const bool is_right = call.declared->arrays[k].is_index
                              ? type == dtype::int32 || type == dtype::int64
                              : type == dtype::float32 || type == dtype::float64;
    if (!is_right) refuse_dtype(type);
  }
  return sampling::check(on, call, operands);
}

struct named_kernel {
  kernel_name name;

  status fits_cluster(gpu_turn& on, const launch_shape& shape, bool& fits) const {
    fits = on.fits_cluster(shape, name, sizeof(sampling::job));
    return {};
  }
  status launch(gpu_turn& on, const launch_shape& shape, const sampling::job& given) const {
    return on.launch(shape, name, given);
  }
};

}  // namespace

status sample_on_gpu(gpu_turn& on, typed_call& call) {
  sampling::call_operands operands{};
  WF_DETAIL_TRY(check(on, call, operands));
  const dtype item = call.types[main_input];
  const named_kernel typed{{"sample.hpp", instance("sampling::kernel", spelling_of(item)), {}}};
  return sampling::launch(on, operands, int(bytes_of(item)), typed);
}

status sample_on_cpu(cpu& on, typed_call& call) {
  sampling::call_operands operands{};
  WF_DETAIL_TRY(check(on, call, operands));
  sampling::row_loader load = nullptr;
  with_type(logit_types{}, call.types[main_input],
            [&](auto tag) { load = sampling::load_row<typename decltype(tag)::type>; });
  return sampling::run_on_cpu(driver<cpu>::team(on), operands, load);
}

}  // namespace warpfold::python
