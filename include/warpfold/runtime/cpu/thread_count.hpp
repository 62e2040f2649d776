// How many threads a wf::cpu has unless it is told.
#pragma once

#if defined(__linux__)
#include <sched.h>
#else
#include <unistd.h>
#endif

#include <climits>
#include <cstdlib>
#include <cstring>
#include <warpfold/hw/bits.hpp>

namespace warpfold::detail::on_cpu {

/// How many hardware threads this process may run on.
inline int hardware_threads() {
#if defined(__linux__)
  cpu_set_t allowed[8];  // one set is too small for the largest machines
  if (sched_getaffinity(0, sizeof(allowed), allowed) != 0) return 1;
  return CPU_COUNT_S(sizeof(allowed), allowed);
#else
  return int(greater(sysconf(_SC_NPROCESSORS_ONLN), 1L));
#endif
}

/// OpenMP's list has a positive count for each level of nesting. This gives the outermost, or 0 if
/// the text is no such list.
inline int outermost_count(const char* list) {
  int outermost = 0;
  for (char* end = nullptr;; list = end + 1) {
    const long long count = std::strtoll(list, &end, 10);
    if (count < 1 || count > INT_MAX) return 0;
    if (outermost == 0) outermost = int(count);
    end += std::strspn(end, " \t\n\v\f\r");
    if (*end != ',') return *end == '\0' ? outermost : 0;
  }
}

/// Like OpenMP's runtimes, this passes over a setting that it cannot read: the variable is not ours
/// to refuse.
inline int default_threads() {
  const char* const setting = std::getenv("OMP_NUM_THREADS");
  const int asked = setting == nullptr ? 0 : outermost_count(setting);
  return asked != 0 ? asked : hardware_threads();
}

}  // namespace warpfold::detail::on_cpu
