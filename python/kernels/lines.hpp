// What a kernel along an axis needs.
#pragma once

#include <kernels/maths.hpp>
#include <warpfold/kernel/lines/kernel.hpp>
