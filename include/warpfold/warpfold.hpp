// All of warpfold that needs no other library.
#pragma once

#include <warpfold/axis.hpp>
#include <warpfold/backward.hpp>
#include <warpfold/formulas.hpp>
#include <warpfold/group.hpp>
#include <warpfold/index.hpp>
#include <warpfold/index_backward.hpp>
#include <warpfold/logprobs.hpp>
#include <warpfold/number.hpp>
#include <warpfold/recurrence.hpp>
#include <warpfold/reduce.hpp>
#include <warpfold/rows.hpp>
#include <warpfold/sample.hpp>
#include <warpfold/scan.hpp>
#include <warpfold/segment_softmax.hpp>
#include <warpfold/segments.hpp>
#include <warpfold/select.hpp>
#include <warpfold/streaming.hpp>
#include <warpfold/thread.hpp>
