// Raking: every member stores its value, and an eighth of them, the rakers, each take a run of
// eight. Shuffles are what a busy multiprocessor runs out of, and this way only those few shuffle.
#pragma once

#include <warpfold/group/warps.hpp>

namespace warpfold::detail {

constexpr int rake_items = 8;

/// Wider values would take too much shared memory.
template <class Value>
inline constexpr bool is_rakeable = sizeof(Value) == 4;

/// Reads a chunk of shared memory in one instruction, whatever it holds.
template <class T>
WF_INLINE T load_whole(const T& in_shared) {
  hw::chunk bytes;
  hw::load(bytes, &in_shared);
  return detail::bit_cast<T>(bytes);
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
      : scope_(scope),
        runs_(greater(1 << hw::highest_bit(uint32_t(2 * scope.size() - 1)), 32) / rake_items) {}

  WF_INLINE int runs() const { return runs_; }
  WF_INLINE int warps() const { return covering(runs_, hw::warp_size); }
  WF_INLINE int warp() const { return scope_.warp(); }
  WF_INLINE bool is_raking() const { return scope_.rank < warps() * hw::warp_size; }
  WF_INLINE int run() const { return scope_.rank; }

  /// Stores this member's value, and pads the runs if the Math can.
  template <class Math, class Value>
  WF_INLINE void deposit(const Value& x) const {
    deposits().set(scope_.rank, x);
    if constexpr (has_neutral<Math> && !is_power_of_two(Scope::static_size)) {
      WF_NO_UNROLL
      for (int i = scope_.rank + scope_.size(); i < runs_ * rake_items; i += scope_.size()) {
        deposits().set(i, neutral<Math>());
      }
    }
  }

  template <class Value>
  WF_INLINE array<Value, rake_items> own_run() const {
    return deposits().template load<Value>(run());
  }

  template <class Math, class Valid>
  WF_INLINE auto total_of_run(const Math& math, Valid valid) const {
    const auto total = tree_of_array(math, own_run<typename Math::value>(),
                                     guard_for<Math>(valid_in_run<Math>(valid)));
    return padded<Math>(total, fills_warps || run() < runs_);
  }

  /// Every lane of a raking warp calls this.
  template <class Math, class Valid>
  WF_INLINE auto total_of_warp(const Math& math, Valid valid) const {
    return reduce_members(lanes<>{scope_.lane()}, math, total_of_run(math, valid),
                          valid_runs_in_warp(valid));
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
  static constexpr bool fills_warps = Scope::static_size >= rake_items * hw::warp_size;

  WF_INLINE auto& deposits() const { return scope_.template shared<rake_grid<Scope::max_size>>(); }

  const Scope& scope_;
  int runs_;
};

}  // namespace warpfold::detail
