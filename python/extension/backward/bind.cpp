// _core.backward: reads and checks the operands of a backward call along an axis.
#include <nanobind/stl/string_view.h>

#include "backward/call.hpp"
#include "dispatch.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;
using operands = backward_operands;

class operand_reader {
 public:
  explicit operand_reader(const nb::dict& given) : given_(given) {}

  /// Not given, if it is left out or None.
  strided read(const char* name, dtype& type) {
    if (name == nullptr || !given_.contains(name) || given_[name].is_none()) return {};
    const auto pair = nb::cast<nb::tuple>(given_[name]);
    type = nb::cast<dtype>(pair[1]);
    return arrays.read(name, pair[0], type);
  }

  /// Of at least that many bytes.
  strided read_integers(const char* name, size_t least_bytes) {
    dtype type{};
    const strided array = read(name, type);
    if (array.is_given() && (type > dtype::uint64 || bytes_of(type) < least_bytes))
      refuse_dtype(type);
    return array;
  }

  call_arrays arrays;

 private:
  const nb::dict& given_;
};

void read_arrays(operand_reader& reader, typed_backward_call& call, size_t summary_bytes) {
  for (int k = 0; k < operands::summary; ++k) {
    const char* const name = call.declared->arrays[k].name;
    call.arrays[k] = reader.read(name, call.types[k]);
    if (!call.arrays[k].is_given())
      throw std::invalid_argument(std::string(name) + " is not given");
    if (call.types[k] <= dtype::uint64 ||
        is_complex_dtype(call.types[k]) != is_complex_dtype(call.accumulator)) {
      refuse_dtype(call.types[k]);
    }
  }
  const operand& declared = call.declared->arrays[operands::summary];
  strided& summaries = call.arrays[operands::summary];
  if (declared.is_index) {
    summaries = reader.read_integers(declared.name, 4);
    return;
  }
  dtype type{};
  summaries = reader.read(declared.name, type);
  if (summaries.is_given() && summaries.item_bytes != summary_bytes) refuse_dtype(type);
}

void read_segments(operand_reader& reader, typed_backward_call& call, bool summarizes) {
  call.offsets = reader.read_integers("offsets", 4);
  if (call.offsets.is_given() &&
      (call.offsets.rank != 1 || (call.offsets.extents[0] > 1 && call.offsets.strides[0] != 1))) {
    throw std::invalid_argument("offsets must be a dense 1-D array");
  }
  const bool is_scan = call.declared->arrays[operands::gradient].scope == per::item;
  const char* const names[] = {"flags", "keys", "bins"};
  for (const auto are : {item_marks::flags, item_marks::keys, item_marks::bins}) {
    const bool are_bins = are == item_marks::bins;
    const strided marks = reader.read_integers(names[are], are_bins ? 4 : 1);
    if (!marks.is_given()) continue;
    if (call.is_divided() || are_bins == is_scan || summarizes) {
      throw std::invalid_argument(std::string(names[are]) + " does not apply to this call");
    }
    call.marks = marks;
    call.marks_are = are;
  }
}

/// Every array has the input's rank, and `axis` is the first of the `span`.
void backward(std::string_view formula, nb::handle queue, const nb::dict& given, dtype accumulator,
              double scalar, int axis, int span, bool reverse, bool exclusive) {
  const declaration* declared = nullptr;
  size_t summary_bytes = 0;
  const bool exists = with_backward_formula(formula, accumulator, [&](auto tag) {
    using named = typename decltype(tag)::type;
    declared = &named::declared;
    if constexpr (std::is_base_of_v<spread_formula, named>) {
      if (is_given<typename named::summarizer>)
        summary_bytes = sizeof(typename named::summary_type);
    }
  });
  if (!exists) throw std::invalid_argument("there is no formula " + std::string(formula));
  typed_backward_call call(*declared);
  call.accumulator = accumulator;
  call.scalars[0] = scalar;
  call.axis = axis;
  call.is_reverse = reverse;
  call.is_exclusive = exclusive;

  operand_reader reader(given);
  read_arrays(reader, call, summary_bytes);
  read_segments(reader, call, summary_bytes != 0 && !call.arrays[operands::summary].is_given());
  join_span(call, span, call.is_divided());
  if (call.marks_are == item_marks::bins) call.bins = call.gradient().extents[call.axis];
  require(check_backward(call));
  if (call.output().is_empty()) return;
  if (call.offsets.is_given() && reader.arrays.device() == host_device) {
    require(check_offsets_now(offsets_of(call), true));
  }
  dispatch(reader.arrays, queue, call,
           [](auto& on, const typed_backward_call& it) { return run(on, it); });
}

}  // namespace

void bind_backward(nb::module_& module) {
  const auto value = nb::arg();
  module.def("backward", backward, value, nb::arg().none(), value, value, value, value, value,
             value, value);
}

}  // namespace warpfold::python
