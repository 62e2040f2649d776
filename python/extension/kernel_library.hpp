// The kernels that this process has loaded.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace warpfold::python {

/// Names a kernel's functor, as the inside of namespace warpfold::python would.
struct kernel_name {
  std::string_view header;  ///< in kernels/
  std::string type;
  std::string_view expression;  ///< the caller's operator, which `type` knows as `expression`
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

/// A handle for cudaLaunchKernel. A kernel's first use takes the GIL, to compile it.
const void* find_kernel(const kernel_name& name, std::size_t functor_bytes, int architecture);

}  // namespace warpfold::python
