// Products of reals with no separate exponent. They take a tenth of the time, and have the same
// bits wherever no partial product leaves the normal range. So a call tries them first.
#pragma once

#include <limits>

#include "errors.hpp"
#include "folds/cpu.hpp"

namespace warpfold::python {

/// A product that underflows becomes NaN, so one that is finite has met no trouble on its way.
template <class Real>
struct unscaled_product {
  using accumulator = Real;
  using value = Real;
  static constexpr bool is_plain = true;

  /// Of numbers or vectors.
  template <class Reals>
  static void extend(Reals& left, const Reals& right) {
    left *= right;
    if constexpr (stl::is_same_v<Reals, Real>) {
      word bits;
      mark_underflow(left, bits);
    } else {
      // g++ drops the attribute from an alias, and from a template's argument that is not deduced.
      // NOLINTNEXTLINE(modernize-use-using)
      typedef word words __attribute__((vector_size(sizeof(Reals))));
      words bits;
      mark_underflow(left, bits);
    }
  }

  static Real lift(Real item) { return item; }
  static Real identity() { return 1; }
  template <class Out>
  static Out result(Real product) {
    return product;
  }

 private:
  using word = unsigned_like<Real>;

  /// It compares bits, since g++ 12 compares wide vectors of reals lane by lane.
  template <class Reals, class Words>
  static void mark_underflow(Reals& products, Words& bits) {
    static_assert(sizeof bits == sizeof products);
    constexpr int sign = 8 * sizeof(Real) - 1;
    constexpr word tiny = word{1} << std::numeric_limits<Real>::digits;  // twice the least normal
    hw::copy_bytes(&bits, &products, sizeof bits);
    bits |= -(((bits & ~(word{1} << sign)) - tiny) >> sign);  // all ones are a NaN
    hw::copy_bytes(&products, &bits, sizeof bits);
  }
};

}  // namespace warpfold::python

template <class Real>
struct warpfold::detail::on_cpu::vector_math<warpfold::python::unscaled_product<Real>>
    : warpfold::python::unscaled_product<Real> {
  static constexpr bool exists = true;
};

namespace warpfold::python {

struct product_out_of_range {};

template <class Form>
void write_finite_products(const void* formula, const on_cpu::staged_patch& patch,
                           const on_cpu::value_grid& values) {
  using math = typename Form::math;
  using real = typename math::value;
  on_cpu::grid_shape shape = patch.shape();
  if (values.pitch == shape.columns) shape = {1, shape.rows * shape.columns};
  const auto check = [shape](int /*row*/, on_cpu::typed_grid<math> products) {
    unsigned_like<real> faults = 0;
    for (int i = 0; i < shape.columns; ++i) {
      faults |= hw::absolute(products[i]) <= std::numeric_limits<real>::max() ? 0 : 1;
    }
    if (faults != 0) throw product_out_of_range{};
  };
  on_cpu::for_each_row<math>(shape.rows, check, values);
  on_cpu::write_outputs<Form, typename Form::item_outputs>(formula, patch, values);
}

/// False if the call is still to be done. Its inputs are then as they were.
template <class Real>
bool try_unscaled_product(cpu& on, const line_set& lines, const fold_call& call) {
  if (call.marks.array.is_given() || lines.arrays[fold_operands::init].is_given() ||
      call.lines.input().data == call.lines.output().data) {
    return false;
  }
  using form = scan_form<fold_formula<unscaled_product<Real>>, Real, Real, Real, none>;
  auto access = access_to<form>(lines, call);
  access.write_items = access.write_totals = write_finite_products<form>;
  try {
    require(fold_with<unscaled_product<Real>>(on, lines, call, access));
  } catch (const product_out_of_range&) {
    return false;
  }
  return true;
}

}  // namespace warpfold::python
