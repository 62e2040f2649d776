// Memory on the simulator. The accesses are inline so that the caller's sanitizers see them.
#pragma once

#include <warpfold/hw/sim/runtime.hpp>

namespace warpfold::detail::simulator {

/// Only its address matters. It is not const, so that no linker merges two of them.
template <class T, class Tag>
inline char shared_key = 0;

/// Reads both ends of a range that a GPU would read out of the sanitizer's sight.
inline void touch(const void* first, size_t bytes) {
  const auto* range = static_cast<const volatile unsigned char*>(first);
  [[maybe_unused]] const unsigned char ends[] = {range[0], range[bytes - 1]};
}

inline uint64_t digest(const hw::chunk& value) {
  uint64_t mixed = 0;
  for (const uint32_t word : value.word) mixed = mixed * 0x9e3779b97f4a7c15U + word;
  return mixed;
}

}  // namespace warpfold::detail::simulator

namespace warpfold::detail::hw {
inline namespace sim_target {

/// The block's one poisoned T for this Tag.
template <class T, class Tag>
WF_INLINE T& static_shared() {
  return *static_cast<T*>(
      simulator::static_shared_bytes(&simulator::shared_key<T, Tag>, sizeof(T), alignof(T)));
}

/// The shared memory that the launch asked for.
WF_INLINE chunk* dynamic_shared() { return static_cast<chunk*>(simulator::dynamic_shared_bytes()); }
WF_INLINE int dynamic_shared_place() { return 0; }
WF_INLINE uint8_t* shared_at(int place) {
  return reinterpret_cast<uint8_t*>(dynamic_shared()) + place;
}

/// Reads a chunk that another block may be writing: all of the old one or all of the new one.
WF_INLINE chunk load_relaxed(const chunk* global) {
  simulator::require_aligned("load_relaxed", global, chunk_bytes);
  simulator::yield();
  chunk value;
  copy_bytes(&value, global, chunk_bytes);
  simulator::note_read(global, simulator::digest(value));
  return value;
}

WF_INLINE void store_relaxed(chunk* global, chunk value) {
  simulator::require_aligned("store_relaxed", global, chunk_bytes);
  simulator::yield();
  if (__builtin_memcmp(global, &value, chunk_bytes) == 0) return;
  copy_bytes(global, &value, chunk_bytes);
  simulator::note_write();
}

/// Atomically counts up, from `last` back to 0, and returns the value before.
WF_INLINE uint32_t wrapping_increment(uint32_t* counter, uint32_t last) {
  return simulator::update_atomically(
      counter, last, [last](uint32_t count) { return count >= last ? 0 : count + 1; });
}

template <class Word>
WF_INLINE void load_once(Word& word, const void* global) {
  load(word, global);
}

/// Starts a copy whose result this thread may read after wait_for_copies(). Until then the
/// destination holds poison.
WF_INLINE void copy_async(chunk* shared, const chunk* global) {
  simulator::require_aligned("copy_async", shared, chunk_bytes);
  simulator::require_aligned("copy_async", global, chunk_bytes);
  simulator::touch(global, chunk_bytes);
  simulator::begin_copy(shared, global);
}

WF_INLINE void copy_once_async(chunk* shared, const chunk* global) { copy_async(shared, global); }

/// The same for 4, 8 or 16 bytes, aligned to their size.
template <int Bytes>
WF_INLINE void copy_item_async(void* shared, const void* global) {
  simulator::require_aligned("copy_item_async", shared, Bytes);
  simulator::require_aligned("copy_item_async", global, Bytes);
  simulator::touch(global, Bytes);
  simulator::begin_copy(shared, global, Bytes);
}

template <int Bytes>
WF_INLINE void copy_or_clear_async(bool copies, void* shared, const void* global) {
  const chunk zeros{};
  if (copies) return copy_item_async<Bytes>(shared, global);
  copy_bytes(shared, &zeros, Bytes);
}

WF_INLINE void wait_for_copies() { simulator::finish_copies(); }

/// A hint that these chunks will be read soon.
WF_INLINE void prefetch_to_l2(const chunk* global, int chunks) {
  simulator::require_aligned("prefetch_to_l2", global, chunk_bytes);
  if (chunks != 0) simulator::touch(global, static_cast<size_t>(chunks) * chunk_bytes);
}
WF_INLINE void prefetch_to_l1(const void* /*global*/) {}
WF_INLINE void prefetch_cache_line(const void* global) { simulator::touch(global, 1); }

}  // namespace sim_target
}  // namespace warpfold::detail::hw
