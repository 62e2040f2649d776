// What the tuner needs of a GPU besides the calls themselves: memory, inputs, digests and a clock.
// All of it runs on the default stream.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <kernels/workbench.hpp>
#include <numeric>

#include "dispatch.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;

constexpr unsigned grid_blocks = 1024;
constexpr size_t grid_threads = size_t{grid_blocks} * word_span::max_threads;
constexpr size_t grid_warps = grid_threads / hw::warp_size;

struct device_free {
  void operator()(void* memory) const { release(address_of(memory)); }
  PFN_cuMemFree_v3020 release = cuda().cuMemFree;
};
using device_memory = std::unique_ptr<void, device_free>;

device_memory allocate(size_t bytes) {
  CUdeviceptr memory = 0;
  require(cuda().cuMemAlloc(&memory, greater<size_t>(bytes, 1)), "allocate the tuner's arrays");
  return device_memory(pointer_at(memory));
}

using event = std::unique_ptr<std::remove_pointer_t<CUevent>, PFN_cuEventDestroy_v4000>;

kernel_name name_of(const char* kernel) { return {"workbench.hpp", kernel, {}}; }

class workbench {
 public:
  explicit workbench(int device) : place_(device, nullptr) {
    const context_scope scope(place_.context);
    const int cache_bytes = attribute_of(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    // It also takes longer to write than the host takes to queue a call, so no sample has a gap.
    flush_bytes_ = greater(2 * size_t(cache_bytes), size_t{96} << 20);
    flushed_ = allocate(flush_bytes_);
    digests_ = allocate(grid_warps * sizeof(uint64_t));
  }

  size_t free_bytes() const {
    const context_scope scope(place_.context);
    size_t left = 0;
    size_t total = 0;
    require(cuda().cuMemGetInfo(&left, &total), "ask how much memory is free");
    return left;
  }

  /// The memory lives as long as this object.
  uintptr_t reserve(size_t bytes) {
    const context_scope scope(place_.context);
    return reinterpret_cast<uintptr_t>(reserved_.emplace_back(allocate(bytes)).get());
  }

  void fill(uintptr_t address, size_t bytes, uint64_t random_bits, uint64_t set_bits) const {
    launch("fill_kernel", fill_kernel{words_of(address, bytes), random_bits, set_bits});
  }

  uint64_t digest(uintptr_t address, size_t bytes) const {
    auto* const on_device = static_cast<uint64_t*>(digests_.get());
    launch("digest_kernel", digest_kernel{words_of(address, bytes), on_device});
    const context_scope scope(place_.context);
    std::vector<uint64_t> digests(grid_warps);
    copy(address_of(digests.data()), address_of(on_device), grid_warps * sizeof(uint64_t));
    require(cuda().cuStreamSynchronize(nullptr), "finish a kernel");
    return std::accumulate(digests.begin(), digests.end(), uint64_t{0});
  }

  void copy(uintptr_t to, uintptr_t from, size_t bytes) const {
    const context_scope scope(place_.context);
    require(cuda().cuMemcpyAsync(to, from, bytes, nullptr), "copy");
  }

  /// Runs each call once, with L2 overwritten before it, and returns their times in microseconds.
  std::vector<double> time(const nb::list& calls) {
    const context_scope scope(place_.context);
    while (events_.size() < 2 * calls.size()) {
      CUevent created = nullptr;
      require(cuda().cuEventCreate(&created, CU_EVENT_DEFAULT), "create an event");
      events_.emplace_back(created, cuda().cuEventDestroy);
    }
    size_t recorded = 0;
    const auto record = [&] {
      require(cuda().cuEventRecord(events_[recorded++].get(), nullptr), "record an event");
    };
    flush();  // a head start for the host
    for (const nb::handle call : calls) {
      flush();
      record();
      call();
      record();
    }
    require(cuda().cuStreamSynchronize(nullptr), "finish a kernel");

    std::vector<double> times;
    for (size_t i = 0; i < recorded; i += 2) {
      float milliseconds = 0;
      require(cuda().cuEventElapsedTime(&milliseconds, events_[i].get(), events_[i + 1].get()),
              "read the clock");
      times.push_back(1000.0 * milliseconds);
    }
    return times;
  }

  static std::vector<std::string> sources() {
    return {source_of(name_of("fill_kernel"), sizeof(fill_kernel)),
            source_of(name_of("digest_kernel"), sizeof(digest_kernel))};
  }

 private:
  void flush() const {
    require(cuda().cuMemsetD8Async(address_of(flushed_.get()), 0, flush_bytes_, nullptr),
            "overwrite L2");
  }

  static word_span words_of(uintptr_t address, size_t bytes) {
    return {pointer_at<uint64_t*>(address), bytes / sizeof(uint64_t), grid_threads};
  }

  template <class Kernel>
  void launch(const char* name, const Kernel& kernel) const {
    const nb::object no_cache = nb::module_::import_("warpfold._allocator").attr("Allocator")();
    gpu_turn on(place_.device.index, nullptr, allocator(no_cache));
    require(on.launch({grid_blocks, Kernel::max_threads}, name_of(name), kernel));
    on.finish();
  }

  stream_place place_;
  size_t flush_bytes_ = 0;
  device_memory flushed_, digests_;
  std::vector<device_memory> reserved_;
  std::vector<event> events_;
};

}  // namespace

void bind_workbench(nb::module_& module) {
  nb::class_<workbench>(module, "Workbench")
      .def(nb::init<int>())
      .def("free_bytes", &workbench::free_bytes)
      .def("reserve", &workbench::reserve)
      .def("fill", &workbench::fill)
      .def("digest", &workbench::digest)
      .def("copy", &workbench::copy)
      .def("time", &workbench::time)
      .def_static("sources", workbench::sources);
}

}  // namespace warpfold::python
