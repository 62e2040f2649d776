// How a kernel keeps a Sequence's items in shared memory, and how a warp brings its piece there.
#pragma once

#include <warpfold/tile/extremes.hpp>

namespace warpfold::detail {

/// Result is what takes an item's place, or none for a kernel that reads each item once and is done
/// with it. No item takes fewer than Narrowest bytes.
template <class Sequence, class Result, size_t Narrowest = 1>
struct tile_layout {
  using math = typename Sequence::math_type;
  using input = typename Sequence::input_type;
  using item = buffered_type<input, math>;
  using buffers = array_buffers<input>;
  static constexpr bool is_reverse = Sequence::is_reverse;

  /// A search for an extreme takes items in any order, and so can read an iterator where it lies.
  static constexpr bool skips_buffer = !is_given<Result> && finds_extreme<math> &&
                                       !stl::is_pointer_v<input> && !buffers::has_buffers;
  /// Otherwise a tile is sized by the arrays that it reads, however wide its mapped items are.
  static constexpr bool keeps_items = is_given<Result> || !(buffers::has_buffers || skips_buffer);

  /// What the math takes of a window. Where it keeps nothing there, it still shortens the runs of
  /// values wider than eight bytes, which would take too many registers and too long to compile.
  static constexpr size_t math_bytes =
      keeps_items    ? sizeof(item)
      : skips_buffer ? greater<size_t>(sizeof(item) / 2, 4)
                     : power_of_two_from(covering(sizeof(typename math::value), 8));
  static constexpr size_t widest =
      greater(greater(+math_bytes, sizeof(Result)), greater(+buffers::first_bytes, Narrowest));
  static constexpr size_t item_bytes = widest + buffers::later_bytes;
  static constexpr int run_items = run_items_for(item_bytes);
  using input_windows = windows<item, run_items, widest, is_reverse, true>;
  using output_windows = windows<Result, run_items, widest, is_reverse, false>;

  /// Of one warp.
  static WF_HOST_DEVICE constexpr int buffer_bytes() {
    if constexpr (buffers::has_buffers) {
      return buffers::start_of(mapped_arrays<input>, widest, run_items);
    } else {
      return skips_buffer ? 0 : buffer_bytes_for(widest);
    }
  }
  static WF_INLINE uint8_t* buffer(int number) {
    constexpr int bytes = buffer_bytes();
    return reinterpret_cast<uint8_t*>(hw::dynamic_shared()) + number * bytes;
  }

  template <load_step Step, class Place>
  static WF_INLINE void load([[maybe_unused]] const input& in, [[maybe_unused]] const Place& at) {
    if constexpr (Step == load_step::finish) {
      hw::wait_for_copies();
      hw::sync_warp();
    }
    if constexpr (buffers::has_buffers) {
      as_loaded(in, at).template load<Step>(at);
      if constexpr (Step == load_step::finish && keeps_items) {
        keep_mapped_items(as_loaded(in, at), input_windows(buffer(at.warp)), at);
      }
    } else if constexpr (!skips_buffer) {
      load_piece<Step, !is_given<Result>>(input_windows(buffer(at.warp)), in, at);
    }
  }

  /// Where the warp's items are read from after that.
  template <class Place>
  static WF_INLINE auto piece([[maybe_unused]] const input& in, const Place& at) {
    if constexpr (keeps_items) {
      return input_windows(buffer(at.warp));
    } else {
      return as_loaded(in, at);
    }
  }

 private:
  template <class Place>
  static WF_INLINE auto as_loaded(const input& in, const Place& at) {
    const int64_t first_index = index_of<is_reverse>(at.piece_first(), at.length);
    if constexpr (skips_buffer) {
      return unbuffered_piece<input, item, run_items, is_reverse>{in, first_index};
    } else {
      return mapped_piece<tile_layout, input>{in, first_index, buffer(at.warp)};
    }
  }
};

}  // namespace warpfold::detail
