// A checked call, as every backend receives it.
#pragma once

#include <warpfold/op/math.hpp>
#include <warpfold/op/options.hpp>
#include <warpfold/order/tree.hpp>

namespace warpfold::detail {

/// What an iterator reads or writes, or none: an output that discards has an empty value type.
template <class Iterator, class = void>
struct value_type_of {
  using type = none;
};
template <class T>
struct value_type_of<T*> {
  using type = unless_void<stl::remove_cv_t<T>>;
};
template <class Iterator>
struct value_type_of<Iterator, stl::void_t<typename Iterator::value_type>> {
  using declared = stl::remove_cv_t<typename Iterator::value_type>;
  using type = stl::conditional_t<stl::is_empty_v<declared>, none, unless_void<declared>>;
};
template <class Iterator>
using value_of = typename value_type_of<Iterator>::type;

/// The type that an iterator's items are kept in between memory and the Math: a number stays as it
/// is, which is never wider than the default accumulator. All else is kept as the accumulator.
template <class Iterator, class Math>
using buffered_type = stl::conditional_t<is_number<value_of<Iterator>>, value_of<Iterator>,
                                         typename Math::accumulator>;

WF_DETAIL_BEGIN_CALLERS_CODE
template <class Item, class In>
WF_INLINE Item read_item(const In& in, int64_t index) {
  if constexpr (!hw::device_pass && stl::is_pointer_v<In> && is_number<value_of<In>>) {
    // As bytes: in place the output may have another type, and its store must not overtake this.
    uninitialized<value_of<In>> item;
    hw::copy_bytes(&item.object, in + index, sizeof item);
    return detail::convert<Item>(item.object);
  } else {
    const value_of<In> item = in[index];  // resolves a proxy reference
    return detail::convert<Item>(item);
  }
}

template <class Out, class Result>
WF_INLINE void write_item(Out out, int64_t index, const Result& result) {
  if constexpr (is_given<value_of<Out>>) {
    out[index] = detail::convert<value_of<Out>>(result);
  } else {
    out[index] = result;
  }
}
WF_DETAIL_END_CALLERS_CODE

/// Where item `position` of a sequence of `n` lies, in the input and in the output.
template <bool Reverse>
WF_INLINE int64_t index_of(int64_t position, int64_t n) {
  return Reverse ? n - 1 - position : position;
}

/// Inits in the backend's memory, which a scan of float sums adds to each result in turn. They are
/// the totals before an aligned block of a longer sequence. Any other call has just one.
template <class T>
struct stored_list {
  const T* at;
  int count;
};
template <class T>
inline constexpr bool is_stored_list = false;
template <class T>
inline constexpr bool is_stored_list<stored_list<T>> = true;

/// The items, and how to fold them. Init is a prefix of values, a stored<T> or a stored_list. Count
/// is none or a stored<Integer>.
template <class Math, class In, class Init, class Count, bool Reverse>
struct sequence {
  using math_type = Math;
  using input_type = In;
  using value = typename Math::value;
  static constexpr bool is_reverse = Reverse;

  In in;
  int64_t capacity;  ///< the length, or with a stored count its upper limit
  Init init;
  Count count;
  Math math;

  /// Reads the backend's memory. A stored count is clamped, so that no access is out of bounds.
  WF_INLINE int64_t length() const {
    if constexpr (is_given<Count>) {
      const auto stored_count = *count.at;
      return stored_count > 0 ? int64_t(lesser(uint64_t(stored_count), uint64_t(capacity))) : 0;
    } else {
      return capacity;
    }
  }

  /// prefix(0), with the identity in it if it is empty. Reads the backend's memory.
  WF_INLINE prefix<value> start() const {
    if constexpr (is_stored<Init> || is_stored_list<Init>) {
      return {Math::lift(*init.at), false};
    } else {
      return init;
    }
  }
};

/// Total is none or a pointer to the accumulator.
template <class Sequence, class Out, class Total, bool Inclusive>
struct scan_job {
  using sequence_type = Sequence;
  using output_type = Out;
  static constexpr bool is_scan = true;
  static constexpr bool is_inclusive = Inclusive;
  static constexpr bool has_total = is_given<Total>;

  Out out;
  Sequence items;
  Total total;

  WF_INLINE void write_total([[maybe_unused]] const typename Sequence::value& folded) const {
    using math = typename Sequence::math_type;
    if constexpr (has_total) {
      write_item(total, 0, math::template result<typename math::accumulator>(folded));
    }
  }
  WF_INLINE void write_for_no_items() const { write_total(items.start().folded); }
};

template <class Sequence, class Out>
struct reduce_job {
  using sequence_type = Sequence;
  using output_type = Out;
  static constexpr bool is_scan = false;

  Out out;
  Sequence items;

  WF_INLINE void write_result(const typename Sequence::value& folded) const {
    using math = typename Sequence::math_type;
    write_item(out, 0, math::template result<buffered_type<Out, math>>(folded));
  }
  WF_INLINE void write_for_no_items() const { write_result(items.start().folded); }
};

template <class Job>
using math_of = typename Job::sequence_type::math_type;

/// What a scan's results are kept as, on their way to its output.
template <class Job>
using result_of = buffered_type<typename Job::output_type, math_of<Job>>;

}  // namespace warpfold::detail
