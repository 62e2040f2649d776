// What the reduction in a backward call needs.
#pragma once

#include <kernels/lines.hpp>
#include <warpfold/algorithm/axis/backward/reductions.hpp>
