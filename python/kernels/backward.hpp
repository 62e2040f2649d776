// What the kernels of the backward calls along an axis need.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/axis/backward/scans.hpp>
#include <warpfold/algorithm/axis/backward/spread_tiles.hpp>
#include <warpfold/algorithm/axis/backward/two_way_kernel.hpp>
