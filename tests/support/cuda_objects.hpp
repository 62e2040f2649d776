// Owners of CUDA's streams, pools and graphs.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace wf_test {

bool has_gpu();

/// Throws, naming the caller's line, unless `code` is success.
void must(cudaError_t code, const char* file = __builtin_FILE(), int line = __builtin_LINE());

struct immovable {
  immovable() = default;
  immovable(const immovable&) = delete;
  immovable& operator=(const immovable&) = delete;
};

class cuda_stream : immovable {
 public:
  cuda_stream();
  ~cuda_stream();

  cudaStream_t get() const { return stream_; }
  void finish() const { must(cudaStreamSynchronize(stream_)); }

 private:
  cudaStream_t stream_ = nullptr;
};

class cuda_pool : immovable {
 public:
  /// 0 is no limit.
  explicit cuda_pool(std::size_t max_bytes = 0);
  ~cuda_pool();

  cudaMemPool_t get() const { return pool_; }
  std::uint64_t used_bytes() const { return read(cudaMemPoolAttrUsedMemCurrent); }
  std::uint64_t peak_bytes() const { return read(cudaMemPoolAttrUsedMemHigh); }

 private:
  std::uint64_t read(cudaMemPoolAttr which) const;

  cudaMemPool_t pool_ = nullptr;
};

class cuda_graph : immovable {
 public:
  /// Captures what `work` puts on the stream, in global mode, which is the strictest.
  cuda_graph(const cuda_stream& stream, const std::function<void()>& work);
  ~cuda_graph();

  std::vector<cudaGraphNodeType> nodes() const;
  void replay(const cuda_stream& stream) const { must(try_replay(stream)); }
  cudaError_t try_replay(const cuda_stream& stream) const {
    return cudaGraphLaunch(ready_, stream.get());
  }

  /// CUDA runs one instance's replays one after the other, but not those of two instances.
  struct another_instance {};
  cuda_graph(const cuda_graph& original, another_instance /*tag*/);

 private:
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t ready_ = nullptr;
};

}  // namespace wf_test
