// Must not compile: scan.hpp alone knows the options for segments, and not their kernels.
#include <warpfold/scan.hpp>

void call(wf::cpu& on, const int* in, int* out, const bool* heads) {
  wf::inclusive_scan(on, in, out, 1, wf::by_flags(heads));
}
