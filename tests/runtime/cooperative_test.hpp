// A kernel that finishes only if all its blocks are resident, and needs its scratch to itself.
#pragma once

#include <cstdint>
#include <vector>
#include <warpfold/group/grid_scratch.hpp>
#include <warpfold/hw/blocks.hpp>
#include <warpfold/hw/threads.hpp>

namespace wf_test {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each file has its own kernel

namespace hw = wf::detail::hw;
using wf::detail::grid_memory;

WF_HOST_DEVICE inline unsigned rank_in(wf::index3 at, wf::index3 extent) {
  return (at.z * extent.y + at.y) * extent.x + at.x;
}

/// For one thread of each block. A meeting adds 2^63 in all, so the next, in any grid, starts
/// clean.
WF_DEVICE inline void meet(uint64_t* counter, unsigned block, unsigned blocks) {
  constexpr uint64_t phase = uint64_t{1} << 63;
  const uint64_t before = hw::add_release(counter, block == 0 ? phase - (blocks - 1) : 1);
  while (((hw::load_acquire(counter) ^ before) & phase) == 0) hw::keep_waiting_eagerly();
}

/// Each block starts with its rank, and in each round takes the number of the next. The numbers go
/// through the blocks' last thread words, the very last of which ends the scratch.
WF_KERNEL void pass_around(wf::grid_scratch scratch, uint32_t* out,
                           int rounds) {  // NOLINT(misc-definitions-in-headers)
  if (rank_in(hw::thread_index(), hw::block_extent()) != 0) return;
  const wf::index3 grid = hw::grid_extent();
  const wf::index3 extent = hw::block_extent();
  const unsigned block = rank_in(hw::block_index(), grid);
  const unsigned blocks = grid.x * grid.y * grid.z;
  const size_t threads = size_t{extent.x} * extent.y * extent.z;
  const grid_memory memory{scratch};
  uint32_t* const last_words = memory.thread_words(blocks) + threads - 1;
  uint32_t number = block;
  for (int round = 0; round < rounds; ++round) {
    last_words[block * threads] = number;
    meet(memory.counter(), block, blocks);
    number = last_words[(block + 1) % blocks * threads];
    meet(memory.counter(), block, blocks);
  }
  out[block] = number;
}

inline std::vector<uint32_t> passed_around(unsigned blocks, unsigned rounds) {
  std::vector<uint32_t> numbers(blocks);
  for (unsigned block = 0; block < blocks; ++block) numbers[block] = (block + rounds) % blocks;
  return numbers;
}

}  // namespace
}  // namespace wf_test
