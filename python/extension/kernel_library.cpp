#include "kernel_library.hpp"

#include <nanobind/nanobind.h>

#include <mutex>
#include <unordered_map>
#include <warpfold/backend/gpu_scratch.hpp>

#include "errors.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;

std::string compile(const std::string& source, int architecture) {
  const nb::gil_scoped_acquire gil;
  const auto cubin = nb::cast<nb::bytes>(
      nb::module_::import_("warpfold._compiler").attr("cubin_for")(source.c_str(), architecture));
  return {cubin.c_str(), cubin.size()};
}

/// Libraries serve every device, and stay loaded, since a graph may hold their kernels.
const void* load(const std::string& cubin) {
  const detail::relaxed_capture relaxed;
  cudaLibrary_t library = nullptr;
  require(detail::check_cuda(
      cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
      "load a kernel"));
  cudaKernel_t kernel = nullptr;
  require(detail::check_cuda(cudaLibraryEnumerateKernels(&kernel, 1, library), "find a kernel"));
  return kernel;
}

}  // namespace

std::string source_of(const kernel_name& name, std::size_t functor_bytes) {
  std::string source = "#include <warpfold/hw/cuda/entry.hpp>\n#include <kernels/";
  source.append(name.header).append(">\nnamespace warpfold::python {\n");
  if (!name.expression.empty()) {
    source.append("struct expression {\n")
        .append("template <class T> __device__ T operator()(T a, T b) const { return T(\n")
        .append("#line 1 \"op\"\n")
        .append(name.expression)
        .append("\n); } };\n#line 1 \"kernel\"\n");
  }
  return source.append("using kernel = ")
      .append(name.type)
      .append(";\nstatic_assert(sizeof(kernel) == ")
      .append(std::to_string(functor_bytes))
      .append(
          ");\n}\ntemplate __global__ void wf::detail::hw::kernel_entry(wf::python::kernel);\n");
}

const void* find_kernel(const kernel_name& name, std::size_t functor_bytes, int architecture) {
  // Never destroyed, since a daemon thread may be calling while the program ends.
  static auto& loaded = *new std::unordered_map<std::string, const void*>;
  static std::mutex mutex;
  std::string key;
  key.reserve(name.type.size() + 1 + name.expression.size());
  key.append(name.type).append(1, char(architecture)).append(name.expression);
  {
    const std::lock_guard lock(mutex);
    if (const auto found = loaded.find(key); found != loaded.end()) return found->second;
  }
  const void* const kernel = load(compile(source_of(name, functor_bytes), architecture));
  const std::lock_guard lock(mutex);
  return loaded.emplace(std::move(key), kernel).first->second;
}

}  // namespace warpfold::python
