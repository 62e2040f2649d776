// What the kernels on logits need.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/logprobs/backward_kernel.hpp>
#include <warpfold/algorithm/logprobs/kernel.hpp>
