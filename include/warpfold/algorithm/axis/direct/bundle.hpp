// A thread's bundle of lines: where they lie, and how a run of them moves to and from registers.
#pragma once

#include <warpfold/algorithm/axis/formula.hpp>

namespace warpfold::detail {

/// Dense rows of up to this many items can move as a whole bundle.
constexpr int max_packed_row = 4;

/// Some positions of one array, of each line in a bundle. The addresses may be in shared memory.
template <class Item, int Positions, int Lines>
class bundle_items {
 public:
  struct place {
    uintptr_t addresses[Positions];  ///< in the first line
    int64_t line_bytes;
    int positions, lines;  ///< the valid ones, at least one of each
    /// Whether the items of a position are one aligned access, or else the lines are such rows.
    bool is_packed;
  };

  /// No result depends on an item that is not loaded, and a GPU has no time to clear them.
  WF_INLINE bundle_items() {
    if constexpr (!hw::device_pass)
      for_each_item({{}, 0, Positions, Lines, false},
                    [](held& item, uintptr_t /*address*/) { item = {}; });
  }

  WF_INLINE Item get(int i, int line) const { return detail::bit_cast<Item>(bits(at_[i][line])); }
  WF_INLINE void set(int i, int line, const Item& item) {
    at_[i][line] = detail::bit_cast<bits>(item);
  }

  template <bool IsScan>
  WF_INLINE void load(const place& from) {
    if (Lines == 1 || !from.is_packed) {
      return for_each_item(from, [&](held& item, uintptr_t address) {
        item = load_item<Item, bits, true>(address);
      });
    }
    pack packs[Positions] = {};  // so that all are on their way before one is taken apart
    if (has_rows(from)) {
      return with_row_length(from.positions, [&](int length) {
        WF_UNROLL
        for (int i = 0; i < length; ++i) {
          packs[i] = load_pack<IsScan>(from.addresses[0] + i * sizeof(pack));
        }
        WF_UNROLL
        for (int i = 0; i < length * Lines; ++i) {
          at_[i % length][i / length] = unpacked(packs[i / Lines], i % Lines);
        }
      });
    }
    for_each_position(from, [&](int i) { packs[i] = load_pack<IsScan>(from.addresses[i]); });
    WF_UNROLL
    for (int i = 0; i < Positions; ++i) {
      WF_UNROLL
      for (int line = 0; line < Lines; ++line) at_[i][line] = unpacked(packs[i], line);
    }
  }

  WF_INLINE void store(const place& to) {
    if (Lines == 1 || !to.is_packed) {
      return for_each_item(to, [](const held& item, uintptr_t address) {
        detail::store_item<Item, true>(address, bits(item));
      });
    }
    if (has_rows(to)) {
      return with_row_length(to.positions, [&](int length) {
        WF_UNROLL
        for (int first = 0; first < length * Lines; first += Lines) {
          array<bits, Lines> items;
          WF_UNROLL
          for (int i = 0; i < Lines; ++i) {
            items[i] = bits(at_[(first + i) % length][(first + i) / length]);
          }
          detail::store_item<pack, true>(to.addresses[0] + first * sizeof(Item), items);
        }
      });
    }
    for_each_position(to, [&](int i) {
      array<bits, Lines> items;
      WF_UNROLL
      for (int line = 0; line < Lines; ++line) items[line] = bits(at_[i][line]);
      detail::store_item<pack, true>(to.addresses[i], items);
    });
  }

 private:
  // A narrow item has a register to itself, or the compiler would spend instructions on sharing.
  static constexpr bool is_narrow = sizeof(Item) <= 2;
  using bits =
      stl::conditional_t<is_narrow, stl::conditional_t<sizeof(Item) == 1, uint8_t, uint16_t>,
                         hw::storage_of<Item>>;
  using held = stl::conditional_t<is_narrow, uint32_t, bits>;
  using pack = hw::storage_of<array<bits, Lines>>;

  static WF_INLINE bool has_rows(const place& packed) {
    return Lines > 1 && Positions > 1 && packed.line_bytes != int{sizeof(Item)};
  }
  /// Calls `move(length)` with a constant.
  template <class Move>
  static WF_INLINE void with_row_length([[maybe_unused]] int length, [[maybe_unused]] Move move) {
    if constexpr (Lines > 1 && Positions >= max_packed_row) {
      if (length == 2) return move(2);
      if (length == 3) return move(3);
      move(max_packed_row);
    }
  }

  /// Only a scan may have moved its items to shared memory. Single items are not streamed, since
  /// their neighbours often find them in L1.
  template <bool IsScan>
  static WF_INLINE pack load_pack(uintptr_t address) {
    if constexpr (IsScan) {
      return load_item<pack, pack, true>(address);
    } else {
      return stream_item<pack>(address);
    }
  }

  static WF_INLINE held unpacked(const pack& items, int line) {
    if constexpr (is_narrow) {
      const int byte = line * int{sizeof(Item)};
      return detail::bit_cast<words_of<pack>>(items)[byte / 4] >> byte % 4 * 8;
    } else {
      return detail::bit_cast<array<bits, Lines>>(items)[line];
    }
  }

  /// The first come last, or the compiler would wait for their loads before it starts the others.
  template <class Visit>
  static WF_INLINE void for_each_position(const place& is, Visit visit) {
    WF_UNROLL
    for (int i = Positions - 1; i >= 0; --i) {
      if (i == 0 || i < is.positions) visit(i);
    }
  }

  template <class Move>
  WF_INLINE void for_each_item(const place& is, Move move) {
    WF_UNROLL
    for (int line = 0; line < Lines; ++line) {
      if (line != 0 && line >= is.lines) break;
      for_each_position(is, [&](int i) {
        move(at_[i][line], is.addresses[i] + uintptr_t(line * is.line_bytes));
      });
    }
  }

  held at_[Positions][Lines];
};

/// One sequence of some lines of the innermost dimension, which are `apart`.
template <class Form>
struct bundle {
  const line_set& set;
  const divisor* across;
  unsigned packed;
  uint32_t apart;
  int lines = 0;
  int first = 0, last = 0;  ///< the sequence's positions
  uint32_t segment = 0;
  uint32_t inner = 0, outer = 0, further = 0;  ///< the first line's place in the dimensions
  /// Of the arrays per item, which a warp may move to shared memory.
  uintptr_t origins[Form::formula::declared.count()] = {};
  /// With joined axes, the bytes that each has jumped for the positions up to the next jump.
  int64_t jumped[Form::formula::declared.count()] = {};
  int next_jump = 0;

  /// Before each run. To go back, first set `next_jump` to 0.
  WF_INLINE void reach(int position) {
    if (!Form::is_joined || position < next_jump || set.joined.count == 0) return;
    next_jump = position + set.joined.until_jump(position);
    WF_UNROLL
    for (int k = 0; k < Form::formula::declared.count(); ++k) {
      if (is_in(per_item, k)) jumped[k] = set.joined.jumped(k, position);
    }
  }

  /// `rest` numbers the lines along the dimensions after the innermost.
  WF_INLINE void enter(uint32_t line, uint32_t rest) {
    inner = line;
    further = rest;
    outer = across[1].split(further);
    WF_UNROLL
    for (int k = 0; k < Form::formula::declared.count(); ++k) {
      if (is_in(per_item, k)) origins[k] = origin_of(k);
    }
  }

  WF_INLINE int64_t line_bytes(int k) const { return apart * set.arrays[k].across[0]; }

  /// In the first line, for a position before the next jump.
  WF_INLINE uintptr_t address_of(int k, int position) const {
    const int64_t along = set.arrays[k].along;
    return is_in(per_item, k) ? origins[k] + uintptr_t(position * along + jumped[k])
                              : origin_of(k) + uintptr_t(segment * along);
  }

 private:
  static constexpr unsigned per_item = Form::sizes.inputs | Form::sizes.outputs;

  WF_INLINE uintptr_t origin_of(int k) const {
    const line_array& array = set.arrays[k];
    int64_t bytes = inner * array.across[0] + outer * array.across[1];
    uint32_t rest = further;
    WF_NO_UNROLL
    for (int dimension = 2; rest != 0; ++dimension) {
      bytes += across[dimension].split(rest) * array.across[dimension];
    }
    return array.origin + uintptr_t(bytes);
  }
};

/// The `at` of formula.hpp, for one line's sequence as a whole.
template <class Form>
struct line_in_bundle {
  const bundle<Form>& of;
  int line;

  WF_INLINE bool has(int k) const { return of.set.arrays[k].is_given(); }
  WF_INLINE double scalar(int k) const { return of.set.scalars[k]; }
  WF_INLINE int64_t length() const { return of.last - of.first; }

  template <int K>
  WF_INLINE auto get() const {
    return load_item<typename Form::template type<K>>(of.address_of(K, 0) +
                                                      uintptr_t(line * of.line_bytes(K)));
  }
};

/// Holds the arrays K at up to Positions from `first` on, or with one position their values for the
/// sequence.
template <class Form, int Positions, int Lines, class Arrays>
class bundle_run;

template <class Form, int Positions, int Lines, int... K>
class bundle_run<Form, Positions, Lines, operand_list<K...>> {
 public:
  /// The `at` of formula.hpp.
  struct item : line_in_bundle<Form> {
    bundle_run& run;
    int i;

    WF_INLINE int64_t index() const { return this->of.set.index_of(run.first_ + i); }
    WF_INLINE bool is_first() const { return run.is_first(i); }
    WF_INLINE bool is_last() const { return run.is_last(i); }

    template <int J>
    WF_INLINE auto get() const {
      if constexpr (is_in(Form::sizes.inputs, J)) {
        return run.template items<J>().get(i, this->line);
      } else {
        return line_in_bundle<Form>::template get<J>();
      }
    }
    template <int J, class T>
    WF_INLINE void put(const T& result) const {
      run.template items<J>().set(i, this->line, result);
    }
  };

  WF_INLINE bundle_run(const bundle<Form>& of, int first, int positions)
      : of_(of), first_(first), positions_(positions) {}

  WF_INLINE item at(int line, int i) { return {{of_, line}, *this, i}; }

  template <int... J>
  WF_INLINE void load(operand_list<J...> /*inputs*/) {
    (items<J>().template load < Form::kind != line_kind::reduce > (place_of<J>()), ...);
  }
  template <int... J>
  WF_INLINE void store(operand_list<J...> /*outputs*/) {
    ((is_given<J>() ? items<J>().store(place_of<J>()) : void()), ...);
  }

 private:
  template <int J>
  using items_of = bundle_items<typename Form::template type<J>, Positions, Lines>;
  template <int J>
  static constexpr bool is_optional = Form::template array<J>.is_optional;

  template <int J>
  WF_INLINE items_of<J>& items() {
    return member_at<(0 + ... + int{K < J})>(arrays_);
  }
  template <int J>
  WF_INLINE bool is_given() const {
    return !is_optional<J> || of_.set.arrays[J].is_given();
  }
  WF_INLINE bool is_first(int i) const { return i == 0 && first_ == of_.first; }
  WF_INLINE bool is_last(int i) const { return first_ + i + 1 == of_.last; }

  /// At the end of a sequence, an item stands in for its neighbour.
  WF_INLINE int step_at(int i, int shift) const {
    return (shift < 0 && is_first(i)) || (shift > 0 && is_last(i)) ? 0 : shift;
  }

  /// Each turn of the loop serves the positions between two jumps. Most runs reach none.
  WF_INLINE void add_jumps(int k, int shift, uintptr_t (&addresses)[Positions]) const {
    const joined_axes& joined = of_.set.joined;
    if (joined.count == 0) return;
    int64_t added = of_.jumped[k];
    WF_NO_UNROLL
    for (int from = shift < 0 ? step_at(0, shift) : of_.next_jump - first_;
         from < positions_ + step_at(positions_ - 1, shift);
         from += joined.until_jump(first_ + from)) {
      const int64_t more = joined.jumped(k, first_ + from) - added;
      added += more;
      WF_UNROLL
      for (int i = 0; i < Positions; ++i) {
        if (i + step_at(i, shift) >= from) addresses[i] += uintptr_t(more);
      }
    }
  }

  template <int J>
  WF_INLINE auto place_of() const {
    constexpr int shift = Form::template array<J>.shift;
    const int64_t along = of_.set.arrays[J].along;
    typename items_of<J>::place place{
        {}, of_.line_bytes(J), positions_, of_.lines, is_in(of_.packed, J) && of_.lines == Lines};
    uintptr_t address = of_.address_of(J, first_);
    WF_UNROLL
    for (int i = 0; i < Positions; ++i, address += uintptr_t(along)) {
      place.addresses[i] = address + uintptr_t(step_at(i, shift) * along);
    }
    if constexpr (Form::is_joined && is_in(Form::sizes.inputs | Form::sizes.outputs, J)) {
      add_jumps(J, shift, place.addresses);
    }
    return place;
  }

  const bundle<Form>& of_;
  int first_, positions_;
  tuple<items_of<K>...> arrays_{};
};

}  // namespace warpfold::detail
