// Each kind of group as a type, which a kernel template takes.
#pragma once

#include <warpfold/group.hpp>

#include "group/subject.hpp"

namespace wf_test::scope {

using spanning = group_scope::spanning;

template <int Width = 32>
struct warp {
  static constexpr group_scope is{spanning::part_of_block, Width};
  static WF_DEVICE auto group(wf::grid_scratch /*unused*/) { return wf::this_warp<Width>(); }
};

template <int Threads, int BlockThreads = 0>
struct row {
  static constexpr group_scope is{spanning::part_of_block, Threads, BlockThreads};
  static WF_DEVICE auto group(wf::grid_scratch /*unused*/) {
    return wf::this_row<Threads, BlockThreads>();
  }
};

template <int Threads = 0>
struct block {
  static constexpr group_scope is{spanning::block, Threads, Threads};
  static WF_DEVICE auto group(wf::grid_scratch /*unused*/) { return wf::this_block<Threads>(); }
};

struct cluster {
  static constexpr group_scope is{spanning::cluster, 0};
  static WF_DEVICE auto group(wf::grid_scratch /*unused*/) { return wf::this_cluster(); }
};

struct grid {
  static constexpr group_scope is{spanning::grid, 0};
  static WF_DEVICE auto group(wf::grid_scratch scratch) { return wf::this_grid(scratch); }
};

}  // namespace wf_test::scope
