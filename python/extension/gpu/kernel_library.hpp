// The kernels that this process has loaded.
#pragma once

#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>

#include "gpu/allocator.hpp"

namespace warpfold::python {

/// Names a kernel's functor, as the inside of namespace warpfold::python would.
struct kernel_name {
  std::string_view header;  ///< in kernels/
  std::string type;
  std::string_view expression;   ///< the caller's operator, which `type` knows as `expression`
  bool may_start_early = false;  ///< as detail::may_start_early says of that type
};

/// As in `name<first,second>`.
template <class... Parts>
std::string instance(std::string_view name, const Parts&... parts) {
  std::string text;
  text.reserve(128);
  text.append(name).push_back('<');
  ((text.append(parts).push_back(',')), ...);
  text.back() = '>';
  return text;
}

constexpr std::string_view spelling_of(bool truth) { return truth ? "true" : "false"; }

/// The type that a signature_naming names.
inline std::string type_in(std::string_view signature) {
  constexpr std::string_view start = "Named = ";
  signature.remove_prefix(signature.find(start) + start.size());
  return std::string(signature.substr(0, signature.find_first_of(";]")));
}

/// It compiles only if the functor has `functor_bytes`, as the host's copy does.
std::string source_of(const kernel_name& name, std::size_t functor_bytes);

CUresult launch_function(CUfunction function, const launch_shape& shape, CUstream stream,
                         void* functor, bool is_early = false);

/// A kernel as one GPU has it. It stays loaded, since a graph may hold it.
class loaded_kernel {
 public:
  /// A kernel's first use compiles it.
  static loaded_kernel& find(const kernel_name& name, std::size_t functor_bytes,
                             const stream_place& place, allocator library);

  /// Opts the kernel in to the shape's shared memory and cluster.
  void prepare(const launch_shape& shape);

  /// Whether the context's part of the GPU has room for one of the shape's clusters. These two
  /// follow prepare(), with the stream's context current.
  bool fits_cluster(launch_shape shape, CUstream stream) const;
  CUresult launch(const launch_shape& shape, CUstream stream, void* functor, bool is_early) const;

  /// The driver launches this a little sooner.
  CUfunction in_current_context() const;

  loaded_kernel(CUkernel kernel, const gpu_device& device) : kernel_(kernel), device_(&device) {}

 private:
  CUkernel kernel_;
  const gpu_device* device_;
  std::atomic<bool> has_all_shared_memory_{false};
  std::atomic<bool> has_large_clusters_{false};
};

}  // namespace warpfold::python
