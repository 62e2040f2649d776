// Generated from tuning tables by cmake/tuning_header.py. Edit those, not this.
#pragma once

#include <warpfold/plan/tuning_table.hpp>

namespace warpfold::detail {

// clang-format off
inline constexpr constant_list<tuning_table> shipped_tables{};
// clang-format on

}  // namespace warpfold::detail
