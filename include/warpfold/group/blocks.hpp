// The blocks of a cluster or of a grid, and how values pass between them.
//
// `share(x, use)` offers the x of each block's first thread to all blocks, and returns `use(read)`,
// in which `read(block)` points to that block's bytes. A barrier of the block comes before it.
#pragma once

#include <warpfold/group/grid_scratch.hpp>
#include <warpfold/group/warps.hpp>
#include <warpfold/hw/blocks.hpp>

namespace warpfold::detail {

using whole_block = warps<0>;

/// The type of `read`. `use` must name it, because NVRTC takes a generic lambda for a host
/// function.
template <class Link, class T>
using reader_of = typename Link::template reader<T>;

struct cluster_link {
  static constexpr bool slots_are_adjacent = false;

  template <class T>
  struct reader {
    hw::storage_of<T>* offered;
    WF_INLINE const hw::storage_of<T>* operator()(int other) const {
      return hw::in_cluster_block(offered, other);
    }
  };

  static WF_INLINE int blocks() { return hw::cluster_blocks(); }
  static WF_INLINE int block() { return hw::block_in_cluster(); }
  static WF_INLINE void sync(const whole_block& /*own*/) { hw::sync_cluster(); }

  /// The second barrier also keeps each block alive while others read its memory.
  template <class T, class Use>
  static WF_INLINE auto share(const whole_block& own, const T& x, Use use) {
    auto& offered = hw::static_shared<hw::storage_of<T>, cluster_link>();
    if (own.rank == 0) offered = detail::bit_cast<hw::storage_of<T>>(x);
    hw::sync_cluster();
    const auto result = use(reader<T>{&offered});
    hw::sync_cluster();
    return result;
  }

  /// The word of a thread of a block, which that thread writes between two calls of sync.
  static WF_INLINE uint32_t* thread_word(int other, int rank, bool is_own) {
    uint32_t* word =
        hw::static_shared<fetch_scratch<whole_block::max_size>, cluster_link>().word + rank;
    return is_own ? word : hw::in_cluster_block(word, other);
  }
};

/// The arrivals at a barrier add up to 2^63, so each barrier flips the counter's top bit and leaves
/// the rest at zero. That bit also says which set of slots to use next: a block can be one barrier
/// ahead of another, but not two.
class grid_link {
 public:
  static constexpr bool slots_are_adjacent = true;

  template <class T>
  struct reader {
    const hw::storage_of<T>* offered;
    WF_INLINE const hw::storage_of<T>* operator()(int other) const { return offered + other; }
  };

  WF_INLINE grid_link(const whole_block& own, grid_scratch scratch) : memory_{scratch} {
    if (own.rank != 0 || !memory_.exists()) return;
    // The bit cannot flip before this block arrives. If the block makes a second link, the phase is
    // right already, and must not be written while other threads read it.
    const auto current = uint32_t(hw::load_acquire(memory_.counter()) >> 63);
    if (phase() != current) phase() = current;
  }

  /// Only for a block that has already made a link with the other constructor.
  WF_INLINE explicit grid_link(grid_scratch scratch) : memory_{scratch} {}

  static WF_INLINE int blocks() { return volume_of(hw::grid_extent()); }
  static WF_INLINE int block() { return rank_in(hw::block_index(), hw::grid_extent()); }

  WF_INLINE void sync(const whole_block& own) const {
    own.sync();
    if (own.rank == 0) {
      require_launch();
      const uint64_t before = arrive();
      const uint32_t old_phase = phase();
      wait(before, old_phase);
      phase() = old_phase ^ 1;
    }
    own.sync();
  }

  template <class T, class Use>
  WF_INLINE auto share(const whole_block& own, const T& x, Use use) const {
    static_assert(sizeof(T) <= grid_memory::slot_bytes);
    using slot = hw::storage_of<T>;
    // Every thread finds the slots before it waits, so the phase must not change until after.
    const uint32_t set = phase();
    auto* const offered = reinterpret_cast<slot*>(memory_.slots(set, blocks()));
    if (own.rank == 0) {
      require_launch();
      offered[block()] = detail::bit_cast<slot>(x);
      wait(arrive(), set);
    }
    own.sync();
    if (own.rank == 0) phase() = set ^ 1;
    return use(reader<T>{offered});
  }

  WF_INLINE uint32_t* thread_word(int other, int rank, bool /*is_own*/) const {
    require_launch();
    return memory_.thread_words(blocks()) + other * whole_block::size() + rank;
  }

 private:
  static WF_INLINE uint32_t& phase() { return hw::static_shared<uint32_t, grid_link>(); }

  WF_INLINE void require_launch() const {
    if (!memory_.exists()) {
      hw::stop("warpfold: a grid collective needs a kernel that launch_cooperative launched");
    }
  }

  /// Even, so that the phase drops out of its product with the counter's upper word.
  static WF_INLINE int32_t launch_tag() { return int32_t(hw::launch_number() & 0xffff) * 2; }

  /// Returns the counter as it was. Its upper word counts arrivals. Instances of one graph share
  /// it, so each arrival also adds its launch's tag to the lower word.
  WF_INLINE uint64_t arrive() const {
    const index3 index = hw::block_index();
    const bool is_first = (index.x | index.y | index.z) == 0;
    const int32_t arrivals = is_first ? 1 - blocks() : 1;
    const uint32_t upper = uint32_t(arrivals) ^ uint32_t { is_first } << 31;
    return hw::add_release(memory_.counter(),
                           uint64_t(int64_t{arrivals} * launch_tag()) + (uint64_t{upper} << 32));
  }

  /// The last to arrive polls too, so that no arrival need acquire.
  WF_INLINE void wait(uint64_t before, uint32_t old_phase) const {
    const auto tags = uint32_t(before);
    const uint32_t arrivals = uint32_t(before >> 32) + (tags >> 31);  // negative tags have borrowed
    if (tags != arrivals * uint32_t(launch_tag()) || uint32_t(before >> 63) != old_phase) {
      hw::stop("warpfold: two instances of one CUDA graph ran at once; capture a graph for each");
    }
    while (uint32_t(hw::load_acquire(memory_.counter()) >> 63) == old_phase) {
      hw::keep_waiting_eagerly();
    }
  }

  grid_memory memory_;
};

template <class Link>
struct blocks {
  static constexpr int static_size = 0;

  whole_block own;
  Link link;
  int rank = Link::block() * whole_block::size() + own.rank;

  static WF_INLINE int size() { return Link::blocks() * whole_block::size(); }
  WF_INLINE void sync() const { link.sync(own); }
};

template <class Link, class T>
WF_INLINE T broadcast_from(const blocks<Link>& scope, const T& x, int source) {
  const T in_block = broadcast_from(scope.own, x, source % whole_block::size());
  return scope.link.share(scope.own, in_block, [&](reader_of<Link, T> read) {
    return detail::bit_cast<T>(*read(source / whole_block::size()));
  });
}

template <class Link, class T>
WF_INLINE T fetch_from(const blocks<Link>& scope, const T& x, int source) {
  return exchange_words(x, [&](uint32_t word) {
    *scope.link.thread_word(Link::block(), scope.own.rank, true) = word;
    scope.sync();
    word =
        *scope.link.thread_word(source / whole_block::size(), source % whole_block::size(), false);
    scope.sync();
    return word;
  });
}

}  // namespace warpfold::detail
