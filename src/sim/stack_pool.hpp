// Guarded, lazily committed stacks.
#pragma once

#include <vector>
#include <warpfold/runtime/status.hpp>

namespace warpfold::detail::simulator {

struct stack_span {
  char* bottom = nullptr;
  char* limit = nullptr;  ///< the kernel's share ends here; the rest is for reporting that
  char* top = nullptr;
};

class stack_pool {
 public:
  stack_pool() = default;
  stack_pool(const stack_pool&) = delete;
  stack_pool& operator=(const stack_pool&) = delete;
  ~stack_pool() { release(); }

  /// `stack_bytes` may change only after release().
  status reserve(std::size_t count, std::size_t stack_bytes);
  stack_span operator[](std::size_t index) const;
  void release();

 private:
  void guard(char* pages);

  std::vector<char*> slabs_;
  std::size_t stack_bytes_ = 0;
  std::size_t stride_ = 0;
  long protected_guards_ = 0;
};

}  // namespace warpfold::detail::simulator
