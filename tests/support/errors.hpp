// Checks that a call is refused for the right reason.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <warpfold/runtime/status.hpp>

namespace wf_test {

template <class Call>
testing::AssertionResult fails_with(wf::errc code, const std::string& phrase, const Call& call) {
  try {
    call();
  } catch (const wf::error& failure) {
    const std::string message = failure.what();
    if (failure.code() == code && message.find(phrase) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "error " << int(failure.code()) << ": " << message;
  }
  return testing::AssertionFailure() << "the call succeeded";
}

template <class Call>
testing::AssertionResult is_refused(const std::string& phrase, const Call& call) {
  return fails_with(wf::errc::invalid_argument, phrase, call);
}

}  // namespace wf_test
