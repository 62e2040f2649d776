// The recurrence's own kernel and its backward pass, for types that are known at run time.
#pragma once

#include "arrays/typed_call.hpp"
#include "folds/call.hpp"

namespace warpfold::python {

status recur(gpu_turn& on, const fold_call& call, call_class calls);

/// `call` has passed check_recurrence_backward, and has a type for every array, given or not.
status recur_backward(gpu_turn& on, const typed_call& call);
status recur_backward(cpu& on, const typed_call& call);

}  // namespace warpfold::python
