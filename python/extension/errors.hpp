// The library's statuses as exceptions that nanobind turns into Python's.
#pragma once

#include <new>
#include <stdexcept>
#include <warpfold/runtime/status.hpp>

namespace warpfold::python {

/// MemoryError, with the cause.
class out_of_memory : public std::bad_alloc {
 public:
  explicit out_of_memory(const std::string& cause) : cause_(cause) {}
  const char* what() const noexcept override { return cause_.what(); }

 private:
  std::runtime_error cause_;  // a string whose copy cannot throw
};

/// Its message, without the library's name.
inline std::string cause_of(const status& failure) {
  return failure.message().substr(failure.message().find(' ') + 1);
}

[[noreturn]] __attribute__((cold, noinline)) inline void raise(const status& failure) {
  const std::string cause = cause_of(failure);
  if (failure.code() == errc::invalid_argument) throw std::invalid_argument(cause);
  if (failure.code() == errc::out_of_memory) throw out_of_memory(cause);
  throw std::runtime_error(cause);
}

inline void require(const status& outcome) {
  if (!outcome.ok()) raise(outcome);
}

}  // namespace warpfold::python
