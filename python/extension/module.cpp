// warpfold._core. _core.pyi describes it.
#include <warpfold/runtime/fault_report.hpp>

#include "dispatch.hpp"
#include "gpu/faults.hpp"
#include "without_gil.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;
using detail::volume;

nb::list gpus() {
  nb::list names;
  for (int device = 0; device < count_devices(); ++device) {
    const int architecture = read_traits(device).architecture;
    names.append(nb::str("{}, sm_{}").format(name_of_device(device).c_str(), architecture));
  }
  return names;
}

nb::tuple gpu_model(int device) {
  const detail::device_traits gpu = read_traits(device);
  return nb::make_tuple(name_of_device(device).c_str(), gpu.architecture, gpu.multiprocessors,
                        gpu.memory_bus_bits);
}

void wait(int device, uintptr_t stream, bool reports_faults) {
  const stream_place place(device, pointer_at<CUstream>(stream));
  const CUresult code = [&] {
    const without_gil released;
    const context_scope scope(place.context);
    return cuda().cuStreamSynchronize(place.stream);
  }();
  if (reports_faults) report_faults(place, "");  // which names the cause of a trap
  require(code, "finish");
}

/// For Python's `with`.
struct primary_context {
  explicit primary_context(int index) : device(index) {}

  int device;
  std::optional<context_scope> scope;
};

void at_exit() {
  stop_watching_graphs();
  print_unreported_faults();
}

std::vector<rehearsed_launch> launches_of(const nb::callable& calls) {
  rehearsed.emplace();
  try {
    calls();
  } catch (...) {
    rehearsed.reset();
    throw;
  }
  return std::exchange(rehearsed, std::nullopt).value_or(std::vector<rehearsed_launch>{});
}

nb::list rehearse(const nb::callable& calls) {
  nb::list sources;
  for (const rehearsed_launch& launch : launches_of(calls)) sources.append(launch.source.c_str());
  return sources;
}

nb::list rehearse_shapes(const nb::callable& calls) {
  nb::list shapes;
  for (const auto& [source, shape] : launches_of(calls)) {
    shapes.append(nb::make_tuple(volume(shape.grid), volume(shape.block), shape.shared_bytes));
  }
  return shapes;
}

void bind_dtypes(nb::module_& module) {
  nb::enum_<dtype> bound(module, "DType", nb::is_arithmetic());
  for (const dtype_facts& facts : all_dtypes) {
    bound.value(std::string(facts.name).c_str(), dtype(&facts - all_dtypes));
  }
  module.def("spelling_of", [](dtype type) {
    return nb::str(spelling_of(type).data(), spelling_of(type).size());
  });
}

}  // namespace
}  // namespace warpfold::python

NB_MODULE(_core, module) {
  namespace python = warpfold::python;
  module.attr("max_rank") = warpfold::max_rank;
  nanobind::module_::import_("atexit").attr("register")(nanobind::cpp_function(python::at_exit));
  module.def("driver_version", python::driver_version);
  module.def("gpu_model", python::gpu_model);
  module.def("gpus", python::gpus);
  module.def("wait", python::wait, nanobind::arg(), nanobind::arg(),
             nanobind::arg("reports_faults") = true);
  module.def("report_faults", [](int device, uintptr_t stream) {
    python::report_faults({device, python::pointer_at<CUstream>(stream)},
                          warpfold::detail::in_earlier_call);
  });
  module.def("defer_faults",
             [](bool defers) { return std::exchange(python::defers_faults, defers); });
  using python::primary_context;
  nanobind::class_<primary_context>(module, "PrimaryContext")
      .def(nanobind::init<int>())
      .def("__enter__",
           [](primary_context& it) {
             it.scope.emplace(python::gpu_device::numbered(it.device).primary);
           })
      .def("__exit__",
           [](primary_context& it, const nanobind::args& /*error*/) { it.scope.reset(); });
  module.def("rehearse", python::rehearse);
  module.def("rehearse_shapes", python::rehearse_shapes);
  python::bind_dtypes(module);
  python::bind_cpu(module);
  python::bind_tables(module);
  python::bind_workbench(module);
  python::bind_folds(module);
  python::bind_formulas(module);
  python::bind_index(module);
  python::bind_backward(module);
  python::bind_keeping(module);
  python::bind_logprobs(module);
  python::bind_select(module);
  python::bind_shards(module);
  python::bind_xla(module);
  python::bind_short_cuts(module);
}
