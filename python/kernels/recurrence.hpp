// What the kernels of the recurrence and of its backward pass need.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/axis/recurrence/kernel.hpp>
#include <warpfold/algorithm/axis/recurrence/summands.hpp>
