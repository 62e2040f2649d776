// Splits the arrays of a call with wf::host_staging into chunks.
#pragma once

#include <warpfold/hw/bits.hpp>

namespace warpfold::detail {

struct chunked_arrays {
  const void* in;
  size_t in_bytes;  ///< of an item
  int64_t length;
  bool is_reverse;
  size_t chunk_bytes;
  void* out = nullptr;  ///< for a scan
  size_t out_bytes = 0;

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

}  // namespace warpfold::detail
