#include <warpfold/cpu.hpp>
#include <warpfold/version.hpp>

#include "sums.hpp"

#if WF_VERSION < 200
#error "warpfold is older than 0.2.0"
#endif

int main() {
  wf::cpu on;
  int items[3];
  return sums_are_right(on, items, [] {}) ? 0 : 1;
}
