// Tells the host's own memory from an address range that is only reserved.
#pragma once

#if defined(__linux__)
#include <sys/uio.h>
#include <unistd.h>
#endif

#include <warpfold/version.hpp>

namespace warpfold::detail {

/// Has the operating system read a byte, which cannot crash. False also where it will not say.
inline bool host_can_read([[maybe_unused]] const void* pointer) {
#if defined(__linux__)
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{const_cast<void*>(pointer), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
#else
  return false;
#endif
}

}  // namespace warpfold::detail
