// Host memory that one call allocates and frees.
#pragma once

#include <memory>
#include <warpfold/hw/memory.hpp>
#include <warpfold/runtime/status.hpp>

namespace warpfold::detail::on_cpu {

/// Memory that outlasts several uses of a team's own.
class call_memory {
 public:
  status reserve(size_t bytes) {
    chunks_.reset(new (std::nothrow) hw::chunk[bytes / hw::chunk_bytes + 1]);
    if (chunks_ != nullptr) return {};
    return failure(errc::out_of_memory, "could not allocate %zu bytes", bytes);
  }
  void* data() const { return chunks_.get(); }

 private:
  std::unique_ptr<hw::chunk[]> chunks_;
};

}  // namespace warpfold::detail::on_cpu
