// Collectives as subjects:
//
//   EXPECT_TRUE(matches_oracle(calls<scope::warp<>, under<wf::plus, float>,
//                                    reduce, inclusive | valid | items(3)>()));
//
// Each distinct call on each group and type is compiled in every build, so choose them with care.
#pragma once

#include "group/arithmetic.hpp"
#include "group/fixture.hpp"
#include "group/scopes.hpp"

namespace wf_test {

template <class Op>
inline constexpr operation built_in_operation =
    std::is_same_v<Op, wf::plus>          ? operation::sum
    : std::is_same_v<Op, wf::multiplies>  ? operation::product
    : std::is_same_v<Op, wf::minimum>     ? operation::min
    : std::is_same_v<Op, wf::maximum>     ? operation::max
    : std::is_same_v<Op, wf::bit_and>     ? operation::and_bits
    : std::is_same_v<Op, wf::bit_or>      ? operation::or_bits
    : std::is_same_v<Op, wf::bit_xor>     ? operation::xor_bits
    : std::is_same_v<Op, wf::logical_and> ? operation::all
    : std::is_same_v<Op, wf::logical_or>  ? operation::any
                                          : operation::callers;

/// The library has to choose Acc and Result itself. The oracle takes Twin for Op. An operator that
/// can be made from an int* is given the job's complaint.
template <class Op, class Item, class Acc = Item, class Result = Item, class Twin = Op>
struct under {
  using op = Op;
  using item = Item;
  using accumulator = Acc;
  using result = Result;
  using named = void;
  using arithmetic = typed_arithmetic<built_in_operation<Twin>, Twin, Item, Acc, Result>;
};

template <class Op, class Item, class Acc>
struct under_named : under<Op, Item, Acc, Acc> {
  using named = Acc;
};

/// One member's part in one call of the kernel's list, over all the rounds.
template <class Types, int Place, unsigned Call>
class group_caller {
  using op_type = typename Types::op;
  using item = typename Types::item;
  using accumulator = typename Types::accumulator;
  using result = typename Types::result;
  using named = typename Types::named;
  static constexpr int held = call::item_count(Call);
  static constexpr bool carries = call::has(Call, call::carry);
  static constexpr bool has_init = call::has(Call, call::init);

 public:
  WF_DEVICE group_caller(const group_job& job, int first_request)
      : carry_(start_carry(job, first_request + Place)) {}

  template <class Group>
  WF_DEVICE void take_turn(const Group& group, const group_job& job, int rank, int first_request) {
    const int index = first_request + Place;
    const turn now{job, job.requests[index], init_at(job, index), rank};
    const item* const items = static_cast<const item*>(job.items) + now.request.first_item;
    if constexpr (call::has(Call, call::reduce_n)) {
      add_options<Call>(now, group, [items](std::int64_t i) { return items[i]; });
    } else if constexpr (call::is_bare(Call)) {
      add_options<Call>(now, group, items[rank]);
    } else {
      gather(now, group, items + rank * held, std::make_index_sequence<held>{});
    }
  }

 private:
  struct turn {
    const group_job& job;
    group_request request;
    const accumulator* init;
    int rank;
  };

  static WF_DEVICE const accumulator* init_at(const group_job& job, int index) {
    return static_cast<const accumulator*>(job.inits) + index;
  }

  static WF_DEVICE auto start_carry([[maybe_unused]] const group_job& job,
                                    [[maybe_unused]] int index) {
    if constexpr (!carries) {
      return 0;
    } else if constexpr (has_init) {
      return wf::carry<accumulator, op_type, 3>{*init_at(job, index)};
    } else {
      return wf::carry<accumulator, op_type, 3>{};
    }
  }

  static WF_DEVICE op_type make_operator([[maybe_unused]] const group_job& job) {
    if constexpr (std::is_constructible_v<op_type, int*>) {
      return op_type(job.complaint);
    } else {
      return {};
    }
  }

  template <class Group, std::size_t... Index>
  WF_DEVICE void gather(const turn& now, const Group& group, const item* own,
                        std::index_sequence<Index...> /*indices*/) {
    using array =
        std::conditional_t<call::has(Call, call::c_array), item[held], wf::array<item, held>>;
    const array x = {own[Index]...};
    add_options<Call>(now, group, x);
  }

  /// Adds the options that are Pending, one at a time, and then makes the call.
  template <unsigned Pending, class Group, class X, class... Options>
  WF_DEVICE void add_options(const turn& now, const Group& group, const X& x,
                             Options&&... options) {
    if constexpr (call::has(Pending, call::init) && !carries) {
      add_options<Pending ^ call::init>(now, group, x, options..., *now.init);
    } else if constexpr (call::has(Pending, call::valid)) {
      add_options<Pending ^ call::valid>(now, group, x, options..., wf::valid(now.request.count));
    } else if constexpr (call::has(Pending, call::reverse)) {
      add_options<Pending ^ call::reverse>(now, group, x, options..., wf::reverse);
    } else if constexpr (call::has(Pending, call::leader)) {
      add_options<Pending ^ call::leader>(now, group, x, options..., wf::leader_only);
    } else if constexpr (call::has(Pending, call::total)) {
      auto* const totals = static_cast<accumulator*>(now.job.totals) + now.request.first_total;
      add_options<Pending ^ call::total>(now, group, x, options..., wf::total(totals + now.rank));
    } else if constexpr (call::has(Pending, call::carry)) {
      store(now, collective(now, group, x, options..., carry_));
    } else {
      store(now, collective(now, group, x, options...));
    }
  }

  template <class Group, class X, class... Options>
  static WF_DEVICE auto collective(const turn& now, const Group& group, const X& x,
                                   Options&... options) {
    [[maybe_unused]] const op_type op = make_operator(now.job);
    if constexpr (call::has(Call, call::inclusive)) {
      return wf::inclusive_scan<named>(group, x, op, options...);
    } else if constexpr (call::has(Call, call::exclusive)) {
      return wf::exclusive_scan<named>(group, x, op, options...);
    } else if constexpr (call::has(Call, call::broadcast)) {
      return wf::broadcast(group, x, now.request.count);
    } else if constexpr (call::has(Call, call::reduce_n)) {
      return wf::reduce_n<named>(group, now.request.count, x, op, options...);
    } else if constexpr (call::has(Call, call::each)) {
      return wf::reduce_each<named>(group, x, op);
    } else if constexpr (call::has(Call, call::scatter)) {
      return wf::reduce_scatter<named>(group, x, op);
    } else if constexpr (std::is_same_v<op_type, wf::plus> && !has_init) {
      return wf::sum<named>(group, x, options...);
    } else {
      return wf::reduce<named>(group, x, op, options...);
    }
  }

  template <class Answer>
  static WF_DEVICE void store(const turn& now, const Answer& answer) {
    if constexpr (std::is_same_v<Answer, result>) {
      store_one(now, 0, answer);
    } else {
      constexpr int count = sizeof(Answer) / sizeof(answer[0]);
      static_assert(std::is_same_v<Answer, wf::array<result, count>>, "a result of the wrong type");
      for (int i = 0; i < count; ++i) store_one(now, i, answer[i]);
    }
  }

  static WF_DEVICE void store_one(const turn& now, int i, const result& answer) {
    const int slot = call::has(Call, call::scatter) ? now.rank + i * now.job.members : i;
    const int position = now.rank * held + slot;
    const bool is_cut = call::has(Call, call::valid) && !call::has(Call, call::reduce);
    if (slot >= held || (is_cut && position >= now.request.count)) return;
    if (call::has(Call, call::leader) && now.rank != 0) return;
    static_cast<result*>(now.job.results)[now.request.first_result + position] = answer;
  }

  std::conditional_t<carries, wf::carry<accumulator, op_type, 3>, int> carry_;
};

template <class... Callers>
struct group_callers : Callers... {  // NOLINT(misc-multiple-inheritance): a tuple for kernels
  WF_DEVICE group_callers(const group_job& job, int first_request)
      : Callers(job, first_request)... {}

  template <class Group>
  WF_DEVICE void take_turns(const Group& group, const group_job& job, int rank, int first_request) {
    (Callers::take_turn(group, job, rank, first_request), ...);
  }
};

template <class Scope, class... Callers>
WF_KERNEL void WF_TEST_ANY_BLOCK make_calls(wf::grid_scratch scratch, group_job job) {
  constexpr int calls = sizeof...(Callers);
  const int number = thread_in_grid() / job.members;
  const int rank = thread_in_grid() % job.members;
  const int first_request = number * group_job::max_rounds * calls;
  group_callers<Callers...> callers(job, first_request);
  WF_NO_UNROLL
  for (int round = 0; round < job.rounds[number]; ++round) {
    // A fresh object each round, since nothing may depend on the one that made the earlier calls.
    callers.take_turns(Scope::group(scratch), job, rank, first_request + round * calls);
  }
}

template <class Scope, class Types, unsigned... Calls, int... Places>
group_subject calls_at(std::integer_sequence<int, Places...> /*places*/) {
  return {Scope::is,
          {Calls...},
          std::make_shared<typename Types::arithmetic>(),
          make_calls<Scope, group_caller<Types, Places, Calls>...>};
}

template <class Scope, class Types, unsigned... Calls>
group_subject calls() {
  return calls_at<Scope, Types, Calls...>(std::make_integer_sequence<int, sizeof...(Calls)>{});
}

}  // namespace wf_test
