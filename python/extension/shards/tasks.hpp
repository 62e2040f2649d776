// Runs the tasks of kernels/shards.hpp for a call's types, on either backend.
#pragma once

#include <kernels/shards.hpp>

#include "folds/call.hpp"

namespace warpfold::python {

status mark_shard(cpu& on, const mark_task& task, int64_t offsets);
status mark_shard(gpu_turn& on, const mark_task& task, int64_t offsets);

status join_summaries(cpu& on, const fold_call& call, const link_arguments& given);
status join_summaries(gpu_turn& on, const fold_call& call, const link_arguments& given);

status place_rows(cpu& on, const fold_call& call, const place_arguments& given, int rows);
status place_rows(gpu_turn& on, const fold_call& call, const place_arguments& given, int rows);

}  // namespace warpfold::python
