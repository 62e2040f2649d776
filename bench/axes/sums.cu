#include <warpfold/axis.hpp>
#include <warpfold/scan.hpp>

#include "axes/calls.hpp"

namespace bench::axes {

template <class T>
void cumsum(wf::gpu& on, const operands& with) {
  if (with.offsets == nullptr) {
    wf::inclusive_scan(on, with.input<T>(), with.output<T>(), wf::axis(1));
  } else {
    wf::inclusive_scan(on, with.input<T>(), with.output<T>(), wf::axis(1),
                       wf::by_offsets(with.offsets, with.segments));
  }
}
template void cumsum<float>(wf::gpu&, const operands&);
template void cumsum<__nv_bfloat16>(wf::gpu&, const operands&);

void flat_cumsum(wf::gpu& on, const operands& with) {
  wf::inclusive_scan(on, static_cast<const float*>(with.in), static_cast<float*>(with.out),
                     with.shape.items());
}

}  // namespace bench::axes
