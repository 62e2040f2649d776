// The seeded choices of a launch. Written out here so that a seed means the same on every machine.
#pragma once

#include <warpfold/runtime/sim/device.hpp>

namespace warpfold::detail::simulator {

/// Spreads each bit of `value` over the whole word.
inline uint64_t scramble(uint64_t value) {
  for (int round = 0; round < 3; ++round) value = (value ^ value >> 31) * 0x9e3779b97f4a7c15U + 1;
  return value ^ value >> 31;
}

/// A linear congruential generator, of which only the high bits are used.
class random_source {
 public:
  explicit random_source(uint64_t seed) : state_(scramble(seed)) {}

  uint32_t below(uint32_t bound) {
    state_ = state_ * 6364136223846793005U + 1;
    return static_cast<uint32_t>((state_ >> 32) * bound >> 32);
  }

  /// One of the set bits of `lanes`, which must have one.
  int lane_of(unsigned lanes) {
    const uint32_t start = below(hw::warp_size);
    const unsigned rotated = lanes >> start | lanes << (-start % hw::warp_size);
    return static_cast<int>((start + __builtin_ctz(rotated)) % hw::warp_size);
  }

 private:
  uint64_t state_;
};

/// The clusters of a grid in their start order. It needs no table, since a grid can have 2^62.
class cluster_queue {
 public:
  cluster_queue(uint64_t clusters, sim::start_order order, uint64_t seed)
      : clusters_(clusters), order_(order), key_(scramble(~seed)) {
    while (half_bits_ < 32 && uint64_t{1} << 2 * half_bits_ < clusters) ++half_bits_;
  }

  uint64_t remaining() const { return clusters_ - started_; }
  uint64_t pop() { return cluster_at(started_++); }
  uint64_t peek(uint64_t ahead) const { return cluster_at(started_ + ahead); }

 private:
  uint64_t cluster_at(uint64_t place) const {
    if (order_ == sim::start_order::ascending) return place;
    if (order_ == sim::start_order::descending) return clusters_ - 1 - place;
    // Following a permutation of a larger range until it comes back permutes the smaller one.
    do {
      place = permute(place);
    } while (place >= clusters_);
    return place;
  }

  /// A Feistel network on 2 * half_bits_ bits.
  uint64_t permute(uint64_t value) const {
    const uint64_t half = (uint64_t{1} << half_bits_) - 1;
    uint64_t high = value >> half_bits_;
    uint64_t low = value & half;
    for (uint64_t round = 0; round < 6; ++round) {
      high = std::exchange(low, high ^ (scramble(key_ + (round << 32) + low) & half));
    }
    return high << half_bits_ | low;
  }

  uint64_t clusters_;
  sim::start_order order_;
  uint64_t key_;
  int half_bits_ = 2;
  uint64_t started_ = 0;
};

}  // namespace warpfold::detail::simulator
