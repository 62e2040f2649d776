// A call's share of the process's CPU threads.
#pragma once

#include <warpfold/runtime/cpu/cpu.hpp>

namespace warpfold::python {

/// Up to `threads` of the process's threads if no other call has them, and else the calling thread
/// alone.
class cpu_turn {
 public:
  /// `watching` may be null.
  cpu_turn(int threads, detail::on_cpu::watcher* watching);
  cpu_turn(const cpu_turn&) = delete;
  cpu_turn& operator=(const cpu_turn&) = delete;
  ~cpu_turn();

  cpu& backend() { return taken_ != nullptr ? *taken_ : alone_; }

 private:
  cpu alone_{1};
  cpu* taken_ = nullptr;
};

}  // namespace warpfold::python
