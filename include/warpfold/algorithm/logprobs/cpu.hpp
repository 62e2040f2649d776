// The calls on logits on wf::cpu. Threads take whole rows, and work through them in strips that
// have been widened to the accumulator, so that the loops are compiled once for all items.
#pragma once

#include <warpfold/algorithm/logprobs/call.hpp>
#include <warpfold/algorithm/logprobs/loss_total.hpp>
#include <warpfold/algorithm/logprobs/run.hpp>
#include <warpfold/hw/host/vectors.hpp>
#include <warpfold/order/counter.hpp>
#include <warpfold/runtime/cpu/team.hpp>
#include <warpfold/runtime/fault_report.hpp>

namespace warpfold::detail::on_cpu {

constexpr int strip_logits = 32 * run_logits;

/// Moves `count` items that are `along` bytes apart.
template <class Acc>
struct logit_codec {
  void (*widen)(uintptr_t from, int64_t along, int count, Acc* to);
  void (*narrow)(const Acc* from, int count, uintptr_t to, int64_t along);

  template <class Item>
  static logit_codec of() {
    return {[](uintptr_t from, int64_t along, int count, Acc* to) {
              for_each<Item>(from, along, count, [to](int i, uintptr_t address) {
                to[i] = detail::convert<Acc>(load_item<Item>(address));
              });
            },
            [](const Acc* from, int count, uintptr_t to, int64_t along) {
              for_each<Item>(to, along, count, [from](int i, uintptr_t address) {
                store_item<Item>(address, detail::convert<Item>(from[i]));
              });
            }};
  }

 private:
  template <class Item, class Visit>
  static void for_each(uintptr_t start, int64_t along, int count, Visit visit) {
    if (along != sizeof(Item)) {
      for (int i = 0; i < count; ++i) visit(i, start + uintptr_t(i * along));
      return;
    }
    hw::with_vectors([=] {
      WF_INDEPENDENT
      for (int i = 0; i < count; ++i) visit(i, start + size_t(i) * sizeof(Item));
    });
  }
};

/// Rows that several threads share. The lowest of their faults is reported.
class logit_rows {
 public:
  logit_rows(team& workers, const logits_job& job)
      : workers_(workers),
        job_(job),
        task_rows_(greater(task_items / greater(job.width(), 1), 1)),
        members_(clamped(job.rows / task_rows_ / 2, 1, workers.threads())) {}

  status prepare(size_t scratch_bytes) { return workers_.prepare(members_, scratch_bytes); }

  /// `work(row)` returns the row's fault.
  template <class Work>
  status for_each(const Work& work) {
    constexpr uint64_t no_fault = ~uint64_t{0};
    std::atomic<uint64_t> lowest{no_fault};
    tile_queue queue(covering(job_.rows, task_rows_), workers_.watched_by());
    workers_.share(members_, queue, [&](int /*member*/) {
      for (int64_t task = 0; queue.claim(task);) {
        const int first = int(task) * task_rows_;
        for (int row = first; row < lesser(first + task_rows_, job_.rows); ++row) {
          const fault_kind kind = work(row);
          const uint64_t fault = job_.reports(kind) ? device_fault::of(kind, row).word : no_fault;
          for (uint64_t seen = lowest; fault < seen;) lowest.compare_exchange_weak(seen, fault);
        }
      }
    });
    return lowest == no_fault ? status{} : describe({lowest});
  }

 private:
  static constexpr int task_items = 1 << 15;

  team& workers_;
  const logits_job& job_;
  int task_rows_, members_;
};

/// So that a bad target or temperature is reported before anything is written.
template <class Acc>
status check_questions(const logits_job& job) {
  for (int row = 0; row < job.rows; ++row) {
    const fault_kind kind = row_question<Acc>(job, job.starts_of(row)).fault();
    if (kind != fault_kind::none) return describe(device_fault::of(kind, row));
  }
  return {};
}

template <class Acc>
struct logit_reader {
  logit_codec<Acc> codec;
  uintptr_t start;
  int64_t along;
  logit_scaling<Acc> scaling;

  logit_reader(logit_codec<Acc> of_items, const logits_job& job, const row_starts& starts,
               const row_question<Acc>& asked)
      : codec(of_items),
        start(starts[logit_operands::logits]),
        along(job.arrays[logit_operands::logits].along),
        scaling(asked.scaling) {}

  void widen(int first, int count, Acc* to) const {
    codec.widen(start + uintptr_t(first * along), along, count, to);
  }

  /// They then need only `scaling.after_cap()`.
  [[gnu::noinline]] void widen_and_cap(int first, int count, Acc* to) const {
    widen(first, count, to);
    if (!scaling.is_capped()) return;
    hw::with_vectors([own = scaling, count, to] {
      for (int i = 0; i < count; ++i) to[i] = own.template changed<logit_change::capped>(to[i]);
    });
  }

  Acc capped_at(int column) const {
    Acc logit = 0;
    widen_and_cap(column, 1, &logit);
    return logit;
  }
};

/// The tree of the columns from `first` up to `last`, as the kernel's logit_folder gives it.
template <logit_extra Extra, class Acc>
[[gnu::noinline]] auto total_of_logits(const logit_reader<Acc>& row, int first, int last) {
  using math = logit_math<Acc, Extra>;
  using value = typename math::value;
  const run_folder<Acc, logit_change::scaled, Extra> runs(row.scaling.after_cap());
  value blocks[32];
  levels_in_memory<value> levels{blocks};
  value total = math::identity();
  uint32_t step = 0;
  for (int strip = first; strip < last; strip += strip_logits) {
    Acc logits[strip_logits];
    const int count = lesser(last - strip, strip_logits);
    row.widen_and_cap(strip, count, logits);
    for (int i = count; i % run_logits != 0; ++i) logits[i] = math::identity().top;
    hw::with_vectors([&] {
      for (int done = 0; done < count; done += run_logits) {
        wide_run<Acc> run;
        hw::copy_bytes(&run, logits + done, sizeof run);
        total = runs.total_of(run, count - done, [&](int i) { return logits[done + i]; });
        total = merge_step(math{}, levels, step++, last - strip - done <= run_logits, total);
      }
    });
  }
  return total;
}

template <class Acc>
void write_loss_total(const logits_job& job, const loss_total& wanted) {
  using math = counted_loss_math<Acc>;
  const auto* const losses = hw::global_pointer<const counted_loss<Acc>>(job.counted_losses);
  counted_loss<Acc> blocks[32];
  levels_in_memory<counted_loss<Acc>> levels{blocks};
  counted_loss<Acc> total = math::identity();
  for (int row = 0; row < job.rows; ++row) {
    total = merge_step(math{}, levels, uint32_t(row), row + 1 == job.rows, losses[row]);
  }
  wanted.write(job, total, 0, 1);
}

/// Writes `answer_of(row, starts, question)` for each row, and any sum or mean.
template <class Acc, class AnswerOf>
status write_answers(team& workers, const logits_call& call, logits_job job,
                     const AnswerOf& answer_of) {
  logit_rows rows(workers, job);
  const bool reduces = call.total.is_given();
  WF_DETAIL_TRY(rows.prepare(reduces ? size_t(job.rows) * sizeof(counted_loss<Acc>) : 0));
  if (reduces) job.counted_losses = reinterpret_cast<uintptr_t>(workers.scratch<void>());
  status outcome = rows.for_each([&](int row) {
    const row_starts starts = job.starts_of(row);
    const row_answer<Acc> answer = answer_of(row, starts, row_question<Acc>(job, starts));
    answer.write(job, starts, row);
    return answer.fault;
  });
  if (reduces) write_loss_total<Acc>(job, call.wanted_total());
  return outcome;
}

template <class Acc, logit_extra Extra>
status score_rows(team& workers, const logits_call& call, const logits_job& job,
                  logit_codec<Acc> codec) {
  WF_DETAIL_TRY(check_questions<Acc>(job));
  return write_answers<Acc>(
      workers, call, job, [&](int /*row*/, const row_starts& starts, row_question<Acc> asked) {
        if (asked.is_ignored()) return row_answer<Acc>{};
        const logit_reader<Acc> row(codec, job, starts, asked);
        const Acc chosen = hw::multiply(row.capped_at(asked.target), row.scaling.after_cap().scale);
        return logit_math<Acc, Extra>::answer(job, total_of_logits<Extra>(row, 0, job.width()),
                                              chosen);
      });
}

/// In place. `target` counts from the first of these logits.
template <logit_change Change, class Acc>
void find_gradients(const row_gradient<Acc>& gradient, Acc* logits, int count, int target) {
  hw::with_vectors([=] {
    for (int i = 0; i < count; ++i) {
      logits[i] = gradient.template of<Change>(logits[i], i == target);
    }
  });
}

template <class Acc>
status write_gradients(team& workers, const logits_job& job, logit_codec<Acc> codec) {
  WF_DETAIL_TRY(check_questions<Acc>(job));
  logit_rows rows(workers, job);
  WF_DETAIL_TRY(rows.prepare(0));
  return rows.for_each([&](int row) {
    const row_starts starts = job.starts_of(row);
    const row_question<Acc> asked(job, starts);
    const row_gradient<Acc> gradient(job, starts, asked);
    const logit_reader<Acc> reader(codec, job, starts, asked);
    const int64_t along = job.arrays[logit_operands::out].along;
    for (int first = 0; first < job.width(); first += strip_logits) {
      Acc logits[strip_logits];
      const int count = lesser(job.width() - first, strip_logits);
      if (asked.is_ignored()) {
        for (int i = 0; i < count; ++i) logits[i] = 0;
      } else {
        reader.widen(first, count, logits);
        const auto find = asked.scaling.is_capped() ? find_gradients<logit_change::capped, Acc>
                                                    : find_gradients<logit_change::scaled, Acc>;
        find(gradient, logits, count, asked.target - job.first - first);
      }
      codec.narrow(logits, count, starts[logit_operands::out] + uintptr_t(first * along), along);
    }
    return fault_kind::none;
  });
}

}  // namespace warpfold::detail::on_cpu
