// Names the kernels of a backward call, and launches them as the library's planners say.
#include <warpfold/algorithm/axis/backward/spread_launch.hpp>
#include <warpfold/algorithm/axis/backward/two_way_plan.hpp>

#include "backward/call.hpp"
#include "gpu/lines.hpp"

namespace warpfold::python {

template <>
inline constexpr const char* header_of<segment_table_kernel> = "backward.hpp";
template <class Formula, bool HasMarks>
inline constexpr const char* header_of<two_way_level_kernel<Formula, HasMarks>> = "backward.hpp";

namespace {

template <class Formula, class... Rest>
kernel_name name_of(std::string_view kernel, const typed_backward_call& call, const Rest&... rest) {
  const std::string form =
      instance("backward_form", spelling_of<Formula>(), spelling_of(call.types[Formula::x]),
               spelling_of(call.types[Formula::out]), spelling_of(call.types[Formula::gradient]));
  return {"backward.hpp", instance(kernel, form, rest...), {}};
}

template <class Formula>
status spread(gpu_turn& on, const typed_backward_call& call) {
  const auto summarize = [&](auto by, const launch_shape& shape, const auto& job) {
    std::string form = instance("line_form", spelling_of<typename Formula::summarizer>(),
                                spelling_of(line_kind::reduce), spelling_of(call.types[Formula::x]),
                                spelling_of<Formula>() + "::summary_type");
    if (call.outer_axes != 0) form = instance("joined_form", form);
    constexpr bool starts_early =
        stl::is_same_v<decltype(job), const segment_tile_job<typename Formula::summarizer>&>;
    return on.launch(shape, {"summaries.hpp", instance(by.name, form), {}, starts_early}, job);
  };
  const auto launch = [&](const spread_planner& plan) {
    const kernel_name name =
        plan.has_tiles ? name_of<Formula>("spread_tiles_kernel", call)
                       : name_of<Formula>("spread_kernel", call, spelling_of(plan.has_packs),
                                          spelling_of(plan.has_segments));
    return on.launch(plan.shape, name, plan.job);
  };
  constexpr unsigned calls =
      along_one_axis | by_segments | joined_reductions | in_lanes | in_segment_tiles;
  return launch_spread<calls, Formula>(on, call, summarize, launch);
}

template <class Formula, bool HasMarks>
status go_both_ways(gpu_turn& on, const typed_backward_call& call) {
  const auto launch = [&](const launch_shape& shape, const auto& job) {
    const std::string pass = "detail::two_way_pass(" + std::to_string(int(job.schedule.pass)) + ")";
    return on.launch(shape,
                     name_of<Formula>("two_way_kernel", call, spelling_of(HasMarks),
                                      spelling_of(call.outer_axes != 0), pass),
                     job);
  };
  return launch_two_way<Formula, HasMarks>(on, call, launch);
}

template <class Formula>
status launch(gpu_turn& on, const typed_backward_call& call) {
  using acc = typename Formula::accumulator;
  if constexpr (stl::is_same_v<Formula, extreme_backward_formula<acc>>) {
    if (takes_short_indices(call)) return spread<extreme_backward_formula<acc, int32_t>>(on, call);
  }
  if constexpr (std::is_base_of_v<spread_formula, Formula>) {
    return spread<Formula>(on, call);
  } else {
    return call.marks.is_given() ? go_both_ways<Formula, true>(on, call)
                                 : go_both_ways<Formula, false>(on, call);
  }
}

}  // namespace

status run(gpu_turn& on, const typed_backward_call& call) {
  status outcome;
  with_backward_formula(call.declared->name, call.accumulator, [&](auto tag) {
    outcome = launch<typename decltype(tag)::type>(on, call);
  });
  return outcome;
}

}  // namespace warpfold::python
