// A call's launches, kept so that a call on other addresses needs no planning.
#pragma once

#include "gpu/turn.hpp"
#include "xla/recording.hpp"

namespace warpfold::python {

/// Only for a call that needs no scratch, in a primary context. Needs the GIL.
class launch_pattern {
 public:
  /// Plans the call for these addresses and for moved ones, and so finds where they stand in the
  /// kernels' arguments. It launches nothing, and gives null if anything else differs.
  static std::shared_ptr<const launch_pattern> of(const recorded_call& call,
                                                  const buffer_addresses& buffers,
                                                  const stream_place& place, allocator library);

  /// Whether planning would give these launches again.
  bool suits(const buffer_addresses& buffers, const stream_place& place) const;

  void launch(const buffer_addresses& buffers, const stream_place& place) const;

 private:
  struct address_word {
    size_t word, buffer;
  };
  struct kept_launch {
    CUfunction function;
    launch_shape shape;
    std::vector<uint64_t> arguments;
    std::vector<address_word> addresses;
  };

  bool add(const planned_launch& here, const planned_launch& moved);

  buffer_addresses buffers_;
  std::shared_ptr<const loaded_tables> tables_;
  std::vector<kept_launch> launches_;
};

}  // namespace warpfold::python
