// The types that an accumulator's results may be written as.
#pragma once

#include "arrays/typed.hpp"

namespace warpfold::python {

/// Integer results are truncated, so only their size matters.
using integer_sizes = type_list<uint8_t, uint16_t, uint32_t, uint64_t>;

inline dtype without_sign(dtype type) {
  const bool is_signed = type >= dtype::int8 && type <= dtype::int64;
  return is_signed ? dtype(int(type) - int(dtype::int8) + int(dtype::uint8)) : type;
}

template <class Acc>
using outputs_of = stl::conditional_t<
    is_bool<Acc>, type_list<bool>,
    stl::conditional_t<
        is_integer<Acc>, integer_sizes,
        stl::conditional_t<is_complex<Acc>, complex_types,
                           stl::conditional_t<is_real<Acc>, real_types, type_list<double, Acc>>>>>;

}  // namespace warpfold::python
