// What the arrays of a call along an axis hold, and how their items become values and results.
//
// A Form has
//   math
//   input, gate, output, index     the item types of its arrays, in the order of line_role; or none
//   start, state                   those of the arrays of inits and of totals
//   lift(input, gate, index)       an item at that index on the axis, as a value
//   lift_start(start)
//   result<T>(value)               for an output or a total
#pragma once

#include <warpfold/algorithm/axis/schedule.hpp>
#include <warpfold/op/affine.hpp>
#include <warpfold/op/located.hpp>

namespace warpfold::detail {

enum class line_kind { inclusive, exclusive, reduce };

template <class Math, class In, class Out, class Start = typename Math::accumulator>
struct plain_form {
  using math = Math;
  using value = typename math::value;
  using input = In;
  using gate = none;
  using output = Out;
  using index = none;
  using start = Start;
  using state = typename math::accumulator;

  static WF_INLINE value lift(const In& item, none /*gate*/, int64_t /*index*/) {
    return math::lift(item);
  }
  static WF_INLINE value lift_start(const Start& init) { return math::lift(init); }
  template <class T>
  static WF_INLINE T result(const value& x) {
    return math::template result<T>(x);
  }
};

template <class Extreme, class In, class Out, class Index>
struct located_form {
  using math = located_math<Extreme>;
  using value = typename math::value;
  using input = In;
  using gate = none;
  using output = Out;
  using index = Index;
  using start = none;
  using state = typename math::accumulator;

  static WF_INLINE value lift(const In& item, none /*gate*/, int64_t at) {
    return math::lift(item, at);
  }
  template <class T>
  static WF_INLINE T result(const value& x) {
    return math::template result<T>(x);
  }
};

template <class State, class Gate, class In, class Out>
struct recurrence_form {
  using math = affine_math<State>;
  using value = affine<State>;
  using input = In;
  using gate = Gate;
  using output = Out;
  using index = none;
  using start = State;
  using state = State;

  static WF_INLINE value lift(const In& b, const Gate& a, int64_t /*index*/) {
    return {detail::convert<State>(a), detail::convert<State>(b)};
  }
  static WF_INLINE value lift_start(const State& initial) {
    return {detail::convert<State>(1), initial};
  }
  template <class T>
  static WF_INLINE T result(const value& x) {
    if constexpr (stl::is_same_v<T, value>) {
      return x;
    } else {
      return detail::convert<T>(x.state);
    }
  }
};

template <class T>
inline constexpr int bytes_if_given = is_given<T> ? int{sizeof(T)} : 0;

template <class Form>
WF_HOST_DEVICE constexpr line_sizes sizes_of(line_kind kind) {
  const bool is_scan = kind != line_kind::reduce;
  return {{bytes_if_given<typename Form::input>, bytes_if_given<typename Form::gate>,
           is_scan ? bytes_if_given<typename Form::output> : 0,
           is_scan ? bytes_if_given<typename Form::index> : 0},
          int{sizeof(typename Form::value)}};
}

/// An item in global memory, as the widest pieces that its alignment allows. Items move as pieces
/// because in place the output may have another type than the input.
template <class T>
using stored_pieces =
    words_of<T,
             stl::remove_extent_t<decltype(hw::storage_of<array<uint8_t, int{alignof(T)}>>::at)>>;

template <class T, class As = T>
WF_INLINE As load_item([[maybe_unused]] uintptr_t address) {
  if constexpr (is_given<T>) {
    stored_pieces<T> pieces;
    WF_UNROLL
    for (auto& piece : pieces.at) {
      hw::load(piece, hw::global_pointer<const void>(address));
      address += sizeof(piece);
    }
    return detail::bit_cast<As>(pieces);
  } else {
    return {};
  }
}

template <class T, class As>
WF_INLINE void store_item(uintptr_t address, const As& item) {
  const auto pieces = detail::bit_cast<stored_pieces<T>>(item);
  WF_UNROLL
  for (const auto& piece : pieces.at) {
    hw::store(hw::global_pointer<void>(address), piece);
    address += sizeof(piece);
  }
}

/// Writes a value to the outputs.
template <class Form>
WF_INLINE void store_result(uintptr_t output, [[maybe_unused]] uintptr_t index,
                            const typename Form::value& x) {
  detail::store_item<typename Form::output>(output,
                                            Form::template result<typename Form::output>(x));
  if constexpr (is_given<typename Form::index>) {
    detail::store_item<typename Form::index>(index, typename Form::index(x.index));
  }
}

template <class Form>
WF_INLINE void store_total(uintptr_t total, const typename Form::value& x) {
  detail::store_item<typename Form::state>(total, Form::template result<typename Form::state>(x));
}

}  // namespace warpfold::detail
