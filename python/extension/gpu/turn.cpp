#include "gpu/turn.hpp"

#include <cstring>
#include <warpfold/runtime/fault_report.hpp>
#include <warpfold/runtime/launch_rules.hpp>

#include "gpu/faults.hpp"
#include "without_gil.hpp"

namespace warpfold::python {

using detail::replay_guard;
using detail::hw::chunk_bytes;

gpu_turn::gpu_turn(int device, CUstream stream, allocator library)
    : live_(std::in_place, device, stream, library), traits_(live_->place.device.traits) {
  report_faults(live_->place, detail::in_earlier_call);
}

void gpu_turn::add_launch(const launch_shape& shape, const kernel_name& name, const void* functor,
                          size_t bytes) {
  if (!live_) {
    rehearsed_->push_back({source_of(name, bytes), shape});
    return;
  }
  call_scratch& scratch = live_->scratch;
  loaded_kernel& kernel = loaded_kernel::find(name, bytes, live_->place, live_->library);
  kernel.prepare(shape);
  const replay_guard guard = next_guard();
  const size_t kernel_chunks = (bytes + chunk_bytes - 1) / chunk_bytes;
  std::vector<detail::hw::chunk> guarded(kernel_chunks + sizeof guard / chunk_bytes);
  std::memcpy(guarded.data(), functor, bytes);
  std::memcpy(&guarded[kernel_chunks], &guard, sizeof guard);
  // Only a call that depends on its stream knows whether that is capturing.
  const bool is_early = name.may_start_early && scratch.was_used() &&
                        traits_.architecture >= detail::hw::least_architecture_to_start_early &&
                        !scratch.identity().is_capturing();
  launches_.push_back({&kernel, shape, std::move(guarded), board_to_zero_,
                       std::exchange(bytes_to_zero_, 0), is_early});
}

replay_guard gpu_turn::next_guard() {
  if (!live_) return {};
  desk* const own = live_->scratch.own_desk();
  if (own == nullptr || !live_->scratch.identity().is_capturing()) return {};
  const bool starts_call = guarded_call_ == 0;
  if (starts_call) guarded_call_ = ++own->calls;
  return {&own->header->replays, fault_log_on(live_->place.device), guarded_call_, starts_call};
}

bool gpu_turn::fits_cluster(const launch_shape& shape, const kernel_name& name,
                            size_t functor_bytes) {
  if (!live_) return true;
  const stream_place& place = live_->place;
  const int all = traits_.multiprocessors;
  if (detail::surely_fits_cluster(shape, all, place.is_in_primary_context() ? all : 0)) return true;
  loaded_kernel& kernel = loaded_kernel::find(name, functor_bytes, place, live_->library);
  kernel.prepare(shape);
  const context_scope scope(place.context);
  return kernel.fits_cluster(shape, place.stream);
}

detail::board_memory gpu_turn::board(size_t bytes) {
  if (!live_) return {};
  bool needs_zeros = false;
  const detail::board_memory board = live_->scratch.board(bytes, needs_zeros);
  board_to_zero_ = board.header;
  bytes_to_zero_ = needs_zeros ? bytes : 0;
  return board;
}

detail::fault_sink gpu_turn::faults() {
  if (!live_) return {};
  return {fault_log_on(live_->place.device), fault_key_of(live_->scratch.identity())};
}

void gpu_turn::finish() {
  if (!live_) return;
  const stream_place& place = live_->place;
  desk* const own = live_->scratch.own_desk();
  const without_gil released;
  const context_scope scope(place.context);
  const auto lock =
      own != nullptr ? std::unique_lock(own->launching) : std::unique_lock<std::mutex>();
  CUresult code = CUDA_SUCCESS;
  for (planned_launch& each : launches_) {
    if (code == CUDA_SUCCESS && each.bytes_to_zero != 0) {
      code = cuda().cuMemsetD8Async(address_of(each.board_to_zero), 0, each.bytes_to_zero,
                                    place.stream);
    }
    if (code == CUDA_SUCCESS)
      code = each.kernel->launch(each.shape, place.stream, each.functor.data(), each.is_early);
  }
  if (own != nullptr && own->last_use != nullptr) {  // also for the launches before a failure
    const CUresult recorded = cuda().cuEventRecord(own->last_use, place.stream);
    if (code == CUDA_SUCCESS) code = recorded;
  }
  require(code, "launch the kernel");
}

}  // namespace warpfold::python
