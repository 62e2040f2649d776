// Takes an array through a backend a chunk at a time.
#pragma once

#include <warpfold/hw/bits.hpp>
#include <warpfold/runtime/owned_memory.hpp>

namespace warpfold::detail {

/// A call's arrays. Without an output, `out_bytes` is 0.
struct chunked_arrays {
  const void* in;
  void* out;
  size_t in_bytes, out_bytes;  ///< of an item
  int64_t length;
  bool is_reverse;
  size_t chunk_bytes;

  int64_t chunk_items() const {
    return int64_t(clamped<size_t>(chunk_bytes / greater(in_bytes, out_bytes), 1,
                                   size_t(greater<int64_t>(length, 1))));
  }
  /// Even no items make one chunk, since a total may be wanted.
  int64_t chunks() const { return greater<int64_t>(length - 1, 0) / chunk_items() + 1; }
  int64_t items_in(int64_t chunk) const {
    return lesser(chunk_items(), length - chunk * chunk_items());
  }
  const char* input_of(int64_t chunk) const {
    return static_cast<const char*>(in) + lowest_of(chunk) * in_bytes;
  }
  char* output_of(int64_t chunk) const {
    return static_cast<char*>(out) + lowest_of(chunk) * out_bytes;
  }

 private:
  size_t lowest_of(int64_t chunk) const {
    const int64_t first = chunk * chunk_items();
    return size_t(is_reverse ? length - first - items_in(chunk) : first);
  }
};

/// For the backends whose memory is the host's, which work on the arrays themselves.
template <class Backend>
struct chunk_route {
  /// Everything that can fail before an item is written. `kept` lasts from call to call.
  static status prepare(Backend& /*on*/, const chunked_arrays& /*arrays*/, erased_owner& /*kept*/) {
    return {};
  }

  /// Calls `work(in, out, chunk)` for each chunk in turn, with both in the backend's memory.
  template <class Work>
  static status run(Backend& /*on*/, const chunked_arrays& arrays, erased_owner& /*kept*/,
                    const Work& work) {
    for (int64_t chunk = 0; chunk < arrays.chunks(); ++chunk) {
      WF_DETAIL_TRY(work(arrays.input_of(chunk), arrays.output_of(chunk), chunk));
    }
    return {};
  }

  /// Where the backend writes a result that is meant for `to`, and how it then gets there.
  static void* result_slot(erased_owner& /*kept*/, void* to) { return to; }
  static status deliver(Backend& /*on*/, erased_owner& /*kept*/, void* /*to*/, size_t /*bytes*/) {
    return {};
  }
};

}  // namespace warpfold::detail
