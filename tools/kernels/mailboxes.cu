// The kernels that wait for a bulk copy or for another block's words.
#include <warpfold/rows.hpp>
#include <warpfold/scan.hpp>

void scan_bytes(wf::gpu& on, const std::int8_t* in, std::int8_t* out, std::int64_t n) {
  wf::inclusive_scan(on, in, out, n, wf::policy{});  // which compiles the pipelined kernel too
}

void normalise(wf::gpu& on, const wf::view<float>& rows) { wf::rms_norm(on, rows, rows); }
