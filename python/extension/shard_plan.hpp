// Cuts a shard into aligned blocks, each of which is an ordinary call, and groups them in launches.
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

inline int count_blocks(stretch shard) {
  int count = 0;
  for (; !shard.is_empty(); shard.drop_block()) ++count;
  return count;
}

/// A block of `alone` positions or more has a launch to itself, which is faster than one by
/// offsets. Blocks grow and then shrink, so the others form a group at each end.
class shard_plan {
 public:
  shard_plan() = default;

  shard_plan(stretch shard, int64_t alone) {
    bool follows_small = false;
    for (stretch rest = shard; !rest.is_empty(); rest.drop_block()) {
      const int64_t positions = int64_t{1} << rest.level();
      const int64_t begin = rest.first - shard.first;
      if (positions >= alone || !follows_small) {
        groups_.push_back({int(ends_.size()), 0, begin, begin, int(offsets_.size())});
        if (positions < alone) offsets_.push_back(0);
      }
      follows_small = positions < alone;
      block_group& group = groups_.back();
      ++group.blocks;
      group.end += positions;
      if (follows_small) offsets_.push_back(group.end - group.begin);
      ends_.push_back(group.end);
      merging_ += int{rest.next_block_merges()};
    }
  }

  int merging_blocks() const { return merging_; }
  int64_t end_of(int block) const { return ends_[size_t(block)]; }
  const std::vector<int64_t>& offsets() const { return offsets_; }
  const std::vector<block_group>& groups_to_total() const { return groups_; }

  /// The blocks that do not merge are one ordinary scan, and count as one block.
  std::vector<block_group> groups_to_scan() const {
    std::vector<block_group> groups;
    for (block_group group : groups_) {
      group.blocks = lesser(group.blocks, merging_ - group.first_block);
      if (group.blocks <= 0) break;
      group.end = end_of(group.first_block + group.blocks - 1);
      groups.push_back(group);
    }
    if (merging_ != int(ends_.size())) {
      groups.push_back({merging_, 1, merging_ == 0 ? 0 : end_of(merging_ - 1), ends_.back(), 0});
    }
    return groups;
  }

 private:
  std::vector<block_group> groups_;
  std::vector<int64_t> ends_, offsets_;
  int merging_ = 0;
};

}  // namespace warpfold::python
