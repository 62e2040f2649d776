// What a row kernel needs.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/rows/band_kernel.hpp>
#include <warpfold/algorithm/rows/column_kernel.hpp>
#include <warpfold/algorithm/rows/direct_kernel.hpp>
#include <warpfold/algorithm/rows/kernel.hpp>
#include <warpfold/algorithm/rows/short_kernel.hpp>
#include <warpfold/algorithm/rows/softmax_kernel.hpp>
#include <warpfold/algorithm/rows/tiny_kernel.hpp>
#include <warpfold/formulas.hpp>
