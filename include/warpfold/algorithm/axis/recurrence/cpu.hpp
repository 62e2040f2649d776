// The recurrence's backward pass on a team of threads. A thread takes a bundle of neighbouring
// lines, and goes along one sequence of them all, a run at a time.
#pragma once

#include <warpfold/algorithm/axis/recurrence/backward.hpp>
#include <warpfold/order/counter.hpp>
#include <warpfold/runtime/cpu/team.hpp>

namespace warpfold::detail::on_cpu {

/// Moves `count` items that lie `step` bytes apart, to or from values of the accumulator.
template <class State>
struct state_codec {
  void (*read)(uintptr_t address, int64_t step, int count, State* values);
  void (*write)(uintptr_t address, int64_t step, int count, const State* values);
  void (*add_up)(const summand_level& level, int64_t index);

  template <class Item>
  static state_codec to_read() {
    const auto read = [](uintptr_t address, int64_t step, int count, State* values) {
      for (int i = 0; i < count; ++i, address += uintptr_t(step)) {
        values[i] = detail::convert<State>(load_item<Item>(address));
      }
    };
    return {read, nullptr, nullptr};
  }
  template <class Item>
  static state_codec to_write() {
    const auto write = [](uintptr_t address, int64_t step, int count, const State* values) {
      for (int i = 0; i < count; ++i, address += uintptr_t(step)) {
        detail::store_item<Item>(address, detail::convert<Item>(values[i]));
      }
    };
    const auto add_up = [](const summand_level& level, int64_t index) {
      summands_kernel<State, Item>{level}.add_up(index);
    };
    return {nullptr, write, add_up};
  }
};

/// By the places of the arrays per item.
template <class State>
using state_codecs = array<state_codec<State>, max_operands>;

/// One sequence of one line, as the backward pass goes along it.
template <class State>
class backward_walk : recurrence_arrays {
 public:
  static constexpr int run_items = 8;
  using values = array<State, run_items>;

  uintptr_t origins[max_operands];  ///< of its first item, or in an array per line of its own

  void begin(const recurrence_problem& problem, int64_t line, int64_t segment, int64_t first) {
    lines_ = &problem.lines;
    for (int k = 0; k < max_operands; ++k) {
      const bool is_per_line = k == init || k == total || k == initial ||
                               (k == gate_gradient && problem.sums == gate_sums::by_sequence);
      origins[k] = lines_->arrays[k].origin + uintptr_t((is_per_line ? segment : first) * step(k));
    }
    for (int dimension = 0; line != 0; line /= lines_->extents[dimension++]) {
      const int64_t index = line % lines_->extents[dimension];
      for (int k = 0; k < max_operands; ++k) {
        origins[k] += uintptr_t(index * lines_->arrays[k].across[dimension]);
      }
    }
    start_ = latest_ = has(init) ? load_item<State>(origins[init]) : blank<State>();
    initial_ = has(initial) ? load_item<State>(origins[initial])
                            : detail::bit_cast<State>(problem.initial.folded);
    gate_ = detail::convert<State>(1);
    runs_ = 0;
  }

  /// Takes the next run, with `left` items to go, and returns the gradients of its gates.
  values advance(const state_codecs<State>& codecs, int64_t left) {
    const auto items = int(lesser<int64_t>(left, run_items));
    const auto read = [&](int k, int skipped, int count) {
      auto found = blank<values>();
      codecs[k].read(address_in_run(k) + uintptr_t(skipped * step(k)), step(k), count, found.at);
      return found;
    };
    const values gates = read(a, 0, items);
    const values inputs = read(b, 0, items);
    step_run<State, run_items, false> run;
    for (int i = 0; i < run_items; ++i) {
      run.steps[i] = {detail::conjugate(i == 0 ? gate_ : gates[i - 1]), inputs[i]};
    }
    needs_exponents need{};
    const State after = count_in(run.total(need));
    const values found = run.states(need, {latest_, false}, after);
    gate_ = gates[items - 1];
    latest_ = found[items - 1];
    codecs[h].write(address_in_run(h), step(h), items, found.at);

    auto products = blank<values>();
    if (has(gate_gradient)) {
      products = read(states, 1, int(lesser<int64_t>(left - 1, run_items)));
      if (left <= run_items) products[items - 1] = initial_;
      for (int i = 0; i < run_items; ++i) {
        products[i] = i < items ? chained_gradient(found[i], products[i]) : sum::zero();
      }
    }
    ++runs_;
    return products;
  }

  /// For the run that `advance` has just taken.
  void add_to_sum(const values& products) {
    State own = tree_of_array(sum{}, products, all_valid{});
    const int level = lowest_bit_of(runs_);
    for (int below = 0; below < level; ++below) own = detail::add(levels_[below].gate_sum, own);
    levels_[level].gate_sum = own;
  }

  void finish(bool has_sum) const {
    if (has(total)) {
      detail::store_item<State>(origins[total],
                                runs_ == 0 ? latest_ : chained_gradient(latest_, gate_));
    }
    if (!has_sum) return;
    State own = runs_ == 0 ? blank<State>() : sum::zero();
    for (int64_t left = runs_; left != 0; left &= left - 1) {
      own = detail::add(levels_[lowest_bit_of(left)].gate_sum, own);
    }
    detail::store_item<State>(origins[gate_gradient], own);
  }

 private:
  using math = affine_math<State>;
  using sum = gradient_sum<State>;

  bool has(int k) const { return lines_->arrays[k].is_given(); }
  int64_t step(int k) const { return lines_->arrays[k].along; }
  uintptr_t address_in_run(int k) const {
    return origins[k] + uintptr_t(runs_ * run_items * step(k));
  }

  /// Merges a run's total into the counter of blocks, and returns the state after it.
  State count_in(chained_steps<State> node) {
    const int level = lowest_bit_of(runs_ + 1);
    for (int below = 0; below < level; ++below) node = math::combine(levels_[below].node, node);
    const int64_t before = runs_ & (runs_ + 1);
    levels_[level].node = node;
    return levels_[level].after =
               math::applied(node, before == 0 ? start_ : levels_[lowest_bit_of(before)].after);
  }

  struct block {
    chained_steps<State> node;
    State after, gate_sum;
  };

  const line_set* lines_;
  int64_t runs_;
  State start_, latest_, initial_, gate_;
  block levels_[60];
};

/// The Steps of run_recurrence_backward.
template <class State>
class backward_steps : recurrence_arrays {
 public:
  backward_steps(team& workers, const state_codecs<State>& codecs)
      : workers_(workers), codecs_(codecs) {}

  status plan(const recurrence_problem& problem, int& group_bits) {
    constexpr int64_t items_worth_a_thread = 1 << 14;
    const line_set& lines = problem.lines;
    const int64_t count = count_lines(lines);
    group_bits = log2_of(most_lines);
    const bool wants_bundles = problem.sharing > 1 || lies_across(lines.arrays[b]);
    bundle_lines_ = wants_bundles ? most_lines : 1;
    sharing_ = problem.sharing > 1 ? problem.sharing : count;
    groups_ = (sharing_ - 1) / bundle_lines_ + 1;
    tasks_ = count / sharing_ * groups_ * lines.offsets.segments;
    members_ = int(clamped<int64_t>(lesser(tasks_, count * lines.length / items_worth_a_thread), 1,
                                    workers_.threads()));
    return workers_.prepare(members_, walks_bytes());
  }

  status workspace(size_t bytes, void*& at) {
    WF_DETAIL_TRY(workers_.prepare(members_, walks_bytes() + bytes));
    at = workers_.scratch<char>(walks_bytes());
    return {};
  }

  status pass(const recurrence_problem& problem, int64_t group_bytes) {
    const auto batch = greater<int64_t>(tasks_ / 16 / members_, 1);
    tile_queue queue((tasks_ - 1) / batch + 1);
    workers_.share(members_, queue, [&](int member) {
      pacer pace(workers_.watched_by());
      auto* const walks = workers_.scratch<walk>() + member * bundle_lines_;
      for (int64_t claimed = 0; queue.claim(claimed);) {
        for (int64_t task = claimed * batch; task < lesser(tasks_, (claimed + 1) * batch); ++task) {
          take_bundle(problem, task, group_bytes, walks, pace);
        }
      }
    });
    return {};
  }

  status add(int k, const summand_level& level) const {
    const auto add_up = (k == total ? in_accumulator() : codecs_[k]).add_up;
    for (int64_t index = 0; index < level.next_rows() * level.sums; ++index) add_up(level, index);
    return {};
  }

 private:
  using walk = backward_walk<State>;
  static constexpr int most_lines = 16;

  static state_codec<State> in_accumulator() {
    return state_codec<State>::template to_write<State>();
  }
  size_t walks_bytes() const { return size_t(members_ * bundle_lines_) * sizeof(walk); }

  void take_bundle(const recurrence_problem& problem, int64_t task, int64_t group_bytes,
                   walk* walks, pacer& pace) const {
    const line_set& lines = problem.lines;
    const int64_t segment = task % lines.offsets.segments;
    const int64_t bundle = task / lines.offsets.segments;
    const int64_t group = bundle % groups_;
    const auto count = int(lesser<int64_t>(sharing_ - group * bundle_lines_, bundle_lines_));
    const position_range sequence = lines.positions_of(segment);
    pace.step();
    for (int i = 0; i < count; ++i) {
      walks[i].begin(problem, bundle / groups_ * sharing_ + group * bundle_lines_ + i, segment,
                     sequence.first);
    }
    const bool sums_sequences = problem.sums == gate_sums::by_sequence;
    const bool leaves_summands = problem.sums == gate_sums::by_group;
    const auto write = (leaves_summands ? in_accumulator() : codecs_[gate_gradient]).write;
    const int64_t step = lines.arrays[gate_gradient].along;
    for (int64_t done = 0; done < sequence.size(); done += walk::run_items) {
      if (done % 1024 == 0) pace.step();
      const int64_t left = sequence.size() - done;
      array<typename walk::values, most_lines> products;
      for (int i = 0; i < count; ++i) {
        products[i] = walks[i].advance(codecs_, left);
        if (sums_sequences) walks[i].add_to_sum(products[i]);
      }
      if (sums_sequences || !lines.arrays[gate_gradient].is_given()) continue;
      if (problem.sharing > 1) add_across(products, count);
      for (int i = 0; i < (problem.sharing > 1 ? 1 : count); ++i) {
        write(walks[i].origins[gate_gradient] +
                  uintptr_t(done * step + (leaves_summands ? group * group_bytes : 0)),
              step, int(lesser<int64_t>(left, walk::run_items)), products[i].at);
      }
    }
    for (int i = 0; i < count; ++i) walks[i].finish(sums_sequences);
  }

  /// Leaves the trees in the first line.
  static void add_across(array<typename walk::values, most_lines>& lines, int count) {
    for (int half = 1; half < count; half *= 2) {
      for (int first = 0; first + half < count; first += 2 * half) {
        for (int i = 0; i < walk::run_items; ++i) {
          lines[first][i] = detail::add(lines[first][i], lines[first + half][i]);
        }
      }
    }
  }

  team& workers_;
  state_codecs<State> codecs_;
  int members_ = 1, bundle_lines_ = 1;
  /// The lines lie in sets that have `sharing_` lines, or `groups_` bundles.
  int64_t sharing_ = 1, groups_ = 1, tasks_ = 0;
};

}  // namespace warpfold::detail::on_cpu
