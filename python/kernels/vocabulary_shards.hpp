// Logits whose vocabulary is split over ranks.
//
// Each rank summarizes its columns of each row: the totals of the aligned blocks of runs that they
// cover, and the few logits at their edges, whose runs it shares with other ranks. From all ranks'
// summaries, each then builds the tree of the single call.
#pragma once

#include <kernels/items.hpp>
#include <warpfold/algorithm/logprobs/kernel.hpp>
#include <warpfold/order/summary.hpp>

namespace warpfold::python {

/// Columns count from the vocabulary's start. The body is the runs that no other rank has a part
/// of.
struct vocabulary_shard {
  int first, body_first, body_last, last;

  WF_INLINE vocabulary_shard(int from, int to, int vocabulary)
      : first(from),
        body_first(lesser(round_up(from, run_logits), to)),
        body_last(to == vocabulary ? to : greater(to & -run_logits, body_first)),
        last(to) {}

  /// Over the body's runs. A part is one warp's work, and a long body has at most some dozens.
  WF_INLINE block_walk parts() const {
    const int runs = covering(body_last - body_first, run_logits);
    const int top_level = hw::highest_bit(uint32_t(greater(runs / 32, +logit_warps::piece_runs)));
    return {body_first / run_logits, body_first / run_logits + runs, top_level};
  }

  WF_INLINE int head() const { return body_first - first; }
  WF_INLINE int edges() const { return head() + last - body_last; }
  /// Counted from the shard's start.
  WF_INLINE int column_of_edge(int edge) const {
    return edge < head() ? edge : edge + body_last - body_first;
  }
};

/// A row's summary is this, then the totals of its parts, and then its edges after any cap.
template <class Acc>
struct alignas(hw::chunk_bytes) summary_header {
  Acc temperature;
  Acc chosen;  ///< the target's logit after any cap, if the shard has it
  int first, last, target;
};

/// The same for every kind of total, so that it is known before the call's kind is.
template <class Acc>
WF_INLINE size_t summary_bytes(const vocabulary_shard& shard) {
  return sizeof(summary_header<Acc>) +
         size_t(shard.parts().count()) * sizeof(log_sum_and_extra<Acc>) +
         size_t(round_up(shard.edges() * int{sizeof(Acc)}, hw::chunk_bytes));
}

/// Rank after rank, and in each row after row.
struct summary_table {
  uintptr_t start;
  int64_t row_bytes;
  int ranks;
};

template <class Acc, logit_extra Extra>
class row_summary {
 public:
  using value = typename logit_math<Acc, Extra>::value;

  WF_INLINE row_summary(const summary_table& table, const logits_job& job, int rank, int row)
      : start_(table.start + uintptr_t((int64_t{rank} * job.rows + row) * table.row_bytes)) {}

  WF_INLINE summary_header<Acc>& header() const {
    return *hw::global_pointer<summary_header<Acc>>(start_);
  }
  WF_INLINE value& total(int64_t part) const { return *hw::global_pointer<value>(after(part)); }
  WF_INLINE Acc* edges(const vocabulary_shard& shard) const {
    return hw::global_pointer<Acc>(after(shard.parts().count()));
  }

  /// All `threads` call it. `capped_at(column)` reads the shard.
  template <class CappedAt>
  WF_INLINE void write_all_but_totals(const vocabulary_shard& shard, const row_question<Acc>& asked,
                                      int thread, int threads, const CappedAt& capped_at) const {
    if (thread == 0) {
      const bool has_target = asked.target >= shard.first && asked.target < shard.last;
      header() = {asked.scaling.temperature, has_target ? capped_at(asked.target - shard.first) : 0,
                  shard.first, shard.last, asked.target};
    }
    if (!asked.needs_logits()) return;
    Acc* const to = edges(shard);
    WF_NO_UNROLL
    for (int edge = thread; edge < shard.edges(); edge += threads) {
      to[edge] = capped_at(shard.column_of_edge(edge));
    }
  }

 private:
  WF_INLINE uintptr_t after(int64_t parts) const {
    return start_ + sizeof(summary_header<Acc>) + size_t(parts) * sizeof(log_sum_and_extra<Acc>);
  }

  uintptr_t start_;
};

/// Takes a row's totals and single logits in the order of their columns.
template <class Acc, logit_extra Extra>
class summary_joiner {
 public:
  using math = logit_math<Acc, Extra>;
  using value = typename math::value;

  WF_INLINE summary_joiner(const logit_scaling<Acc>& scaling, int vocabulary)
      : runs_(scaling.after_cap()), vocabulary_(vocabulary) {}

  WF_INLINE void add_block(const aligned_block& block, const value& total) {
    append_block(math{}, of_level_, of_level_, int64_t{0}, block.position, block.level, total);
  }

  WF_INLINE void add_logit(int column, Acc logit) {
    const int valid = column % run_logits + 1;
    run_.items[valid - 1] = logit;
    if (valid < run_logits && column + 1 < vocabulary_) return;
    for (int i = valid; i < run_logits; ++i) run_.items[i] = math::identity().top;
    add_block({column / run_logits, 0},
              runs_.total_of(run_, valid, [&](int i) { return run_[i]; }));
  }

  WF_INLINE value total() const {
    const prefix<value> no_init{math::identity(), true};
    return fold_reduction(math{}, no_init, +of_level_, covering(vocabulary_, run_logits)).folded;
  }

 private:
  run_folder<Acc, logit_change::scaled, Extra> runs_;
  int vocabulary_;
  wide_run<Acc> run_{};
  value of_level_[32] = {};
};

/// Every rank sees the same summaries, and so finds the same fault.
template <class Acc, logit_extra Extra>
WF_INLINE row_answer<Acc> answer_from(const summary_table& table, const logits_job& job, int row,
                                      const row_question<Acc>& asked) {
  using summary = row_summary<Acc, Extra>;
  WF_NO_UNROLL
  for (int rank = 0; rank < table.ranks; ++rank) {
    const summary_header<Acc> header = summary(table, job, rank, row).header();
    if (header.target != asked.target ||
        words::bits_of(header.temperature) != words::bits_of(asked.scaling.temperature)) {
      return row_answer<Acc>::of_fault(fault_kind::ranks_disagree);
    }
  }
  if (!asked.needs_logits()) return row_answer<Acc>::of_fault(asked.fault());

  summary_joiner<Acc, Extra> joiner(asked.scaling, job.vocabulary);
  Acc chosen = 0;
  WF_NO_UNROLL
  for (int rank = 0; rank < table.ranks; ++rank) {
    const summary of_rank(table, job, rank, row);
    const summary_header<Acc> header = of_rank.header();
    const vocabulary_shard shard(header.first, header.last, job.vocabulary);
    if (asked.target >= shard.first && asked.target < shard.last) chosen = header.chosen;
    const Acc* const edges = of_rank.edges(shard);
    WF_NO_UNROLL
    for (int edge = 0; edge <= shard.edges(); ++edge) {
      for (block_walk parts = shard.parts(); edge == shard.head() && !parts.is_done();) {
        const auto total = of_rank.total(parts.taken());
        joiner.add_block(parts.take(), total);
      }
      if (edge < shard.edges())
        joiner.add_logit(shard.first + shard.column_of_edge(edge), edges[edge]);
    }
  }
  return logit_math<Acc, Extra>::answer(job, joiner.total(),
                                        hw::multiply(chosen, asked.scaling.after_cap().scale));
}

struct summary_arguments {
  summary_table table;
  logits_job job;

  WF_INLINE vocabulary_shard shard() const {
    return {job.first, job.first + job.width(), job.vocabulary};
  }

  /// The columns of a part, counted from the shard's start.
  WF_INLINE array<int, 2> columns_of(const aligned_block& part) const {
    const auto last = int(lesser<int64_t>(part.end() * run_logits, job.vocabulary));
    return {{int(part.position) * run_logits - job.first, last - job.first}};
  }
};

/// The grid is (rows, parts + 1), of one warp each. The last writes all but the totals.
template <class Item, logit_change Change, logit_extra Extra>
struct summarize_logits_kernel : summary_arguments {
  using folder = logit_folder<Item, Change, Extra>;
  using acc = typename folder::acc;
  static constexpr int max_threads = folder::max_threads, resident_blocks = folder::resident_blocks;
  static constexpr bool has_scratch = false;

  WF_INLINE void operator()() const {
    const lanes<> warp{int(hw::thread_index().x)};
    const auto index = int(hw::block_index().x);
    const row_starts starts = job.starts_of(index);
    const row_question<acc> asked(job, starts);
    const folder of_row{{job, starts, logit_operands::logits},
                        run_folder<acc, Change, Extra>(asked.scaling)};
    const row_summary<acc, Extra> summary(table, job, 0, index);
    if (hw::block_index().y + 1 == hw::grid_extent().y) {
      constexpr auto cap = Change == logit_change::capped ? Change : logit_change::none;
      summary.write_all_but_totals(shard(), asked, warp.rank, hw::warp_size, [&](int column) {
        return asked.scaling.template changed<cap>(of_row.row[column]);
      });
    } else if (hw::holds_in_warp(asked.needs_logits())) {
      block_walk parts = shard().parts();
      while (parts.taken() < hw::block_index().y) parts.take();
      const array<int, 2> columns = columns_of(parts.take());
      const auto total = of_row.total_of(warp, columns[0], columns[1]);
      if (warp.rank == 0) summary.total(hw::block_index().y) = total;
    }
  }
};

/// A thread for each row.
template <class Acc, logit_extra Extra>
struct join_logits_kernel : summary_arguments {
  static constexpr int max_threads = hw::warp_size, resident_blocks = 1;

  WF_INLINE void operator()() const {
    const auto row = int(hw::block_index().x * hw::warp_size + hw::thread_index().x);
    if (row >= job.rows) return;
    const row_starts starts = job.starts_of(row);
    answer_from<Acc, Extra>(table, job, row, {job, starts}).write_and_report(job, starts, row);
  }
};

}  // namespace warpfold::python
