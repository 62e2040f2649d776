// What the tuner needs of a GPU besides the calls themselves: memory, inputs, digests and a clock.
// All of it runs on the default stream.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <kernels/workbench.hpp>
#include <numeric>

#include "dispatch.hpp"
#include "dlpack.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;

constexpr unsigned grid_blocks = 1024;
constexpr size_t grid_threads = size_t{grid_blocks} * word_span::max_threads;
constexpr size_t grid_warps = grid_threads / hw::warp_size;

template <class T = void>
T* at(uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): Python has numbers
}

struct device_free {
  void operator()(void* memory) const { cudaFree(memory); }
};
using device_memory = std::unique_ptr<void, device_free>;

device_memory allocate(size_t bytes) {
  void* memory = nullptr;
  require(check_cuda(cudaMalloc(&memory, bytes), "allocate the tuner's arrays"));
  return device_memory(memory);
}

struct event_destroy {
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
};
using event = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, event_destroy>;

kernel_name name_of(const char* kernel) { return {"workbench.hpp", kernel, {}}; }

class workbench {
 public:
  explicit workbench(int device) : device_(device) {
    const device_turn current(device_);
    int cache_bytes = 0;
    require(check_cuda(cudaDeviceGetAttribute(&cache_bytes, cudaDevAttrL2CacheSize, device_),
                       "query the device"));
    // It also takes longer to write than the host takes to queue a call, so no sample has a gap.
    flush_bytes_ = greater(2 * size_t(cache_bytes), size_t{96} << 20);
    flushed_ = allocate(flush_bytes_);
    digests_ = allocate(grid_warps * sizeof(uint64_t));
  }

  size_t free_bytes() const {
    const device_turn current(device_);
    size_t left = 0;
    size_t total = 0;
    require(check_cuda(cudaMemGetInfo(&left, &total), "ask how much memory is free"));
    return left;
  }

  /// The memory lives as long as this object.
  uintptr_t reserve(size_t bytes) {
    const device_turn current(device_);
    return reinterpret_cast<uintptr_t>(reserved_.emplace_back(allocate(bytes)).get());
  }

  void fill(uintptr_t address, size_t bytes, uint64_t random_bits, uint64_t set_bits) const {
    launch("fill_kernel", fill_kernel{words_of(address, bytes), random_bits, set_bits});
  }

  uint64_t digest(uintptr_t address, size_t bytes) const {
    auto* const on_device = static_cast<uint64_t*>(digests_.get());
    launch("digest_kernel", digest_kernel{words_of(address, bytes), on_device});
    const device_turn current(device_);
    std::vector<uint64_t> digests(grid_warps);
    require(check_cuda(
        cudaMemcpy(digests.data(), on_device, grid_warps * sizeof(uint64_t), cudaMemcpyDefault),
        "finish a kernel"));
    return std::accumulate(digests.begin(), digests.end(), uint64_t{0});
  }

  void copy(uintptr_t to, uintptr_t from, size_t bytes) const {
    const device_turn current(device_);
    require(check_cuda(cudaMemcpyAsync(at(to), at(from), bytes, cudaMemcpyDeviceToDevice), "copy"));
  }

  /// Runs each call once, with L2 overwritten before it, and returns their times in microseconds.
  std::vector<double> time(const nb::list& calls) {
    const device_turn current(device_);
    while (events_.size() < 2 * calls.size()) {
      cudaEvent_t created = nullptr;
      require(check_cuda(cudaEventCreate(&created), "create an event"));
      events_.emplace_back(created);
    }
    size_t recorded = 0;
    const auto record = [&] {
      require(check_cuda(cudaEventRecord(events_[recorded++].get()), "record an event"));
    };
    flush();  // a head start for the host
    for (const nb::handle call : calls) {
      flush();
      record();
      call();
      record();
    }
    require(check_cuda(cudaStreamSynchronize(nullptr), "finish a kernel"));

    std::vector<double> times;
    for (size_t i = 0; i < recorded; i += 2) {
      float milliseconds = 0;
      require(
          check_cuda(cudaEventElapsedTime(&milliseconds, events_[i].get(), events_[i + 1].get()),
                     "read the clock"));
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
    require(check_cuda(cudaMemsetAsync(flushed_.get(), 0, flush_bytes_), "overwrite L2"));
  }

  static word_span words_of(uintptr_t address, size_t bytes) {
    return {at<uint64_t>(address), bytes / sizeof(uint64_t), grid_threads};
  }

  template <class Kernel>
  void launch(const char* name, const Kernel& kernel) const {
    const without_gil released;
    require(gpu_turn(device_, nullptr)
                .launch({grid_blocks, Kernel::max_threads}, name_of(name), kernel));
  }

  int device_;
  size_t flush_bytes_ = 0;
  device_memory flushed_, digests_;
  std::vector<device_memory> reserved_;
  std::vector<event> events_;
};

/// A DLPack capsule of a dense array, which owns none of its memory.
nb::capsule dense_array(int device, uintptr_t address, int item_bytes, std::vector<int64_t> shape) {
  struct described {
    dlpack::tensor tensor;
    std::vector<int64_t> extents;
  };
  auto* const array = new described{{}, std::move(shape)};
  array->tensor = {at(address), dlpack::cuda,
                   device,      int(array->extents.size()),
                   0,           uint8_t(8 * item_bytes),
                   1,           array->extents.data(),
                   nullptr,     0};
  return {array, dlpack::tensor_capsule,
          [](void* owned) noexcept { delete static_cast<described*>(owned); }};
}

nb::tuple gpu_model(int device) {
  cudaDeviceProp gpu{};
  require(check_cuda(cudaGetDeviceProperties(&gpu, device), "query the device"));
  return nb::make_tuple(+gpu.name, 10 * gpu.major + gpu.minor, gpu.multiProcessorCount,
                        gpu.memoryBusWidth);
}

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
  module.def("dense_array", dense_array);
  module.def("gpu_model", gpu_model);
}

}  // namespace warpfold::python
