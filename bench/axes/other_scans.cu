#include <warpfold/axis.hpp>

#include "axes/calls.hpp"

namespace bench::axes {

void line_sums(wf::gpu& on, const operands& with) {
  wf::reduce(on, with.input<float>(), with.per_line(static_cast<float*>(with.out)), wf::axis(1));
}

void logcumsumexp(wf::gpu& on, const operands& with) {
  wf::inclusive_scan(on, with.input<float>(), with.output<float>(), wf::axis(1), wf::log_add_exp{});
}

void cummax_with_indices(wf::gpu& on, const operands& with) {
  wf::inclusive_scan(on, with.input<float>(), with.output<float>(), wf::axis(1), wf::maximum{},
                     wf::indices(with.items(with.indices)));
}

template <class T>
void argmax(wf::gpu& on, const operands& with) {
  wf::reduce(on, with.input<T>(), with.per_line(static_cast<T*>(with.out)), wf::axis(1),
             wf::maximum{}, wf::indices(with.per_line(with.indices)));
}
template void argmax<float>(wf::gpu&, const operands&);
template void argmax<__nv_bfloat16>(wf::gpu&, const operands&);

}  // namespace bench::axes
