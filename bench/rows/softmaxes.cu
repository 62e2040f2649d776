#include <warpfold/rows.hpp>

#include "rows/calls.cuh"

namespace bench::rows {

template <class T>
void softmax(wf::gpu& on, const operands<T>& of) {
  if (of.is_backward) {
    wf::softmax_backward(on, of.gradient, of.in, of.out);
  } else {
    wf::softmax(on, of.in, of.out);
  }
}

template void softmax(wf::gpu&, const operands<__nv_bfloat16>&);
template void softmax(wf::gpu&, const operands<float>&);

}  // namespace bench::rows
