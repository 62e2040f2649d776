// How a host call reports failure: it throws wf::error, or without exceptions returns the status.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <utility>
#include <warpfold/hw/target.hpp>

namespace warpfold {

enum class errc {
  ok,
  invalid_argument,  ///< the call is wrong, whatever the machine
  no_device,         ///< no GPU, or no driver that fits
  out_of_memory,
  device_error,         ///< any other failure that CUDA reports
  kernel_fault,         ///< the simulator saw a kernel do what would hang or crash a GPU
  communication_error,  ///< MPI or NCCL reports a failure, or another rank does not answer
};

class WF_VERSIONED status {
 public:
  status() = default;
  status(errc code, const std::string& cause) : code_(code), message_("warpfold: " + cause) {}

  bool ok() const { return code_ == errc::ok; }
  errc code() const { return code_; }
  const std::string& message() const { return message_; }

 private:
  errc code_ = errc::ok;
  std::string message_;
};

class WF_VERSIONED error : public std::runtime_error {
 public:
  explicit error(const status& failure)
      : std::runtime_error(failure.message()), code_(failure.code()) {}

  errc code() const { return code_; }

 private:
  errc code_;
};

// Marks every function that throws in one kind of build and returns in the other. The tag gives the
// two their own symbols, so that one program can link both.
#if defined(__cpp_exceptions)
#define WF_REPORTS WF_LOCAL
#else
#define WF_REPORTS [[nodiscard]] WF_LOCAL __attribute__((abi_tag("status")))
#endif

/// Leaves the calling function with the status of `call`, unless that is ok.
#define WF_DETAIL_TRY(call)                                   \
  do {                                                        \
    if (::warpfold::status outcome = (call); !outcome.ok()) { \
      return outcome;                                         \
    }                                                         \
  } while (false)

namespace detail {

/// A failed status from a printf format. Every file that includes the library compiles its
/// messages, and a call to this compiles in a fraction of the time of a sum of strings.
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

inline status invalid_argument(const std::string& cause) { return {errc::invalid_argument, cause}; }

/// The last step of every public host call. Everything below it returns a status.
WF_REPORTS inline status report(status outcome) {
#if defined(__cpp_exceptions)
  if (!outcome.ok()) throw error(outcome);
#endif
  return outcome;
}

}  // namespace detail
}  // namespace warpfold
