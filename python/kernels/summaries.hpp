// What the reduction in a backward call needs.
#pragma once

#include <kernels/keeping.hpp>
#include <kernels/lines.hpp>
