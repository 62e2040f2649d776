#include <warpfold/axis.hpp>
#include <warpfold/rows.hpp>

#include "rows/calls.cuh"

namespace bench::rows {

template <class T>
void log_softmax(wf::gpu& on, const operands<T>& of) {
  wf::log_softmax(on, of.in, of.out);
}

template <class T>
void log_sum(wf::gpu& on, const operands<T>& of) {
  wf::reduce(on, of.in, wf::view<T>{of.out.data(), {of.rows}}, wf::axis(1), wf::log_add_exp{});
}

template void log_softmax(wf::gpu&, const operands<__nv_bfloat16>&);
template void log_softmax(wf::gpu&, const operands<float>&);
template void log_sum(wf::gpu&, const operands<__nv_bfloat16>&);
template void log_sum(wf::gpu&, const operands<float>&);

}  // namespace bench::rows
