// A call on a part of a longer sequence: its checks, and its way to the backend, whole or in
// chunks.
#pragma once

#include <warpfold/algorithm/carry/chunks.hpp>
#include <warpfold/algorithm/carry/state.hpp>
#if defined(__CUDACC__)
#include <warpfold/algorithm/carry/gpu_chunks.hpp>
#endif

namespace warpfold::detail {

struct staging_state {
  static constexpr option_name name = option_name::staging;

  size_t chunk_bytes;
  erased_owner buffers;
  carry_state own_carry;  ///< for a call that brings none
};

/// Out is none for a reduction. Staging is none or a state_reference of a staging_state.
template <fold_kind Kind, class Sequence, class Out, class Result, class Staging>
struct part_call {
  using sequence_type = Sequence;
  using value = typename Sequence::value;
  using accumulator = typename Sequence::math_type::accumulator;
  static constexpr fold_kind kind = Kind;
  static constexpr bool is_scan = Kind != fold_kind::reduce;
  static constexpr bool is_staged = is_given<Staging>;
  /// A backend whose memory is the host's works on the arrays themselves.
  template <class Backend>
  static constexpr bool copies_chunks = is_staged && !memory_of<Backend>::is_hosts;

  Sequence items;
  Out out;
  final_fold<Result> ending;
  policy chosen;
  Staging staging;

  /// The same items with no results, to be summarized.
  auto without_results() const {
    return part_call<fold_kind::reduce, Sequence, none, accumulator*, Staging>{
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
      if (staging.state->chunk_bytes == 0)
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

  /// Refuses a call that needs prefix(0) where that has no value. The sequence ends at `end`.
  status check_has_start([[maybe_unused]] int64_t begin, [[maybe_unused]] int64_t end) const {
    if constexpr (!Sequence::math_type::is_plain && !is_stored<decltype(items.init)>) {
      if (!items.init.is_empty) return {};
      if (end == 0 && ending.is_wanted) {
        return invalid_argument(
            "there are no items, and the operator has no known identity; give an init");
      }
      if (Kind == fold_kind::exclusive_scan && begin == 0 && end != 0) {
        return invalid_argument(
            "this operator has no known identity, so an exclusive scan needs a carry with an init");
      }
    }
    return {};
  }

  /// Allocates, so that run() can fail only with the device.
  template <class Backend>
  status prepare(Backend& on) const {
    int64_t at_once = items.capacity;
    if constexpr (is_staged) at_once = arrays().chunk_items();
    if constexpr (copies_chunks<Backend>) {
      WF_DETAIL_TRY(prepare_chunks(on, arrays(), staging.state->buffers));
    }
    return reserve_for<carried_job<Kind, Sequence, Out, Result>>(on, at_once, chosen);
  }

  /// Calls `write(ending)` with an ending that the backend can reach.
  template <class Backend, class Write>
  status with_ending([[maybe_unused]] Backend& on, const Write& write) const {
    if constexpr (copies_chunks<Backend>) {
      if (ending.is_wanted) return write_to_host(on, staging.state->buffers, ending, write);
    }
    return write(ending);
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
        Out results{};
        if constexpr (is_scan) results = static_cast<Out>(to);
        final_fold<Result> after = last;
        after.is_wanted = last.is_wanted && chunk + 1 == whole.chunks();
        return run_carried<Kind>(on, carried, part, results, after, chosen);
      };
      if constexpr (copies_chunks<Backend>) {
        return run_chunks(on, whole, staging.state->buffers, run_chunk);
      } else {
        for (int64_t chunk = 0; chunk < whole.chunks(); ++chunk) {
          WF_DETAIL_TRY(run_chunk(whole.input_of(chunk), whole.output_of(chunk), chunk));
        }
        return {};
      }
    } else {
      return run_carried<Kind>(on, carried, items, out, last, chosen);
    }
  }

 private:
  chunked_arrays arrays() const {
    chunked_arrays whole{items.in, sizeof *items.in, items.capacity, Sequence::is_reverse,
                         staging.state->chunk_bytes};
    if constexpr (is_scan) {
      whole.out = out;
      whole.out_bytes = sizeof *out;
    }
    return whole;
  }
};

/// A call that fails or throws part way leaves the carry at the end of the last whole chunk.
template <class Backend, class Call>
status continue_carry(Backend& on, carry_state& carry, const Call& call) {
  using value = typename Call::value;
  constexpr bool is_reverse = decltype(call.items)::is_reverse;
  const int64_t items = call.items.capacity;
  WF_DETAIL_TRY(check_can_take(carry, items, is_reverse, call.is_scan || call.ending.is_wanted));
  WF_DETAIL_TRY(call.check_has_start(carry.last, carry.last + items));
  WF_DETAIL_TRY(call.check(on));
  WF_DETAIL_TRY(open_carry<value>(on, carry));
  if constexpr (Call::is_staged) WF_DETAIL_TRY(call.prepare(on));

  if (items != 0) carry.is_reverse = is_reverse;
  const running_summary<value> running = carry.running<value>();
  return call.with_ending(on, [&](const auto& ending) { return call.run(on, running, ending); });
}

}  // namespace warpfold::detail
