// The way from a C++ call on logits to a backend.
#pragma once

#include <warpfold/algorithm/logprobs/cpu.hpp>
#include <warpfold/algorithm/logprobs/launch.hpp>
#include <warpfold/runtime/arrays/options.hpp>

namespace warpfold::detail {

/// The Kernels of launch.hpp. A call compiles only those that it can launch.
template <class Item, logit_change Change, logit_extra Extra, bool MayReduce>
struct logit_kernels {
  using forward = logprobs_kernel<Item, Change, Extra>;
  static constexpr size_t accumulator_bytes = sizeof(typename forward::acc);
  static constexpr size_t warp_bytes =
      logit_warps::shared_bytes(sizeof(Item), sizeof(typename forward::value));

  template <class Backend>
  static status fits_cluster(Backend& on, const launch_shape& shape, bool& fits) {
    return driver<Backend>::template fits_cluster<forward>(on, shape, fits);
  }
  template <class Backend>
  static status launch(Backend& on, const launch_shape& shape, const logprobs_arguments& given) {
    return driver<Backend>::launch(on, shape, forward{given});
  }
  template <class Backend>
  static status launch([[maybe_unused]] Backend& on, [[maybe_unused]] const launch_shape& shape,
                       [[maybe_unused]] const loss_total_arguments& given) {
    if constexpr (MayReduce) {
      return driver<Backend>::launch(on, shape, loss_total_kernel<typename forward::acc>{given});
    }
    return {};
  }
  template <class Backend>
  static status launch(Backend& on, const launch_shape& shape,
                       const logprobs_backward_arguments& given) {
    return driver<Backend>::launch(on, shape, logprobs_backward_kernel<Item, Change>{given});
  }
};

template <class Option>
inline constexpr uint64_t logit_key_in =
    stl::is_same_v<Option, reduction> ? key_of("reduction") : key_in<Option>;

template <bool IsLoss, bool IsBackward>
struct logit_call_kind {
  static constexpr const declaration& declared =
      IsBackward ? logit_operands::backward : logit_operands::forward;

  static constexpr bool takes(uint64_t key) {
    const auto is = [key](const char* name) { return key == key_of(name); };
    if (is("softcap") || is("ignore_index") || is("statistics")) return true;
    if (IsLoss) return is("label_smoothing") || is("z_loss") || (is("reduction") && !IsBackward);
    return is("temperature") || is("temperatures") || is(IsBackward ? "kept_entropy" : "entropy");
  }

  /// Checks the type of an array per row, and gives it to the call.
  template <int K, class Acc, class Array>
  static void give(logits_call& call, const Array& array) {
    if constexpr (K == logit_operands::statistics) {
      static_assert(
          stl::is_same_v<item_of<Array>, logit_statistics<Acc>>,
          "warpfold: statistics are wf::logit_statistics<float>, or <double> for doubles");
    } else {
      static_assert(stl::is_same_v<item_of<Array>, Acc>,
                    "warpfold: an array with one number for each row of logits holds floats, or "
                    "doubles if the logits do");
    }
    give_array<logit_call_kind, K>(call, array);
  }

  template <class Acc, class Option>
  static void give(logits_call& call, const Option& given) {
    constexpr int k = array_named_by<logit_call_kind, Option>;
    if constexpr (stl::is_same_v<Option, reduction>) {
      call.reduces = given;
    } else if constexpr (key_in<Option> == key_of("ignore_index")) {
      call.ignore_index = given.value;
    } else if constexpr (k >= 0) {
      give<k, Acc>(call, given.value);
      if constexpr (is_given<decltype(given.next)>) {
        give<logit_operands::entropy_gradient, Acc>(call, given.next);
      }
    } else {
      give_option<logit_call_kind>(call, given);
    }
  }
};

/// `gradient` is none in a forward call.
template <bool IsLoss, class Backend, class Logits, class Targets, class Out, class Gradient,
          class... Options>
status call_on_logits(Backend& on, const Logits& logits, const Targets& targets, const Out& out,
                      [[maybe_unused]] const Gradient& gradient, const Options&... options) {
  constexpr bool is_backward = is_given<Gradient>;
  using kind = logit_call_kind<IsLoss, is_backward>;
  using item = item_of<Logits>;
  using acc = native_real<item>;
  static_assert(is_real<item>, "warpfold: logits must be half, bfloat16, float or double");
  static_assert(is_signed_integer<item_of<Targets>> && sizeof(item_of<Targets>) >= 4 &&
                    sizeof(item_of<Targets>) <= 8,
                "warpfold: targets must be signed integers of 32 or 64 bits");
  static_assert((kind::takes(logit_key_in<Options>) && ...),
                "warpfold: this call on logits does not take that option");
  constexpr auto times = []([[maybe_unused]] const char* name) {
    return (0 + ... + int{logit_key_in<Options> == key_of(name)});
  };
  constexpr int temperatures = times("temperature") + times("temperatures");
  static_assert(((times_given<Options, Options...> == 1) && ...) && temperatures <= 1,
                "warpfold: an option is given twice");
  constexpr auto change = times("softcap") != 0 ? logit_change::capped
                          : temperatures != 0   ? logit_change::scaled
                                                : logit_change::none;
  constexpr auto extra = is_backward                     ? logit_extra::none
                         : times("entropy") != 0         ? logit_extra::entropy
                         : times("label_smoothing") != 0 ? logit_extra::sum
                                                         : logit_extra::none;

  logits_call call(is_backward);
  call.is_loss = IsLoss;
  give_array<kind, logit_operands::logits>(call, logits);
  give_array<kind, logit_operands::targets>(call, targets);
  if constexpr (is_backward) {
    static_assert(stl::is_same_v<item_of<Out>, item>,
                  "warpfold: the logits' gradient must have their type of item");
    give_array<kind, logit_operands::out>(call, out);
    kind::template give<logit_operands::gradient, acc>(call, gradient);
  } else {
    if (IsLoss) call.reduces = reduction::mean;
    kind::template give<logit_operands::out, acc>(call, out);
  }
  (kind::template give<acc>(call, options), ...);
  if (change == logit_change::capped && call.scalars[logit_operands::softcap] == 0) {
    return failure(errc::invalid_argument, "softcap is 0, and must be positive");
  }

  logits_job job{};
  WF_DETAIL_TRY(check_logits(on, call, job));
  if constexpr (driver<Backend>::runs_kernels) {
    constexpr logit_kernels<item, change, extra, IsLoss> kernels;
    if constexpr (is_backward) {
      return launch_logprobs_backward(on, call, job, kernels);
    } else {
      return launch_logprobs(on, call, job, kernels);
    }
  } else if constexpr (hw::device_pass) {
    return {};
  } else if constexpr (is_backward) {
    return on_cpu::write_gradients(driver<Backend>::team(on), job,
                                   on_cpu::logit_codec<acc>::template of<item>());
  } else {
    return on_cpu::score_rows<acc, extra>(driver<Backend>::team(on), call, job,
                                          on_cpu::logit_codec<acc>::template of<item>());
  }
}

}  // namespace warpfold::detail
