// _core.bucket and _core.check_order.
#include <kernels/items.hpp>
#include <warpfold/algorithm/index/launch.hpp>

#include "arrays/segments.hpp"
#include "dispatch.hpp"

namespace warpfold::python {

template <>
inline constexpr const char* header_of<count_digits_kernel> = "bucket.hpp";
template <>
inline constexpr const char* header_of<sum_counts_kernel> = "bucket.hpp";
template <>
inline constexpr const char* header_of<scatter_kernel> = "bucket.hpp";
template <>
inline constexpr const char* header_of<find_offsets_kernel> = "bucket.hpp";
template <>
inline constexpr const char* header_of<one_tile_kernel> = "bucket.hpp";
template <>
inline constexpr const char* header_of<order_check_kernel> = "bucket.hpp";

namespace {

namespace nb = nanobind;

constexpr declaration no_formula{};

integer_list list_in(const strided& array) { return {array.data, int(array.item_bytes)}; }

/// A formula_call, since a recording knows where one has its arrays.
struct bucket_call : formula_call {
  enum { index, items, sorted, bin_offsets };

  bucket_call() : formula_call(no_formula) {}

  bool is_signed = false;
};

void bucket(nb::handle queue, nb::handle index, dtype index_type, nb::handle items,
            nb::handle sorted, dtype sorted_type, nb::handle offsets) {
  call_arrays arrays;
  bucket_call call;
  const strided& keys = call.arrays[bucket_call::index] = arrays.read("index", index, index_type);
  if (!is_integer_dtype(index_type) || !is_dense_vector(keys)) {
    throw std::invalid_argument("index must be a dense 1-D array of integers");
  }
  call.is_signed = index_type <= dtype::int64;
  call.arrays[bucket_call::items] = arrays.read("x", items, sorted_type);
  call.arrays[bucket_call::sorted] = arrays.read("order", sorted, sorted_type);
  call.arrays[bucket_call::bin_offsets] = read_places(arrays, "offsets", offsets);
  for (const int k : {bucket_call::items, bucket_call::sorted}) {
    if (call.arrays[k].is_given()) require(check_same_shape(keys, call.arrays[k]));
  }
  call.bins = call.arrays[bucket_call::bin_offsets].extents[0] - 1;
  require(check_bucket_sizes(keys.extents[0], call.bins));
  dispatch(arrays, queue, call, [](auto& on, const bucket_call& it) {
    const strided* const of = it.arrays;
    return run_bucket(
        on, {list_in(of[bucket_call::index]), it.is_signed, of[bucket_call::index].extents[0],
             it.bins, list_in(of[bucket_call::items]), list_in(of[bucket_call::sorted]),
             list_in(of[bucket_call::bin_offsets])});
  });
}

void check_order_of(nb::handle queue, nb::handle order, nb::handle offsets, int64_t length) {
  call_arrays arrays;
  formula_call call(no_formula);
  call.axis = 0;
  call.arrays[main_input].extents[0] = length;
  call.order = read_places(arrays, "order", order);
  call.offsets = read_places(arrays, "offsets", offsets);
  call.offsets_must_span = true;
  require(check_order_sizes(length, call.positions(), call.segments()));
  dispatch(arrays, queue, call, [](auto& on, const formula_call& it) {
    return check_order(on, order_of(it), offsets_of(it), true);
  });
}

}  // namespace

void bind_index(nb::module_& module) {
  const auto value = nb::arg();
  const auto maybe = nb::arg().none();
  module.def("bucket", bucket, maybe, value, value, maybe, value, value, value);
  module.def("check_order", check_order_of, maybe, value, value, value);
}

}  // namespace warpfold::python
