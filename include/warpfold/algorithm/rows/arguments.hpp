// The way from a C++ call of a row formula to a backend.
#pragma once

#include <warpfold/algorithm/rows/band_kernel.hpp>
#include <warpfold/algorithm/rows/column_kernel.hpp>
#include <warpfold/algorithm/rows/cpu.hpp>
#include <warpfold/algorithm/rows/direct_kernel.hpp>
#include <warpfold/algorithm/rows/kernel.hpp>
#include <warpfold/algorithm/rows/launch.hpp>
#include <warpfold/algorithm/rows/short_kernel.hpp>
#include <warpfold/algorithm/rows/softmax_kernel.hpp>
#include <warpfold/algorithm/rows/tiny_kernel.hpp>
#include <warpfold/runtime/arrays/options.hpp>

namespace warpfold::detail {

/// The Kernels of launch.hpp.
template <class Formula, class Item, class Result, class Weight>
struct row_kernels {
  /// Every call compiles them, so it has only those that gain most.
  static constexpr unsigned tiny_widths = needs_of<Formula>.column_results == 0 ? 4 + 8 : 8;

  template <class Backend>
  static status fits_cluster(Backend& on, const row_plan& plan, bool& fits) {
    return with_kernel_of_teams(plan, [&](auto kernel) {
      return driver<Backend>::template fits_cluster<decltype(kernel)>(on, plan.shape, fits);
    });
  }

  template <class Backend>
  static status launch(Backend& on, const row_plan& plan) {
    const auto run = [&](const auto& kernel) {
      return driver<Backend>::launch(on, plan.shape, kernel);
    };
    if constexpr (needs_of<Formula>.has_direct_kernel(sizeof(Result) > sizeof(Item))) {
      if (plan.kernel == kind::direct) {
        return run(direct_row_kernel<Formula, Item, Weight>{plan.direct_job});
      }
    }
    if (plan.kernel == kind::short_rows) {
      return run(short_row_kernel<Formula, Item, Result, Weight>{plan.short_job});
    }
    if constexpr ((tiny_widths & 4) != 0) {
      if (plan.tiny_width == 4) return run(tiny<4>{plan.tiny_job});
    }
    if (plan.tiny_width == 8) return run(tiny<8>{plan.tiny_job});
    return with_kernel_of_teams(plan, run);
  }

  template <class Backend>
  static status launch_columns([[maybe_unused]] Backend& on,
                               [[maybe_unused]] const row_plan& plan) {
    if constexpr (needs_of<Formula>.column_results != 0) {
      return driver<Backend>::launch(on, plan.columns_shape,
                                     column_kernel<Formula, Item, Weight>{plan.columns});
    }
    return {};
  }

  template <class Backend>
  static status launch_partials([[maybe_unused]] Backend& on,
                                [[maybe_unused]] const launch_shape& shape,
                                [[maybe_unused]] const partials_job& job) {
    if constexpr (needs_of<Formula>.column_results != 0) {
      return driver<Backend>::launch(on, shape, partials_kernel<Weight>{job});
    }
    return {};
  }

 private:
  using kind = row_kernel_kind;
  template <kind Kind>
  using rows = row_kernel<Formula, Item, Result, Weight, Kind>;
  template <int Width>
  using tiny = tiny_row_kernel<Formula, Item, Result, Weight, 1, Width>;

  template <class Use>
  static status with_kernel_of_teams(const row_plan& plan, const Use& use) {
    if constexpr (needs_of<Formula>.has_softmax_kernel(sizeof(Result))) {
      if (plan.kernel == kind::softmax) return use(softmax_kernel<Formula, Item>{plan.job});
    }
    if constexpr (needs_of<Formula>.column_results != 0) {
      if (plan.kernel == kind::bands) return use(band_kernel<Formula, Item, Weight>{plan.job});
    }
    if (plan.kernel == kind::aligned) return use(rows<kind::aligned>{plan.job});
    if (plan.kernel == kind::dense) return use(rows<kind::dense>{plan.job});
    return use(rows<kind::general>{plan.job});
  }
};

template <class Formula, class Item, class Result, class Weight, class Backend>
status run_rows(Backend& on, formula_call& call) {
  WF_DETAIL_TRY(check_rows(on, call));
  [[maybe_unused]] const row_problem problem(call, needs_of<Formula>, sizeof(Weight),
                                             tuned_type_of<Item>());
  if constexpr (driver<Backend>::runs_kernels) {
    return launch_rows(on, problem, row_kernels<Formula, Item, Result, Weight>{});
  } else if constexpr (hw::device_pass) {
    return {};
  } else {
    using codec = on_cpu::strip_codec<typename Formula::accumulator>;
    return on_cpu::row_runner<Formula>(problem,
                                       {codec::template of<Item>(), codec::template of<Result>(),
                                        codec::template of<Weight>()})
        .run(driver<Backend>::team(on));
  }
}

/// The type of an option's items if it gives an array of that scope, or else none.
template <class Formula, per Scope, class Option>
auto item_if_per() {
  constexpr int k = array_named_by<Formula, Option>;
  if constexpr (k >= 0 && Formula::declared.arrays[greater(k, 0)].scope == Scope) {
    return item_of<decltype(Option::value)>{};
  } else {
    return none{};
  }
}

template <class First, class... Later>
struct first_given {
  using type = First;
};
template <class... Later>
struct first_given<none, Later...> : first_given<Later...> {};

template <class Out>
using row_accumulator = stl::conditional_t<stl::is_same_v<item_of<Out>, double>, double, float>;

template <class Formula, class Backend, class In, class Out, class... Options>
status call_rows(Backend& on, const In& in, const Out& out, const Options&... options) {
  using item = item_of<In>;
  using result = stl::conditional_t<needs_of<Formula>.writes_items, item_of<Out>, item>;
  using weight =
      typename first_given<decltype(item_if_per<Formula, per::column, Options>())..., item>::type;
  static_assert(is_real<item> && is_real<result>,
                "warpfold: a row's items must be half, bfloat16, float or double");
  static_assert(
      (stl::is_same_v<item, result> || (Formula::may_widen && sizeof(result) > sizeof(item))) &&
          (is_one_of<decltype(item_if_per<Formula, per::item, Options>()), none, item> && ...),
      "warpfold: the arrays of a row function must have one type of item, except that a softmax's "
      "output may be wider");
  static_assert((takes<Formula, Options> && ...),
                "warpfold: this row function does not take that option");
  static_assert(((times_given<Options, Options...> == 1) && ...),
                "warpfold: an option is given twice");
  static_assert(is_one_of<weight, item, native_real<item>>,
                "warpfold: weights must have the items' type, or be float beside 16-bit items");
  static_assert(
      (is_one_of<decltype(item_if_per<Formula, per::column, Options>()), none, weight> && ...),
      "warpfold: weight, bias and their gradients must have one type");
  static_assert(
      (is_one_of<decltype(item_if_per<Formula, per::line, Options>()), none,
                 typename Formula::accumulator, int64_t> &&
       ...),
      "warpfold: an array with one item for each row holds accumulators, or indices of 64 bits");

  formula_call call(Formula::declared);
  give_array<Formula, main_input>(call, in);
  give_array<Formula, main_output>(call, out);
  (give_option<Formula>(call, options), ...);
  return run_rows<Formula, item, result, weight>(on, call);
}

}  // namespace warpfold::detail
