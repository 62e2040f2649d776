// A call on logits whose types are known at run time.
#pragma once

#include <kernels/vocabulary_shards.hpp>
#include <warpfold/algorithm/logprobs/call.hpp>

#include "arrays/typed.hpp"
#include "cpu/turn.hpp"
#include "gpu/turn.hpp"

namespace warpfold::python {

/// Over ranks, each summarizes its shard, and then joins all the summaries into the results.
enum class logits_step { forward, backward, summarize, join };

struct typed_logits_call : logits_call {
  logits_step step;
  dtype item = dtype::float32;
  strided summaries;  ///< bytes, of the shape (ranks, rows, bytes of a row)

  explicit typed_logits_call(logits_step which)
      : logits_call(which == logits_step::backward), step(which) {}

  dtype accumulator() const { return item == dtype::float64 ? item : dtype::float32; }
  summary_table table() const {
    return {summaries.address(), summaries.extents[2], int(summaries.extents[0])};
  }
};

/// The call has passed check_logits, which gave the job.
status run_on_logits(gpu_turn& on, const typed_logits_call& call, const logits_job& job);
status run_on_logits(cpu& on, const typed_logits_call& call, const logits_job& job);

}  // namespace warpfold::python
