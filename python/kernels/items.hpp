// The item types that C++ lacks, with no need of the toolkit's headers.
#pragma once

#include <warpfold/number/double_word/operators.hpp>
#include <warpfold/number/short_float_bits.hpp>
#include <warpfold/op/double_word_product.hpp>

namespace warpfold::python {

// NOLINTNEXTLINE(google-build-using-namespace): the package is a part of the library
using namespace detail;
using stl::int16_t;
using stl::int8_t;

/// Its operators are for the caller's expressions.
template <class Real>
struct alignas(2 * sizeof(Real)) complex {
  Real re, im;

  complex() = default;
  WF_INLINE complex(Real real_part, Real imaginary_part = 0) : re(real_part), im(imaginary_part) {}

  WF_INLINE Real real() const { return re; }
  WF_INLINE Real imag() const { return im; }

  friend WF_INLINE complex operator+(complex a, complex b) { return detail::add(a, b); }
  friend WF_INLINE complex operator-(complex a, complex b) { return a + complex(-b.re, -b.im); }
  friend WF_INLINE complex operator*(complex a, complex b) { return detail::multiply(a, b); }
  friend WF_INLINE bool operator==(complex a, complex b) { return a.re == b.re && a.im == b.im; }
  friend WF_INLINE bool operator!=(complex a, complex b) { return !(a == b); }
};

}  // namespace warpfold::python
