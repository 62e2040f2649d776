// What bucket and the check of an order need.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/index/kernels.hpp>
#include <warpfold/algorithm/index/one_tile.hpp>
