// Splits a shard into aligned blocks, each of which is an ordinary call, and groups them in
// launches.
#pragma once

#include <kernels/shards.hpp>
#include <vector>

namespace warpfold::python {

/// Neighbouring blocks that one call takes.
struct block_group {
  int first_block, blocks;
  int64_t begin, end;  ///< positions in the shard
  int first_offset;    ///< in the plan's offsets, if it has several blocks
};

/// In each pass, a block of that many positions or more has a launch to itself.
struct alone_from {
  int64_t to_total, to_scan;  ///< the first is no less than the second
};

/// Blocks grow and then shrink, so the small ones form a group at each end.
class shard_plan {
 public:
  shard_plan() = default;

  shard_plan(shard_range shard, alone_from alone) {
    for (block_walk walk(shard.first, shard.last); !walk.is_done();) {
      const aligned_block block = walk.take();
      right_halves_ += int{block.is_right_half()};
      bounds_.push_back(block.end() - shard.first);
    }
    const int blocks = int(bounds_.size()) - 1;
    to_total_ = grouped(blocks, alone.to_total);
    for (block_group& group : to_total_) {
      if (group.blocks == 1) continue;
      group.first_offset = int(offsets_.size());
      for (int block = 0; block <= group.blocks; ++block) {
        offsets_.push_back(start_of(group.first_block + block) - group.begin);
      }
    }
    // Only the first of these can have several blocks, and its offsets start the list.
    to_scan_ = grouped(right_halves_, alone.to_scan);
    if (right_halves_ != blocks)
      to_scan_.push_back({right_halves_, 1, start_of(right_halves_), bounds_.back(), 0});
  }

  /// The most aligned blocks that lie before any block that is scanned.
  int most_blocks_before(int64_t first) const {
    int64_t most = 0;
    for (int block = 0; block <= right_halves_; ++block) {
      most = greater(most, block_walk(0, first + start_of(block)).count());
    }
    return int(most);
  }

  int right_halves() const { return right_halves_; }
  int64_t start_of(int block) const { return bounds_[size_t(block)]; }
  const std::vector<int64_t>& offsets() const { return offsets_; }
  const std::vector<block_group>& groups_to_total() const { return to_total_; }

  /// The left halves are one ordinary scan, and count as one block.
  const std::vector<block_group>& groups_to_scan() const { return to_scan_; }

 private:
  std::vector<block_group> grouped(int blocks, int64_t alone) const {
    std::vector<block_group> groups;
    bool follows_small = false;
    for (int block = 0; block < blocks; ++block) {
      const bool is_small = start_of(block + 1) - start_of(block) < alone;
      if (!is_small || !follows_small) groups.push_back({block, 0, start_of(block), 0, 0});
      ++groups.back().blocks;
      groups.back().end = start_of(block + 1);
      follows_small = is_small;
    }
    return groups;
  }

  std::vector<int64_t> bounds_{0}, offsets_;
  std::vector<block_group> to_total_, to_scan_;
  int right_halves_ = 0;
};

}  // namespace warpfold::python
