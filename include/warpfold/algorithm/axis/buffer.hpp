// Where one array's share of a box lies in shared memory.
#pragma once

#include <warpfold/algorithm/axis/formula.hpp>

namespace warpfold::detail {

/// Each item has a slot whose size is a power of two. A `place` is a swizzled offset in bytes.
template <class Form, int K>
class box_buffer {
 public:
  using item = typename Form::template type<K>;
  using job_type = line_job<typename Form::formula>;
  static constexpr int array = K, shift = Form::template array<K>.shift;
  static constexpr bool is_joined = Form::is_joined;
  static constexpr bool is_reverse = false;  // a reverse scan is turned round as it is loaded
  static constexpr int slot_bytes = Form::sizes.slot_bytes(K);
  static constexpr int run_items = Form::sizes.run_items;
  static constexpr int chunk_items = Form::sizes.chunk_items(K);
  static constexpr int patch_positions = Form::sizes.patch_positions(K);

  static WF_INLINE const box_walk& walk(const job_type& job) { return job.walks[walk_index]; }

  static WF_INLINE uint32_t place_of(int slot) { return swizzled(uint32_t(slot) * slot_bytes); }

  /// The same for a formula's read, since lines of a broadcast input may share their slots.
  static WF_INLINE uint32_t place_to_use([[maybe_unused]] const job_type& job, int slot) {
    if constexpr (Form::sizes.is_only_read(K)) slot &= int(walk(job).slot_mask);
    return place_of(slot);
  }

  static WF_INLINE uint8_t* at(uint32_t place) {
    return reinterpret_cast<uint8_t*>(hw::dynamic_shared()) +
           hw::block_extent().x * bytes_before * run_items + place;
  }

  /// The Pack that starts `skipped` slots after `place`, which is aligned to more than that.
  template <class Pack>
  static WF_INLINE Pack load(uint32_t place, int skipped = 0) {
    hw::storage_of<Pack> words;
    uint32_t byte = uint32_t(skipped) * slot_bytes;
    WF_UNROLL
    for (auto& word : words.at) {
      hw::load(word, at(place ^ swizzled(byte)));
      byte += sizeof(word);
    }
    return detail::bit_cast<Pack>(words);
  }

  template <class Pack>
  static WF_INLINE void store(uint32_t place, int skipped, const Pack& pack) {
    const auto words = detail::bit_cast<hw::storage_of<Pack>>(pack);
    uint32_t byte = uint32_t(skipped) * slot_bytes;
    WF_UNROLL
    for (const auto& word : words.at) {
      hw::store(at(place ^ swizzled(byte)), word);
      byte += sizeof(word);
    }
  }

 private:
  static constexpr int bytes_before = Form::sizes.bytes_before[K];
  static constexpr int walk_index = rank_in(job_type::walked, K);
};

}  // namespace warpfold::detail
