// Takes host arrays through a GPU: while one chunk is scanned, the next is on its way in and the
// last on its way out.
#pragma once

#include <warpfold/algorithm/carry/chunks.hpp>
#include <warpfold/algorithm/carry/job.hpp>
#include <warpfold/runtime/cpu/team.hpp>
#include <warpfold/runtime/gpu/owned_memory.hpp>

#pragma GCC visibility push(hidden)
namespace warpfold::detail {

/// One direction of the link. CUDA copies pageable memory slowly and overlaps it with nothing, so
/// that goes through pinned buffers, which the host's threads fill or empty.
class chunk_channel {
 public:
  static constexpr int buffers = 3;

  side_stream stream;
  milestone copied[buffers];
  bool is_pageable = false;

  status prepare(const void* array, size_t array_bytes, size_t buffer_bytes) {
    WF_DETAIL_TRY(stream.open());
    for (milestone& event : copied) WF_DETAIL_TRY(event.open());
    is_pageable = false;
    if (array_bytes == 0) return {};
    for (const size_t byte : {size_t{0}, array_bytes - 1}) {
      cudaPointerAttributes memory{};
      WF_DETAIL_TRY(
          check_cuda(cudaPointerGetAttributes(&memory, static_cast<const char*>(array) + byte),
                     "look up a pointer"));
      is_pageable = is_pageable || memory.type == cudaMemoryTypeUnregistered;
    }
    if (buffer_bytes > stride_) {
      const size_t stride = (buffer_bytes + max_item_bytes - 1) / max_item_bytes * max_item_bytes;
      erased_owner larger;
      WF_DETAIL_TRY(allocate_on_device(buffers * stride, larger));
      on_device_ = std::move(larger);
      pinned_ = {};
      stride_ = stride;
    }
    if (!is_pageable || pinned_.get() != nullptr) return {};
    return allocate_pinned(buffers * stride_, pinned_);
  }

  char* on_device(int buffer) const {
    return static_cast<char*>(on_device_.get()) + buffer * stride_;
  }
  char* pinned(int buffer) const { return static_cast<char*>(pinned_.get()) + buffer * stride_; }

  status copy(int buffer, void* to, const void* from, size_t bytes) const {
    if (bytes != 0) {
      WF_DETAIL_TRY(check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream.get()),
                               "copy a chunk"));
    }
    return copied[buffer].mark(stream.get());
  }

 private:
  erased_owner pinned_, on_device_;
  size_t stride_ = 0;
};

class chunk_pipeline {
 public:
  explicit chunk_pipeline(int device) : device_(device) {}

  int device() const { return device_; }
  void* result() const { return result_.get(); }

  status prepare(const chunked_arrays& arrays) {
    const auto length = size_t(arrays.length);
    const auto items = size_t(arrays.chunk_items());
    WF_DETAIL_TRY(in_.prepare(arrays.in, length * arrays.in_bytes, items * arrays.in_bytes));
    WF_DETAIL_TRY(out_.prepare(arrays.out, length * arrays.out_bytes, items * arrays.out_bytes));
    WF_DETAIL_TRY(called_.open());
    for (milestone& event : computed_) WF_DETAIL_TRY(event.open());
    if (result_.get() == nullptr) WF_DETAIL_TRY(allocate_on_device(max_item_bytes, result_));
    return in_.is_pageable || out_.is_pageable ? copiers_.prepare(copiers_.threads(), 0) : status{};
  }

  /// Afterwards `stream` waits for the last copy.
  template <class Work>
  status run(cudaStream_t stream, const chunked_arrays& arrays, const Work& work) {
    WF_DETAIL_TRY(called_.mark(stream));
    WF_DETAIL_TRY(in_.is_pageable ? called_.await() : called_.hold_back(in_.stream.get()));
    const int64_t chunks = arrays.chunks();
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
      const int buffer = buffer_of(chunk);
      WF_DETAIL_TRY(bring_in(arrays, chunk));
      WF_DETAIL_TRY(in_.copied[buffer].hold_back(stream));
      WF_DETAIL_TRY(out_.copied[buffer].hold_back(stream));
      WF_DETAIL_TRY(work(in_.on_device(buffer), out_.on_device(buffer), chunk));
      WF_DETAIL_TRY(computed_[buffer].mark(stream));
      if (chunk >= buffers) WF_DETAIL_TRY(deliver(arrays, chunk - buffers));
      if (arrays.out_bytes != 0) WF_DETAIL_TRY(send_out(arrays, chunk));
    }
    for (auto chunk = greater<int64_t>(chunks - buffers, 0); chunk < chunks; ++chunk) {
      WF_DETAIL_TRY(deliver(arrays, chunk));
    }
    return out_.copied[buffer_of(chunks - 1)].hold_back(stream);
  }

  /// After a failure, so that no copy touches the caller's arrays later.
  void drain() const {
    for (const chunk_channel* channel : {&in_, &out_}) {
      if (cudaStreamSynchronize(channel->stream.get()) != cudaSuccess) cudaGetLastError();
    }
  }

 private:
  static constexpr int buffers = chunk_channel::buffers;
  /// More threads than this find no more bandwidth.
  static constexpr int max_copiers = 8;

  static int buffer_of(int64_t chunk) { return int(chunk % buffers); }

  status bring_in(const chunked_arrays& arrays, int64_t chunk) {
    const int buffer = buffer_of(chunk);
    const size_t bytes = size_t(arrays.items_in(chunk)) * arrays.in_bytes;
    const char* from = arrays.input_of(chunk);
    if (in_.is_pageable) {
      WF_DETAIL_TRY(in_.copied[buffer].await());
      copy_on_host(in_.pinned(buffer), from, bytes);
      from = in_.pinned(buffer);
    }
    WF_DETAIL_TRY(computed_[buffer].hold_back(in_.stream.get()));
    return in_.copy(buffer, in_.on_device(buffer), from, bytes);
  }

  status send_out(const chunked_arrays& arrays, int64_t chunk) const {
    const int buffer = buffer_of(chunk);
    WF_DETAIL_TRY(computed_[buffer].hold_back(out_.stream.get()));
    return out_.copy(buffer, out_.is_pageable ? out_.pinned(buffer) : arrays.output_of(chunk),
                     out_.on_device(buffer), size_t(arrays.items_in(chunk)) * arrays.out_bytes);
  }

  /// Once a chunk's results have reached a pinned buffer, copies them to the caller's array.
  status deliver(const chunked_arrays& arrays, int64_t chunk) {
    if (!out_.is_pageable) return {};
    WF_DETAIL_TRY(out_.copied[buffer_of(chunk)].await());
    copy_on_host(arrays.output_of(chunk), out_.pinned(buffer_of(chunk)),
                 size_t(arrays.items_in(chunk)) * arrays.out_bytes);
    return {};
  }

  void copy_on_host(char* to, const char* from, size_t bytes) {
    constexpr size_t share_bytes = size_t{256} << 10;
    const auto shares = int64_t((bytes + share_bytes - 1) / share_bytes);
    on_cpu::tile_queue queue(shares);
    copiers_.share(int(clamped<int64_t>(shares, 1, copiers_.threads())), queue,
                   [&](int /*member*/) {
                     for (int64_t share = 0; queue.claim(share);) {
                       const size_t first = size_t(share) * share_bytes;
                       std::memcpy(to + first, from + first, lesser(share_bytes, bytes - first));
                     }
                   });
  }

  int device_;
  chunk_channel in_, out_;
  milestone called_, computed_[buffers];
  on_cpu::team copiers_{lesser(on_cpu::hardware_threads(), max_copiers)};
  erased_owner result_;  // last, and so freed first, which waits for the device
};

inline chunk_pipeline* pipeline_in(const erased_owner& kept) {
  return static_cast<chunk_pipeline*>(kept.get());
}

/// Does all that can fail before an item is written. `kept` lasts from call to call.
inline status prepare_chunks(gpu_backend& on, const chunked_arrays& arrays, erased_owner& kept) {
  int device = 0;
  WF_DETAIL_TRY(memory_of<gpu_backend>::locate(on, device));
  if (kept.get() == nullptr || pipeline_in(kept)->device() != device) {
    kept = {new chunk_pipeline(device),
            [](void* owned) { delete static_cast<chunk_pipeline*>(owned); }};
  }
  return pipeline_in(kept)->prepare(arrays);
}

/// Calls `work(in, out, chunk)` for each chunk in turn, with both on the device.
template <class Work>
status run_chunks(gpu_backend& on, const chunked_arrays& arrays, const erased_owner& kept,
                  const Work& work) {
  status ran = pipeline_in(kept)->run(on.stream(), arrays, work);
  if (!ran.ok()) pipeline_in(kept)->drain();
  return ran;
}

/// Calls `write` with an ending on the device, and copies the result to where `ending` wants it.
template <class T, class Write>
status write_to_host(gpu_backend& on, const erased_owner& kept, const final_fold<T*>& ending,
                     const Write& write) {
  auto* const on_device = static_cast<T*>(pipeline_in(kept)->result());
  WF_DETAIL_TRY(write(final_fold<T*>{on_device, true, ending.is_tree}));
  return check_cuda(
      cudaMemcpyAsync(ending.at, on_device, sizeof(T), cudaMemcpyDefault, on.stream()),
      "copy the result");
}

}  // namespace warpfold::detail
#pragma GCC visibility pop
