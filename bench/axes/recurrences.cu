#include <warpfold/recurrence.hpp>

#include "axes/calls.hpp"

namespace bench::axes {

template <class T, gating Gates>
void recurrence(wf::gpu& on, const operands& with) {
  const auto [outer, length, inner] = with.shape;
  const std::int64_t shared = Gates == gating::per_head ? head_channels : 1;
  const std::int64_t heads = inner / shared;
  const std::int64_t step = Gates == gating::per_channel ? 0 : heads;
  const wf::view<const T> a{static_cast<const T*>(with.gates),
                            {outer, length, heads, shared},
                            {length * step, step, 1, 0}};
  const wf::view<const T> b{static_cast<const T*>(with.in), {outer, length, heads, shared}};
  const wf::view<T> h{static_cast<T*>(with.out), {outer, length, heads, shared}};
  if (with.offsets == nullptr) {
    wf::linear_recurrence(on, a, b, h, wf::axis(1));
  } else {
    wf::linear_recurrence(on, a, b, h, wf::axis(1), wf::by_offsets(with.offsets, with.segments));
  }
}
template void recurrence<float>(wf::gpu&, const operands&);
template void recurrence<float, gating::per_head>(wf::gpu&, const operands&);
template void recurrence<__nv_bfloat16>(wf::gpu&, const operands&);
template void recurrence<__nv_bfloat16, gating::per_channel>(wf::gpu&, const operands&);

}  // namespace bench::axes
