// The log through which a GPU's kernels report faults to the calls that follow them.
#pragma once

#include <atomic>
#include <cstdlib>
#include <warpfold/runtime/fault_report.hpp>
#include <warpfold/runtime/gpu/capture.hpp>
#include <warpfold/runtime/lock.hpp>

#pragma GCC visibility push(hidden)
namespace warpfold::detail {

/// All backends share one log, so that a temporary one's fault reaches the next on its stream.
class gpu_faults {
 public:
  /// The log as the current device addresses it.
  status open(fault_log*& on_device) {
    if (on_device_ == nullptr) WF_DETAIL_TRY(map());
    on_device = on_device_;
    return {};
  }

  /// Before the backend moves to another device.
  void close() { on_device_ = nullptr; }

  static status key_of(cudaStream_t stream, uint64_t& key) {
    unsigned long long id = 0;
    key = fault_log::any_stream;
    if (may_be_capturing(stream)) return {};
    WF_DETAIL_TRY(check_cuda(cudaStreamGetId(stream, &id), "query the stream"));
    key = fault_log::key_of(id);
    return {};
  }

  /// Reports, once, a fault that the stream's work or a graph has met so far.
  status report(cudaStream_t stream) const {
    // The two logs differ if the backend was first used in another shared library.
    for (fault_log* const log : {used_, shared().load()}) {
      if (log != nullptr && !fault_reader(*log).is_empty()) WF_DETAIL_TRY(take(*log, stream));
    }
    return {};
  }

 private:
  static constexpr size_t page_bytes = 4096;

  static std::atomic<fault_log*>& shared() {
    static std::atomic<fault_log*> log{nullptr};
    return log;
  }

  __attribute__((cold)) static status take(fault_log& log, cudaStream_t stream) {
    uint64_t key = fault_log::any_stream;
    const fault_reader reader(log);
    if (key_of(stream, key).ok() && reader.has_entry_for(key)) {
      const relaxed_capture relaxed;
      ignore(cudaStreamSynchronize(stream));  // the kernel may yet find an earlier fault
    }
    return reader.take(key, in_earlier_call);
  }

  /// The page is the program's and not CUDA's, so it can still be read after a reset or a trap.
  __attribute__((cold)) status map() {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    const scoped_lock lock(mutex);
    if (shared() == nullptr) {
      shared() = new (::operator new(page_bytes, std::align_val_t{page_bytes})) fault_log{};
      std::atexit([] { fault_reader(*shared()).print_unreported(); });
    }
    used_ = used_ != nullptr ? used_ : shared().load();
    const relaxed_capture relaxed;
    cudaPointerAttributes page{};
    WF_DETAIL_TRY(check_cuda(cudaPointerGetAttributes(&page, used_), "look up a pointer"));
    if (page.type == cudaMemoryTypeUnregistered) {
      WF_DETAIL_TRY(check_cuda(
          cudaHostRegister(used_, page_bytes, cudaHostRegisterPortable | cudaHostRegisterMapped),
          "pin a page for the GPU's faults"));
    }
    return check_cuda(cudaHostGetDevicePointer(reinterpret_cast<void**>(&on_device_), used_, 0),
                      "map the page for the GPU's faults");
  }

  fault_log* used_ = nullptr;
  fault_log* on_device_ = nullptr;
};

}  // namespace warpfold::detail
#pragma GCC visibility pop
