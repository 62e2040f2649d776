// A call's share of the process's CPU threads.
#pragma once

#include <mutex>
#include <warpfold/backend/cpu.hpp>

namespace warpfold::python {

/// The process's threads if no other call has them, and else the calling thread alone.
class cpu_turn {
 public:
  cpu_turn();

  cpu& backend() { return *backend_; }

 private:
  std::unique_lock<std::mutex> lock_;
  cpu alone_{1};
  cpu* backend_ = &alone_;
};

}  // namespace warpfold::python
