// What the sampling kernel needs.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/sample/kernel.hpp>
