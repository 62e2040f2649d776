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

/// wf::cpu has no plan to force.
template <detail::row_function Function, bool Backward, class Item, class Weight, class Backend>
wf::status run(Backend& on, const detail::row_call& call,
               [[maybe_unused]] const std::optional<forced_plan>& forced) {
  if constexpr (detail::driver<Backend>::runs_kernels) {
    if (forced) {
      WF_DETAIL_TRY(detail::check_row_call(on, call));
      const detail::device_traits& real = detail::driver<Backend>::traits(on);
      forced_plan allowed = *forced;
      allowed.device.max_shared_bytes =
          std::min(allowed.device.max_shared_bytes, real.max_shared_bytes);
      if (real.architecture < 90) allowed.wish.most_slices = 1;
      detail::row_plan plan;
      detail::row_problem problem = detail::problem_of(call);
      problem.weight_bytes = sizeof(Weight);
      WF_DETAIL_TRY(detail::plan_rows(problem, allowed.device, allowed.wish, plan));
      return detail::launch_rows<Function, Backward, Item, Weight>(on, plan);
    }
  }
  return detail::run_row_call<Function, Backward, Item, Weight>(on, call);
}

}  // namespace

std::vector<subject> subjects_on(backend& on) {
  std::vector<subject> all;
  using runner =
      wf::status(inner_backend&, const detail::row_call&, const std::optional<forced_plan>&);
  const auto add = [&](subject added, runner* call) {
    added.run = [&on, call](const auto& given, const auto& plan) {
      return call(detail::inner(on), given, plan);
    };
    all.push_back(added);
  };
#define WF_TEST_ADD(name, backward, item, weight)                         \
  add({function::name, backward, format_of<item>, format_of<weight>, {}}, \
      run<detail::row_function::name, backward, item, weight, inner_backend>);
  WF_TEST_ROW_SUBJECTS(WF_TEST_ADD)
  return all;
}

}  // namespace wf_test::rows
