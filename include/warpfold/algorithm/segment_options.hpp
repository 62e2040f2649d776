// How a caller spells the options for segments by flags or keys. Only the host does.
#pragma once

#include <warpfold/op/segment_options.hpp>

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
