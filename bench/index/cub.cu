// CUB's radix sort of just the bits that the bins have. Its positions are made beforehand.
#include <cub/device/device_radix_sort.cuh>
#include <memory>

#include "groups/this_cub.cuh"
#include "index/family.hpp"

namespace bench::index {
namespace {

void sort(void* storage, std::size_t& bytes, const operands& with) {
  require(
      cub::DeviceRadixSort::SortPairs(storage, bytes, with.index, with.sorted_index, with.positions,
                                      with.order, with.n, 0, with.bits, with.stream),
      "calling CUB");
}

const at_load added{[] {
  add(groups::this_cub(), [](const operands& with) -> call {
    std::size_t bytes = 0;
    sort(nullptr, bytes, with);
    void* allocated = nullptr;
    require(cudaMalloc(&allocated, bytes), "allocating CUB's storage");
    return [=, storage = std::shared_ptr<void>{allocated, cudaFree}]() mutable {
      sort(storage.get(), bytes, with);
    };
  });
}};

}  // namespace
}  // namespace bench::index
