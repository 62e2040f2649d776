// The operations that are formulas with a name. A line here gives one to the Python package, whose
// extension binds it by the names in its declaration. This header also compiles under NVRTC.
#pragma once

#include <warpfold/algorithm/axis/softmax.hpp>
#include <warpfold/algorithm/rows/norms.hpp>
#include <warpfold/algorithm/rows/quotient.hpp>
#include <warpfold/algorithm/rows/softmax.hpp>
#include <warpfold/algorithm/sample/rule.hpp>
#include <warpfold/mean.hpp>
#include <warpfold/var.hpp>

namespace warpfold::detail {

template <class... Formulas>
struct formula_list {};

/// Of several with one name, a call gets the first that takes all its operands.
// clang-format off
template <class Acc>
using named_formulas = formula_list<
    mean_formula<Acc>,
    sampling::formula,
    var_formula<Acc>,
    softmax_scale_formula<Acc>, log_sum_excess_formula<Acc>, normalize_formula<Acc>,
    rms_norm_formula<Acc>, rms_norm_backward_formula<Acc>,
    rms_norm_formula<Acc, true>, rms_norm_backward_formula<Acc, true>,
    layer_norm_formula<Acc>, layer_norm_backward_formula<Acc>,
    softmax_formula<Acc>, softmax_backward_formula<Acc, false>,
    log_softmax_formula<Acc>, softmax_backward_formula<Acc, true>,
    exp_formula<Acc>, quotient_formula<Acc>>;
// clang-format on

}  // namespace warpfold::detail
