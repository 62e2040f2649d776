#include "cpu/dispatch.hpp"

#include <pthread.h>

#include <warpfold/hw/host/vectors.hpp>

#include "arrays/dlpack.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;

/// Smaller arrays are done before a second thread would wake, so their calls ask for no count.
constexpr int64_t min_shared_items = 1 << 15;

// Each is 0 until it is known.
std::atomic<int> chosen_threads{0};
std::atomic<int> default_threads{0};

int count_threads(bool is_for_tensors) {
  if (const int chosen = chosen_threads; chosen != 0) return chosen;
  if (is_for_tensors) return nb::cast<int>(nb::module_::import_("torch").attr("get_num_threads")());
  if (default_threads == 0) default_threads = detail::on_cpu::default_threads();
  return default_threads;
}

/// NumPy exports buffers, and JAX capsules. PyTorch exports the tensor itself, or in older versions
/// a capsule too, which does not say whose it is.
bool is_tensor(nb::handle exported) {
  if (!PyCapsule_CheckExact(exported.ptr())) return PyObject_CheckBuffer(exported.ptr()) == 0;
  const nb::handle torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  return torch.is_valid() && nb::hasattr(torch, "Tensor") &&
         !nb::hasattr(torch.attr("Tensor"), dlpack::exchange_attribute);
}

}  // namespace

int threads_for(int64_t items) { return items < min_shared_items ? 1 : count_threads(false); }

int threads_for(const call_arrays& arrays) {
  if (arrays.most_host_items() < min_shared_items) return 1;
  return count_threads(is_tensor(arrays.first_exported()));
}

void bind_cpu(nb::module_& module) {
  find_main_thread();
  // A forked worker may be given other cores than its parent, or another setting.
  if (pthread_atfork(nullptr, nullptr, [] { default_threads = 0; }) != 0) throw std::bad_alloc();
  module.def("cpu_threads", count_threads, nb::arg("is_for_tensors") = false);
  module.def("set_cpu_threads", [](int count) { chosen_threads = count; });
  module.def("allow_wide_vectors", [](bool is_allowed) {
    return detail::hw::uses_wide_vectors = is_allowed && detail::hw::has_wide_vectors();
  });
}

}  // namespace warpfold::python
