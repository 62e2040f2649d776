// wf::nccl_shards: scans and reductions of a sequence that is spread over the GPUs of an NCCL
// communicator.
#pragma once

#include <nccl.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <warpfold/carry.hpp>
#include <warpfold/runtime/cpu/deputy.hpp>
#include <warpfold/runtime/gpu/owned_memory.hpp>

namespace warpfold {
namespace detail {

/// Lengths go on a stream of its own, so that the host does not wait for the caller's earlier work.
/// Summaries go on the caller's stream, and the host does not wait for them at all.
class nccl_engine : public shard_engine {
 public:
  template <class Backend>
  static constexpr bool serves = std::is_same_v<Backend, gpu_backend>;

  nccl_engine(ncclComm_t communicator, std::chrono::milliseconds timeout)
      : communicator_(communicator), timeout_(timeout) {}
  nccl_engine(nccl_engine&&) = default;
  ~nccl_engine() {
    if (!has_failed_) return;
    // Freeing would wait for a collective that ends only once the caller aborts the communicator.
    summaries.leak();
    [[maybe_unused]] const gather_resources* const leaked = resources_.release();
  }

  status find_rank() {
    if (communicator_ == nullptr) return invalid_argument("the communicator is null");
    if (timeout_.count() <= 0)
      return invalid_argument("the time-out of wf::nccl_shards is not positive");
    if (has_failed_) {
      return {errc::communication_error,
              "an earlier call on this communicator failed; abort it and make another"};
    }
    WF_DETAIL_TRY(check(ncclCommUserRank(communicator_, &rank), "find this rank"));
    WF_DETAIL_TRY(check(ncclCommCount(communicator_, &ranks), "count the ranks"));
    return check(ncclCommCuDevice(communicator_, &device_), "find its device");
  }

  status check_device(int device) const {
    if (device == device_) return {};
    return failure(errc::invalid_argument,
                   "the communicator belongs to device %d, but device %d is current", device_,
                   device);
  }

  /// Works even where this rank's call is wrong, since it is how the others hear of that.
  status gather(void* all, size_t bytes) {
    const relaxed_capture relaxed;
    int current = 0;
    WF_DETAIL_TRY(check_cuda(cudaGetDevice(&current), "find the current device"));
    if (current == device_) return gather_on_device(all, bytes);
    WF_DETAIL_TRY(check_cuda(cudaSetDevice(device_), "use the communicator's device"));
    status gathered = gather_on_device(all, bytes);
    cudaSetDevice(current);
    return gathered;
  }

  status gather_summaries(gpu_backend& on, void* all, size_t bytes, const status& own) {
    status started = own.ok() ? start_in_callers_stream(all, bytes, on.stream()) : own;
    // The others are in this gather, and would take this rank's next one for it.
    if (!started.ok()) has_failed_ = true;
    return started;
  }

  status wait_for(gpu_backend& on) { return finish(on.stream()); }

  /// As cudaStreamSynchronize, which would wait for ever for a rank that has died.
  status finish(cudaStream_t stream) {
    cudaError_t code = cudaErrorNotReady;
    WF_DETAIL_TRY(wait_until([&](ncclResult_t /*state*/) {
      code = cudaStreamQuery(stream);
      return code != cudaErrorNotReady;
    }));
    return check_cuda(code, "finish the stream's work");
  }

 private:
  /// All that a gather may still be using after a call has given up on it.
  struct __attribute__((visibility("default"))) gather_resources {
    side_stream stream;
    milestone turn;
    erased_owner on_device, pinned;
    cudaError_t device_code = cudaSuccess;
    ncclResult_t code = ncclSuccess;
    on_cpu::deputy deputy;
  };

  /// No rank sends a message that is all of this byte.
  static constexpr char unwritten = '\xff';

  status check(ncclResult_t code, const char* doing) {
    if (code == ncclSuccess || code == ncclInProgress) return {};
    has_failed_ = true;
    return failure(errc::communication_error, "NCCL cannot %s: %s. %s", doing,
                   ncclGetErrorString(code), ncclGetLastError(communicator_));
  }

  /// A function that tells whether the time-out has passed since this call.
  auto start_clock() const {
    using std::chrono::steady_clock;
    return [start = steady_clock::now(), limit = timeout_] {
      return std::chrono::duration_cast<std::chrono::milliseconds>(steady_clock::now() - start) >=
             limit;
    };
  }

  status give_up(const char* detail) {
    has_failed_ = true;
    return {errc::communication_error,
            "NCCL has not heard from every rank within " + std::to_string(timeout_.count()) +
                " ms" + detail +
                ". Each rank needs a thread of its own, even inside ncclGroupStart"};
  }

  template <class Done>
  status wait_until(const Done& is_done) {
    const auto is_late = start_clock();  // nvcc 12.4 garbles this inside the for
    for (;; sched_yield()) {
      ncclResult_t state = ncclSuccess;
      WF_DETAIL_TRY(check(ncclCommGetAsyncError(communicator_, &state), "report its state"));
      WF_DETAIL_TRY(check(state, "gather from the ranks"));
      if (is_done(state)) return {};
      if (is_late()) return give_up("");
    }
  }

  /// A blocking communicator may wait inside ncclAllGather for a rank that has died, so the deputy
  /// calls it. That also keeps it out of the caller's ncclGroupStart, which holds for one thread.
  status start_gather(void* all, size_t bytes, cudaStream_t stream) {
    const void* const own = static_cast<char*>(all) + size_t(rank) * bytes;
    const auto call = [=, kept = resources_.get(), device = device_, communicator = communicator_] {
      const relaxed_capture relaxed;
      kept->device_code = cudaSetDevice(device);
      if (kept->device_code != cudaSuccess) return;
      kept->code = ncclAllGather(own, all, bytes, ncclChar, communicator, stream);
    };
    if (!resources_->deputy.run(call, start_clock())) {
      return give_up(", and ncclAllGather has not returned, since the communicator is blocking");
    }
    WF_DETAIL_TRY(check_cuda(resources_->device_code, "use the communicator's device"));
    if (resources_->code != ncclInProgress) return check(resources_->code, "gather from the ranks");
    // A communicator that does not block has queued the work only once it is no longer in progress.
    WF_DETAIL_TRY(wait_until([](ncclResult_t state) { return state != ncclInProgress; }));
    // Some versions keep that work in the deputy's own storage until the communicator's next use.
    return check(ncclCommCount(communicator_, &ranks), "count the ranks");
  }

  status start_in_callers_stream(void* all, size_t bytes, cudaStream_t stream) {
    if (stream != cudaStreamPerThread) return start_gather(all, bytes, stream);
    // To the deputy that handle means another stream, so the side stream stands in for it.
    cudaStream_t side = resources_->stream.get();
    WF_DETAIL_TRY(resources_->turn.mark(stream));
    WF_DETAIL_TRY(resources_->turn.hold_back(side));
    WF_DETAIL_TRY(start_gather(all, bytes, side));
    WF_DETAIL_TRY(resources_->turn.mark(side));
    return resources_->turn.hold_back(stream);
  }

  status open_resources() {
    auto made = std::make_unique<gather_resources>();
    WF_DETAIL_TRY(made->stream.open());
    WF_DETAIL_TRY(made->turn.open());
    WF_DETAIL_TRY(allocate_on_device(size_t(ranks) * max_gathered_bytes, made->on_device));
    WF_DETAIL_TRY(allocate_pinned(size_t(ranks) * max_gathered_bytes, made->pinned));
    WF_DETAIL_TRY(made->deputy.start());
    resources_ = std::move(made);
    return {};
  }

  status gather_on_device(void* all, size_t bytes) {
    if (resources_ == nullptr) WF_DETAIL_TRY(open_resources());
    const size_t all_bytes = size_t(ranks) * bytes;
    const size_t offset = size_t(rank) * bytes;
    cudaStream_t stream = resources_->stream.get();
    auto* const pinned = static_cast<char*>(resources_->pinned.get());
    const auto copy = [&](void* to, const void* from) {
      return check_cuda(cudaMemcpyAsync(to, from, all_bytes, cudaMemcpyDefault, stream),
                        "copy the lengths");
    };
    std::memset(pinned, unwritten, all_bytes);
    std::memcpy(pinned + offset, static_cast<char*>(all) + offset, bytes);
    WF_DETAIL_TRY(copy(resources_->on_device.get(), pinned));
    WF_DETAIL_TRY(start_gather(resources_->on_device.get(), bytes, stream));
    WF_DETAIL_TRY(copy(pinned, resources_->on_device.get()));
    WF_DETAIL_TRY(finish(stream));
    std::memcpy(all, pinned, all_bytes);
    // An open group that already has work of this communicator takes in the deputy's gather too.
    const char* const neighbours = pinned + (offset + bytes) % all_bytes;
    if (size_t(std::count(neighbours, neighbours + bytes, unwritten)) != bytes) return {};
    has_failed_ = true;
    return {errc::communication_error,
            "NCCL has put off the gather, as it does between ncclGroupStart and ncclGroupEnd; "
            "make a sharded call outside the group, since it waits for the other ranks"};
  }

  ncclComm_t communicator_;
  std::chrono::milliseconds timeout_;
  int device_ = 0;
  bool has_failed_ = false;
  std::unique_ptr<gather_resources> resources_;
};

}  // namespace detail

/// A named option of calls on wf::gpu, as wf::mpi_shards is. A call waits for the other ranks'
/// lengths, and the rest of it is asynchronous on its stream.
class WF_VERSIONED nccl_shards {
 public:
  /// Makes no NCCL call. The communicator stays the caller's. No wait lasts longer than `timeout`.
  explicit nccl_shards(ncclComm_t communicator,
                       std::chrono::milliseconds timeout = std::chrono::minutes(10))
      : state_(communicator, timeout) {}

  /// As on.synchronize(), but it reports NCCL's errors, and gives up at the time-out.
  WF_REPORTS status synchronize(const gpu& on) {
    WF_DETAIL_TRY(detail::report(state_.find_rank()));
    WF_DETAIL_TRY(detail::report(state_.finish(on.stream())));
    return on.synchronize();
  }

 private:
  friend struct detail::option_access;

  detail::nccl_engine state_;
};

namespace detail {
template <>
inline constexpr option_name name_of<nccl_shards> = option_name::carry;
template <>
inline constexpr bool is_stateful<nccl_shards> = true;
}  // namespace detail

}  // namespace warpfold
