#include <warpfold/rows.hpp>

#include "rows/calls.cuh"

namespace bench::rows {

template <class T>
void rms_norm(wf::gpu& on, const operands<T>& of) {
  if (of.is_backward) {
    wf::rms_norm_backward(on, of.gradient, of.in, of.out, wf::weight(of.weight),
                          wf::epsilon(epsilon), wf::weight_gradient(of.weight_gradient));
  } else {
    wf::rms_norm(on, of.in, of.out, wf::weight(of.weight), wf::epsilon(epsilon));
  }
}

template void rms_norm(wf::gpu&, const operands<__nv_bfloat16>&);
template void rms_norm(wf::gpu&, const operands<float>&);

}  // namespace bench::rows
