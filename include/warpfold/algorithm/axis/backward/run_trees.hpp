// Binary trees over the threads of a block, which is divided into teams of a power of two.
#pragma once

#include <warpfold/algorithm/axis/backward/two_way.hpp>
#include <warpfold/hw/memory.hpp>

namespace warpfold::detail {

/// A thread's team in its block, and its place in that team.
struct team_place {
  int team_bits, team, place;

  /// If they are not `abreast`, neighbouring threads have the same place in neighbouring teams.
  static WF_INLINE team_place of_thread(int team_bits, bool abreast) {
    const int teams_bits = log2_of(two_way_threads) - team_bits;
    const auto thread = int(hw::thread_index().x);
    if (abreast) return {team_bits, thread >> team_bits, thread & ((1 << team_bits) - 1)};
    return {team_bits, thread & ((1 << teams_bits) - 1), thread >> teams_bits};
  }

  WF_INLINE int teams() const { return two_way_threads >> team_bits; }
  WF_INLINE uint32_t number(uint32_t block) const { return block * teams() + team; }
  WF_INLINE team_place reversed() const { return {team_bits, team, (1 << team_bits) - 1 - place}; }
};

/// Each team's tree lies in shared memory. Node h has the children 2h and 2h + 1, and the teams'
/// nodes are interleaved. All threads of the block must make the same calls.
template <class Math>
class run_trees {
 public:
  using value = typename Math::value;

  WF_INLINE explicit run_trees(const team_place& own)
      : teams_(own.teams()),
        root_(teams_ + own.team),
        leaf_(two_way_threads + own.place * teams_ + own.team),
        leads_(own.place == 0) {}

  static WF_INLINE bool is_busy(bool has_work) { return hw::any_in_block(has_work); }

  WF_INLINE value total(const value& of_thread) const {
    set(leaf_, of_thread);
    grow(teams_);
    hw::sync_block();
    return node(root_);
  }

  /// Returns what reaches the thread. Only the team's first thread needs the `start`.
  WF_INLINE value reaching(const value& of_thread, const value& start) const {
    set(leaf_, of_thread);
    if (leads_) set(root_, start);
    grow(2 * teams_);
    WF_NO_UNROLL
    for (int parents = own_top(teams_, hw::warp_size); parents < two_way_threads; parents *= 2) {
      if (thread() < parents) {
        const int left = left_child(parents + thread());
        const value reached = node(parents + thread());
        set(left + teams_, Math{}.combine(reached, node(left)));
        set(left, reached);
      }
      sync_first(2 * parents);
    }
    const value own = node(leaf_);
    hw::sync_block();  // before the memory is used again
    return own;
  }

 private:
  /// Each word of a value has an array of its own, or a warp's values would share few banks.
  using word = stl::conditional_t<sizeof(value) % 16 == 0, hw::chunk,
                                  stl::conditional_t<sizeof(value) % 8 == 0, uint64_t, uint32_t>>;
  using value_words = array<word, sizeof(value) / sizeof(word)>;

  static WF_INLINE word* word_at(int which, int node) {
    return reinterpret_cast<word*>(hw::dynamic_shared()) + which * 2 * two_way_threads + node;
  }
  static WF_INLINE value node(int number) {
    value_words found;
    WF_UNROLL
    for (int i = 0; i < value_words::size(); ++i) hw::load(found[i], word_at(i, number));
    return detail::bit_cast<value>(found);
  }
  static WF_INLINE void set(int number, const value& x) {
    const auto stored = detail::bit_cast<value_words>(x);
    WF_UNROLL
    for (int i = 0; i < value_words::size(); ++i) hw::store(word_at(i, number), stored[i]);
  }

  static WF_INLINE int thread() { return int(hw::thread_index().x); }
  WF_INLINE int left_child(int node) const { return 2 * node - (node & (teams_ - 1)); }

  /// Only the first warp goes past the smallest level that has a barrier for the block.
  static WF_INLINE int own_top(int nodes, int with_barrier) {
    return thread() < hw::warp_size ? nodes : greater(nodes, with_barrier);
  }

  static WF_INLINE void sync_first(int threads) {
    if (threads > hw::warp_size) {
      hw::sync_block();
    } else {
      hw::sync_warp();
    }
  }

  /// Totals the leaves, up to the level that has so many nodes.
  WF_INLINE void grow(int fewest) const {
    const int top = own_top(fewest, 2 * hw::warp_size);
    hw::sync_block();
    WF_NO_UNROLL
    for (int parents = two_way_threads / 2; parents >= top; parents /= 2) {
      if (thread() < parents) {
        const int left = left_child(parents + thread());
        set(parents + thread(), Math{}.combine(node(left), node(left + teams_)));
      }
      sync_first(parents);
    }
  }

  int teams_, root_, leaf_;
  bool leads_;
};

}  // namespace warpfold::detail
