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
  return access;
}

}  // namespace warpfold::python
