#include "support/cuda_objects.hpp"

#include <stdexcept>
#include <string>

namespace wf_test {

bool has_gpu() {
  int devices = 0;
  return cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0;
}

void must(cudaError_t code, const char* file, int line) {
  if (code == cudaSuccess) return;
  cudaGetLastError();
  throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": " +
                           cudaGetErrorName(code));
}

cuda_stream::cuda_stream() { must(cudaStreamCreate(&stream_)); }

cuda_stream::~cuda_stream() {
  cudaStreamSynchronize(stream_);
  cudaStreamDestroy(stream_);
}

cuda_pool::cuda_pool(std::size_t max_bytes) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.maxSize = max_bytes;
  must(cudaGetDevice(&properties.location.id));
  must(cudaMemPoolCreate(&pool_, &properties));
}

cuda_pool::~cuda_pool() { cudaMemPoolDestroy(pool_); }

std::uint64_t cuda_pool::read(cudaMemPoolAttr which) const {
  must(cudaDeviceSynchronize());
  std::uint64_t bytes = 0;
  must(cudaMemPoolGetAttribute(pool_, which, &bytes));
  return bytes;
}

cuda_graph::cuda_graph(const cuda_stream& stream, const std::function<void()>& work) {
  must(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
  try {
    work();
  } catch (...) {
    // A capture left open would fail every later test.
    if (cudaStreamEndCapture(stream.get(), &graph_) == cudaSuccess) cudaGraphDestroy(graph_);
    cudaGetLastError();
    throw;
  }
  must(cudaStreamEndCapture(stream.get(), &graph_));
  must(cudaGraphInstantiateWithFlags(&ready_, graph_, 0));
}

cuda_graph::cuda_graph(const cuda_graph& original, another_instance /*tag*/) {
  must(cudaGraphClone(&graph_, original.graph_));
  must(cudaGraphInstantiateWithFlags(&ready_, graph_, 0));
}

cuda_graph::~cuda_graph() {
  cudaGraphExecDestroy(ready_);
  cudaGraphDestroy(graph_);
}

std::vector<cudaGraphNodeType> cuda_graph::nodes() const {
  std::size_t count = 0;
  must(cudaGraphGetNodes(graph_, nullptr, &count));
  if (count == 0) return {};
  std::vector<cudaGraphNode_t> handles(count);
  must(cudaGraphGetNodes(graph_, handles.data(), &count));
  std::vector<cudaGraphNodeType> types(count);
  for (std::size_t i = 0; i < count; ++i) must(cudaGraphNodeGetType(handles[i], &types[i]));
  return types;
}

}  // namespace wf_test
