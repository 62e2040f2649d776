// A failed status from a printf format.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <warpfold/runtime/status.hpp>

namespace warpfold::detail {

/// Every file that includes the library compiles its messages. One call that is not inlined takes a
/// fraction of the time of a sum of strings.
// NOLINTNEXTLINE(modernize-avoid-variadic-functions): a template would be compiled for each message
__attribute__((cold, noinline, format(printf, 2, 3))) inline status failure(errc code,
                                                                            const char* format,
                                                                            ...) {
  char cause[512];
  std::va_list values;
  va_start(values, format);
  std::vsnprintf(cause, sizeof cause, format, values);
  va_end(values);
  return {code, cause};
}

}  // namespace warpfold::detail
