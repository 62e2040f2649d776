// wf::nccl_shards: scans and reductions of a sequence that is spread over the GPUs of an NCCL
// communicator.
#pragma once

#include <nccl.h>
#include <sched.h>

#include <chrono>
#include <warpfold/backend/gpu_owned_memory.hpp>
#include <warpfold/carry.hpp>

namespace warpfold {
namespace detail {

/// Lengths go on a stream of its own, so that the host does not wait for the caller's earlier work.
/// Summaries go on the caller's stream, and the host does not wait for them at all.
class nccl_engine final : public shard_engine {
 public:
  template <class Backend>
  static constexpr bool serves = std::is_same_v<Backend, gpu_backend>;

  nccl_engine(ncclComm_t communicator, std::chrono::milliseconds timeout)
      : communicator_(communicator), timeout_(timeout) {}
  nccl_engine(nccl_engine&&) = default;
  ~nccl_engine() override {
    if (!has_failed_) return;
    // Freeing would wait for a collective that ends only once the caller aborts the communicator.
    summaries.leak();
    on_device_.leak();
    pinned_.leak();
  }

  status find_place(int& rank, int& ranks) override {
    if (communicator_ == nullptr) return invalid_argument("the communicator is null");
    if (timeout_.count() <= 0)
      return invalid_argument("the time-out of wf::nccl_shards is not positive");
    if (has_failed_) {
      return {errc::communication_error,
              "an earlier call on this communicator failed; abort it and make another"};
    }
    WF_DETAIL_TRY(check(ncclCommUserRank(communicator_, &rank_), "find this rank"));
    WF_DETAIL_TRY(check(ncclCommCount(communicator_, &ranks_), "count the ranks"));
    WF_DETAIL_TRY(check(ncclCommCuDevice(communicator_, &device_), "find its device"));
    rank = rank_;
    ranks = ranks_;
    return {};
  }

  status check_device(int device) const override {
    if (device == device_) return {};
    return failure(errc::invalid_argument,
                   "the communicator belongs to device %d, but device %d is current", device_,
                   device);
  }

  /// Works even where this rank's call is wrong, since it is how the others hear of that.
  status gather(void* all, size_t bytes) override {
    const relaxed_capture relaxed;
    int current = 0;
    WF_DETAIL_TRY(check_cuda(cudaGetDevice(&current), "find the current device"));
    if (current == device_) return gather_on_device(all, bytes);
    WF_DETAIL_TRY(check_cuda(cudaSetDevice(device_), "use the communicator's device"));
    status gathered = gather_on_device(all, bytes);
    cudaSetDevice(current);
    return gathered;
  }

  status gather_summaries(gpu_backend& on, const shard_places& /*at*/, void* all, size_t bytes,
                          const status& own) {
    // The others are in this gather, and would take this rank's next one for it.
    if (!own.ok()) has_failed_ = true;
    WF_DETAIL_TRY(own);
    return start_gather(all, bytes, on.stream());
  }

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
  status check(ncclResult_t code, const char* doing) {
    if (code == ncclSuccess || code == ncclInProgress) return {};
    has_failed_ = true;
    return failure(errc::communication_error, "NCCL cannot %s: %s. %s", doing,
                   ncclGetErrorString(code), ncclGetLastError(communicator_));
  }

  template <class Done>
  status wait_until(const Done& is_done) {
    using std::chrono::steady_clock;
    for (const auto start = steady_clock::now();; sched_yield()) {
      ncclResult_t state = ncclSuccess;
      WF_DETAIL_TRY(check(ncclCommGetAsyncError(communicator_, &state), "report its state"));
      WF_DETAIL_TRY(check(state, "gather from the ranks"));
      if (is_done(state)) return {};
      if (std::chrono::duration_cast<std::chrono::milliseconds>(steady_clock::now() - start) >=
          timeout_) {
        has_failed_ = true;
        return {errc::communication_error, "NCCL has not heard from every rank within " +
                                               std::to_string(timeout_.count()) + " ms"};
      }
    }
  }

  /// A communicator that does not block has queued the work only once it is no longer in progress.
  status start_gather(void* all, size_t bytes, cudaStream_t stream) {
    const ncclResult_t code = ncclAllGather(static_cast<char*>(all) + size_t(rank_) * bytes, all,
                                            bytes, ncclChar, communicator_, stream);
    if (code != ncclInProgress) return check(code, "gather from the ranks");
    return wait_until([](ncclResult_t state) { return state != ncclInProgress; });
  }

  status gather_on_device(void* all, size_t bytes) {
    const size_t all_bytes = size_t(ranks_) * bytes;
    WF_DETAIL_TRY(stream_.open());
    if (pinned_.get() == nullptr) {
      WF_DETAIL_TRY(allocate_on_device(size_t(ranks_) * max_gathered_bytes, on_device_));
      WF_DETAIL_TRY(allocate_pinned(size_t(ranks_) * max_gathered_bytes, pinned_));
    }
    const auto copy = [&](const erased_owner& to, const erased_owner& from) {
      return check_cuda(
          cudaMemcpyAsync(to.get(), from.get(), all_bytes, cudaMemcpyDefault, stream_.get()),
          "copy the lengths");
    };
    std::memcpy(pinned_.get(), all, all_bytes);
    WF_DETAIL_TRY(copy(on_device_, pinned_));
    WF_DETAIL_TRY(start_gather(on_device_.get(), bytes, stream_.get()));
    WF_DETAIL_TRY(copy(pinned_, on_device_));
    WF_DETAIL_TRY(finish(stream_.get()));
    std::memcpy(all, pinned_.get(), all_bytes);
    return {};
  }

  ncclComm_t communicator_;
  std::chrono::milliseconds timeout_;
  int rank_ = 0, ranks_ = 0, device_ = 0;
  bool has_failed_ = false;
  side_stream stream_;
  erased_owner on_device_, pinned_;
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
    int rank = 0;
    int ranks = 0;
    WF_DETAIL_TRY(detail::report(state_.find_place(rank, ranks)));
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
