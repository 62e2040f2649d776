// Calls CUB with its temporary storage allocated beforehand.
#pragma once

#include "groups/this_cub.cuh"
#include "harness/cub_storage.cuh"
#include "segments/family.hpp"

namespace bench::segments {

/// `algorithm` takes (storage, bytes, operands).
template <class Algorithm>
void add_cub(job what, marked_by marking, Algorithm algorithm) {
  add(what, marking, groups::this_cub(), [algorithm](const operands& with) -> call {
    return with_cub_storage(
        [=](void* storage, std::size_t& bytes) { return algorithm(storage, bytes, with); });
  });
}

}  // namespace bench::segments
