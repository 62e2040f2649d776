// warpfold._core. _core.pyi describes it.
#include "dispatch.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;
using detail::check_cuda;
using detail::volume;

nb::tuple cuda_versions() {
  int driver = 0;
  require(check_cuda(cudaDriverGetVersion(&driver), "ask for the driver's version"));
  return nb::make_tuple(driver, CUDART_VERSION);
}

nb::list gpus() {
  int count = 0;
  require(check_cuda(cudaGetDeviceCount(&count), "count the GPUs"));
  nb::list names;
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp gpu{};
    require(check_cuda(cudaGetDeviceProperties(&gpu, device), "query the device"));
    names.append(nb::str("{}, sm_{}{}").format(+gpu.name, gpu.major, gpu.minor));
  }
  return names;
}

void wait(int device, uintptr_t stream) {
  const without_gil released;
  const device_turn current(device);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python has a stream as a number
  require(check_cuda(cudaStreamSynchronize(reinterpret_cast<cudaStream_t>(stream)), "finish"));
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

}  // namespace
}  // namespace warpfold::python

NB_MODULE(_core, module) {
  namespace python = warpfold::python;
  module.attr("max_rank") = warpfold::max_rank;
  module.def("cuda_versions", python::cuda_versions);
  module.def("gpus", python::gpus);
  module.def("wait", python::wait);
  module.def("rehearse", python::rehearse);
  module.def("rehearse_shapes", python::rehearse_shapes);
  python::bind_cpu(module);
  python::bind_tables(module);
  python::bind_workbench(module);
  python::bind_folds(module);
  python::bind_rows(module);
  python::bind_shards(module);
}
