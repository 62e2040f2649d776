// The input of one launch of a group_subject, and what the oracle expects of it.
#pragma once

#include <string>

#include "group/subject.hpp"

namespace wf_test {

struct group_script {
  int members = 0;
  std::vector<int> rounds;
  std::vector<group_request> requests;
  bytes inits, items;
  bytes results, totals;  ///< poison where nothing is to be written
};

group_script write_script(const group_subject& subject, const wf::launch_shape& shape,
                          std::uint64_t seed);

/// Names the call whose results or totals, as `first` chooses, hold the one at `index`.
std::string describe_request(const group_subject& subject, const group_script& script,
                             int group_request::* first, int index);

inline int volume(const wf::index3& extent) { return int(extent.x * extent.y * extent.z); }

}  // namespace wf_test
