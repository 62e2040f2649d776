// Calls CUB with its temporary storage allocated beforehand.
#pragma once

#include <memory>

#include "groups/this_cub.cuh"
#include "segments/family.hpp"

namespace bench::segments {

/// `algorithm` takes (storage, bytes, operands).
template <class Algorithm>
void add_cub(job what, marked_by marking, Algorithm algorithm) {
  add(what, marking, groups::this_cub(), [algorithm](const operands& with) -> call {
    std::size_t bytes = 0;
    require(algorithm(nullptr, bytes, with), "sizing CUB's storage");
    void* allocated = nullptr;
    require(cudaMalloc(&allocated, bytes), "allocating CUB's storage");
    return [=, storage = std::shared_ptr<void>{allocated, cudaFree}]() mutable {
      require(algorithm(storage.get(), bytes, with), "calling CUB");
    };
  });
}

}  // namespace bench::segments
