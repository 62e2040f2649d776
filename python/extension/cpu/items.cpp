#include "cpu/items.hpp"

namespace warpfold::python {

template <class Wide>
void read_patch(const on_cpu::patch_of_lines& patch, int k, dtype type, Wide* items) {
  using readable =
      stl::conditional_t<is_complex<Wide>, joined<ordered_types, complex_types>, ordered_types>;
  with_type(readable{}, type, [&](auto tag) {
    patch.for_each(k, [items, from = patch.arrays[k]](int64_t line, int64_t position, int64_t at) {
      items[at] =
          convert<Wide>(read_at<typename decltype(tag)::type>(from.address(line, position)));
    });
  });
}

template void read_patch(const on_cpu::patch_of_lines&, int, dtype, bool*);
template void read_patch(const on_cpu::patch_of_lines&, int, dtype, int64_t*);
template void read_patch(const on_cpu::patch_of_lines&, int, dtype, float*);
template void read_patch(const on_cpu::patch_of_lines&, int, dtype, double*);
template void read_patch(const on_cpu::patch_of_lines&, int, dtype, dbldbl*);
template void read_patch(const on_cpu::patch_of_lines&, int, dtype, complex<float>*);
template void read_patch(const on_cpu::patch_of_lines&, int, dtype, complex<double>*);

}  // namespace warpfold::python
