#include <warpfold/recurrence.hpp>

#include "axes/calls.hpp"

namespace bench::axes {

template <class T>
void recurrence(wf::gpu& on, const operands& with) {
  const auto gates = with.items(static_cast<const T*>(with.gates));
  if (with.offsets == nullptr) {
    wf::linear_recurrence(on, gates, with.input<T>(), with.output<T>(), wf::axis(1));
  } else {
    wf::linear_recurrence(on, gates, with.input<T>(), with.output<T>(), wf::axis(1),
                          wf::by_offsets(with.offsets, with.segments));
  }
}
template void recurrence<float>(wf::gpu&, const operands&);
template void recurrence<__nv_bfloat16>(wf::gpu&, const operands&);

}  // namespace bench::axes
