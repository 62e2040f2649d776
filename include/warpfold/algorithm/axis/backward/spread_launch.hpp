// The launches of a reduction's backward call, for C++ and Python alike.
#pragma once

#include <warpfold/algorithm/axis/backward/spread_plan.hpp>
#include <warpfold/algorithm/axis/launch.hpp>

namespace warpfold::detail {

/// A call has one workspace, of which the reduction may need a part. So that is first planned on
/// this stand-in for the backend, to learn how much.
template <class Backend>
struct lent_workspace {
  Backend& on;
  bool is_trial = true;
  size_t bytes = 0;
  void* at = nullptr;
};

template <class Backend>
struct driver<lent_workspace<Backend>> {
  using lent = lent_workspace<Backend>;

  static const device_traits& traits(const lent& to) { return driver<Backend>::traits(to.on); }
  static status board(lent& to, size_t bytes, board_memory& board) {
    return to.is_trial ? status{} : driver<Backend>::board(to.on, bytes, board);
  }
  static status faults(lent& to, fault_sink& sink) {
    return to.is_trial ? status{} : driver<Backend>::faults(to.on, sink);
  }
  template <class Kernel>
  static status launch(lent& to, const launch_shape& shape, const Kernel& kernel) {
    return to.is_trial ? status{} : driver<Backend>::launch(to.on, shape, kernel);
  }
  static status workspace(lent& to, size_t bytes, void*& at) {
    to.bytes = greater(to.bytes, bytes);
    at = to.at;
    return {};
  }
};

/// Listed numbers need a window for each position, and bins none. A tile should be whole windows,
/// or else several.
inline int window_bits_for(const backward_call& call, const spread_facts& facts, int tile_width) {
  if (tile_width == 0) return call.has_bins() ? 30 : 0;
  const int positions = hw::warp_size / tile_width * tile_turns_for(facts.prepared_bytes);
  return is_power_of_two(positions) ? log2_of(positions) : log2_of(positions / 2);
}

/// Launches a checked call that has something to write. `summarize` is the `launch` of launch_lines
/// for the formula's summarizer, and `spread(plan)` launches a spread_planner's kernel.
template <unsigned Calls, class Formula, class Backend, class Summarize, class Spread>
status launch_spread(Backend& on, const backward_call& call,
                     [[maybe_unused]] const Summarize& summarize, const Spread& spread) {
  const spread_facts facts = spread_facts_of<Formula>(call);
  const spread_slices slices(call, facts.summary_bytes, true);
  lent_workspace<Backend> lent{on};
  const auto make_summaries = [&]([[maybe_unused]] const spread_slice& slice) -> status {
    using summarizer = typename Formula::summarizer;
    if constexpr (is_given<summarizer>) {
      if (facts.summary_bytes == 0) return {};
      const line_fold<summarizer> fold{
          {summarizer::math::identity(), true}, {}, summarizer::of(call.scalars[0])};
      return launch_lines<Calls>(lent, slice.summing(), fold, {},
                                 [&](auto by, const launch_shape& shape, const auto& job) {
                                   return lent.is_trial ? status{} : summarize(by, shape, job);
                                 });
    }
    return {};
  };
  WF_DETAIL_TRY(slices.for_each(call.output().data, make_summaries));

  segment_finder finder = call.finder();
  const int tile_width = tile_width_for(call);
  finder.window_bits = window_bits_for(call, facts, tile_width);
  const size_t own_bytes = slices.memory_bytes() + table_bytes(finder);
  void* memory = nullptr;
  if (own_bytes != 0) WF_DETAIL_TRY(driver<Backend>::workspace(on, own_bytes + lent.bytes, memory));
  lent.is_trial = false;
  lent.at = past(memory, int64_t(own_bytes));
  WF_DETAIL_TRY(launch_table(on, finder, past(memory, int64_t(slices.memory_bytes()))));
  return slices.for_each(memory, [&](const spread_slice& slice) -> status {
    spread_planner plan(slice, facts, finder, tile_width != 0);
    WF_DETAIL_TRY(plan.number_threads());
    WF_DETAIL_TRY(make_summaries(slice));
    return spread(plan);
  });
}

}  // namespace warpfold::detail
