// The kernel of the linear recurrence and of its backward pass. It reads memory once: each thread
// totals its items in shared memory, and once it knows the state before them, goes over them again.
#pragma once

#include <warpfold/algorithm/axis/recurrence/exchange.hpp>
#include <warpfold/algorithm/axis/recurrence/transfer.hpp>
#include <warpfold/order/array_tree.hpp>

namespace warpfold::detail {

/// The types of the accumulator and of the arrays b, h and a. A backward pass also has those of
/// `states` and `gate_gradient`.
template <class State, class B, class H, class A, class States = none, class GateGradient = none>
struct recurrence_kernel : recurrence_arrays {
  using math = affine_math<State>;
  static constexpr int max_threads = max_part_threads;
  /// With more, registers would spill.
  static constexpr int resident_blocks = sizeof(State) > 8 ? 3 : is_given<States> ? 4 : 5;

  part_schedule schedule;

  WF_INLINE void operator()() const {
    auto& shared = hw::static_shared<shared_state, void>();
    const uint32_t thread = hw::thread_index().x;
    const bool keeps_epoch = thread == 0 && schedule.board.exists();
    const uint32_t block = claim_block(schedule.board, schedule.by_ticket != 0, shared.ticket);
    if (keeps_epoch) shared.epoch.start_reading(schedule.board);
    const place me(schedule, block);
    uint32_t arrivals = 0;
    // Each segment may leave a spare part in every line.
    if (!schedule.lines.has_offsets() || hw::holds_in_warp(hw::any_in_block(me.part.exists))) {
      scan_parts(shared, me, keeps_epoch, arrivals);
    } else if (keeps_epoch) {
      hw::wait_for_copies();
      arrivals = count_in(schedule.board);
    }
    if (keeps_epoch && arrivals + 1 == hw::grid_extent().x) {
      retire_epoch(schedule.board, shared.epoch.get());
    }
    // Last, since ptxas takes whatever follows it as divergent.
    if (schedule.lines.has_offsets()) schedule.check.run(schedule.lines.offsets, block);
  }

 private:
  static constexpr bool is_backward = is_given<States>;
  static constexpr int run_items = recurrence_run_items(sizeof(State));
  static constexpr int thread_items = recurrence_thread_items(
      sizeof(State), greater(greater(greater(sizeof(B), sizeof(H)), sizeof(A)),
                             greater(sizeof(States), sizeof(GateGradient))));
  static constexpr int runs = thread_items / run_items;
  static constexpr bool may_have_columns = sizeof(B) == 2 && fills_chunks(2, run_items);
  /// The common layouts that have code of their own: those of columns and of rows.
  static constexpr auto usual_across =
      may_have_columns ? buffer_layout::columns : buffer_layout::across;
  static constexpr auto usual_along = is_backward ? buffer_layout::turned : buffer_layout::along;
  using steps = chained_steps<State>;
  using node_request = typename part_board<steps>::request;
  using values = array<State, run_items>;
  using sum = gradient_sum<State>;
  template <class Item>
  using buffer = lane_buffer<Item, State, thread_items, run_items>;
  template <class Item>
  using transfer = warp_transfer<Item, thread_items, fills_chunks(sizeof(Item), run_items)>;

  struct shared_state {
    steps nodes[max_threads];
    /// Of earlier parts, or else the threads' sums of the gates' gradients.
    union {
      steps fetched[max_threads];
      State sums[max_threads];
    };
    prefix<State> before[max_threads];
    shared_epoch epoch;
    uint32_t ticket;
  };

  static WF_INLINE int own_part_in_block(const part_schedule& schedule) {
    auto thread = int(hw::thread_index().x);
    if (may_have_columns && schedule.has_columns != 0) {
      thread += hw::column_of_lane(hw::lane_index()) - hw::lane_index();
    }
    return thread >> schedule.part_shift & ((1 << schedule.block_part_bits) - 1);
  }

  struct place {
    int rank, in_block;  ///< the thread's in its part, and the part's in the block
    sequence_part part;
    int left;            ///< the items from the thread's first to the end of the part
    bool is_last;        ///< of the part's threads, even if it has no items
    bool ends_sequence;  ///< in an empty sequence, the first thread does

    WF_INLINE place(const part_schedule& schedule, uint32_t block)
        : rank(int(hw::thread_index().x >> schedule.rank_shift) & ((1 << schedule.rank_bits) - 1)),
          in_block(own_part_in_block(schedule)),
          part(schedule, (block << schedule.block_part_bits) + uint32_t(in_block),
               schedule.rank_bits + log2_of(thread_items)),
          left(greater(part.items - rank * thread_items, 0)),
          is_last(rank + 1 == 1 << schedule.rank_bits),
          ends_sequence(part.ends_sequence && left <= thread_items && (left != 0 || rank == 0)) {}
  };

  struct forward_inputs {
    buffer<B> items;
    buffer<A> gates;
    buffer_layout common_layout;  ///< in a register, since each run asks for it
  };
  struct backward_inputs : forward_inputs {
    buffer<States> states;
    /// Just outside the thread's items. They stay as stored, since converting would wait for them.
    A gate_before;
    States state_beyond;
    State initial;  ///< in place of state_beyond, if the thread ends its sequence
  };
  using inputs = stl::conditional_t<is_backward, backward_inputs, forward_inputs>;

  using of_gates = stl::conditional_t<is_backward, GateGradient, H>;
  struct outputs {
    buffer<H> results;
    buffer<of_gates> gate_gradients;
    array<State, runs> sums_of_runs;  ///< of the gates' gradients
  };

  struct thread_totals : run_nodes<State, runs> {
    steps all;
    int end;  ///< of the runs that any lane of the warp has, in items
  };

  WF_INLINE void scan_parts(shared_state& shared, const place& me, bool keeps_epoch,
                            uint32_t& arrivals) const {
    unsigned unfinished = 0;
    if (in_any_lane(me.left != 0)) load_inputs<true>(me, unfinished);
    const inputs in = inputs_of(me);
    if (me.is_last) shared.before[me.in_block] = start_of(me.part);
    // Many of the earlier parts' nodes are there already, and arrive with the items.
    auto wanted = blank<node_request>();
    if (schedule.board.exists()) wanted = ask_for_node(me, 0);
    hw::wait_for_copies();
    hw::sync_warp();
    if (unfinished != 0) load_inputs<false>(me, unfinished);

    const thread_totals own = total_runs(me, in);
    if (keeps_epoch) arrivals = count_in(schedule.board);
    [[maybe_unused]] const State gate_sum =
        scan_runs(me, in, own, find_ends(shared, me, own.all, wanted));
    if constexpr (is_backward) {
      if (schedule.sums == gate_sums::by_sequence) sum_over_sequence(shared, me, gate_sum);
    }
  }

  static WF_INLINE bool in_any_lane(bool holds) { return hw::ballot(hw::all_lanes, holds) != 0; }
  WF_INLINE bool has(int k) const { return schedule.lines.arrays[k].is_given(); }

  template <class Item>
  WF_INLINE strided_items<Item> items_in(int k, const place& me) const {
    return {me.part.address_of_item(k, me.rank * thread_items), schedule.lines.arrays[k].along};
  }

  template <class Item>
  WF_INLINE transfer<Item> transfer_of(int k, const place& me) const {
    return {schedule.buffers[k], items_in<Item>(k, me), me.left};
  }

  template <bool Starts, class Item>
  WF_INLINE void load_input(int k, const place& me, unsigned& unfinished) const {
    if constexpr (Starts) {
      if (schedule.buffers[k].layout == buffer_layout::repeated) return;
      unfinished |= unsigned{transfer_of<Item>(k, me).start_loading()} << k;
    } else if ((unfinished >> k & 1) != 0) {
      transfer_of<Item>(k, me).finish_loading();
    }
  }

  /// Starts to load the inputs per item, or finishes the set of them that needs it. Inputs of one
  /// type share the code.
  template <bool Starts>
  WF_INLINE void load_inputs(const place& me, unsigned& unfinished) const {
    const int last = is_backward && has(states) ? states : a;
    if constexpr (stl::is_same_v<A, B> && (!is_backward || stl::is_same_v<States, B>)) {
      WF_NO_UNROLL
      for (int k = b; k <= last; k = k == b ? int{a} : k + 1)
        load_input<Starts, B>(k, me, unfinished);
    } else {
      load_input<Starts, B>(b, me, unfinished);
      load_input<Starts, A>(a, me, unfinished);
      if constexpr (is_backward) {
        if (last == states) load_input<Starts, States>(states, me, unfinished);
      }
    }
  }

  template <class Item>
  WF_INLINE buffer<Item> buffer_of(int k, const place& me) const {
    auto repeated = blank<State>();
    if (schedule.buffers[k].layout == buffer_layout::repeated && me.left != 0) {
      repeated = items_in<Item>(k, me).template item<State>(0);
    }
    return buffer<Item>(schedule.buffers[k], repeated);
  }

  WF_INLINE inputs inputs_of(const place& me) const {
    const forward_inputs in{buffer_of<B>(b, me), buffer_of<A>(a, me),
                            buffer_layout(hw::same_in_warp(int(schedule.common_layout)))};
    if constexpr (is_backward) {
      inputs all{in, buffer_of<States>(states, me), detail::convert<A>(1), blank<States>(),
                 blank<State>()};
      if (me.left != 0 && (me.rank != 0 || me.part.number != 0))
        all.gate_before = items_in<A>(a, me).template item<A>(-1);
      if (has(states) && me.ends_sequence) {
        all.initial = state_in(initial, me.part, scalar_initial()).folded;
      } else if (has(states) && me.left != 0) {
        all.state_beyond = items_in<States>(states, me).template item<States>(thread_items);
      }
      return all;
    } else {
      return in;
    }
  }

  WF_INLINE void store_results(const place& me) const {
    hw::sync_warp();
    transfer_of<H>(h, me).store();
    if constexpr (is_backward) {
      if (!has(gate_gradient) || !stores_each_gate(schedule.sums)) return;
      transfer<GateGradient>(schedule.buffers[gate_gradient],
                             items_in<GateGradient>(gate_gradient, me),
                             me.part.leads_group() ? me.left : 0)
          .store();
    }
  }

  /// Backward, each step has the gate of the item before it. `gate_before` goes from run to run.
  static WF_INLINE step_run<State, run_items, true> read_run(const inputs& in, int first,
                                                             State& gate_before) {
    if (in.common_layout == usual_across) return read_run_as<usual_across>(in, first, gate_before);
    if (in.common_layout == usual_along) return read_run_as<usual_along>(in, first, gate_before);
    return read_run_as<buffer_layout::any>(in, first, gate_before);
  }
  template <buffer_layout Known>
  static WF_INLINE step_run<State, run_items, true> read_run_as(const inputs& in, int first,
                                                                State& gate_before) {
    const values items = in.items.template read<Known>(first);
    const values gates = in.gates.template read<Known>(first);
    auto run = blank<step_run<State, run_items, true>>();
    WF_UNROLL
    for (int i = 0; i < run_items; ++i) {
      run.steps[i] = {is_backward ? detail::conjugate(gate_before) : gates[i], items[i]};
      gate_before = gates[i];
    }
    return run;
  }
  static WF_INLINE State first_gate([[maybe_unused]] const inputs& in) {
    if constexpr (is_backward) {
      return detail::convert<State>(in.gate_before);
    } else {
      return blank<State>();
    }
  }

  template <class T>
  static WF_INLINE void set_element(array<T, runs>& all, int run, const T& value) {
    WF_UNROLL
    for (int i = 0; i < runs; ++i) all[i] = detail::choose(i == run, value, all[i]);
  }

  WF_INLINE thread_totals total_runs(const place& me, const inputs& in) const {
    auto own = blank<thread_totals>();
    WF_UNROLL
    for (steps& node : own.nodes) node = math::identity();
    State gate_before = first_gate(in);
    const bool is_partial = in_any_lane(me.left < thread_items);
    WF_NO_UNROLL
    for (int run = 0; run < runs; ++run, own.end += run_items) {
      auto taken = read_run(in, own.end, gate_before);
      const int valid = me.left - own.end;
      if (is_partial && in_any_lane(valid < run_items)) {
        if (!in_any_lane(valid > 0)) break;
        taken.keep_only(valid);
      }
      needs_exponents need{};
      set_element(own.nodes, run, taken.raw_total(need));
      own.needs |= unsigned(need) << 2 * run;
    }
    own.all = own.make();
    return own;
  }

  WF_INLINE prefix<State> state_in(int k, const sequence_part& part,
                                   prefix<State> otherwise) const {
    if (!has(k) || !part.exists) return otherwise;
    return {load_item<State>(part.address_of_sequence(k)), false};
  }
  WF_INLINE prefix<State> scalar_initial() const {
    return {detail::bit_cast<State>(schedule.initial), schedule.has_initial == 0};
  }
  /// Each part reads this before it publishes, so the sequence's total may overwrite it.
  WF_INLINE prefix<State> start_of(const sequence_part& part) const {
    return state_in(init, part,
                    is_backward ? prefix<State>{blank<State>(), false} : scalar_initial());
  }

  /// Each set bit of a part's number stands for an earlier node.
  static WF_INLINE void drop_largest(uint32_t& nodes) { nodes ^= 1U << hw::highest_bit(nodes); }

  /// The part's last thread asks for what it needs to publish. The others fetch the earlier nodes
  /// for it, the largest first, after those that are `folded` already.
  WF_INLINE node_request ask_for_node(const place& me, int folded) const {
    const part_board<steps> board{schedule.board, me.part};
    uint32_t later = me.part.exists ? me.part.number : 0;
    uint32_t earlier = 0;
    if (me.is_last) {
      if (me.part.exists && folded == 0) earlier = board.first_step();
    } else if (folded + me.rank < hw::set_bits(later)) {
      WF_NO_UNROLL
      for (int i = folded + me.rank; i >= 0; --i) drop_largest(later);
      earlier = later + 1;
    }
    return board.ask(earlier);
  }

  /// The part's last thread publishes its node, and goes from the state before the sequence to
  /// those before the part and before that node.
  WF_INLINE void fold_earlier_parts(shared_state& shared, const place& me, node_request wanted,
                                    steps& node, prefix<State>& before,
                                    prefix<State>& before_node) const {
    const uint32_t thread = hw::thread_index().x;
    const int fetchers = (1 << schedule.rank_bits) - 1;
    uint32_t left = me.part.exists ? me.part.number : 0;  // the nodes that are not yet folded
    const int count = hw::set_bits(left);
    for (int folded = 0;; wanted = ask_for_node(me, folded += fetchers)) {
      const int round = count - folded;
      part_board<steps>{schedule.board, me.part}.template trade<math>(
          wanted, shared.epoch.get(), me.is_last && me.part.exists && folded == 0, node,
          shared.fetched[thread]);
      const bool goes_on = hw::any_in_block(round > fetchers);
      WF_NO_UNROLL
      for (int i = 0; me.is_last && i < lesser(round, fetchers); ++i) {
        const steps& block =
            shared.fetched[thread - (uint32_t(fetchers - i) << schedule.rank_shift)];
        before = {state_after<math>(block, before), false};
        if ((left & (left + 1)) != 0) before_node = before;
        drop_largest(left);
      }
      if (!goes_on) break;
      hw::sync_block();
    }
  }

  WF_INLINE thread_ends<State> find_ends(shared_state& shared, const place& me, const steps& own,
                                         const node_request& wanted) const {
    const part_threads threads{schedule, me.rank};
    steps node = threads.node_of<math>(own, shared.nodes);
    prefix<State> before = shared.before[me.in_block];
    prefix<State> before_node = before;
    if (schedule.board.exists()) {
      if (threads.fit_one_warp()) hw::sync_block();  // so that all see the epoch
      fold_earlier_parts(shared, me, wanted, node, before, before_node);
      if (me.is_last) shared.before[me.in_block] = before;
      hw::sync_block();
      if (!me.is_last) before = before_node = shared.before[me.in_block];
    }
    return threads.ends_of(node, shared.nodes, before, before_node);
  }

  /// Writes the thread's results. Returns the tree of its gates' gradients, if that is wanted.
  WF_INLINE State scan_runs(const place& me, const inputs& in, const thread_totals& own,
                            const thread_ends<State>& ends) const {
    prefix<State> before = ends.before;
    auto after_run = own.states(before, ends.after);
    outputs out{buffer<H>(schedule.buffers[h]),
                buffer<of_gates>(schedule.buffers[is_backward ? gate_gradient : h]),
                blank<array<State, runs>>()};
    WF_UNROLL
    for (State& each : out.sums_of_runs) each = sum::zero();
    const bool has_total = me.ends_sequence && has(total);
    State last_state = before.folded;
    State gate_before = first_gate(in);
    WF_NO_UNROLL
    for (int run = 0, first = 0; first < own.end; ++run, first += run_items) {
      const values found =
          read_run(in, first, gate_before).states(own.need_of(run), before, after_run[0]);
      WF_UNROLL
      for (int i = 1; i < runs; ++i) after_run[i - 1] = after_run[i];
      before = {found[run_items - 1], false};
      const int last = me.left - 1 - first;
      if (has_total && last >= 0 && last < run_items) last_state = element_at(found, last);
      if (in.common_layout == usual_across) {
        write_run<usual_across>(me, in, run, found, out);
      } else if (in.common_layout == usual_along) {
        write_run<usual_along>(me, in, run, found, out);
      } else {
        write_run<buffer_layout::any>(me, in, run, found, out);
      }
    }
    if (has_total) store_total(me, last_state);
    if (own.end != 0) store_results(me);
    return tree_of_array(sum{}, out.sums_of_runs, all_valid{});
  }

  template <buffer_layout Known>
  WF_INLINE void write_run([[maybe_unused]] const place& me, [[maybe_unused]] const inputs& in,
                           int run, const values& found, outputs& out) const {
    const int first = run * run_items;
    out.results.template write<Known>(first, found);
    if constexpr (is_backward) {
      if (Known == buffer_layout::any && !has(gate_gradient)) return;
      values products = gate_products<Known>(me, in, first, found);
      if constexpr (Known == buffer_layout::any) {
        if (schedule.sums != gate_sums::none)
          add_gate_gradients(me, products, run, out.sums_of_runs);
        if (!stores_each_gate(schedule.sums)) return;
      }
      out.gate_gradients.template write<Known>(first, products);
    }
  }

  WF_INLINE void store_total(const place& me, State last) const {
    if constexpr (is_backward) {
      if (me.left != 0)
        last = chained_gradient(last, items_in<A>(a, me).template item<State>(me.left - 1));
    }
    detail::store_item<State>(me.part.address_of_sequence(total), last);
  }

  /// `found` has the gradients of a run's states.
  template <buffer_layout Known>
  static WF_INLINE values gate_products(const place& me, const inputs& in, int first,
                                        const values& found) {
    const values own = in.states.template read<Known>(first);
    const int valid = me.left - first;
    auto previous = blank<values>();
    WF_UNROLL
    for (int i = 1; i < run_items; ++i) previous[i - 1] = own[i];
    const auto in_buffer =
        in.states.template first_of_run<Known>((first + run_items) % thread_items);
    previous[run_items - 1] = detail::choose(first + run_items < thread_items, in_buffer,
                                             detail::convert<State>(in.state_beyond));
    if (valid <= run_items && me.ends_sequence) {
      WF_UNROLL
      for (int i = 0; i < run_items; ++i)
        previous[i] = detail::choose(i + 1 >= valid, in.initial, previous[i]);
    }
    return chained_gradients(found, previous);
  }

  /// Adds along the run, or across a group of lines.
  WF_INLINE void add_gate_gradients(const place& me, values& products, int run,
                                    array<State, runs>& sums) const {
    const int first = run * run_items;
    if (me.left - first < run_items) {
      WF_UNROLL
      for (int i = 0; i < run_items; ++i) {
        if (i >= me.left - first) products[i] = sum::zero();
      }
    }
    if (schedule.sums == gate_sums::by_sequence) {
      return set_element(sums, run, tree_of_array(sum{}, products, all_valid{}));
    }
    WF_NO_UNROLL
    for (int bit = 0; bit < schedule.groups.bits; ++bit) {
      WF_UNROLL
      for (State& each : products) {
        each = detail::add(each, lanes<>{0}.from_across(each, 1 << (schedule.part_shift + bit)));
      }
    }
    if (schedule.sums != gate_sums::by_group || !me.part.leads_group()) return;
    auto summands = items_in<State>(gate_gradient, me);
    summands.address += uintptr_t(me.part.bytes_to_group());
    summands.store(first, me.left - first, products);
  }

  WF_INLINE void sum_over_sequence(shared_state& shared, const place& me, State own) const {
    own = part_threads{schedule, me.rank}.node_of<sum>(own, shared.sums);
    const bool finishes = me.is_last && me.part.ends_sequence;
    if (schedule.board.exists()) {
      const part_board<State> board{
          {schedule.board.header, schedule.board.slots + schedule.sum_slots}, me.part};
      const bool climbs = me.is_last && me.part.exists && !finishes;
      board.template trade<sum>(board.ask(climbs ? board.first_step() : 0), shared.epoch.get(),
                                climbs, own, own);
      WF_NO_UNROLL
      for (uint32_t left = finishes ? me.part.number : 0; left != 0; left &= left - 1) {
        own = detail::add(board.slot_of(me.part.number - left + 1).await(shared.epoch.get()), own);
      }
    }
    if (!finishes) return;
    detail::store_item<State>(me.part.address_of_sequence(gate_gradient),
                              detail::choose(me.part.items == 0, blank<State>(), own));
  }
};

}  // namespace warpfold::detail
