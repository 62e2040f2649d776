// order/monotone.hpp for a run on the CPU, with several sums in each vector. A scalar loop would
// take several times as long as a plain running sum.
#pragma once

#include <warpfold/hw/host/sum_vector.hpp>
#include <warpfold/order/monotone.hpp>

namespace warpfold::detail::on_cpu {

template <class Math>
inline constexpr bool sums_in_vectors =
    is_monotone<Math> && is_one_of<part_of<typename Math::value>, float, double>;

/// Calls step(0) to step(Count - 1). Vectors stay in registers only if no loop indexes them, and
/// no pragma unrolls one under every host compiler.
template <class Step, int... Index>
[[gnu::always_inline, gnu::flatten]] inline void unrolled(
    const Step& step, stl::integer_sequence<int, Index...> /*indices*/) {
  (step(Index), ...);
}
template <int Count, class Step>
[[gnu::always_inline, gnu::flatten]] inline void unrolled(const Step& step) {
  unrolled(step, stl::make_integer_sequence<int, Count>{});
}

/// As many sums as fill half of the vector registers of x86-64.
template <class Value>
inline constexpr int vector_run_items = 128 / sizeof(Value);

template <class Value>
class vector_run {
 public:
  /// Each item becomes the tree of the run so far.
  template <class Item>
  [[gnu::always_inline]] explicit vector_run(Item& item) {
    unrolled<vectors>([&](int v) {
      auto own = blank<array<Value, width>>();
      unrolled<width>([&](int i) { own[i] = item(v * width + i); });
      trees_[v] = grown<1>(detail::bit_cast<vector>(own).settled());
    });
    unrolled<log2_of(vectors) * vectors>([&](int step) {
      const int level = step / vectors;
      const int v = step % vectors;
      if ((v >> level & 1) == 0) return;
      const vector left = trees_[last_unit_of_block(v, level)];
      trees_[v] = vector::of([&](int j) { return left.at[last_item + j % parts]; }) + trees_[v];
    });
  }

  /// Each tree moves up by one place, and `first` comes in.
  [[gnu::always_inline]] void make_exclusive(const Value& first) {
    vector below = repeated(first);
    unrolled<vectors>([&](int v) {
      const vector own = trees_[v];
      trees_[v] = vector::of(
          [&](int j) { return j < parts ? below.at[last_item + j] : own.at[j - parts]; });
      below = own;
    });
  }

  void add_to_each(const Value& total) {
    const vector totals = repeated(total);
    unrolled<vectors>([&](int v) { trees_[v] = totals + trees_[v]; });
  }

  Value operator[](int i) const {
    return detail::bit_cast<array<Value, width>>(trees_[i / width])[i % width];
  }

 private:
  using part = part_of<Value>;
  using vector = hw::sum_vector<part>;
  static constexpr int width = sizeof(vector) / sizeof(Value);
  static constexpr int vectors = vector_run_items<Value> / width;
  static constexpr int parts = vector::size / width;
  static constexpr int last_item = vector::size - parts;

  static vector repeated(const Value& x) {
    const auto given = detail::bit_cast<array<part, parts>>(x);
    return vector::of([&](int j) { return given[j % parts]; });
  }

  /// grow_trees inside a vector, from blocks of Half items on.
  template <int Half>
  static vector grown(const vector& x) {
    if constexpr (Half >= width) {
      return x;
    } else {
      const vector left = vector::of([&](int j) {
        const int i = j / parts;
        return (i & Half) != 0 ? x.at[((i & -Half) - 1) * parts + j % parts] : part(-0.0);
      });
      return grown<2 * Half>(left + x);
    }
  }

  vector trees_[vectors];
};

}  // namespace warpfold::detail::on_cpu
