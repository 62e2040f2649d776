// What a wf::array_carry holds, and the rules for using it.
#pragma once

#include <cinttypes>
#include <warpfold/algorithm/carry/launch.hpp>

namespace warpfold::detail {

template <class T, class Op>
using math_for = decltype(detail::make_math<T>(stl::declval<Op>()));

struct carry_state {
  int64_t first = 0, last = 0;
  bool is_reverse = false;  ///< once it has items
  owned_memory memory;

  bool has_items() const { return last != first; }

  template <class Value>
  running_summary<Value> running() {
    return {memory.as<summary<Value>>(), first, last};
  }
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

/// `next_start` is prefix(0) of `next`.
template <class Backend, class Math, class Value>
status merge_carries(Backend& on, carry_state& carry, const carry_state& next,
                     const prefix<Value>& next_start, const Math& math) {
  WF_DETAIL_TRY(check_start(carry));
  if (next.first != carry.last) {
    return failure(errc::invalid_argument,
                   "the carry ends at index %" PRId64 ", and the next one starts at %" PRId64,
                   carry.last, next.first);
  }
  if (!next_start.is_empty)
    return invalid_argument("only the first of two carries may have an init");
  if (!next.has_items()) return {};
  WF_DETAIL_TRY(check_direction(carry, next.is_reverse));
  WF_DETAIL_TRY(check_is_here(on, next));
  WF_DETAIL_TRY(open_carry<Value>(on, carry));
  carry.is_reverse = next.is_reverse;
  const sequence<Math, none, prefix<Value>, none, false> no_items{{}, 0, next_start, {}, math};
  return run_merge(on, carry.running<Value>(),
                   summary_list<Value>{next.memory.as<summary<Value>>(), 1, 1, next.last}, no_items,
                   final_fold<typename Math::accumulator*>{nullptr, false, false});
}

/// Gives the calls what the option objects keep private.
struct option_access {
  template <class Carry>
  struct carried {
    using math = typename Carry::math;
  };

  template <class Object>
  static auto& state_of(Object& object) {
    return object.state_;
  }
  template <class Carry>
  static auto& start_of(Carry& carry) {
    return carry.start_;
  }
};

/// Under which name a call refers to a stateful option.
template <class Object>
inline constexpr option_name referred_as = option_name::shards;

/// A call's reference to one of the caller's objects.
template <option_name Name, class Object>
struct object_option {
  using object_type = Object;
  Object* object;
};

template <option_name Name, class Object>
inline constexpr option_name name_of<object_option<Name, Object>> = Name;

}  // namespace warpfold::detail
