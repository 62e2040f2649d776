#include "short_cuts/launch_pattern.hpp"

#include <algorithm>
#include <cstring>
#include <warpfold/runtime/fault_report.hpp>

#include "errors.hpp"
#include "gpu/faults.hpp"
#include "without_gil.hpp"

namespace warpfold::python {
namespace {

/// No plan depends on more of an address than its remainder by this.
constexpr uint64_t alignment = 256;
constexpr size_t max_words = 4096 / sizeof(uint64_t);  // of a kernel's arguments

uint64_t number_of(const void* address) { return reinterpret_cast<uintptr_t>(address); }

/// Far, so that no two buffers meet, and different in the low bits too.
uint64_t shift_of(size_t buffer) { return ((buffer + 1) << 48) + (2 * buffer + 1) * alignment; }

std::vector<uint64_t> words_of(const planned_launch& launch) {
  std::vector<uint64_t> words(launch.functor.size() * sizeof launch.functor[0] / sizeof(uint64_t));
  std::memcpy(words.data(), launch.functor.data(), words.size() * sizeof(uint64_t));
  return words;
}

}  // namespace

std::shared_ptr<const launch_pattern> launch_pattern::of(const recorded_call& call,
                                                         const buffer_addresses& buffers,
                                                         const stream_place& place,
                                                         allocator library) {
  auto pattern = std::make_shared<launch_pattern>();
  pattern->buffers_ = buffers;
  pattern->tables_ = tables_in_use();
  buffer_addresses addresses = buffers;
  std::vector<planned_launch> plans[2];
  for (std::vector<planned_launch>& plan : plans) {
    gpu_turn on(place.device.index, place.stream, library);
    if (pattern->tables_ != nullptr) on.follow(*pattern->tables_);
    if (!call.run(on, addresses).ok() || on.depends_on_stream()) return nullptr;
    plan = on.launches();
    for (size_t k = 0; k < addresses.size(); ++k) {
      addresses[k] = pointer_at(number_of(addresses[k]) + shift_of(k));
    }
  }
  if (plans[0].size() != plans[1].size()) return nullptr;
  const context_scope scope(place.context);
  for (size_t k = 0; k < plans[0].size(); ++k) {
    if (!pattern->add(plans[0][k], plans[1][k])) return nullptr;
  }
  return pattern;
}

bool launch_pattern::add(const planned_launch& here, const planned_launch& moved) {
  if (here.kernel != moved.kernel) return false;
  kept_launch kept{here.kernel->in_current_context(), here.shape, words_of(here), {}};
  if (kept.arguments.size() > max_words) return false;
  const std::vector<uint64_t> others = words_of(moved);
  for (size_t word = 0; word < others.size(); ++word) {
    const uint64_t difference = others[word] - kept.arguments[word];
    if (difference == 0) continue;
    const size_t buffer = (difference >> 48) - 1;
    if (buffer >= buffers_.size() || difference != shift_of(buffer)) return false;
    kept.addresses.push_back({word, buffer});
  }
  launches_.push_back(std::move(kept));
  return true;
}

bool launch_pattern::suits(const buffer_addresses& buffers, const stream_place& place) const {
  const auto is_aligned_alike = [](const void* a, const void* b) {
    return (number_of(a) - number_of(b)) % alignment == 0;
  };
  return place.is_in_primary_context() && tables_ == tables_in_use() &&
         std::equal(buffers.begin(), buffers.end(), buffers_.begin(), is_aligned_alike);
}

void launch_pattern::launch(const buffer_addresses& buffers, const stream_place& place) const {
  report_faults(place, detail::in_earlier_call);
  const without_gil released;
  const context_scope scope(place.context);
  for (const kept_launch& each : launches_) {
    uint64_t arguments[max_words];
    std::copy(each.arguments.begin(), each.arguments.end(), arguments);
    for (const auto [word, buffer] : each.addresses) {
      arguments[word] += number_of(buffers[buffer]) - number_of(buffers_[buffer]);
    }
    require(launch_function(each.function, each.shape, place.stream, arguments),
            "launch the kernel");
  }
}

}  // namespace warpfold::python
