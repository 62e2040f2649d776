// The named options that mark segments by flags or keys, and those of a reduction of such segments.
#pragma once

#include <warpfold/op/options.hpp>

namespace warpfold::detail {

WF_DETAIL_BEGIN_CALLERS_CODE
struct equal_keys {
  template <class Key>
  WF_INLINE bool operator()(const Key& left, const Key& right) const {
    return left == right;
  }
};
WF_DETAIL_END_CALLERS_CODE

template <class Flags>
struct flags_option {
  Flags at;
};
template <class Keys, class Equal>
struct keys_option {
  Keys at;
  Equal equal;
};
template <class Pointer>
struct segment_count_option {
  Pointer at;
};
template <class Out>
struct segment_keys_option {
  Out at;
};

/// Those of index.hpp, whose segments gather their items from anywhere.
struct index_option;
struct buckets_option;
template <class Option>
inline constexpr bool gathers = is_one_of<Option, index_option, buckets_option>;

template <class Flags>
inline constexpr option_name name_of<flags_option<Flags>> = option_name::segments;
template <class Keys, class Equal>
inline constexpr option_name name_of<keys_option<Keys, Equal>> = option_name::segments;
template <class Pointer>
inline constexpr option_name name_of<segment_count_option<Pointer>> = option_name::segment_count;
template <class Out>
inline constexpr option_name name_of<segment_keys_option<Out>> = option_name::segment_keys;

template <class... Arguments>
inline constexpr bool has_segment_option = (count_of<option_name::segments, Arguments...> +
                                            count_of<option_name::segment_count, Arguments...> +
                                            count_of<option_name::segment_keys, Arguments...>) != 0;

}  // namespace warpfold::detail

#if !defined(__CUDACC_RTC__)  // NVRTC refuses functions of the host
namespace warpfold {

/// A segment starts at item 0, and at each item whose flag is not zero.
template <class Flags>
detail::flags_option<Flags> by_flags(Flags heads) {
  return {heads};
}

/// A segment starts at item 0, and at each item i for which equal(keys[i - 1], keys[i]) is false.
template <class Keys, class Equal = detail::equal_keys>
detail::keys_option<Keys, Equal> by_keys(Keys keys, Equal equal = {}) {
  return {keys, equal};
}

/// A reduction by flags or keys also writes the number of segments to that integer.
template <class Pointer>
detail::segment_count_option<Pointer> segment_count(Pointer at) {
  return {at};
}

/// A reduction by keys also writes each segment's first key, at the index of its result.
template <class Out>
detail::segment_keys_option<Out> segment_keys(Out keys) {
  return {keys};
}

}  // namespace warpfold
#endif
