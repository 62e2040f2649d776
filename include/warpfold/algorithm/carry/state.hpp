// What a wf::array_carry holds, and the rules for using it.
#pragma once

#include <cinttypes>
#include <warpfold/algorithm/arguments.hpp>
#include <warpfold/algorithm/carry/launch.hpp>

namespace warpfold::detail {

struct carry_state {
  static constexpr option_name name = option_name::array_carry;

  int64_t first = 0, last = 0;
  bool is_reverse = false;  ///< once it has items
  owned_memory memory;

  bool has_items() const { return last != first; }

  template <class Value>
  running_summary<Value> running() {
    return {memory.as<summary<Value>>(), first, last};
  }
};

template <class T, class Op>
struct typed_carry : carry_state {
  using accumulator = T;
  using math = decltype(detail::make_math<T>(stl::declval<Op>()));
  using value = typename math::value;

  prefix<value> start = make_init<math>(none{});
};

inline status check_start(const carry_state& carry) {
  if (carry.first >= 0 && carry.first <= max_position) return {};
  return failure(errc::invalid_argument,
                 "wf::starting_at takes an index from 0 to 2^62, not %" PRId64, carry.first);
}

inline status check_direction(const carry_state& carry, bool is_reverse) {
  if (!carry.has_items() || carry.is_reverse == is_reverse) return {};
  return invalid_argument(carry.is_reverse
                              ? "the carry runs in reverse, and what follows it does not"
                              : "the carry runs forward, and what follows it does not");
}

/// `has_results` unless the call only adds to the summary.
inline status check_can_take(const carry_state& carry, int64_t items, bool is_reverse,
                             bool has_results) {
  WF_DETAIL_TRY(check_start(carry));
  if (has_results && carry.first != 0) {
    return failure(errc::invalid_argument,
                   "the carry starts at index %" PRId64
                   ", and a result needs all the items from 0; "
                   "merge it into a carry of those before",
                   carry.first);
  }
  if (items > max_position - carry.last) {
    return invalid_argument("the carry would end past index 2^62");
  }
  return items == 0 ? status{} : check_direction(carry, is_reverse);
}

inline std::string name_of_device(int device) {
  return device == on_host ? "the host" : "GPU " + std::to_string(device);
}

template <class Backend>
status check_is_here(Backend& on, const carry_state& carry) {
  int device = on_host;
  WF_DETAIL_TRY(driver<Backend>::open(on));
  WF_DETAIL_TRY(memory_of<Backend>::locate(on, device));
  if (!carry.has_items() || carry.memory.device() == device) return {};
  return invalid_argument("the carry's totals are on " + name_of_device(carry.memory.device()) +
                          ", and the call is on " + name_of_device(device) +
                          "; move them with wf::save and wf::load");
}

template <class Value, class Backend>
status open_carry(Backend& on, carry_state& carry) {
  WF_DETAIL_TRY(check_is_here(on, carry));
  return carry.memory.reserve(on, sizeof(summary<Value>));
}

template <class Backend, class Carry, class Math>
status merge_carries(Backend& on, Carry& carry, const Carry& next, const Math& math) {
  using value = typename Math::value;
  WF_DETAIL_TRY(check_start(carry));
  if (next.first != carry.last) {
    return failure(errc::invalid_argument,
                   "the carry ends at index %" PRId64 ", and the next one starts at %" PRId64,
                   carry.last, next.first);
  }
  if (!next.start.is_empty)
    return invalid_argument("only the first of two carries may have an init");
  if (!next.has_items()) return {};
  WF_DETAIL_TRY(check_direction(carry, next.is_reverse));
  WF_DETAIL_TRY(check_is_here(on, next));
  WF_DETAIL_TRY(open_carry<value>(on, carry));
  carry.is_reverse = next.is_reverse;
  const sequence<Math, none, prefix<value>, none, false> no_items{{}, 0, next.start, {}, math};
  const summary_list<value> later{next.memory.template as<summary<value>>(), 1, 1, next.last};
  return run_merge(on, carry.template running<value>(), later, no_items,
                   final_fold<typename Math::accumulator*>{nullptr, false, false});
}

}  // namespace warpfold::detail
