// An array of integers whose size is known only at run time, so that one kernel serves them all.
#pragma once

#include <warpfold/hw/bits.hpp>

namespace warpfold::detail {

/// Its items count as unsigned.
struct integer_list {
  void* at;   ///< null if there is none
  int bytes;  ///< of an item: 1, 2, 4 or 8

  /// Returns `user.with_items(a pointer of the items' size, arguments...)`. NVRTC would refuse a
  /// generic lambda.
  template <class User, class... Arguments>
  WF_INLINE auto hand_to(const User& user, Arguments&&... arguments) const {
    if (bytes == 4) return user.with_items(static_cast<uint32_t*>(at), arguments...);
    if (bytes == 8) return user.with_items(static_cast<uint64_t*>(at), arguments...);
    if (bytes == 2) return user.with_items(static_cast<uint16_t*>(at), arguments...);
    return user.with_items(static_cast<uint8_t*>(at), arguments...);
  }

  WF_INLINE uint64_t get(int64_t index) const { return hand_to(one_item{}, index); }
  WF_INLINE void set(int64_t index, uint32_t item) const { hand_to(one_item{}, index, item); }

  /// As bytes, since the memory may have another type of that size.
  template <class Word>
  static WF_INLINE Word read(const Word* from) {
    Word word;
    hw::load(word, from);
    return word;
  }
  template <class Word>
  static WF_INLINE void write(Word* to, uint32_t item) {
    hw::store(to, Word(item));
  }

  /// The first item from `first` up to `end`, `step` apart, that is greater than `last`, or `end`.
  WF_INLINE int64_t find_above(uint64_t last, int64_t first, int64_t end, int64_t step = 1) const {
    while (first < end && get(first) <= last) first += step;
    return lesser(first, end);
  }

 private:
  struct one_item {
    template <class Word>
    static WF_INLINE uint64_t with_items(const Word* items, int64_t index) {
      return read(items + index);
    }
    template <class Word>
    static WF_INLINE void with_items(Word* items, int64_t index, uint32_t item) {
      write(items + index, item);
    }
  };
};

/// Where the items of a gathered sequence lie. It is safe to use whatever it holds.
struct gather_order {
  integer_list places;  ///< of 4 or 8 bytes
  uint32_t last;        ///< the greatest valid place

  WF_INLINE bool is_given() const { return places.at != nullptr; }

  WF_INLINE uint32_t operator[](uint32_t position) const {
    const auto* const low_word = reinterpret_cast<const uint32_t*>(
        static_cast<const uint8_t*>(places.at) + uint64_t{position} * uint32_t(places.bytes));
    return lesser(integer_list::read(low_word), last);
  }
};

}  // namespace warpfold::detail
