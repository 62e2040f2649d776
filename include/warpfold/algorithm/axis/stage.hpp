// Where one array's share of a box lies in shared memory.
#pragma once

#include <warpfold/algorithm/axis/forms.hpp>

namespace warpfold::detail {

/// Each item has a slot whose size is a power of two. A `place` is a swizzled offset in bytes.
template <class Form, line_kind Kind, int Role, class T>
class stage {
 public:
  using item = T;
  static constexpr int role = Role;
  static constexpr bool is_reverse = false;  // a reverse scan is turned round as it is loaded
  static constexpr int slot_bytes = sizes_of<Form>(Kind).slot_bytes(Role);
  static constexpr int run_items = sizes_of<Form>(Kind).run_items();
  static constexpr int chunk_items = sizes_of<Form>(Kind).chunk_items(Role);
  static constexpr int patch_positions = sizes_of<Form>(Kind).patch_positions(Role);

  static WF_INLINE uint32_t place_of(int slot) { return swizzled(uint32_t(slot) * slot_bytes); }

  static WF_INLINE uint8_t* at(uint32_t place) {
    return reinterpret_cast<uint8_t*>(hw::dynamic_shared()) +
           hw::block_extent().x * bytes_before * run_items + place;
  }

  /// The Pack that starts `skipped` slots into the aligned stretch at `place`.
  template <class Pack>
  static WF_INLINE Pack load(uint32_t place, int skipped = 0) {
    hw::storage_of<Pack> pieces;
    uint32_t byte = uint32_t(skipped) * slot_bytes;
    WF_UNROLL
    for (auto& piece : pieces.at) {
      hw::load(piece, at(place ^ swizzled(byte)));
      byte += sizeof(piece);
    }
    return detail::bit_cast<Pack>(pieces);
  }

  template <class Pack>
  static WF_INLINE void store(uint32_t place, int skipped, const Pack& pack) {
    const auto pieces = detail::bit_cast<hw::storage_of<Pack>>(pack);
    uint32_t byte = uint32_t(skipped) * slot_bytes;
    WF_UNROLL
    for (const auto& piece : pieces.at) {
      hw::store(at(place ^ swizzled(byte)), piece);
      byte += sizeof(piece);
    }
  }

 private:
  static constexpr int bytes_before = sizes_of<Form>(Kind).bytes_before(Role);
};

template <class Form, line_kind Kind>
struct stages {
  using input = stage<Form, Kind, first_input, typename Form::input>;
  using gate = stage<Form, Kind, second_input, typename Form::gate>;
  using output = stage<Form, Kind, first_output, typename Form::output>;
  using index = stage<Form, Kind, second_output, typename Form::index>;
};

}  // namespace warpfold::detail
