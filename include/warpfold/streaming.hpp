// wf::host_staging: scans and reductions of host arrays of any length.
#pragma once

#include <warpfold/carry.hpp>

namespace warpfold {

/// A named option. The call's arrays, total and result may then be in any host memory, and go
/// through the backend a chunk at a time. The object keeps the buffers for that, which do not grow
/// with the length.
class WF_VERSIONED host_staging {
 public:
  static constexpr std::size_t default_chunk_bytes = std::size_t{8} << 20;

  /// Of the input or the output, whichever is wider. Allocates nothing until the first call.
  explicit host_staging(std::size_t chunk_bytes = default_chunk_bytes)
      : state_{chunk_bytes, {}, {}} {}

 private:
  friend struct detail::option_access;

  detail::staging_state state_;
};

namespace detail {
template <>
inline constexpr option_name name_of<host_staging> = option_name::carry;
template <>
inline constexpr bool is_stateful<host_staging> = true;
}  // namespace detail

}  // namespace warpfold
