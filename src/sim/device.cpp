// The host's side of the simulator: what a launch must satisfy, and the device's scratch.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <warpfold/runtime/launch_rules.hpp>
#include <warpfold/runtime/sim/device.hpp>

#include "scheduler.hpp"

namespace warpfold::detail::simulator {
namespace {

constexpr size_t min_stack_bytes = size_t{16} << 10;
constexpr size_t max_stack_bytes = size_t{1} << 30;

status check_not_nested() {
  if (running == nullptr) return {};
  return invalid_argument("a simulated kernel cannot launch another");
}

status run(scheduler& launch, scratch_memory& memory) {
  struct zero_unless_finished {
    scratch_memory& memory;
    bool finished = false;
    ~zero_unless_finished() {
      if (!finished) memory.zero();
    }
  } guard{memory};
  status outcome = launch.run();
  guard.finished = outcome.code() != errc::kernel_fault;
  return outcome;
}

}  // namespace

status check_config(const sim::config& settings) {
  if (settings.resident_blocks < 1) {
    return invalid_argument("resident_blocks is " + std::to_string(settings.resident_blocks) +
                            ", and must be at least 1");
  }
  if (settings.order < sim::start_order::ascending || settings.order > sim::start_order::shuffled) {
    return invalid_argument("order is not ascending, descending or shuffled");
  }
  return check_range("stack_bytes", settings.stack_bytes, min_stack_bytes, max_stack_bytes);
}

status cooperative_capacity(const sim::config& settings, const launch_shape& shape, int& blocks) {
  WF_DETAIL_TRY(check_config(settings));
  WF_DETAIL_TRY(check_blocks(shape, device_traits{}));
  blocks = static_cast<int>(resident_clusters(settings, shape) * volume(shape.cluster));
  return {};
}

status run_grid(const sim::config& settings, const launch_shape& shape, kernel_ref kernel,
                scratch_memory& memory) {
  WF_DETAIL_TRY(check_config(settings));
  WF_DETAIL_TRY(check_blocks(shape, device_traits{}));
  WF_DETAIL_TRY(check_grid(shape.grid, shape.cluster));
  WF_DETAIL_TRY(check_not_nested());
  scheduler launch(settings, shape, kernel);
  return run(launch, memory);
}

status run_cooperative_grid(const sim::config& settings, launch_shape shape, kernel_ref kernel,
                            scratch_memory& memory, grid_scratch& scratch) {
  int capacity = 0;
  WF_DETAIL_TRY(cooperative_capacity(settings, shape, capacity));
  WF_DETAIL_TRY(fit_grid(shape, capacity));
  WF_DETAIL_TRY(check_not_nested());

  const size_t bytes = grid_memory::bytes_for(volume(shape.grid), volume(shape.block));
  void* at = nullptr;
  WF_DETAIL_TRY(memory.reserve(bytes, hw::cache_line_bytes, at));
  // Only the counter's line may be relied on from one launch to the next.
  std::memset(static_cast<char*>(at) + hw::cache_line_bytes, poison_byte,
              bytes - hw::cache_line_bytes);
  scratch = grid_memory::scratch_at(at);

  scheduler launch(settings, shape, kernel);
  return run(launch, memory);
}

scratch_memory::~scratch_memory() { std::free(data_); }

status scratch_memory::reserve(size_t bytes, size_t alignment, void*& at) {
  bytes = std::max<size_t>(bytes, hw::chunk_bytes);
  if (bytes > bytes_) {
    void* larger = nullptr;
    if (posix_memalign(&larger, alignment, bytes) != 0) {
      return {errc::out_of_memory, "no memory for " + std::to_string(bytes) + " bytes of scratch"};
    }
    std::free(std::exchange(data_, larger));
    bytes_ = bytes;
    zero();
  }
  at = data_;
  return {};
}

void scratch_memory::poison(size_t bytes) { std::memset(data_, poison_byte, bytes); }

void scratch_memory::zero() {
  if (data_ != nullptr) std::memset(data_, 0, bytes_);
}

}  // namespace warpfold::detail::simulator
