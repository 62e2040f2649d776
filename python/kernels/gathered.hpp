// What a reduction along an axis needs if an order names its positions.
#pragma once

#include <kernels/maths.hpp>
#include <warpfold/algorithm/axis/gathered/kernel.hpp>
#include <warpfold/mean.hpp>
