// wf::array_carry: continues a sequence array by array, with the bits of one call over all of it.
#pragma once

#include <warpfold/algorithm/carry/arguments.hpp>
#include <warpfold/algorithm/carry/saved.hpp>
#include <warpfold/reduce.hpp>
#include <warpfold/scan.hpp>

namespace warpfold {

/// Where a carry's items start in the whole sequence. In reverse, it counts from the end.
struct starting_at {
  explicit starting_at(std::int64_t first) : index(first) {}
  std::int64_t index;
};

/// A named option of the scans and reductions of whole arrays, as wf::carry is of a group's. T is
/// their accumulator and Op their operator. It sums up the items from first() up to last(), in the
/// memory of the backend that took them.
template <class T, class Op = plus>
class WF_VERSIONED array_carry {
 public:
  using value_type = T;

  array_carry() = default;
  explicit array_carry(const T& init) {
    state_.start = detail::make_init<typename state::math>(init);
  }
  /// For wf::summarize, and then wf::merge.
  explicit array_carry(starting_at start) { state_.first = state_.last = start.index; }

  array_carry(array_carry&& other) noexcept { *this = std::move(other); }
  /// Keeps its memory if the other has no items, so that `carry = {}` is cheap.
  array_carry& operator=(array_carry&& other) noexcept {
    if (this == &other) return *this;
    if (other.state_.has_items()) state_.memory.swap(other.state_.memory);
    state_.first = std::exchange(other.state_.first, 0);
    state_.last = std::exchange(other.state_.last, 0);
    state_.is_reverse = other.state_.is_reverse;
    state_.start = other.state_.start;
    return *this;
  }
  ~array_carry() = default;

  std::int64_t first() const { return state_.first; }
  std::int64_t last() const { return state_.last; }

 private:
  friend struct detail::option_access;
  using state = detail::typed_carry<T, Op>;

  state state_;
};

namespace detail {

// By that name, the calls that take no carry refuse it.
template <class T, class Op>
inline constexpr option_name name_of<array_carry<T, Op>> = option_name::carry;
template <class T, class Op>
inline constexpr bool is_stateful<array_carry<T, Op>> = true;

}  // namespace detail

// The calls of scan.hpp and reduce.hpp, for options that are taken by reference.

template <class Accumulator = void, class Backend, class In, class Out, class... Rest,
          detail::if_stateful_call<Backend, Rest...> = 0>
WF_REPORTS status inclusive_scan(Backend&& on, In in, Out out, std::int64_t n, Rest&&... rest) {
  return detail::report(detail::stateful_call<detail::fold_kind::inclusive_scan, Accumulator>(
      detail::inner(on), detail::unwrap_input(in), detail::unwrap(out), true, n,
      detail::refer_to_state(std::forward<Rest>(rest))...));
}

template <class Accumulator = void, class Backend, class In, class Out, class... Rest,
          detail::if_stateful_call<Backend, Rest...> = 0>
WF_REPORTS status exclusive_scan(Backend&& on, In in, Out out, std::int64_t n, Rest&&... rest) {
  return detail::report(detail::stateful_call<detail::fold_kind::exclusive_scan, Accumulator>(
      detail::inner(on), detail::unwrap_input(in), detail::unwrap(out), true, n,
      detail::refer_to_state(std::forward<Rest>(rest))...));
}

template <class Accumulator = void, class Backend, class In, class Out, class... Rest,
          detail::if_stateful_call<Backend, Rest...> = 0>
WF_REPORTS status reduce(Backend&& on, In in, Out result, std::int64_t n, Rest&&... rest) {
  return detail::report(detail::stateful_call<detail::fold_kind::reduce, Accumulator>(
      detail::inner(on), detail::unwrap_input(in), detail::unwrap(result), true, n,
      detail::refer_to_state(std::forward<Rest>(rest))...));
}

/// Adds the items to a carry, which may start at any index, and writes nothing else. After `n` come
/// the arguments of wf::reduce, the carry among them.
template <class Backend, class In, class... Rest, detail::if_backend<Backend> = 0>
WF_REPORTS status summarize(Backend&& on, In in, std::int64_t n, Rest&&... rest) {
  return detail::report(detail::summarize(detail::inner(on), detail::unwrap_input(in), n,
                                          detail::refer_to_state(std::forward<Rest>(rest))...));
}

/// Adds the items of `next` to `carry`, which ends where they start.
template <class Backend, class T, class Op, detail::if_backend<Backend> = 0>
WF_REPORTS status merge(Backend&& on, array_carry<T, Op>& carry, const array_carry<T, Op>& next,
                        std::common_type_t<Op> op = {}) {
  return detail::report(
      detail::merge_carries(detail::inner(on), detail::option_access::state_of(carry),
                            detail::option_access::state_of(next), detail::make_math<T>(op)));
}

/// Replaces `bytes` by the carry, for wf::load on any backend or in another process. It waits for
/// the backend's work so far.
template <class Backend, class T, class Op, detail::if_backend<Backend> = 0>
WF_REPORTS status save(Backend&& on, const array_carry<T, Op>& carry,
                       std::vector<unsigned char>& bytes) {
  return detail::report(
      detail::save_carry(detail::inner(on), detail::option_access::state_of(carry), bytes));
}

/// Replaces the carry by one that wf::save wrote.
template <class Backend, class T, class Op, detail::if_backend<Backend> = 0>
WF_REPORTS status load(Backend&& on, array_carry<T, Op>& carry,
                       const std::vector<unsigned char>& bytes) {
  return detail::report(detail::load_carry(
      detail::inner(on), detail::option_access::state_of(carry), bytes.data(), bytes.size()));
}

}  // namespace warpfold
