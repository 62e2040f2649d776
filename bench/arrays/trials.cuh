// A contender's call, or a copy, together with its arrays and its check.
#pragma once

#include <cstddef>
#include <cstdint>

#include "arrays/family.hpp"
#include "arrays/oracle.cuh"

namespace bench::arrays {

/// A recipe without its types, and how it is applied.
struct job {
  results wanted;
  int items_off_alignment;
  std::size_t input_size;
  std::size_t accumulator_size;
  std::size_t output_size;
  void (*fill)(data, void*, std::int64_t, cudaStream_t);
  void (*compare)(results, const operands&, void*, mismatches*);

  template <class Recipe>
  static job of(results wanted, int items_off_alignment = 0) {
    return {wanted,
            items_off_alignment,
            sizeof(typename Recipe::input),
            sizeof(typename Recipe::accumulator),
            sizeof(typename Recipe::output),
            &arrays::fill<Recipe>,
            &arrays::compare<Recipe>};
  }

  std::size_t bytes_written_per_item() const { return wanted == results::total ? 0 : output_size; }
};

class contender_trial final : public trial {
 public:
  contender_trial(const job& what, role plays, grouping groups, const call_factory& prepare,
                  std::int64_t n, cudaStream_t stream)
      : job_(what),
        plays_(plays),
        groups_(what.wanted == results::total ? grouping::any : groups),
        out_bytes_(((what.wanted == results::total ? 1 : n) + what.items_off_alignment) *
                   what.output_size),
        buffers_((n + what.items_off_alignment) * what.input_size, out_bytes_,
                 stored_nodes(n) * what.accumulator_size),
        in_(buffers_.in + what.items_off_alignment * what.input_size),
        operands_{in_, buffers_.out + what.items_off_alignment * what.output_size, n, stream},
        call_(prepare(operands_)) {
    job_.fill(data::rounding, in_, n, stream);
  }

  void launch() override { call_(); }

  void check() override {
    if (plays_ != role::ours) {
      job_.fill(groups_ == grouping::any ? data::exact_in_any_order : data::exact_in_runs, in_,
                operands_.n, operands_.stream);
    }
    buffers_.poison(out_bytes_, operands_.stream);
    launch();
    job_.compare(job_.wanted, operands_, buffers_.nodes, buffers_.found);
    buffers_.require_no_mismatch(operands_.stream);
  }

 private:
  job job_;
  role plays_;
  grouping groups_;
  std::size_t out_bytes_;
  buffers buffers_;
  void* in_;
  operands operands_;
  call call_;
};

}  // namespace bench::arrays
