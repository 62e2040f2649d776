// Converts between the dtypes of arrays and the few wide types that formulas are compiled for.
#pragma once

#include <warpfold/algorithm/axis/cpu_access.hpp>

#include "arrays/typed.hpp"

namespace warpfold::python {

/// Wide is bool, int32_t, int64_t, float, double, dbldbl or a complex. Null if the items need no
/// conversion.
template <class Wide>
on_cpu::item_converter converter_for(dtype stored, bool is_written);

template <class Wide>
void convert_array(on_cpu::item_format& format, dtype stored, bool is_written) {
  format = {sizeof(Wide), alignof(Wide), format.shift, int(bytes_of(stored)),
            converter_for<Wide>(stored, is_written)};
}

/// Gives a reduction its loops for items of type Acc, or for a usual narrower dtype its own.
template <class Math>
void choose_wide_folds(on_cpu::line_access& access, dtype stored) {
  using acc = typename Math::accumulator;
  const auto consider = [&](auto tag) {
    using item = typename decltype(tag)::type;
    if constexpr (on_cpu::has_wide_folds<Math, item>) {
      if (stored != dtype_of<item> && !stl::is_same_v<item, acc>) return;
      access.of_items = on_cpu::wide_folds_of<Math, item>();
      access.folds_stored_items = stored == dtype_of<item>;
    }
  };
  consider(type_tag<acc>{});
  if constexpr (stl::is_same_v<acc, float>) {
    consider(type_tag<__half>{});
    consider(type_tag<__nv_bfloat16>{});
  } else if constexpr (stl::is_same_v<acc, int32_t>) {
    consider(type_tag<int8_t>{});
    consider(type_tag<uint8_t>{});
    consider(type_tag<int16_t>{});
  }
}

/// For arrays of these dtypes, where the Form has wide types.
template <class Form, int... K>
on_cpu::line_access converting_access(const line_set& lines, const dtype* types,
                                      operand_list<K...> /*arrays*/) {
  static constexpr typename Form::formula formula{};
  on_cpu::line_access access = on_cpu::access_for<Form>(lines, formula);
  ((lines.arrays[K].is_given()
        ? convert_array<typename Form::template type<K>>(access.formats[K], types[K],
                                                         Form::template array<K>.is_written)
        : void()),
   ...);
  using math = typename Form::math;
  if constexpr (only_lifts_input<typename Form::formula> && on_cpu::is_cheap<math>) {
    choose_wide_folds<math>(access, types[main_input]);
  }
  return access;
}

}  // namespace warpfold::python
