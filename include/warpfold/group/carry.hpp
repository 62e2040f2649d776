// wf::carry: continues a sequence tile by tile, with the bits of one call over all of it.
#pragma once

#include <warpfold/hw/threads.hpp>
#include <warpfold/op/math_traits.hpp>
#include <warpfold/op/options.hpp>
#include <warpfold/order/register_counter.hpp>

namespace warpfold {
namespace detail {

/// prefix(0) where no init is given. It is empty only if no value can stand in for that.
template <class Math>
WF_INLINE prefix<typename Math::value> without_init() {
  if constexpr (has_neutral<Math>) {
    return {neutral<Math>(), false};
  } else {
    return {blank<typename Math::value>(), true};
  }
}

/// What a carry keeps of the tiles so far.
template <class Math, int Levels, bool = order_is_hidden<Math>>
class tile_totals_so_far {
 public:
  using value = typename Math::value;

  WF_INLINE explicit tile_totals_so_far(const prefix<value>& start) : start_(start) {}

  WF_INLINE bool has_tiles() const { return tiles_.count() != 0; }

  WF_INLINE void append(const Math& math, const value& total) {
    if (tiles_.count() == ~0U >> (32 - Levels))
      hw::stop("warpfold: more tiles than the carry's Levels have room for");
    tiles_.append(math, total);
  }
  /// The prefix after the tiles.
  WF_INLINE prefix<value> reached(const Math& math) const {
    return tiles_.prefix_after(math, start_);
  }
  /// For a scan of float sums, in place of that.
  template <int N>
  WF_INLINE void add_to(const Math& math, array<value, N>& trees) const {
    tiles_.add_to(math, trees);
    add_to_each(math, start_.folded, trees);
  }
  /// init, then the tree of the tiles.
  WF_INLINE prefix<value> reduced(const Math& math) const {
    return start_.then(math, tiles_.tree(math), has_tiles());
  }

 private:
  prefix<value> start_;
  register_counter<value, Levels, sizeof(value) <= 16> tiles_;  // wider ones would spill anyway
};

/// Where the order cannot show, a running total is enough.
template <class Math, int Levels>
class tile_totals_so_far<Math, Levels, true> {
 public:
  using value = typename Math::value;

  WF_INLINE explicit tile_totals_so_far(const prefix<value>& start) : folded_(start) {}

  /// Its start is always the identity or init, so it never matters that there are none.
  static WF_INLINE bool has_tiles() { return true; }
  WF_INLINE void append(const Math& math, const value& total) {
    folded_ = folded_.then(math, total);
  }
  WF_INLINE prefix<value> reached(const Math& /*math*/) const { return folded_; }
  WF_INLINE prefix<value> reduced(const Math& /*math*/) const { return folded_; }

 private:
  prefix<value> folded_;
};

template <class Carry>
struct carry_option;

}  // namespace detail

/// A named option of a group's scans and reductions. T is their accumulator and Op their operator.
template <class T, class Op = plus, int Levels = 24>
class carry {
  static_assert(Levels >= 1 && Levels <= 32, "warpfold: a carry has from 1 to 32 levels");

 public:
  WF_INLINE carry() : totals_(detail::without_init<math>()), has_init_(false) {}
  WF_INLINE explicit carry(const T& init) : totals_({math::lift(init), false}), has_init_(true) {}

 private:
  friend struct detail::carry_option<carry>;
  using math = decltype(detail::make_math<T>(detail::stl::declval<Op>()));

  detail::tile_totals_so_far<math, Levels> totals_;
  bool has_init_;
};

namespace detail {

/// A call's reference to the caller's carry.
template <class Carry>
struct carry_option {
  using math = typename Carry::math;

  Carry* carried;

  WF_INLINE auto& totals() const { return carried->totals_; }
  WF_INLINE bool is_at_bare_start() const { return !carried->has_init_ && !totals().has_tiles(); }
};

template <class Carry>
inline constexpr option_name name_of<carry_option<Carry>> = option_name::carry;
template <class T, class Op, int Levels>
inline constexpr option_name name_of<carry<T, Op, Levels>> = option_name::carry;

/// Whether the option, if there is one, is a carry for that Math.
template <class Option, class Math>
inline constexpr bool carries = true;
template <class Carry, class Math>
inline constexpr bool carries<carry_option<Carry>, Math> =
    stl::is_same_v<typename carry_option<Carry>::math, Math>;

/// A call keeps a reference to a carry, and a copy of any other argument.
template <class Argument>
WF_INLINE auto as_option(Argument&& argument) {
  using plain = stl::remove_cv_t<stl::remove_reference_t<Argument>>;
  if constexpr (name_of<plain> == option_name::carry) {
    static_assert(
        stl::is_same_v<Argument, plain&>,
        "warpfold: a call changes its wf::carry, so that must be a variable and not const");
    return carry_option<plain>{const_cast<plain*>(&argument)};
  } else {
    return argument;
  }
}

}  // namespace detail
}  // namespace warpfold
