// Threads on the simulator.
#pragma once

#include <warpfold/hw/sim/runtime.hpp>

namespace warpfold::detail::simulator {

inline uint32_t collect_votes(const uint32_t* vote_of_lane, unsigned lanes) {
  uint32_t votes = 0;
  for (int lane = 0; lane < hw::warp_size; ++lane) votes |= (vote_of_lane[lane] & 1U) << lane;
  return votes & lanes;
}

inline constexpr warp_operation sync_warp_operation{"sync_warp", nullptr};
inline constexpr warp_operation shuffle_operation{"shuffle", nullptr};
inline constexpr warp_operation shuffle_up_operation{"shuffle_up", nullptr};
inline constexpr warp_operation shuffle_down_operation{"shuffle_down", nullptr};
inline constexpr warp_operation shuffle_xor_operation{"shuffle_xor", nullptr};
inline constexpr warp_operation ballot_operation{"ballot", collect_votes};

template <hw::word_operation Which, class Word>
uint32_t fold_words(const uint32_t* word_of_lane, unsigned lanes) {
  using operation = hw::word_operation;
  uint32_t folded = word_of_lane[__builtin_ctz(lanes)];
  for (unsigned rest = lanes & (lanes - 1); rest != 0; rest &= rest - 1) {
    const uint32_t word = word_of_lane[__builtin_ctz(rest)];
    if (Which == operation::sum) folded += word;
    if (Which == operation::minimum && Word(word) < Word(folded)) folded = word;
    if (Which == operation::maximum && Word(word) > Word(folded)) folded = word;
    if (Which == operation::bit_and) folded &= word;
    if (Which == operation::bit_or) folded |= word;
    if (Which == operation::bit_xor) folded ^= word;
  }
  return folded;
}

template <hw::word_operation Which, class Word>
inline constexpr warp_operation fold_operation{"warp_fold", fold_words<Which, Word>};

/// The calling lane, and the ends of the aligned `width` lanes that it is among.
struct sub_warp {
  int lane, first, last;
};

inline sub_warp current_sub_warp(int width, call_site site) {
  if (width < 1 || width > hw::warp_size || (width & (width - 1)) != 0) {
    fail_shuffle_width(width, site);
  }
  const int lane = current_lane();
  return {lane, lane & -width, lane | (width - 1)};
}

/// The hardware reads only five bits of a lane operand.
constexpr int lane_bits = hw::warp_size - 1;

}  // namespace warpfold::detail::simulator

namespace warpfold::detail::hw {
inline namespace sim_target {

using simulator::call_site;

WF_INLINE index3 thread_index() { return simulator::current_position().thread; }
WF_INLINE index3 block_index() { return simulator::current_position().block; }
WF_INLINE index3 block_extent() { return simulator::current_position().block_extent; }
WF_INLINE index3 grid_extent() { return simulator::current_position().grid_extent; }
WF_INLINE int lane_index() { return simulator::current_lane(); }

WF_INLINE void sync_block(call_site site = call_site::here()) { simulator::block_barrier(site); }
WF_INLINE bool any_in_block(bool vote, call_site site = call_site::here()) {
  return simulator::count_at_block_barrier(vote, site) != 0;
}
WF_INLINE void sync_warp(unsigned lanes = all_lanes, call_site site = call_site::here()) {
  simulator::meet_lanes(simulator::sync_warp_operation, lanes, 0, simulator::current_lane(), site);
}

/// Waits for `Threads` threads, in whole warps, at a barrier numbered from 1 to 15. Barrier 0 is
/// sync_block's, and only for all of the block's threads.
template <int Threads>
WF_INLINE void sync_part_of_block(int barrier, call_site site = call_site::here()) {
  simulator::named_barrier(barrier, Threads, site);
}

WF_INLINE uint32_t shuffle(unsigned lanes, uint32_t word, int source, int width = warp_size,
                           call_site site = call_site::here()) {
  const int first = simulator::current_sub_warp(width, site).first;
  return simulator::meet_lanes(simulator::shuffle_operation, lanes, word,
                               first | (source & (width - 1)), site);
}
WF_INLINE uint32_t shuffle_up(unsigned lanes, uint32_t word, int distance, int width = warp_size,
                              call_site site = call_site::here()) {
  const simulator::sub_warp own = simulator::current_sub_warp(width, site);
  const int source = own.lane - (distance & simulator::lane_bits);
  return simulator::meet_lanes(simulator::shuffle_up_operation, lanes, word,
                               source < own.first ? own.lane : source, site);
}
WF_INLINE uint32_t shuffle_down(unsigned lanes, uint32_t word, int distance, int width = warp_size,
                                call_site site = call_site::here()) {
  const simulator::sub_warp own = simulator::current_sub_warp(width, site);
  const int source = own.lane + (distance & simulator::lane_bits);
  return simulator::meet_lanes(simulator::shuffle_down_operation, lanes, word,
                               source > own.last ? own.lane : source, site);
}
WF_INLINE uint32_t shuffle_xor(unsigned lanes, uint32_t word, int flipped, int width = warp_size,
                               call_site site = call_site::here()) {
  // As on a GPU, a lane can read from an earlier sub-warp but not from a later one.
  const simulator::sub_warp own = simulator::current_sub_warp(width, site);
  const int source = own.lane ^ (flipped & simulator::lane_bits);
  return simulator::meet_lanes(simulator::shuffle_xor_operation, lanes, word,
                               source > own.last ? own.lane : source, site);
}
WF_INLINE unsigned ballot(unsigned lanes, bool vote, call_site site = call_site::here()) {
  return simulator::meet_lanes(simulator::ballot_operation, lanes, vote ? 1 : 0,
                               simulator::current_lane(), site);
}

WF_INLINE int unless_absent(bool source_exists, int operand, int instead) {
  return source_exists ? operand : instead;
}

constexpr bool has_warp_fold = true;

/// Folds a word from each lane that the warp has, for every lane. Word is int32_t or uint32_t.
template <word_operation Which, class Word>
WF_INLINE Word warp_fold(Word word, call_site site = call_site::here()) {
  return Word(simulator::meet_lanes(simulator::fold_operation<Which, Word>, all_lanes,
                                    uint32_t(word), simulator::current_lane(), site));
}

WF_INLINE int same_in_warp(int x) { return x; }
WF_INLINE bool holds_in_warp(bool condition) { return condition; }
template <class T>
WF_INLINE T* keep_in_register(T* at) {
  return at;
}
template <class T>
WF_INLINE T* keep_shared_in_register(T* shared) {
  return shared;
}

/// Called on each turn of a loop that waits for another thread's write.
WF_INLINE void keep_waiting() { simulator::wait_for_write(); }

/// Ends the launch with a fault that names `cause`.
WF_INLINE void stop(const char* cause) { simulator::fail_stopped(cause); }

}  // namespace sim_target
}  // namespace warpfold::detail::hw
