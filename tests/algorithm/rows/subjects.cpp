#include "algorithm/rows/subjects.hpp"

WF_TEST_ROW_SUBJECTS(WF_TEST_ROW_CALL)

namespace wf_test::rows {
namespace {

namespace detail = wf::detail;

template <class T>
constexpr format format_of = sizeof(T) == 8              ? format::f64
                             : sizeof(T) == 4            ? format::f32
                             : std::is_same_v<T, __half> ? format::half
                                                         : format::bfloat16;

/// Only Python compiles the tiny kernels for more than 8 items. Here a few subjects get one.
template <class Formula, class Item, class Result, class Weight>
struct with_wide_tiny_kernel : detail::row_kernels<Formula, Item, Result, Weight> {
  using others = detail::row_kernels<Formula, Item, Result, Weight>;
  static constexpr int width = format_of<Result> == format::bfloat16 ? 32
                               : sizeof(Weight) > sizeof(Item)       ? 16
                                                                     : 0;
  static constexpr unsigned tiny_widths = others::tiny_widths + width;

  template <class Backend>
  static wf::status launch(Backend& on, const detail::row_plan& plan) {
    if constexpr (width != 0) {
      using kernel = detail::tiny_row_kernel<Formula, Item, Result, Weight, width / 2 + 1, width>;
      if (plan.tiny_width == width) {
        return detail::driver<Backend>::launch(on, plan.shape, kernel{plan.tiny_job});
      }
    }
    return others::launch(on, plan);
  }
};

/// wf::cpu has no plan to force.
template <class Formula, class Item, class Result, class Weight, class Backend>
wf::status run(Backend& on, detail::formula_call& call,
               [[maybe_unused]] const std::optional<forced_plan>& forced) {
  if constexpr (detail::driver<Backend>::runs_kernels) {
    if (forced) {
      WF_DETAIL_TRY(detail::check_rows(on, call));
      const detail::device_traits& real = detail::driver<Backend>::traits(on);
      forced_plan allowed = *forced;
      allowed.device.max_shared_bytes =
          std::min(allowed.device.max_shared_bytes, real.max_shared_bytes);
      if (real.architecture < 90) allowed.wish.most_slices = 1;
      using kernels = with_wide_tiny_kernel<Formula, Item, Result, Weight>;
      allowed.wish.tiny_widths &= kernels::tiny_widths;
      detail::row_plan plan;
      const detail::row_problem problem(call, detail::needs_of<Formula>, sizeof(Weight),
                                        detail::tuned_type::none);
      WF_DETAIL_TRY(detail::plan_rows(problem, allowed.device, allowed.wish, plan));
      bool fits = true;  // asking also opts the kernel in to a large cluster
      if (detail::volume(plan.shape.cluster) > 1) {
        WF_DETAIL_TRY(kernels::fits_cluster(on, plan, fits));
      }
      EXPECT_TRUE(fits);
      return detail::launch_planned_rows(on, plan, kernels{});
    }
  }
  return detail::run_rows<Formula, Item, Result, Weight>(on, call);
}

}  // namespace

std::vector<subject> subjects_on(backend& on) {
  std::vector<subject> all;
  using runner =
      wf::status(inner_backend&, detail::formula_call&, const std::optional<forced_plan>&);
  const auto add = [&](subject added, runner* call) {
    added.run = [&on, call](auto given, const auto& plan) {
      return call(detail::inner(on), given, plan);
    };
    all.push_back(added);
  };
#define WF_TEST_ADD(name, backward, item, result, weight)      \
  add({function::name,                                         \
       backward,                                               \
       format_of<item>,                                        \
       format_of<result>,                                      \
       format_of<weight>,                                      \
       &WF_TEST_ROW_FORMULA(name, backward, result)::declared, \
       {}},                                                    \
      run<WF_TEST_ROW_FORMULA(name, backward, result), item, result, weight, inner_backend>);
  WF_TEST_ROW_SUBJECTS(WF_TEST_ADD)
  return all;
}

}  // namespace wf_test::rows
