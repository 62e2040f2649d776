// What a kernel along an axis needs.
#pragma once

#include <kernels/maths.hpp>
#include <warpfold/algorithm/axis/kernel.hpp>
