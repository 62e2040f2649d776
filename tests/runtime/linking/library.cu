// Built twice, for different GPUs, into two shared libraries that make the same call.
#include <warpfold/scan.hpp>

extern "C" void WF_TEST_ENTRY(wf::gpu& on, int* items, std::int64_t length) {
  wf::inclusive_scan(on, items, items, length);
}
