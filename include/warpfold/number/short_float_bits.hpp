// The 16-bit floats, for a file that does without the toolkit's headers. The library uses only
// their bits.
#pragma once

#include <warpfold/hw/types.hpp>

struct __half {  // NOLINT(bugprone-reserved-identifier)
  warpfold::detail::uint16_t bits;
};
struct __nv_bfloat16 {  // NOLINT(bugprone-reserved-identifier)
  warpfold::detail::uint16_t bits;
};
