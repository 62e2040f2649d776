// Rows of a Math's values in the CPU's memory, laid out for vector instructions.
#pragma once

#include <new>
#include <type_traits>
#include <warpfold/op/math_traits.hpp>

namespace warpfold::detail::on_cpu {

/// Rows of adjacent values, whose type only `typed_grid` knows.
struct value_grid {
  char* base;
  int64_t room;  ///< how many values the memory could hold; a multiple of 16
  int64_t first;
  int64_t pitch;  ///< from one row to the next

  value_grid operator+(int64_t values) const { return {base, room, first + values, pitch}; }
  value_grid from_row(int64_t row) const { return *this + row * pitch; }
  value_grid pitched(int64_t values) const { return {base, room, first, values}; }
};

struct grid_shape {
  int rows, columns;
};

struct any_field {
  template <class T>
  operator T() const;
};

template <class Value, class = void, class... Fields>
inline constexpr bool has_fields = false;
template <class Value, class... Fields>
inline constexpr bool has_fields<Value, std::void_t<decltype(Value{Fields{}...})>, Fields...> =
    true;

template <class Value, class... Fields>
constexpr int count_fields() {
  if constexpr (sizeof...(Fields) < 5 && has_fields<Value, void, any_field, Fields...>) {
    return count_fields<Value, any_field, Fields...>();
  } else {
    return sizeof...(Fields);
  }
}

/// The library's structs of two to four numbers have an array for each field, since vectors cannot
/// pick fields from an array of structs. Every other value has one array.
template <class Math>
constexpr int count_arrays() {
  using value = typename Math::value;
  if constexpr (Math::is_plain && std::is_aggregate_v<value> && !is_number<value>) {
    return count_fields<value>() <= 4 ? count_fields<value>() : 1;
  } else {
    return 1;
  }
}

/// One row of a value_grid.
template <class Math>
class typed_grid {
 public:
  using value = typename Math::value;

  typed_grid(const value_grid& grid, int row)
      : base_(grid.base), room_(grid.room), first_(grid.first + row * grid.pitch) {}

  value operator[](int64_t index) const {
    if constexpr (arrays == 1) {
      return reinterpret_cast<const value*>(base_)[first_ + index];
    } else {
      value x;
      for_each_field(x, index, [](auto& field, const auto& stored) { field = stored; });
      return x;
    }
  }

  /// Where the grid has items of that type in place of values. They need not be aligned.
  template <class Item>
  const char* address_of(int64_t index) const {
    return base_ + (first_ + index) * int64_t{sizeof(Item)};
  }

  void set(int64_t index, value x) const {
    if constexpr (arrays == 1) {
      ::new (reinterpret_cast<value*>(base_) + first_ + index) value(x);
    } else {
      for_each_field(x, index, [](const auto& field, auto& stored) { stored = field; });
    }
  }

 private:
  static constexpr int arrays = count_arrays<Math>();

  template <class Visit>
  void for_each_field(value& x, int64_t index, Visit visit) const {
    const auto each = [&](auto&... fields) {
      char* array = base_;
      ((visit(fields, reinterpret_cast<decltype(&fields)>(array)[first_ + index]),
        array += room_ * int64_t{sizeof fields}),
       ...);
    };
    if constexpr (arrays == 2) {
      auto& [a, b] = x;
      each(a, b);
    } else if constexpr (arrays == 3) {
      auto& [a, b, c] = x;
      each(a, b, c);
    } else {
      auto& [a, b, c, d] = x;
      each(a, b, c, d);
    }
  }

  char* base_;
  int64_t room_, first_;
};

}  // namespace warpfold::detail::on_cpu
