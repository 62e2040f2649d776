#include <warpfold/cpu.hpp>
#include <warpfold/version.hpp>

#include "sums.hpp"

#if WF_VERSION < 100
#error "warpfold is older than 0.1.0"
#endif

int main() {
  wf::cpu on;
  int items[3];
  return sums_are_right(on, items, [] {}) ? 0 : 1;
}
