#include "gpu/driver.hpp"

#include <dlfcn.h>

#include <warpfold/runtime/status.hpp>

#include "errors.hpp"

namespace warpfold::python {
namespace {

using detail::failure;

constexpr int oldest_driver = 12000;

template <class Function>
Function symbol(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  return library != nullptr ? reinterpret_cast<Function>(dlsym(library, name)) : nullptr;
}

[[noreturn]] void raise_with(const driver_functions& driver, CUresult code, const char* doing) {
  const char* name = nullptr;
  const char* text = nullptr;
  driver.cuGetErrorName(code, &name);
  driver.cuGetErrorString(code, &text);
  raise(failure(code == CUDA_ERROR_OUT_OF_MEMORY ? errc::out_of_memory : errc::device_error,
                "cannot %s: %s (%s)", doing, text != nullptr ? text : "unknown error",
                name != nullptr ? name : std::to_string(code).c_str()));
}

driver_functions start_driver() {
  const int installed = driver_version();
  if (installed == 0) {
    raise(failure(errc::no_device, "no usable GPU or driver: libcuda.so.1 could not be loaded"));
  }
  if (installed < oldest_driver) {
    raise(failure(errc::no_device,
                  "no usable GPU or driver: the driver is for CUDA %d.%d, and 12.0 is the oldest "
                  "that works",
                  installed / 1000, installed % 1000 / 10));
  }
  const auto look_up = symbol<PFN_cuGetProcAddress_v12000>("cuGetProcAddress_v2");
  driver_functions found{};
  const auto fill = [&](const char* name, int version, auto& function) {
    void* address = nullptr;
    if (version > installed) return;
    look_up(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    if (address == nullptr) raise(failure(errc::no_device, "the driver lacks %s", name));
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(address);
  };
#define WF_LOOK_UP_FUNCTION(name, version) fill(#name, version, found.name);
  WF_DRIVER_FUNCTIONS(WF_LOOK_UP_FUNCTION)
#undef WF_LOOK_UP_FUNCTION
  const CUresult code = found.cuInit(0);
  if (code != CUDA_SUCCESS) raise_with(found, code, "find a usable GPU");
  return found;
}

}  // namespace

int driver_version() {
  const auto get = symbol<PFN_cuDriverGetVersion_v2020>("cuDriverGetVersion");
  int version = 0;
  return get != nullptr && get(&version) == CUDA_SUCCESS ? version : 0;
}

const driver_functions& cuda() {
  static const driver_functions started = start_driver();
  return started;
}

void raise(CUresult code, const char* doing) { raise_with(cuda(), code, doing); }

}  // namespace warpfold::python
