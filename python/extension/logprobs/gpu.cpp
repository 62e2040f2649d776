// Hands a call on logits to the library's planner, and names the kernels that it asks for.
#include <warpfold/algorithm/logprobs/launch.hpp>

#include "logprobs/call.hpp"

namespace warpfold::python {
namespace {

/// The Kernels of algorithm/logprobs/launch.hpp, by name.
class named_logit_kernels {
 public:
  size_t accumulator_bytes, warp_bytes;

  explicit named_logit_kernels(const typed_logits_call& call)
      : accumulator_bytes(bytes_of(call.accumulator())),
        warp_bytes(logit_warps::shared_bytes(
            bytes_of(call.item), accumulator_bytes * (call.extra() == logit_extra::none ? 3 : 4))),
        item_(spelling_of(call.item)),
        accumulator_(spelling_of(call.accumulator())),
        change_(changes[int(call.change())]),
        extra_(extras[int(call.extra())]) {}

  status fits_cluster(gpu_turn& on, const launch_shape& shape, bool& fits) const {
    fits = on.fits_cluster(shape, forward(), sizeof(logprobs_arguments));
    return {};
  }
  status launch(gpu_turn& on, const launch_shape& shape, const logprobs_arguments& given) const {
    return on.launch(shape, forward(), given);
  }
  status launch(gpu_turn& on, const launch_shape& shape, const loss_total_arguments& given) const {
    return on.launch(shape, {whole, instance("loss_total_kernel", accumulator_), {}}, given);
  }
  status launch(gpu_turn& on, const launch_shape& shape,
                const logprobs_backward_arguments& given) const {
    return on.launch(shape, {whole, instance("logprobs_backward_kernel", item_, change_), {}},
                     given);
  }

  status summarize(gpu_turn& on, const summary_arguments& given) const {
    if (given.job.rows == 0) return {};
    const launch_shape shape{
        {unsigned(given.job.rows), unsigned(given.shard().parts().count() + 1)},
        hw::warp_size,
        warp_bytes};
    return on.launch(
        shape, {sharded, instance("summarize_logits_kernel", item_, change_, extra_), {}}, given);
  }
  status join(gpu_turn& on, const summary_arguments& given) const {
    return on.launch({unsigned(covering(given.job.rows, hw::warp_size)), hw::warp_size},
                     {sharded, instance("join_logits_kernel", accumulator_, extra_), {}}, given);
  }

 private:
  static constexpr std::string_view whole = "logprobs.hpp", sharded = "vocabulary_shards.hpp";
  static constexpr std::string_view changes[] = {"logit_change::none", "logit_change::scaled",
                                                 "logit_change::capped"};
  static constexpr std::string_view extras[] = {"logit_extra::none", "logit_extra::entropy",
                                                "logit_extra::sum"};

  kernel_name forward() const {
    return {whole, instance("logprobs_kernel", item_, change_, extra_), {}};
  }

  std::string_view item_, accumulator_, change_, extra_;
};

static_assert(sizeof(log_sum<float>) == 12 && sizeof(log_sum_and_extra<float>) == 16 &&
              sizeof(log_sum<double>) == 24 && sizeof(log_sum_and_extra<double>) == 32);

}  // namespace

status run_on_logits(gpu_turn& on, const typed_logits_call& call, const logits_job& job) {
  const named_logit_kernels kernels(call);
  if (call.step == logits_step::forward) return launch_logprobs(on, call, job, kernels);
  if (call.step == logits_step::backward) return launch_logprobs_backward(on, call, job, kernels);
  if (call.step == logits_step::summarize) return kernels.summarize(on, {call.table(), job});
  return launch_answers(on, call, job, kernels, [&](const logits_job& ready) {
    return kernels.join(on, {call.table(), ready});
  });
}

}  // namespace warpfold::python
