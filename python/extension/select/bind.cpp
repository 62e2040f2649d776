// _core.select: its checks, and its launches on either backend.
#include <cstring>
#include <kernels/select.hpp>
#include <warpfold/algorithm/select/cpu.hpp>
#include <warpfold/algorithm/select/plan.hpp>

#include "arrays/typed.hpp"
#include "dispatch.hpp"

namespace warpfold::python {

template <>
inline constexpr const char* header_of<clear_unused_kernel> = "select.hpp";

namespace {

namespace nb = nanobind;

constexpr std::string_view selection_names[] = {"selection::select", "selection::partition",
                                                "selection::unique"};

/// Items that are only moved, or compared bit for bit, share the kernel of their size.
using moved_types = type_list<uint8_t, uint16_t, uint32_t, uint64_t, complex<double>>;
using compared_types = joined<moved_types, real_types, type_list<complex<float>>>;

dtype kernel_type(selection which, dtype item) {
  const size_t bytes = bytes_of(item);
  if ((which == selection::unique && item > dtype::uint64) || bytes > sizeof(uint64_t)) return item;
  return dtype(int(dtype::uint8) + hw::highest_bit(uint32_t(bytes)));
}

struct select_call : formula_call {
  enum { x, out, mask, count };
  static constexpr declaration operands{
      "select",
      {reads(per::item, "x", "x"), writes(per::item, "out", "out"),
       reads(per::item, "mask", "mask"), writes(per::line, "count", "count")}};

  selection which;
  dtype item;

  select_call(selection kind_of_call, dtype type)
      : formula_call(operands), which(kind_of_call), item(kernel_type(which, type)) {}

  select_arrays untyped() const {
    const count_output kept{arrays[count].data, arrays[count].item_bytes == sizeof(int64_t)};
    return {input().data, arrays[mask].data, output().data, input().items(),
            select_pass{output().items(), kept}};
  }
  clear_unused_kernel clearing() const {
    return {output().data, output().items(), int64_t(bytes_of(item)), untyped().pass.count};
  }
};

status check(const select_call& call) {
  const strided& count = call.arrays[select_call::count];
  for (const strided& array : call.arrays) {
    const bool is_dense = array.rank == 1 && (array.extents[0] <= 1 || array.strides[0] == 1);
    if (array.is_given() && !is_dense && &array != &count) {
      return failure(errc::invalid_argument, "%s must be a dense 1-D array", array.name);
    }
  }
  if (count.item_bytes < sizeof(int64_t) && call.input().items() > highest_integer<int32_t>()) {
    return invalid_argument("x has more items than a count of 32 bits can count");
  }
  if (call.which == selection::unique) return {};
  return check_same_shape(call.arrays[select_call::mask], call.input());
}

status run(gpu_turn& on, const select_call& call) {
  const bool is_partition = call.which == selection::partition;
  const size_t bytes = greater(bytes_of(call.item), narrowest_selected(is_partition));
  select_arrays arrays = call.untyped();
  const select_problem problem{arrays.length, bytes, size_t(buffer_bytes_for(bytes)),
                               call.which == selection::unique ? 0 : sizeof(bool), is_partition};
  const kernel_name name{
      "select.hpp",
      instance("selected_items", selection_names[int(call.which)], spelling_of(call.item)),
      {}};
  WF_DETAIL_TRY(launch_select(on, problem, arrays.pass,
                              [&](const auto& shape, const auto& schedule, const auto& pass) {
                                arrays.pass = pass;
                                return on.launch(shape, name, select_arguments{schedule, arrays});
                              }));

  const clear_unused_kernel clearing = call.clearing();
  if (is_partition || clearing.room == 0) return {};
  constexpr int threads = clear_unused_kernel::max_threads;
  const int most_blocks = 8 * driver<gpu_turn>::traits(on).multiprocessors;
  const auto blocks =
      lesser<int64_t>(clearing.end() / (threads * hw::chunk_bytes) + 1, most_blocks);
  return driver<gpu_turn>::launch(on, {unsigned(blocks), threads}, clearing);
}

template <selection Which, class Types>
status run_among(cpu& on, const select_call& call) {
  status outcome;
  with_type(Types{}, call.item, [&](auto tag) {
    outcome = on_cpu::select_items(
        driver<cpu>::team(on), select_job_of<Which, typename decltype(tag)::type>(call.untyped()),
        Which == selection::partition);
  });
  return outcome;
}

status run(cpu& on, const select_call& call) {
  if (call.which == selection::partition) {
    return run_among<selection::partition, moved_types>(on, call);
  }
  WF_DETAIL_TRY((call.which == selection::select
                     ? run_among<selection::select, moved_types>(on, call)
                     : run_among<selection::unique, compared_types>(on, call)));
  const clear_unused_kernel unused = call.clearing();
  if (unused.begin() != unused.end()) {
    std::memset(static_cast<char*>(unused.out) + unused.begin(), 0,
                size_t(unused.end() - unused.begin()));
  }
  return {};
}

void select_by(selection which, dtype item, dtype counter, nb::handle x, nb::handle mask,
               nb::handle out, nb::handle count, nb::handle queue) {
  if (counter != dtype::int32 && counter != dtype::int64) refuse_dtype(counter);
  select_call call(which, item);
  call_arrays arrays;
  call.arrays[select_call::x] = arrays.read("x", x, item);
  call.arrays[select_call::mask] = arrays.read("mask", mask, dtype::boolean);
  call.arrays[select_call::out] = arrays.read("out", out, item);
  call.arrays[select_call::count] = arrays.read("count", count, counter);
  require(check(call));
  dispatch(arrays, queue, call, [](auto& on, const select_call& it) { return run(on, it); });
}

}  // namespace

void bind_select(nb::module_& module) {
  nb::enum_<selection>(module, "Selection")
      .value("select", selection::select)
      .value("partition", selection::partition)
      .value("unique", selection::unique);
  const auto value = nb::arg();
  const auto maybe = nb::arg().none();
  module.def("select", select_by, value, value, value, value, maybe, value, value, maybe);
}

}  // namespace warpfold::python
