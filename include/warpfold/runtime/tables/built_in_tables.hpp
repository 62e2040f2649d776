// The tuning tables that are compiled into this program.
#pragma once

#include <warpfold/runtime/tables/tuning_table.hpp>

// Another shared library may have other tables.
#pragma GCC visibility push(hidden)
#include <warpfold/runtime/tables/shipped_tables.hpp>

// CMake makes this header from the files that WARPFOLD_TUNING names.
#if __has_include(<warpfold_own_tables.hpp>)
#include <warpfold_own_tables.hpp>
#else
namespace warpfold::detail {
inline constexpr constant_list<tuning_table> own_tables{};
}  // namespace warpfold::detail
#endif

namespace warpfold::detail {

constexpr bool names_pipeline(constant_list<tuning_table> tables, call_class kind) {
  for (const tuning_table& table : tables) {
    for (const table_entry& entry : table.entries) {
      kind.layout = entry.calls.layout;
      if (entry.tiles.schedule == scan_schedule::pipelined && entry.calls.rank() == kind.rank()) {
        return true;
      }
    }
  }
  return false;
}

/// Whether a call of that kind, with no policy, needs the pipelined kernel compiled.
constexpr bool tables_may_pipeline(call_class kind) {
  return names_pipeline(own_tables, kind) || names_pipeline(shipped_tables, kind);
}

}  // namespace warpfold::detail
#pragma GCC visibility pop
