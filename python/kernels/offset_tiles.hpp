// What the search that starts a call by offsets needs.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/offset_tiles.hpp>
