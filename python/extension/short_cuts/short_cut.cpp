#include "short_cuts/short_cut.hpp"

#include <algorithm>

#include "dispatch.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;

/// Tensors that start at one address were checked when the call was recorded.
bool may_write(const short_cut& way, const call_key& key, const tensor_library& library) {
  static const nb::handle is_inference = PyUnicode_InternFromString("is_inference");
  const int out = way.written;
  if (nb::cast<bool>(nb::handle(key.tensors()[out]).attr(is_inference)()) &&
      !nb::cast<bool>(library.in_inference_mode())) {
    return false;
  }
  const auto start = [&](int k) { return reinterpret_cast<uintptr_t>(key.addresses()[k]); };
  for (int k = 0; k < key.tensor_count(); ++k) {
    if (start(k) != start(out) && start(k) < start(out) + way.spans[out] &&
        start(out) < start(k) + way.spans[k]) {
      return false;
    }
  }
  return true;
}

void run_on_gpu(const short_cut& way, const buffer_addresses& buffers,
                const tensor_library& library) {
  auto* const stream = pointer_at<CUstream>(nb::cast<uintptr_t>(library.current_stream(way.gpu)));
  const stream_place place(nb::cast<int>(way.gpu), stream);
  if (way.pattern != nullptr && way.pattern->suits(buffers, place)) {
    way.pattern->launch(buffers, place);
    return;
  }
  const auto tables = tables_in_use();
  const allocator scratch(library.allocator);
  bool may_keep = way.recorded.calls.size() == 1 && place.is_in_primary_context();
  for (const auto& call : way.recorded.calls) {
    gpu_turn on(place.device.index, stream, scratch);
    if (tables != nullptr) on.follow(*tables);
    require(call->run(on, buffers));
    on.finish();
    may_keep = may_keep && !on.depends_on_stream();
  }
  if (may_keep && !std::exchange(way.has_sought_pattern, true)) {
    way.pattern = launch_pattern::of(*way.recorded.calls.front(), buffers, place, scratch);
  }
}

void run_on_cpu(const short_cut& way, const buffer_addresses& buffers, const call_key& key) {
  call_arrays arrays;  // which tells how many threads to use
  arrays.read("x", key.tensors()[way.largest], way.largest_type);
  for (const auto& call : way.recorded.calls) {
    dispatch_to_cpu(arrays, [&](cpu& on) { return call->run(on, buffers); });
  }
}

}  // namespace

nb::object short_cut::follow(const call_key& key, const tensor_library& library) const {
  if (rehearsed || (written >= 0 && !may_write(*this, key, library))) return {};
  if (!gpu.is_none() && !library.current_gpu().equal(gpu)) return {};  // where results are made

  const size_t inputs = key.tensor_count();
  buffer_addresses buffers(inputs + allocations.size());
  std::copy_n(key.addresses(), inputs, buffers.begin());
  const auto made = nb::steal<nb::tuple>(PyTuple_New(Py_ssize_t(allocations.size())));
  if (!made.is_valid()) throw nb::python_error();
  for (size_t k = 0; k < allocations.size(); ++k) {
    nb::object result = allocations[k]();
    const dlpack::tensor described = describe("a result", result);
    buffers[inputs + k] = static_cast<char*>(described.data) + described.byte_offset;
    PyTuple_SetItem(made.ptr(), Py_ssize_t(k), result.release().ptr());
  }
  if (gpu.is_none()) {
    run_on_cpu(*this, buffers, key);
  } else {
    run_on_gpu(*this, buffers, library);
  }
  if (finish.is_none()) return made[0];

  PyObject* all[1 + call_key::max_tensors] = {made.ptr()};
  std::copy_n(key.tensors(), inputs, all + 1);
  PyObject* const finished = PyObject_Vectorcall(finish.ptr(), all, 1 + inputs, nullptr);
  if (finished == nullptr) throw nb::python_error();
  return nb::steal(finished);
}

}  // namespace warpfold::python
