// Hands a call on logits to wf::cpu.
#include <warpfold/algorithm/logprobs/cpu.hpp>

#include "logprobs/call.hpp"

namespace warpfold::python {
namespace {

template <class Acc>
on_cpu::logit_codec<Acc> codec_for(dtype type) {
  using items = stl::conditional_t<stl::is_same_v<Acc, double>, type_list<double>,
                                   type_list<__half, __nv_bfloat16, float>>;
  on_cpu::logit_codec<Acc> codec{};
  with_type(items{}, type, [&](auto tag) {
    codec = on_cpu::logit_codec<Acc>::template of<typename decltype(tag)::type>();
  });
  return codec;
}

template <class Acc, logit_extra Extra>
status summarize(on_cpu::team& workers, const summary_arguments& given,
                 on_cpu::logit_codec<Acc> codec) {
  const logits_job& job = given.job;
  on_cpu::logit_rows rows(workers, job);
  WF_DETAIL_TRY(rows.prepare(0));
  return rows.for_each([&](int index) {
    const row_starts starts = job.starts_of(index);
    const row_question<Acc> asked(job, starts);
    const on_cpu::logit_reader<Acc> row(codec, job, starts, asked);
    const row_summary<Acc, Extra> summary(given.table, job, 0, index);
    summary.write_all_but_totals(given.shard(), asked, 0, 1,
                                 [&](int column) { return row.capped_at(column); });
    for (block_walk parts = given.shard().parts(); asked.needs_logits() && !parts.is_done();) {
      auto& total = summary.total(parts.taken());
      const array<int, 2> columns = given.columns_of(parts.take());
      total = on_cpu::total_of_logits<Extra>(row, columns[0], columns[1]);
    }
    return fault_kind::none;
  });
}

template <class Acc, logit_extra Extra>
status run_forward(on_cpu::team& workers, const typed_logits_call& call, const logits_job& job) {
  const auto codec = codec_for<Acc>(call.item);
  if (call.step == logits_step::forward) {
    return on_cpu::score_rows<Acc, Extra>(workers, call, job, codec);
  }
  const summary_table table = call.table();
  if (call.step == logits_step::summarize)
    return summarize<Acc, Extra>(workers, {table, job}, codec);
  return on_cpu::write_answers<Acc>(
      workers, call, job, [&](int row, const row_starts& /*starts*/, row_question<Acc> asked) {
        return answer_from<Acc, Extra>(table, job, row, asked);
      });
}

template <class Acc>
status run_in(on_cpu::team& workers, const typed_logits_call& call, const logits_job& job) {
  if (call.is_backward()) return on_cpu::write_gradients(workers, job, codec_for<Acc>(call.item));
  constexpr decltype(&run_in<Acc>) by_extra[] = {run_forward<Acc, logit_extra::none>,
                                                 run_forward<Acc, logit_extra::entropy>,
                                                 run_forward<Acc, logit_extra::sum>};
  return by_extra[int(call.extra())](workers, call, job);
}

}  // namespace

status run_on_logits(cpu& on, const typed_logits_call& call, const logits_job& job) {
  on_cpu::team& workers = driver<cpu>::team(on);
  return call.item == dtype::float64 ? run_in<double>(workers, call, job)
                                     : run_in<float>(workers, call, job);
}

}  // namespace warpfold::python
