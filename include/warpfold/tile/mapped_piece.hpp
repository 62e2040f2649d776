// A warp's piece of a wf::map. Each array is loaded as it is, into a buffer of its own, and a
// thread applies the function as it reads its run.
#pragma once

#include <warpfold/op/type_name.hpp>
#include <warpfold/tile/transfer.hpp>

namespace warpfold::detail {

/// An input whose item i is i.
template <class Index>
struct own_indices {
  using value_type = Index;

  WF_INLINE Index operator[](int64_t index) const { return Index(index); }
};

/// Whether an iterator's items come from no memory, and so need no buffer.
template <class Iterator>
inline constexpr bool is_computed = is_named<Iterator>("thrust::", "counting_iterator<") ||
                                    is_named<Iterator>("thrust::", "constant_iterator<");
template <class Index>
inline constexpr bool is_computed<own_indices<Index>> = true;

/// A piece whose items are read from the iterator when they are wanted.
template <class Iterator, class Item, int RunItems, bool Reverse>
struct unbuffered_piece {
  using item = Item;
  static constexpr int run_items = RunItems;
  static constexpr bool is_whole_chunks = false;

  const Iterator& in;
  int64_t first_index;

  WF_INLINE Item at(int position) const {
    return read_item<Item>(in, Reverse ? first_index - position : first_index + position);
  }
};

template <class Piece>
inline constexpr bool is_unbuffered = false;
template <class Iterator, class Item, int RunItems, bool Reverse>
inline constexpr bool is_unbuffered<unbuffered_piece<Iterator, Item, RunItems, Reverse>> = true;

template <class Iterator, class Item, int RunItems, bool Reverse, bool IsWhole, bool Falling>
struct cursor_of<unbuffered_piece<Iterator, Item, RunItems, Reverse>, IsWhole, Falling> {
  struct type {
    unbuffered_piece<Iterator, Item, RunItems, Reverse> piece;
    int lane;

    WF_INLINE Item read(int index) const { return piece.at(lane * RunItems + index); }
  };
};

/// The shared memory that an input's arrays take. Only a wf::map with a pointer `has_buffers`.
template <class In>
struct array_buffers {
  static constexpr bool has_buffers = false;
  static constexpr size_t first_bytes = 0, later_bytes = 0;
};

template <class F, class... Arrays>
struct array_buffers<mapped<F, Arrays...>> {
  /// Of one item of that array.
  static WF_HOST_DEVICE constexpr size_t bytes_of(int index) {
    const size_t bytes[] = {(is_computed<Arrays> ? 0 : sizeof(value_of<Arrays>))..., 1};
    return bytes[index];
  }
  /// The first array that has a buffer. It shares that with the mapped items and their results.
  static WF_HOST_DEVICE constexpr int first(int index) {
    return bytes_of(index) != 0 ? index : first(index + 1);
  }
  static constexpr size_t all_bytes = ((is_computed<Arrays> ? 0 : sizeof(value_of<Arrays>)) + ...);
  static constexpr bool has_buffers = (stl::is_pointer_v<Arrays> || ...) &&
                                      (moves_as_bytes<value_of<Arrays>> && ...) &&
                                      all_bytes <= hw::cache_line_bytes;
  static constexpr size_t first_bytes = has_buffers ? bytes_of(first(0)) : 0;
  static constexpr size_t later_bytes = has_buffers ? all_bytes - first_bytes : 0;

  /// Where the buffer of that array starts. The first one's windows are for items of `widest`.
  static WF_HOST_DEVICE constexpr int start_of(int index, size_t widest, int run_items) {
    int start = 0;
    for (int i = 0; i < index; ++i)
      start += buffer_bytes_for(i == first(0) ? widest : bytes_of(i), run_items);
    return start;
  }
};

/// Layout is a tile_layout whose input has_buffers. Indices numbers that input's arrays.
template <class Layout, class In, class Indices = array_indices<In>>
struct mapped_piece;

WF_DETAIL_BEGIN_CALLERS_CODE
template <class Layout, class F, class... Arrays, int... Index>
struct mapped_piece<Layout, mapped<F, Arrays...>, stl::integer_sequence<int, Index...>> {
  using item = typename Layout::item;
  using buffers = typename Layout::buffers;
  static constexpr int run_items = Layout::run_items;
  static constexpr int direction = Layout::is_reverse ? -1 : 1;
  static constexpr bool is_whole_chunks = false;

  template <int At, class Array, class Raw = value_of<Array>>
  using piece_of = stl::conditional_t<
      is_computed<Array>, unbuffered_piece<Array, Raw, run_items, Layout::is_reverse>,
      windows<Raw, run_items, At == buffers::first(0) ? Layout::widest : sizeof(Raw),
              Layout::is_reverse, true>>;

  template <bool IsWhole, bool Falling>
  struct cursor {
    F& function;
    tuple<typename cursor_of<piece_of<Index, Arrays>, IsWhole, Falling>::type...> of_arrays;

    WF_INLINE cursor(const mapped_piece& piece, int lane)
        : function(piece.in.function),
          of_arrays{{{piece.template part<Index>(member_at<Index>(piece.in.arrays)), lane}}...} {}

    WF_INLINE item read(int index) {
      const value_of<mapped<F, Arrays...>> result = function(
          static_cast<const value_of<Arrays>&>(member_at<Index>(of_arrays).read(index))...);
      return detail::convert<item>(result);
    }
  };

  const mapped<F, Arrays...>& in;
  int64_t first_index;
  uint8_t* buffer;

  template <int At, class Array>
  WF_INLINE piece_of<At, Array> part([[maybe_unused]] const Array& array) const {
    if constexpr (is_computed<Array>) {
      return {array, first_index};
    } else {
      constexpr int start = buffers::start_of(At, Layout::widest, run_items);
      return piece_of<At, Array>(buffer + start);
    }
  }

  template <load_step Step, int At = 0, class Place>
  WF_INLINE void load([[maybe_unused]] const Place& at) const {
    [[maybe_unused]] const auto& array = member_at<At>(in.arrays);
    if constexpr (buffers::bytes_of(At) != 0) load_piece<Step>(part<At>(array), array, at);
    if constexpr (At + 1 < int{sizeof...(Arrays)}) load<Step, At + 1>(at);
  }
};
WF_DETAIL_END_CALLERS_CODE

template <class Layout, class In, class Indices, bool IsWhole, bool Falling>
struct cursor_of<mapped_piece<Layout, In, Indices>, IsWhole, Falling> {
  using type = typename mapped_piece<Layout, In, Indices>::template cursor<IsWhole, Falling>;
};

/// For a kernel that reads its items more than once: each thread puts them in place of the first
/// array's. The function sees nothing outside the call's items.
template <class Piece, class Windows, class Place>
WF_INLINE void keep_mapped_items(const Piece& from, const Windows& to, const Place& at) {
  // Both lie at the far end of a window, so narrower items must be written from that end.
  constexpr bool falls = sizeof(typename Piece::item) < Piece::buffers::first_bytes;
  if (at.skipped_in_piece() == 0 && at.items_in_piece() == Place::piece_items) {
    cursor_for<Piece, all_valid, falls> items{from, at.lane};
    cursor_for<Windows, all_valid, falls> kept{to, at.lane};
    WF_UNROLL
    for (int step = 0; step < Piece::run_items; ++step) {
      const int index = falls ? Piece::run_items - 1 - step : step;
      kept.write(index, items.read(index));
    }
  } else {
    cursor_for<Piece, int> items{from, at.lane};
    WF_NO_UNROLL
    for (int step = at.skipped_in_run(); step < at.items_in_run(); ++step) {
      const int index = falls ? at.skipped_in_run() + at.items_in_run() - 1 - step : step;
      to.store(at.lane, index, items.read(index));
    }
  }
  hw::sync_warp();  // or the compiler keeps the whole run in registers for the next pass
}

}  // namespace warpfold::detail
