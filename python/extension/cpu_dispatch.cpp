#include "cpu_dispatch.hpp"

namespace warpfold::python {

void bind_cpu(nanobind::module_& module) {
  module.def("cpu_threads", detail::on_cpu::hardware_threads);
}

}  // namespace warpfold::python
