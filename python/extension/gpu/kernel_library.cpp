#include "gpu/kernel_library.hpp"

#include <unordered_map>
#include <warpfold/runtime/launch_rules.hpp>

#include "without_gil.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;
using detail::volume;

std::string compile(const std::string& source, int architecture) {
  const auto cubin =
      nb::cast<nb::bytes>(nb::module_::import_("warpfold._first_use")
                              .attr("cubin_at_first_use")(source.c_str(), architecture));
  return {cubin.c_str(), cubin.size()};
}

/// A driver before 12.4 cannot list a cubin's kernels. But only a kernel has a section for its
/// arguments, and the section's name ends in the kernel's.
const char* only_kernel_in(const std::string& cubin) {
  constexpr std::string_view section = ".nv.constant0.";
  const size_t at = cubin.find(section);
  if (at == std::string::npos) throw std::runtime_error("the compiled code has no kernel");
  return cubin.c_str() + at + section.size();
}

/// A launch as the driver takes it.
class launch_request {
 public:
  launch_request(const launch_shape& shape, CUstream stream, bool is_early = false)
      : config_{shape.grid.x,
                shape.grid.y,
                shape.grid.z,
                shape.block.x,
                shape.block.y,
                shape.block.z,
                unsigned(shape.shared_bytes),
                stream,
                attributes_,
                0} {
    if (volume(shape.cluster) > 1) {
      add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {shape.cluster.x, shape.cluster.y,
                                                               shape.cluster.z};
    }
    if (is_early) {
      add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
          .programmaticStreamSerializationAllowed = 1;
    }
  }
  launch_request(const launch_request&) = delete;
  launch_request& operator=(const launch_request&) = delete;
  ~launch_request() = default;

  const CUlaunchConfig* config() const { return &config_; }

 private:
  CUlaunchAttributeValue& add(CUlaunchAttributeID id) {
    attributes_[config_.numAttrs].id = id;
    return attributes_[config_.numAttrs++].value;
  }

  CUlaunchAttribute attributes_[2] = {};
  CUlaunchConfig config_;
};

CUkernel load(const std::string& cubin, const stream_place& place, allocator library) {
  CUkernel kernel = nullptr;
  const auto load_into_context = [&] {
    const without_gil released;
    const context_scope scope(place.context);
    const relaxed_capture relaxed;
    if (kernel == nullptr) {
      CUlibrary code = nullptr;
      require(
          cuda().cuLibraryLoadData(&code, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
          "load a kernel");
      require(cuda().cuLibraryGetKernel(&kernel, code, only_kernel_in(cubin)), "find a kernel");
    }
    CUfunction in_context = nullptr;
    require(cuda().cuKernelGetFunction(&in_context, kernel), "load a kernel");
  };
  library.with_room_for(load_into_context);
  return kernel;
}

}  // namespace

std::string source_of(const kernel_name& name, std::size_t functor_bytes) {
  std::string source =
      "#include <warpfold/hw/cuda/entry.hpp>\n#include <warpfold/tile/replay_guard.hpp>\n"
      "#include <kernels/";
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
          " && alignof(kernel) <= alignof(replay_guard));\n}\n"
          "template __global__ void "
          "wf::detail::hw::kernel_entry(wf::detail::guarded<wf::python::kernel>);\n");
}

loaded_kernel& loaded_kernel::find(const kernel_name& name, std::size_t functor_bytes,
                                   const stream_place& place, allocator library) {
  // Never destroyed, since a daemon thread may be calling while the program ends.
  static auto& loaded = *new std::unordered_map<std::string, loaded_kernel>;
  std::string key;
  key.reserve(name.type.size() + 2 + name.expression.size());
  key.append(1, char(place.device.index)).append(name.type).append(1, ';').append(name.expression);
  return *find_with_gil(key, [&] {
    if (const auto found = loaded.find(key); found != loaded.end()) return &found->second;
    const std::string cubin =
        compile(source_of(name, functor_bytes), place.device.traits.architecture);
    auto* const kernel = load(cubin, place, library);
    return &loaded.try_emplace(key, kernel, place.device).first->second;
  });
}

void loaded_kernel::prepare(const launch_shape& shape) {
  const auto set = [&](CUfunction_attribute which, int value, const char* doing) {
    require(cuda().cuKernelSetAttribute(which, value, kernel_, device_->index), doing);
  };
  if (shape.shared_bytes != 0 && !has_all_shared_memory_) {
    int static_bytes = 0;
    require(cuda().cuKernelGetAttribute(&static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel_,
                                        device_->index),
            "look up the kernel");
    set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        int(device_->traits.max_shared_bytes) - static_bytes, "give the kernel its shared memory");
    has_all_shared_memory_ = true;
  }
  if (volume(shape.cluster) > detail::portable_cluster_blocks && !has_large_clusters_) {
    set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1, "allow the kernel a large cluster");
    has_large_clusters_ = true;
  }
}

CUfunction loaded_kernel::in_current_context() const {
  CUfunction function = nullptr;
  require(cuda().cuKernelGetFunction(&function, kernel_), "load a kernel");
  return function;
}

bool loaded_kernel::fits_cluster(launch_shape shape, CUstream stream) const {
  shape.grid = shape.cluster;
  int clusters = 0;
  const CUresult code = cuda().cuOccupancyMaxActiveClusters(&clusters, in_current_context(),
                                                            launch_request(shape, stream).config());
  if (code == CUDA_ERROR_INVALID_CLUSTER_SIZE) return false;
  require(code, "find how many clusters fit");
  return clusters != 0;
}

CUresult loaded_kernel::launch(const launch_shape& shape, CUstream stream, void* functor,
                               bool is_early) const {
  return launch_function(reinterpret_cast<CUfunction>(kernel_), shape, stream, functor, is_early);
}

CUresult launch_function(CUfunction function, const launch_shape& shape, CUstream stream,
                         void* functor, bool is_early) {
  return cuda().cuLaunchKernelEx(launch_request(shape, stream, is_early).config(), function,
                                 &functor, nullptr);
}

}  // namespace warpfold::python
