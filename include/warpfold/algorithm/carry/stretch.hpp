// One call's stretch of a longer sequence: its checks, and its way to the backend, whole or in
// chunks.
#pragma once

#include <warpfold/algorithm/arguments.hpp>
#include <warpfold/algorithm/carry/chunks.hpp>
#include <warpfold/algorithm/carry/state.hpp>
#if defined(__CUDACC__)
#include <warpfold/algorithm/carry/gpu_chunks.hpp>
#endif

namespace warpfold::detail {

struct staging_state {
  size_t chunk_bytes;
  erased_owner buffers;
  carry_state own_carry;  ///< for a call that brings none
};

/// Out is none for a reduction. Staging is none or a pointer to a staging_state.
template <fold_kind Kind, class Sequence, class Out, class Result, class Staging>
struct stretch {
  using sequence_type = Sequence;
  using value = typename Sequence::value;
  using accumulator = typename Sequence::math_type::accumulator;
  static constexpr bool is_scan = Kind != fold_kind::reduce;
  static constexpr bool is_staged = is_given<Staging>;

  Sequence items;
  Out out;
  final_fold<Result> ending;
  policy chosen;
  Staging staging;

  /// The same items with no results, to be summarized.
  auto without_results() const {
    return stretch<fold_kind::reduce, Sequence, none, accumulator*, Staging>{
        items, {}, {nullptr, false, true}, chosen, staging};
  }

  template <class Backend>
  status check(Backend& on) const {
    const region input = region_of("the input", items.in, items.capacity);
    const region output = region_of("the output", out, items.capacity);
    const region init = region_of("init", items.init);
    const region result =
        region_of(is_scan ? "the total" : "the result", ending.at, ending.is_wanted ? 1 : 0);
    if constexpr (is_staged) {
      if (staging->chunk_bytes == 0)
        return invalid_argument("a chunk of wf::host_staging has 0 bytes");
      for (const region& memory : {input, output, result}) WF_DETAIL_TRY(check_region(memory));
      WF_DETAIL_TRY(check_regions(on, {init}));
    } else {
      WF_DETAIL_TRY(check_regions(on, {input, output, init, result}));
    }
    WF_DETAIL_TRY(check_in_place_or_apart(input, output));
    WF_DETAIL_TRY(check_mapped(on, input.name, items.in, items.capacity, output, {}));
    return check_apart(output, {init, result});
  }

  /// Allocates, so that run() can fail only with the device.
  template <class Backend>
  status prepare(Backend& on) const {
    int64_t at_once = items.capacity;
    if constexpr (is_staged) {
      WF_DETAIL_TRY(chunk_route<Backend>::prepare(on, arrays(), staging->buffers));
      at_once = arrays().chunk_items();
    }
    return reserve_for<carried_job<Kind, Sequence, Out, Result>>(on, at_once, chosen);
  }

  /// Calls `write(ending)` with an ending that the backend can reach.
  template <class Backend, class Write>
  status with_ending([[maybe_unused]] Backend& on, const Write& write) const {
    if constexpr (is_staged) {
      using route = chunk_route<Backend>;
      auto* const slot = static_cast<Result>(route::result_slot(staging->buffers, ending.at));
      WF_DETAIL_TRY(write(final_fold<Result>{slot, ending.is_wanted, ending.is_tree}));
      if (!ending.is_wanted) return {};
      return route::deliver(on, staging->buffers, ending.at, sizeof *slot);
    } else {
      return write(ending);
    }
  }

  template <class Backend>
  WF_LOCAL status run(Backend& on, const running_summary<value>& carried,
                      const final_fold<Result>& last) const {
    if constexpr (is_staged) {
      const chunked_arrays whole = arrays();
      const auto run_chunk = [&](const void* from, [[maybe_unused]] void* to, int64_t chunk) {
        Sequence part = items;
        part.in = static_cast<typename Sequence::input_type>(from);
        part.capacity = whole.items_in(chunk);
        final_fold<Result> after = last;
        after.is_wanted = last.is_wanted && chunk + 1 == whole.chunks();
        return run_carried<Kind>(on, carried, part, output_at(to), after, chosen);
      };
      return chunk_route<Backend>::run(on, whole, staging->buffers, run_chunk);
    } else {
      return run_carried<Kind>(on, carried, items, out, last, chosen);
    }
  }

 private:
  static Out output_at([[maybe_unused]] void* memory) {
    if constexpr (is_scan) {
      return static_cast<Out>(memory);
    } else {
      return {};
    }
  }

  chunked_arrays arrays() const {
    chunked_arrays whole{items.in,
                         nullptr,
                         sizeof *items.in,
                         0,
                         items.capacity,
                         Sequence::is_reverse,
                         staging->chunk_bytes};
    if constexpr (is_scan) {
      whole.out = out;
      whole.out_bytes = sizeof *out;
    }
    return whole;
  }
};

/// Whether a call needs prefix(0), which has no value. The sequence ends at `end`.
template <class Stretch>
status check_has_start([[maybe_unused]] const Stretch& call, [[maybe_unused]] bool is_exclusive,
                       [[maybe_unused]] int64_t begin, [[maybe_unused]] int64_t end) {
  using math = typename decltype(call.items)::math_type;
  if constexpr (!math::is_plain && !is_stored<decltype(call.items.init)>) {
    if (!call.items.init.is_empty) return {};
    if (end == 0 && call.ending.is_wanted) {
      return invalid_argument(
          "there are no items, and the operator has no known identity; give an init");
    }
    if (is_exclusive && begin == 0 && end != 0) {
      return invalid_argument(
          "this operator has no known identity, so an exclusive scan needs a carry with an init");
    }
  }
  return {};
}

/// A call that fails or throws part way leaves the carry at the end of the last whole chunk.
template <fold_kind Kind, class Backend, class Stretch>
status continue_carry(Backend& on, carry_state& carry, const Stretch& call) {
  using value = typename Stretch::value;
  constexpr bool is_reverse = decltype(call.items)::is_reverse;
  const int64_t items = call.items.capacity;
  WF_DETAIL_TRY(check_can_take(carry, items, is_reverse, call.is_scan || call.ending.is_wanted));
  WF_DETAIL_TRY(
      check_has_start(call, Kind == fold_kind::exclusive_scan, carry.last, carry.last + items));
  WF_DETAIL_TRY(call.check(on));
  WF_DETAIL_TRY(open_carry<value>(on, carry));
  if constexpr (Stretch::is_staged) WF_DETAIL_TRY(call.prepare(on));

  if (items != 0) carry.is_reverse = is_reverse;
  const running_summary<value> running = carry.running<value>();
  return call.with_ending(on, [&](const auto& ending) { return call.run(on, running, ending); });
}

}  // namespace warpfold::detail
