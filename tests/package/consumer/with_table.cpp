// Built with WARPFOLD_TUNING naming tests/runtime/tables/table.json.
#include <warpfold/runtime/tables/built_in_tables.hpp>

int main() {
  const auto tables = wf::detail::own_tables;
  return tables.count == 1 && tables.begin()->entries.count == 5 ? 0 : 1;
}
