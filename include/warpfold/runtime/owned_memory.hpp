// Memory of a backend's kind that outlives a call, and copies between it and the host.
#pragma once

#include <cstring>
#include <new>
#include <utility>
#include <warpfold/runtime/driver.hpp>
#include <warpfold/runtime/erased_owner.hpp>
#include <warpfold/runtime/status.hpp>

namespace warpfold::detail {

constexpr int on_host = -1;

/// For the backends whose memory is the host's. Each function comes after driver::open.
template <class Backend>
struct memory_of {
  static_assert(!std::is_same_v<Backend, gpu_backend>,
                "warpfold: a call on wf::gpu must be compiled by nvcc");
  static constexpr bool is_hosts = true;

  /// Refuses a backend that cannot keep state now. `device` is on_host or a GPU's number.
  static status locate(Backend& /*on*/, int& device) {
    device = on_host;
    return {};
  }

  /// The memory is zeroed.
  static status allocate(Backend& /*on*/, size_t bytes, erased_owner& memory) {
    static constexpr std::align_val_t alignment{256};  // no accumulator is larger
    void* const at = ::operator new(bytes, alignment, std::nothrow);
    if (at == nullptr) return failure(errc::out_of_memory, "could not allocate %zu bytes", bytes);
    memory = {std::memset(at, 0, bytes), [](void* owned) { ::operator delete(owned, alignment); }};
    return {};
  }

  /// Both copies follow the backend's earlier work. On return the host's side is free for use.
  static status upload(Backend& /*on*/, void* to, const void* from, size_t bytes) {
    std::memcpy(to, from, bytes);
    return {};
  }
  static status download(Backend& on, void* to, const void* from, size_t bytes) {
    return upload(on, to, from, bytes);
  }
};

class owned_memory {
 public:
  template <class T>
  T* as() const {
    return static_cast<T*>(memory_.get());
  }
  int device() const { return device_; }
  void leak() { memory_.leak(); }

  /// Keeps the contents only if it already has that many bytes on the backend's device.
  template <class Backend>
  status reserve(Backend& on, size_t bytes) {
    int device = on_host;
    WF_DETAIL_TRY(memory_of<Backend>::locate(on, device));
    if (memory_.get() != nullptr && device == device_ && bytes <= bytes_) return {};
    erased_owner larger;
    WF_DETAIL_TRY(memory_of<Backend>::allocate(on, bytes, larger));
    memory_ = std::move(larger);
    bytes_ = bytes;
    device_ = device;
    return {};
  }

  void swap(owned_memory& other) noexcept {
    memory_ = std::move(other.memory_);
    std::swap(bytes_, other.bytes_);
    std::swap(device_, other.device_);
  }

 private:
  erased_owner memory_;
  size_t bytes_ = 0;
  int device_ = on_host;
};

}  // namespace warpfold::detail
