// Arrays for a trial, and checks of its results on the GPU. Needs --extended-lambda.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>

#include "harness/device.hpp"

namespace bench {

struct mismatches {
  unsigned long long count = 0;
  unsigned long long first = ~0ULL;

  __device__ void record(std::int64_t index) {
    atomicAdd(&count, 1ULL);
    atomicMin(&first, static_cast<unsigned long long>(index));
  }
};

template <class Body>
__global__ void for_each_index_kernel(std::int64_t count, Body body) {
  const std::int64_t stride = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count;
       i += stride) {
    body(i);
  }
}

template <class Body>
void for_each_index(cudaStream_t stream, std::int64_t count, Body body) {
  constexpr int threads = 256;
  const auto blocks = static_cast<unsigned>(std::min<std::int64_t>(count / threads + 1, 1 << 16));
  for_each_index_kernel<<<blocks, threads, 0, stream>>>(count, body);
  require(cudaGetLastError(), "launching a check");
}

template <class T>
__device__ bool same_bits(T a, T b) {
  unsigned __int128 bits_of_a[2] = {};
  unsigned __int128 bits_of_b[2] = {};
  static_assert(sizeof(T) <= sizeof bits_of_a);
  memcpy(bits_of_a, &a, sizeof(T));
  memcpy(bits_of_b, &b, sizeof(T));
  return bits_of_a[0] == bits_of_b[0] && bits_of_a[1] == bits_of_b[1];
}

/// The arena, cut into aligned parts.
struct buffers {
  std::byte* in;
  std::byte* out;
  std::byte* nodes;
  mismatches* found;

  buffers(std::size_t in_bytes, std::size_t out_bytes, std::size_t node_bytes) {
    constexpr std::size_t page = std::size_t{2} << 20;
    const auto padded = [](std::size_t bytes) { return (bytes + page - 1) / page * page; };
    in = device_arena(padded(in_bytes) + padded(out_bytes) + padded(node_bytes) + page);
    out = in + padded(in_bytes);
    nodes = out + padded(out_bytes);
    found = reinterpret_cast<mismatches*>(nodes + padded(node_bytes));
  }

  /// All ones: a NaN in every floating-point type.
  void poison(std::size_t out_bytes, cudaStream_t stream) const {
    const mismatches none;
    require(cudaMemsetAsync(out, 0xFF, out_bytes, stream), "poisoning the output");
    require(cudaMemcpyAsync(found, &none, sizeof none, cudaMemcpyDefault, stream),
            "starting the check");
  }

  void require_no_mismatch(cudaStream_t stream) const {
    mismatches seen;
    require(cudaMemcpyAsync(&seen, found, sizeof seen, cudaMemcpyDefault, stream),
            "reading the check");
    require(cudaStreamSynchronize(stream), "running the check");
    if (seen.count != 0) {
      throw std::runtime_error("wrong results: " + std::to_string(seen.count) +
                               ", the first at index " + std::to_string(seen.first));
    }
  }
};

}  // namespace bench
