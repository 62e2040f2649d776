// Checks a selection whose types have been taken away, so that only the call is compiled for each.
#pragma once

#include <functional>
#include <warpfold/runtime/policy.hpp>

#include "support/buffer.hpp"

namespace wf_test::selection {

struct operands {
  const void* in;
  const void* flags;
  void *out, *others;
  std::int64_t n;
  std::int64_t* count;
  wf::policy chosen;
};

/// Where the items that fail the test go.
enum class others_go { nowhere, to_own_output, after_kept };

/// An item is to be kept if its first byte is odd, and then its flag is not zero. But where the
/// subject `drops_repeats`, it is to be kept if its first byte differs from the item's before.
struct subject {
  std::size_t item_bytes, flag_bytes;
  others_go others;
  bool drops_repeats;
  std::function<void(const operands&)> call;
};

struct setting {
  std::int64_t n;
  double share;            ///< of the items that are kept. With -1 it changes along the array
  std::size_t offset = 0;  ///< misaligns every array by about that many items
  bool is_in_place = false;
  wf::policy chosen = {};
};

/// The outputs have room for nothing but their results.
void check(const subject& tested, const setting& with);

/// Lengths around a run, a piece and a tile, with few, some and most items kept.
void sweep(const subject& tested);

}  // namespace wf_test::selection
