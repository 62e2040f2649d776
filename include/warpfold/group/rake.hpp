// Raking: every member stores its value, and an eighth of them, the rakers, each take a run of
// eight. Shuffles are what a busy multiprocessor runs out of, and this way only those few shuffle.
#pragma once

#include <warpfold/group/warps.hpp>

namespace warpfold::detail {

constexpr int rake_items = 8;
constexpr int members_a_raking_warp = rake_items * hw::warp_size;

/// Wider values would take too much shared memory.
template <class Value>
inline constexpr bool is_rakeable = sizeof(Value) == 4;

/// Reads chunks of shared memory in one instruction each, whatever they hold.
template <class T>
WF_INLINE T load_whole(const T& in_shared) {
  auto chunks = blank<array<hw::chunk, int{sizeof(T) / hw::chunk_bytes}>>();
  WF_UNROLL
  for (int i = 0; i < chunks.size(); ++i) {
    hw::load(chunks[i], reinterpret_cast<const hw::chunk*>(&in_shared) + i);
  }
  return detail::bit_cast<T>(chunks);
}

template <class T>
WF_INLINE void store_whole(T& in_shared, const T& x) {
  const auto chunks = detail::bit_cast<array<hw::chunk, int{sizeof(T) / hw::chunk_bytes}>>(x);
  WF_UNROLL
  for (int i = 0; i < chunks.size(); ++i) {
    hw::store(reinterpret_cast<hw::chunk*>(&in_shared) + i, chunks[i]);
  }
}

/// A word for each of Size members, rounded up to a power of two of runs, and one run more. The two
/// halves of the runs lie half a cache line out of step, which spares both members and rakers any
/// bank conflict. It has no type, so that all the calls of a kernel share it.
template <int Size>
class rake_grid {
 public:
  template <class Value>
  WF_INLINE Value get(unsigned member) {
    return detail::bit_cast<Value>(word_of(member));
  }
  template <class Value>
  WF_INLINE void set(unsigned member, const Value& x) {
    word_of(member) = detail::bit_cast<uint32_t>(x);
  }

  /// An index past the end wraps around.
  template <class Value>
  WF_INLINE array<Value, rake_items> load(unsigned run) const {
    return detail::bit_cast<array<Value, rake_items>>(array<hw::chunk, 2>{
        {load_whole(halves_[0][run % runs]), load_whole(halves_[1][run % runs])}});
  }
  /// Takes the first rake_items of `values`.
  template <class Values>
  WF_INLINE void store(int run, const Values& values) {
    const auto chunks = detail::bit_cast<array<hw::chunk, 2>>(values);
    hw::store(&halves_[0][run], chunks[0]);
    hw::store(&halves_[1][run], chunks[1]);
  }

 private:
  static constexpr int runs = greater(power_of_two_from(Size) / rake_items, 8);

  WF_INLINE uint32_t& word_of(unsigned member) {
    return halves_[member / 4 % 2][member / rake_items].word[member % 4];
  }

  hw::chunk halves_[2][runs + 4];
};

/// Who rakes which run.
template <class Scope>
class rakers {
 public:
  WF_INLINE explicit rakers(const Scope& scope)
      : scope_(scope), is_raking_(hw::holds_in_warp(warp() * members_a_raking_warp < span())) {}

  static WF_INLINE int runs() { return covering(span(), rake_items); }
  static WF_INLINE int warps() { return covering(span(), members_a_raking_warp); }
  static WF_INLINE bool is_one_warp() { return span() <= members_a_raking_warp; }
  WF_INLINE int warp() const { return scope_.warp(); }
  WF_INLINE bool is_raking() const { return is_raking_; }
  WF_INLINE int run() const { return scope_.rank; }

  /// Whether a rake_grid has a place for this lane's run.
  WF_INLINE bool has_room() const { return !is_sized || fills_warps || run() <= runs(); }

  template <class Value>
  WF_INLINE void deposit_unpadded(const Value& x) const {
    deposits().set(scope_.rank, x);
  }

  /// Stores this member's value, and pads the runs if the Math can and the size is known.
  template <class Math, class Value>
  WF_INLINE void deposit(const Value& x) const {
    deposit_unpadded(x);
    if constexpr (has_neutral<Math> && is_sized && !is_power_of_two(Scope::static_size)) {
      WF_NO_UNROLL
      for (int i = scope_.rank + scope_.size(); i < span(); i += scope_.size()) {
        deposits().set(i, neutral<Math>());
      }
    }
  }

  template <class Value>
  WF_INLINE array<Value, rake_items> own_run() const {
    return deposits().template load<Value>(run());
  }

  /// A lane past the last run gets padding, unless it `is_unread`.
  template <class Math, class Valid>
  WF_INLINE auto total_of_run(const Math& math, Valid valid, bool is_unread = false) const {
    const auto values = own_run<typename Math::value>();
    const auto in_run = valid_in_run<Math>(valid);
    if constexpr (is_sized) {
      return padded<Math>(tree_of_array(math, values, guard_for<Math>(in_run)),
                          fills_warps || is_unread || run() < runs());
    } else {
      return padded<Math>(tree_of_array(math, values, in_run), has_item(in_run, 0));
    }
  }

  /// Every lane of a raking warp calls this. The first of each `width` lanes gets their runs'
  /// total.
  template <class Math, class Valid>
  WF_INLINE auto total_of_warp(const Math& math, Valid valid, int width = hw::warp_size) const {
    const lanes<> whole{scope_.lane()};
    auto total = total_of_run(math, valid, width <= runs() && is_sized);
    if constexpr (is_sized || folds_in_hardware<lanes<>, Math>()) {
      return reduce_members(whole, math, total, valid_runs_in_warp(valid), width);
    } else {
      // The warp may be short. But a step that reaches a run finds the lanes that it needs, and to
      // test that takes no register, as a test of each lane's partner would.
      WF_UNROLL
      for (int half = 1; half < hw::warp_size; half *= 2) {
        const auto other = scope_.own_warp().from_across(total, half);
        const auto joined = join_halves(whole, math, total, other, half,
                                        guard_for<Math>(valid_runs_in_warp(valid)));
        total = detail::choose(half * rake_items < span(), joined, total);
      }
      return total;
    }
  }

  /// How many values of this lane's run are valid. A lane past the last run reads another's, which
  /// a caller's operator must not see, so where there may be such lanes this is never all_valid.
  template <class Math, class Valid>
  WF_INLINE auto valid_in_run(Valid valid) const {
    if constexpr (fills_warps || Math::is_plain) {
      return valid_within(valid, run() * rake_items, rake_items);
    } else {
      return valid_within(valid_or(valid, scope_.size()), run() * rake_items, rake_items);
    }
  }
  /// How many lanes of this warp have a run with a valid value.
  template <class Valid>
  WF_INLINE auto valid_runs_in_warp(Valid valid) const {
    if constexpr (fills_warps) {
      return valid_within(valid_runs(valid, rake_items), warp() * hw::warp_size, hw::warp_size);
    } else {
      return valid_within(covering(valid_or(valid, scope_.size()), rake_items),
                          warp() * hw::warp_size, hw::warp_size);
    }
  }

 private:
  static constexpr bool is_sized = Scope::static_size != 0;
  static constexpr bool fills_warps = Scope::static_size >= members_a_raking_warp;

  /// The members, and any padding after them.
  static WF_INLINE int span() {
    return is_sized ? greater(power_of_two_from(Scope::max_size), +hw::warp_size) : Scope::size();
  }

  WF_INLINE auto& deposits() const { return scope_.template shared<rake_grid<Scope::max_size>>(); }

  const Scope& scope_;
  bool is_raking_;
};

}  // namespace warpfold::detail
