// The scratch memory through which blocks pass totals to each other.
//
// Level 0 has a slot for each tile's total, level 1 for each group of `fan-in` tiles, and so on.
// Every chunk of a slot holds eight bytes of the value beside the launch's epoch, so a reader needs
// no fence, and nothing needs clearing between launches, whatever their types.
#pragma once

#include <warpfold/hw/bits.hpp>
#include <warpfold/hw/memory.hpp>
#include <warpfold/hw/threads.hpp>

namespace warpfold::detail {

struct stamped_word {
  uint64_t word, epoch;
};

// A board's header has the last epoch used, and two counters that each launch leaves at 0.
constexpr int epoch_chunk = 0;
constexpr int ticket_chunk = 1;
constexpr int header_chunks = 2;

/// The header must last from one launch to the next. The slots may hold anything but a later epoch:
/// zeros, what earlier launches left or, if the epochs start at a random number, garbage.
struct board_memory {
  hw::chunk* header;  ///< null if the launch needs no board
  hw::chunk* slots;

  static WF_INLINE board_memory all_in(void* memory) {
    auto* const chunks = static_cast<hw::chunk*>(memory);
    return {chunks, chunks + header_chunks};
  }
  WF_INLINE bool exists() const { return header != nullptr; }
};

/// How many slots all the levels of one sequence have together.
WF_HOST_DEVICE constexpr size_t board_slots(size_t tiles, int fan_in_bits) {
  size_t slots = 0;
  for (; tiles != 0; tiles >>= fan_in_bits) slots += tiles;
  return slots;
}

WF_HOST_DEVICE constexpr size_t bytes_of_board(size_t slots, size_t value_bytes) {
  const size_t slot_chunks = (value_bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
  return (header_chunks + slots * slot_chunks) * hw::chunk_bytes;
}

WF_HOST_DEVICE constexpr size_t board_bytes(size_t tiles, size_t value_bytes, int fan_in_bits) {
  return bytes_of_board(board_slots(tiles, fan_in_bits), value_bytes);
}

/// This launch's epoch, from the board's epoch_chunk.
WF_INLINE uint64_t epoch_after(const hw::chunk& last) {
  return detail::bit_cast<stamped_word>(last).epoch + 1;
}

/// The epoch is kept on the board because a replayed graph would repeat one sent from the host.
WF_INLINE uint64_t read_epoch(board_memory board) {
  return epoch_after(hw::load_relaxed(board.header + epoch_chunk));
}

/// Reads the epoch into shared memory, for a thread that has loads to start and no register to
/// spare.
class shared_epoch {
 public:
  WF_INLINE void start_reading(board_memory board) {
    hw::copy_async(&last_, board.header + epoch_chunk);
  }
  /// After that thread's wait_for_copies, and for any other thread a barrier.
  WF_INLINE uint64_t get() const { return epoch_after(last_); }

 private:
  hw::chunk last_;
};

/// For the last tile, once it has its totals: every other block has read the epoch by then, since
/// each has published.
WF_INLINE void retire_epoch(board_memory board, uint64_t epoch) {
  hw::store_relaxed(board.header + epoch_chunk,
                    detail::bit_cast<hw::chunk>(stamped_word{0, epoch}));
}

/// Numbers the blocks as they start. The last ticket leaves the counter at 0 for the next launch.
WF_INLINE uint32_t draw_ticket(board_memory board, uint32_t tickets = hw::grid_extent().x) {
  return hw::wrapping_increment(board.header[ticket_chunk].word, tickets - 1);
}

/// Gives the block its number. All its threads call, and `ticket` is in shared memory.
WF_INLINE uint32_t claim_block(board_memory board, bool by_ticket, uint32_t& ticket) {
  if (!by_ticket) return hw::block_index().x;
  if (hw::thread_index().x == 0) ticket = draw_ticket(board);
  hw::sync_block();
  return uint32_t(hw::same_in_warp(int(ticket)));
}

/// Where no block hears from all the others, each counts itself in once it has the epoch, and the
/// last retires it. Returns how many came before.
WF_INLINE uint32_t count_in(board_memory board, uint32_t last = hw::grid_extent().x - 1) {
  return hw::wrapping_increment(board.header[ticket_chunk].word + 1, last);
}

template <class Value>
class board_slot {
 public:
  /// What a slot held when it was read.
  using snapshot = array<hw::chunk, (sizeof(Value) + sizeof(uint64_t) - 1) / sizeof(uint64_t)>;

  WF_INLINE board_slot(board_memory board, size_t index) : at_(board.slots + index * chunks) {}

  /// A slot that has left L2 since the last launch would send its first reader to DRAM, with every
  /// later tile waiting. So its owner fetches it while the tile loads.
  WF_INLINE void prefetch() const { hw::prefetch_cache_line(at_); }

  WF_INLINE void publish(const Value& total, uint64_t epoch) const {
    const auto value = detail::bit_cast<words>(total);
    WF_UNROLL
    for (int i = 0; i < chunks; ++i) {
      hw::store_relaxed(at_ + i, detail::bit_cast<hw::chunk>(stamped_word{value.at[i], epoch}));
    }
  }

  /// A thread can do other work until it unpacks this.
  WF_INLINE snapshot look() const {
    snapshot seen;
    WF_UNROLL
    for (int i = 0; i < chunks; ++i) seen[i] = hw::load_relaxed(at_ + i);
    return seen;
  }
  /// Leaves garbage in `total` if it had not been published yet.
  static WF_INLINE bool unpack(const snapshot& seen, uint64_t epoch, Value& total) {
    words value;
    const bool is_fresh = unpack_words(seen, epoch, value);
    hw::copy_bytes(&total, &value, sizeof total);
    return is_fresh;
  }
  WF_INLINE bool try_read(uint64_t epoch, Value& total) const {
    return unpack(look(), epoch, total);
  }

  WF_INLINE Value await(uint64_t epoch) const {
    words value;
    while (!unpack_words(look(), epoch, value)) hw::keep_waiting();
    return detail::bit_cast<Value>(value);
  }

 private:
  using words = words_of<Value, uint64_t>;
  static constexpr int chunks = sizeof(words) / sizeof(uint64_t);

  static WF_INLINE bool unpack_words(const snapshot& seen, uint64_t epoch, words& value) {
    bool is_fresh = true;
    WF_UNROLL
    for (int i = 0; i < chunks; ++i) {
      const auto stamped = detail::bit_cast<stamped_word>(seen[i]);
      value.at[i] = stamped.word;
      is_fresh = is_fresh && stamped.epoch == epoch;
    }
    return is_fresh;
  }

  hw::chunk* at_;
};

}  // namespace warpfold::detail
