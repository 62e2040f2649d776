// The trees of short runs of floats or doubles, several at once. Vectorisers do the same with far
// more shuffles.
#pragma once

#include <warpfold/hw/host/halves.hpp>
#include <warpfold/op/math_traits.hpp>

namespace warpfold::detail::on_cpu {

/// A Math on real or complex floats or doubles may have `extend(left, right)`, which combines
/// vectors of them too. Its operands come from memory, so no multiply can be fused with it.
template <class Math, class = void>
struct vector_math {
  static constexpr bool exists = false;
};

template <class Acc>
struct vector_math<plain_math<operation::sum, Acc>,
                   stl::enable_if_t<is_one_of<part_of<Acc>, float, double> &&
                                    is_monotone<plain_math<operation::sum, Acc>>>> {
  static constexpr bool exists = true;

  template <class Values>
  static void extend(Values& left, const Values& right) {
    if constexpr (is_complex<Values>) {
      left = detail::add(left, right);
    } else {
      left += right;
    }
  }
};

/// Vectors are passed by reference, which is the same whatever instructions a function has.
/// An Item is a value, or a 16-bit float where that is a float.
template <class Math, int LeastBytes, class Item = typename Math::value,
          int Bytes = greater(LeastBytes, int{2 * sizeof(typename Math::value)})>
class vector_trees {
 public:
  using value = typename Math::value;
  static constexpr int width = Bytes / sizeof(value);
  /// The two bfloats of a word are the two halves of a float, and so join with no shuffle.
  static constexpr int loaded = stl::is_same_v<Item, __nv_bfloat16> ? 2 * width : width;
  /// At least eight, so that few totals go through memory.
  static constexpr int run = loaded >= 8 ? loaded : loaded == 2 ? 8 : loaded * width;

  /// to[i] = the tree of run i, for `width` runs.
  static void of_runs(const char* from, value* to) {
    reals totals;
    join<width, run>(from, totals);
    hw::copy_bytes(to, &totals, sizeof totals);
  }

  /// to[i] = the tree of column i of up to eight rows, for `width` columns. Not for bfloats.
  static void of_columns(const char* from, int64_t pitch, int rows, value* to) {
    reals totals;
    join_rows<8>(from, pitch, rows, totals);
    hw::copy_bytes(to, &totals, sizeof totals);
  }

 private:
  using real = part_of<value>;
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from an alias of a dependent type
  typedef real reals __attribute__((vector_size(Bytes)));
  static constexpr int value_lanes = is_complex<value> ? 2 : 1;
  /// Before AVX-512, shuffles are quickest within parts of 16 bytes.
  static constexpr int part = Bytes == 64 ? width : int{16 / sizeof(value)};

  /// Where value i of one side of a level lies in two vectors. A level joins neighbours within the
  /// parts, but the last joins the parts.
  static constexpr int source_of(int i, int side, bool of_parts) {
    if (of_parts) return (i < part ? 0 : width) + side * part + i % part;
    return (i % part < part / 2 ? 0 : width) + i / part * part + 2 * i % part + side;
  }

  template <int Side, bool OfParts, int... Lane>
  static void pick(const reals& a, const reals& b, reals& to,
                   stl::integer_sequence<int, Lane...> /*lanes*/) {
    hw::pick_lanes<(source_of(Lane / value_lanes, Side, OfParts) * value_lanes +
                    Lane % value_lanes)...>(a, b, to);
  }

  static void load_run(const char* from, reals& to) {
    if constexpr (stl::is_same_v<Item, __half>) {
      hw::load_halves(from, to);
    } else if constexpr (stl::is_same_v<Item, __nv_bfloat16>) {
      using word = unsigned_like<real>;
      typedef word words __attribute__((vector_size(Bytes)));  // NOLINT(modernize-use-using)
      words pairs;
      hw::copy_bytes(&pairs, from, sizeof pairs);
      const words firsts = pairs << 16;
      pairs &= 0xffff0000;
      reals seconds;
      hw::copy_bytes(&to, &firsts, sizeof to);
      hw::copy_bytes(&seconds, &pairs, sizeof seconds);
      vector_math<Math>::extend(to, seconds);
    } else {
      hw::copy_bytes(&to, from, sizeof to);
    }
  }

  template <int Most>
  static void join_rows(const char* from, int64_t pitch, int rows, reals& totals) {
    if constexpr (Most == 1) {
      load_run(from, totals);
    } else {
      join_rows<Most / 2>(from, pitch, rows, totals);
      if (rows <= Most / 2) return;
      reals later;
      join_rows<Most / 2>(from + Most / 2 * pitch, pitch, rows - Most / 2, later);
      vector_math<Math>::extend(totals, later);
    }
  }

  /// Each of the `Vectors` has a total for each `Run / width` items.
  template <int Vectors, int Run>
  static void join(const char* from, reals& totals) {
    if constexpr (Vectors == 1 && Run == loaded) {
      load_run(from, totals);
    } else if constexpr (Vectors == 1) {
      join<width, Run / width>(from, totals);
    } else {
      constexpr stl::make_integer_sequence<int, width * value_lanes> lanes{};
      reals a;
      reals b;
      reals right;
      join<Vectors / 2, Run>(from, a);
      join<Vectors / 2, Run>(from + Vectors / 2 * Run * sizeof(Item), b);
      pick<0, (Vectors > part)>(a, b, totals, lanes);
      pick<1, (Vectors > part)>(a, b, right, lanes);
      vector_math<Math>::extend(totals, right);
    }
  }
};

}  // namespace warpfold::detail::on_cpu
