// A scan's backward call on a team of threads, each of which takes whole groups.
#pragma once

#include <warpfold/algorithm/axis/backward/cpu_arrays.hpp>
#include <warpfold/algorithm/axis/backward/two_way_plan.hpp>

namespace warpfold::detail::on_cpu {

/// Between some positions of one line and adjacent items.
inline void copy_positions(const line_set& lines, int k, uintptr_t origin, position_range positions,
                           char* staged, int bytes) {
  while (positions.size() > 0) {
    copied_side side{positions.size(), lines.arrays[k].along, bytes};
    int64_t offset = positions.first * side.from;
    if (lines.joined.count != 0) {
      offset += lines.joined.jumped(k, positions.first);
      side.count = lesser(side.count, lines.joined.until_jump(positions.first));
    }
    char* stored = hw::global_pointer<char>(origin + uintptr_t(offset));
    if (k == backward_operands::out) {
      copy_items(staged, stored, {{{side.count, side.to, side.from}, {1, 0, 0}, {1, 0, 0}}}, bytes);
    } else {
      copy_items(stored, staged, {{side, {1, 0, 0}, {1, 0, 0}}}, bytes);
    }
    positions.first += side.count;
    staged += side.count * bytes;
  }
}

/// A call with no marks has the same bits as one whose marks start no segment, so it is that.
template <class Formula>
class two_way_worker {
 public:
  static constexpr int most_runs = backward_patch_items / two_way_run_items;

  two_way_worker(const two_way_schedule& schedule, const backward_formats& formats,
                 const Formula& formula, backward_patch& patch)
      : schedule_(schedule), formats_(formats), formula_(formula), patch_(patch) {}

  void take(uint32_t number) {
    const line_group group = schedule_.group_numbered(number);
    const position_range rest = schedule_.positions_from(group);
    count_ = int(lesser(rest.size(), int64_t{1} << schedule_.numbering.group_bits));
    if (count_ <= 0) return;
    const auto origins = schedule_.origins_of(group.line);
    read(Formula::x, origins[Formula::x], {rest.first, rest.first + count_});
    if (schedule_.pass != two_way_pass::totals_there) {
      const int64_t first = rest.first + int{schedule_.is_exclusive};
      patch_.set(Formula::gradient, count_ - 1, blank<acc>());
      read(Formula::gradient, origins[Formula::gradient],
           {first, lesser(first + count_, rest.last)});
    }
    bool is_done = false;
    with_vectors_if_real<acc>([&] { is_done = go_both_ways(group, rest.first); });
    if (!is_done) return;
    const item_format& format = formats_[Formula::out];
    copy_positions(schedule_.lines, Formula::out, origins[Formula::out],
                   {rest.first, rest.first + count_}, patch_.results(format, count_),
                   format.stored_bytes);
  }

 private:
  using own_run = two_way_run<Formula, true>;
  using acc = typename own_run::acc;
  using there = typename own_run::there;
  using back = typename own_run::back;

  /// As run_trees, for one group.
  template <class Math>
  struct tree {
    int leaves;
    typename Math::value nodes[2 * most_runs];

    const auto& grow() {
      for (int h = leaves - 1; h > 0; --h)
        nodes[h] = Math{}.combine(nodes[2 * h], nodes[2 * h + 1]);
      return nodes[1];
    }
    void share_out(const typename Math::value& start) {
      nodes[1] = start;
      for (int h = 1; h < leaves; ++h) {
        nodes[2 * h + 1] = Math{}.combine(nodes[h], nodes[2 * h]);
        nodes[2 * h] = nodes[h];
      }
    }
  };

  void read(int k, uintptr_t origin, position_range positions) {
    patch_.read(k, formats_[k], int(positions.size()), [&](char* to) {
      copy_positions(schedule_.lines, k, origin, positions, to, formats_[k].stored_bytes);
    });
  }

  void load(own_run& run, int place, int64_t first_of_group) const {
    const int first = place * two_way_run_items;
    run.count = clamped(count_ - first, 0, two_way_run_items);
    for (int i = 0; i < two_way_run_items; ++i) {
      run.items[i] = i < run.count ? patch_.get<acc>(Formula::x, first + i) : Formula::padding();
      run.gradients[i] =
          i < run.count ? patch_.get<acc>(Formula::gradient, first + i) : blank<acc>();
    }
    run.heads = 0;
    if (schedule_.marks.origin != 0) {
      run.set_heads(schedule_.heads_from(first_of_group + first), schedule_.is_exclusive);
    }
  }

  /// Returns whether the patch now has the items' gradients.
  bool go_both_ways(const line_group& group, int64_t first) {
    const sequence_slots<there, false> slots_there(schedule_.there, group.line, group.segment);
    const sequence_slots<back, true> slots_back(schedule_.back, group.line, group.segment);
    const int leaves = power_of_two_from(covering(count_, two_way_run_items));
    const bool is_final = schedule_.pass >= two_way_pass::gradients;
    const bool needs_totals = leaves > 1 || !is_final;
    tree<there> forward;
    tree<back> backward;
    forward.leaves = backward.leaves = leaves;
    const auto leaf_back = [&](int place) -> auto& {
      return backward.nodes[2 * leaves - 1 - place];
    };

    for (int place = 0; place < leaves; ++place) {
      own_run& run = runs_[place];
      load(run, place, first);
      if (needs_totals) forward.nodes[leaves + place] = run.total_there(formula_);
    }
    if (schedule_.pass == two_way_pass::totals_there) {
      slots_there.set_total(group.number, forward.grow());
      return false;
    }
    if (needs_totals) forward.grow();
    forward.share_out(slots_there.reaching(group.number));

    for (int place = 0; place < leaves; ++place) {
      runs_[place].start_from(formula_, forward.nodes[leaves + place]);
      if (needs_totals) leaf_back(place) = runs_[place].total_back(formula_);
    }
    if (!is_final) {
      slots_back.set_total(group.number, backward.grow());
      return false;
    }
    if (needs_totals) backward.grow();
    backward.share_out(slots_back.reaching(group.number));

    for (int place = 0; place < leaves; ++place) {
      runs_[place].finish(formula_, leaf_back(place));
      patch_.set(Formula::out, place, runs_[place].gradients);
    }
    return true;
  }

  const two_way_schedule& schedule_;
  const backward_formats& formats_;
  const Formula& formula_;
  backward_patch& patch_;
  int count_ = 0;
  uninitialized<array<own_run, most_runs>> room_;
  array<own_run, most_runs>& runs_ = room_.object;
};

/// A level's team on the CPU.
struct lone_thread {
  static WF_INLINE bool is_busy(bool has_work) { return has_work; }
  template <class Value>
  static WF_INLINE Value total(const Value& own) {
    return own;
  }
  template <class Value>
  static WF_INLINE Value reaching(const Value& /*own*/, const Value& start) {
    return start;
  }
};

/// Runs a checked call that has something to write.
template <class Formula>
status go_both_ways(team& workers, const backward_call& call, const backward_formats& formats) {
  two_way_plan plan(call, way_bytes_of<Formula, true>(), two_way_worker<Formula>::most_runs, 1);
  WF_DETAIL_TRY(plan.check());
  call_memory slots;
  WF_DETAIL_TRY(slots.reserve(plan.memory_bytes()));
  const Formula formula = Formula::of(call.scalars[0], call.is_reverse);

  const auto pass = [&](const two_way_schedule& schedule) {
    return share_tasks(
        workers, schedule.numbering.count, call.input().items(),
        [&](backward_patch& patch, int64_t number) {
          two_way_worker<Formula>(schedule, formats, formula, patch).take(uint32_t(number));
        });
  };
  const auto level = [&](const level_job& job, bool is_back) {
    using run = two_way_run<Formula, true>;
    return share_tasks(
        workers, job.numbering.count, job.numbering.count,
        [&](backward_patch& /*patch*/, int64_t number) {
          is_back ? job.take<typename run::back, true>(uint32_t(number), 0, lone_thread{})
                  : job.take<typename run::there, false>(uint32_t(number), 0, lone_thread{});
        });
  };
  return plan.run(slots.data(), pass, level);
}

}  // namespace warpfold::detail::on_cpu
