// The copy that a case is measured against.
#pragma once

#include <memory>

#include "harness/checks.cuh"
#include "harness/random.hpp"

namespace bench {

/// An aligned copy that moves `moved_bytes`, reads and writes together.
class copy_trial final : public trial {
 public:
  copy_trial(std::size_t moved_bytes, cudaStream_t stream)
      : bytes_(moved_bytes / 2 / alignment * alignment),
        buffers_(bytes_, bytes_, 0),
        stream_(stream) {
    fill();
  }

  void fill() {
    auto* source = reinterpret_cast<word*>(buffers_.in);
    for_each_index(stream_, words(),
                   [=] __device__(std::int64_t i) { source[i] = random_bits(i); });
  }

  void launch() override {
    require(cudaMemcpyAsync(buffers_.out, buffers_.in, bytes_, cudaMemcpyDeviceToDevice, stream_),
            "copying");
  }

  void check() override {
    buffers_.poison(bytes_, stream_);
    launch();
    const auto* source = reinterpret_cast<const word*>(buffers_.in);
    const auto* copy = reinterpret_cast<const word*>(buffers_.out);
    mismatches* found = buffers_.found;
    for_each_index(stream_, words(), [=] __device__(std::int64_t i) {
      if (copy[i] != source[i]) found->record(i);
    });
    buffers_.require_no_mismatch(stream_);
  }

 private:
  using word = std::uint64_t;
  static constexpr std::size_t alignment = 16;

  std::int64_t words() const { return static_cast<std::int64_t>(bytes_ / sizeof(word)); }

  std::size_t bytes_;
  buffers buffers_;
  cudaStream_t stream_;
};

/// Gives a declared case its column of copies.
inline void add_copy(const std::string& name, const std::string& type, double moved_bytes_an_item) {
  add_contender(name, type, {"copy", "Copy", role::copy}, [=](std::int64_t n, void* stream) {
    return std::make_unique<copy_trial>(
        static_cast<std::size_t>(static_cast<double>(n) * moved_bytes_an_item),
        static_cast<cudaStream_t>(stream));
  });
}

}  // namespace bench
