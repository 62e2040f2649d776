// What the kernel of a named formula along an axis needs.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/axis/kernel.hpp>
#include <warpfold/formulas.hpp>
