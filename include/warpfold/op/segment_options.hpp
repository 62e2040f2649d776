// The named options that cut a sequence by flags or keys, and those of a reduction so cut.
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
