// Where the items of a line lie that runs over several axes, in C order.
#pragma once

#include <warpfold/tile/divisor.hpp>
#include <warpfold/tile/operands.hpp>

namespace warpfold::detail {

/// The axes of a line but its innermost, from the inside out. Its positions are evenly spaced, but
/// for a jump at each step along one of these.
struct joined_axes {
  int count;
  int is_large;  ///< whether it has too many positions for a divisor
  /// How many steps of the axis inside it make one step of each.
  int64_t periods[max_line_dimensions];
  divisor by_period[max_line_dimensions];
  int64_t jumps[max_operands][max_line_dimensions];  ///< in bytes

  /// How many positions from this one on are evenly spaced.
  template <class Position>
  WF_INLINE Position until_jump(Position position) const {
    const auto period = Position(periods[0]);
    return period - (position - steps_to(position, 0) * period);
  }

  /// All that array k has jumped up to that position.
  template <class Position>
  WF_INLINE int64_t jumped(int k, Position position) const {
    if (count <= 1 && !needs_division<Position>()) {
      return by_period[0].quotient(uint32_t(position)) * jumps[k][0];
    }
    int64_t bytes = 0;
    WF_NO_UNROLL
    for (int axis = 0; axis < count; ++axis) {
      position = steps_to(position, axis);
      bytes += position * jumps[k][axis];
    }
    return bytes;
  }

 private:
  /// Only a line that is not large may have an int for its positions.
  template <class Position>
  WF_INLINE bool needs_division() const {
    return sizeof(Position) == 8 && is_large != 0;
  }
  template <class Position>
  WF_INLINE Position steps_to(Position inside, int axis) const {
    if (needs_division<Position>()) return Position(uint64_t(inside) / uint64_t(periods[axis]));
    return Position(by_period[axis].quotient(uint32_t(inside)));
  }
};

}  // namespace warpfold::detail
