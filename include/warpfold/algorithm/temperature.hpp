// wf::temperature, which the calls on a language model's logits share.
#pragma once

#include <warpfold/runtime/arrays/options.hpp>

namespace warpfold {

/// Divides the logits. It is a number, or a view with one for each row.
template <class Value>
auto temperature(const Value& value) {
  if constexpr (std::is_arithmetic_v<Value>) {
    return detail::option<detail::key_of("temperature")>(double(value));
  } else {
    return detail::option<detail::key_of("temperatures")>(value);
  }
}

}  // namespace warpfold
