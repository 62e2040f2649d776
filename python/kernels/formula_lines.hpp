// What the kernel of a named formula along an axis needs.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/axis/direct/kernel.hpp>
#include <warpfold/algorithm/axis/direct/reduce_kernel.hpp>
#include <warpfold/algorithm/axis/direct/row_parts.hpp>
#include <warpfold/algorithm/axis/kernel.hpp>
#include <warpfold/algorithm/axis/segmented/kernel.hpp>
#include <warpfold/formulas.hpp>
