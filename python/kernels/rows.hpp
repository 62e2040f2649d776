// What a row kernel needs.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/kernel/row_direct.hpp>
#include <warpfold/kernel/rows.hpp>
