// What a kernel along an axis needs.
#pragma once

#include <kernels/maths.hpp>
#include <warpfold/algorithm/axis/direct/column_kernel.hpp>
#include <warpfold/algorithm/axis/direct/kernel.hpp>
#include <warpfold/algorithm/axis/direct/reduce_kernel.hpp>
#include <warpfold/algorithm/axis/direct/row_parts.hpp>
#include <warpfold/algorithm/axis/kernel.hpp>
#include <warpfold/algorithm/axis/segmented/kernel.hpp>
#include <warpfold/algorithm/axis/streaming_kernel.hpp>
