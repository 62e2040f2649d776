// The files in released/, which version 0.1.0 wrote: saved carries, and the shard_header that a
// rank of it sends first.
#pragma once

#include <fstream>
#include <iterator>
#include <string>
#include <vector>
#include <warpfold/version.hpp>

namespace wf_test {

inline std::vector<unsigned char> released_bytes(const std::string& name) {
  std::ifstream file(WF_TEST_RELEASED "/" + name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()};
}

inline std::string this_version() {
  return std::to_string(WF_VERSION_MAJOR) + '.' + std::to_string(WF_VERSION_MINOR) + '.' +
         std::to_string(WF_VERSION_PATCH);
}

}  // namespace wf_test
