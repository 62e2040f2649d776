// One function of each form, so that clang-tidy reads the bridge.
#include <warpfold/bridge.hpp>

WF_BRIDGE(grid, open)
WF_BRIDGE(grid, sync)
WF_BRIDGE(row64, broadcast, f16)
WF_BRIDGE(warp4, each, plus, f32x2)
WF_BRIDGE(warp4, exclusive, userpair, u32x2, init, valid)
WF_BRIDGE(math, mul, fltflt, f32)
WF_BRIDGE(convert, f64, fltflt)
