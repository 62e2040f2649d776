// Where a stream stands in the graph that it is capturing, and streams that stay out of the graph.
#pragma once

#include <warpfold/runtime/erased_owner.hpp>
#include <warpfold/runtime/gpu/context.hpp>

#pragma GCC visibility push(hidden)
namespace warpfold::detail {

/// True also where CUDA cannot say, as for the legacy stream while a blocking stream captures.
inline bool may_be_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  return !ignore(cudaStreamIsCapturing(stream, &capture)) || capture != cudaStreamCaptureStatusNone;
}

struct stream_capture {
  cudaGraph_t graph = nullptr;  ///< null if the stream is not capturing
  unsigned long long id = 0;
  cudaGraphNode_t last = nullptr;  ///< one that the next node will wait for, if there is any

  status read(cudaStream_t stream) {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaGraphNode_t* nodes = nullptr;
    const cudaGraphEdgeData* edges = nullptr;
    size_t count = 0;
#if CUDART_VERSION >= 13000
    const auto query = cudaStreamGetCaptureInfo;
#else
    const auto query = cudaStreamGetCaptureInfo_v3;
#endif
    WF_DETAIL_TRY(check_cuda(query(stream, &capture, &id, &graph, &nodes, &edges, &count),
                             "query the stream"));
    if (capture == cudaStreamCaptureStatusInvalidated) {
      return check_cuda(cudaErrorStreamCaptureInvalidated, "add to the graph");
    }
    if (capture == cudaStreamCaptureStatusNone) graph = nullptr;
    last = graph != nullptr && count != 0 && waits_for_end(edges) ? nodes[0] : nullptr;
    return {};
  }

  /// Whether the next node surely starts after `node` ends. It follows one path back, which finds
  /// what the stream has captured unless the graph's edges were edited.
  bool comes_after(cudaGraphNode_t node) const {
#if CUDART_VERSION >= 13000
    const auto query = cudaGraphNodeGetDependencies;
#else
    const auto query = cudaGraphNodeGetDependencies_v2;
#endif
    for (cudaGraphNode_t at = last; at != nullptr;) {
      if (at == node) return true;
      cudaGraphEdgeData edge{};
      size_t count = 1;
      if (!ignore(query(at, &at, &edge, &count)) || count == 0 || !waits_for_end(&edge)) break;
    }
    return false;
  }

 private:
  /// A programmatic launch may start early.
  static bool waits_for_end(const cudaGraphEdgeData* edge) {
    return edge == nullptr || (edge->type == cudaGraphDependencyTypeDefault &&
                               edge->from_port == cudaGraphKernelNodePortDefault);
  }
};

/// Frees a CUDA object for an erased_owner. That fails only once the context is lost or the program
/// is ending, and what it would release goes with them.
template <auto Release, class Handle>
void release_quietly(void* handle) {
  const relaxed_capture relaxed;
  ignore(Release(static_cast<Handle>(handle)));
}

/// A stream that runs beside all others.
class side_stream {
 public:
  status open() {
    if (get() != nullptr) return {};
    cudaStream_t made = nullptr;
    WF_DETAIL_TRY(
        check_cuda(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking), "create a stream"));
    stream_ = {made, release_quietly<cudaStreamDestroy, cudaStream_t>};
    return {};
  }
  cudaStream_t get() const { return static_cast<cudaStream_t>(stream_.get()); }

 private:
  erased_owner stream_;
};

/// A stream for work that must not join a capture, and may allocate during one.
class uncaptured_stream : public side_stream {
 public:
  status finish() const { return check_cuda(cudaStreamSynchronize(get()), "prepare scratch"); }

 private:
  relaxed_capture relaxed_;
};

}  // namespace warpfold::detail
#pragma GCC visibility pop
