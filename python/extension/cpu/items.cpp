#include "cpu/items.hpp"

#include <warpfold/hw/host/halves.hpp>

#include "arrays/results.hpp"

namespace warpfold::python {
namespace {

/// Arrays on the host may be less aligned than their items, and a bool's byte may hold anything.
template <class From, class To>
void convert_item(const char* from, char* to) {
  stl::conditional_t<is_bool<From>, uint8_t, From> item;
  hw::copy_bytes(&item, from, sizeof item);
  const To converted = convert<To>(convert<From>(item));
  hw::copy_bytes(to, &converted, sizeof converted);
}

/// The conversions of usual calls, which alone are worth compiling for vectors.
template <class From, class To>
constexpr bool is_usual =
    (is_real<From> && is_real<To> && (sizeof(From) == 4 || sizeof(To) == 4)) ||
    ((is_integer<From> || is_bool<From>) && is_integer<To>);

template <class From, class To>
void convert_rows(on_cpu::item_rows from, on_cpu::item_rows to, on_cpu::grid_shape shape) {
  const auto loops = [=] {
    for (int row = 0; row < shape.rows; ++row) {
      const char* const source = from.at + row * from.pitch;
      char* const target = to.at + row * to.pitch;
      int64_t i = 0;
      if constexpr (is_one_of<__half, From, To> && is_one_of<float, From, To>) {
        i = hw::convert_some_halves < sizeof(To) == 4 > (source, target, shape.columns);
      }
      WF_INDEPENDENT
      for (; i < shape.columns; ++i) {
        convert_item<From, To>(source + i * sizeof(From), target + i * sizeof(To));
      }
    }
  };
  if constexpr (is_usual<From, To>) {
    hw::with_vectors(loops);
  } else {
    loops();
  }
}

template <class Wide>
using readable_as = stl::conditional_t<
    is_complex<Wide>, joined<ordered_types, complex_types>,
    stl::conditional_t<stl::is_same_v<Wide, int32_t>,
                       type_list<bool, int8_t, int16_t, uint8_t, uint16_t>, ordered_types>>;

bool is_integer_dtype(dtype type) { return type >= dtype::int8 && type <= dtype::uint64; }

}  // namespace

template <class Wide>
on_cpu::item_converter converter_for(dtype stored, bool is_written) {
  if (stored == dtype_of<Wide>) return nullptr;
  if (is_integer<Wide> && is_integer_dtype(stored) && bytes_of(stored) == sizeof(Wide))
    return nullptr;
  on_cpu::item_converter found = nullptr;
  if (is_written) {
    with_type(outputs_of<Wide>{}, without_sign(stored),
              [&](auto tag) { found = convert_rows<Wide, typename decltype(tag)::type>; });
  } else {
    with_type(readable_as<Wide>{}, stored,
              [&](auto tag) { found = convert_rows<typename decltype(tag)::type, Wide>; });
  }
  return found;
}

template on_cpu::item_converter converter_for<bool>(dtype, bool);
template on_cpu::item_converter converter_for<int32_t>(dtype, bool);
template on_cpu::item_converter converter_for<int64_t>(dtype, bool);
template on_cpu::item_converter converter_for<float>(dtype, bool);
template on_cpu::item_converter converter_for<double>(dtype, bool);
template on_cpu::item_converter converter_for<dbldbl>(dtype, bool);
template on_cpu::item_converter converter_for<complex<float>>(dtype, bool);
template on_cpu::item_converter converter_for<complex<double>>(dtype, bool);

}  // namespace warpfold::python
