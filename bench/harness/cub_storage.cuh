// CUB's temporary storage, allocated before anything is timed.
#pragma once

#include <functional>
#include <memory>

#include "harness/device.hpp"

namespace bench {

/// `algorithm` takes (storage, bytes). Returns the call to time.
template <class Algorithm>
std::function<void()> with_cub_storage(Algorithm algorithm) {
  std::size_t bytes = 0;
  require(algorithm(nullptr, bytes), "sizing CUB's storage");
  void* allocated = nullptr;
  require(cudaMalloc(&allocated, bytes), "allocating CUB's storage");
  return [=, storage = std::shared_ptr<void>{allocated, cudaFree}]() mutable {
    require(algorithm(storage.get(), bytes), "calling CUB");
  };
}

}  // namespace bench
