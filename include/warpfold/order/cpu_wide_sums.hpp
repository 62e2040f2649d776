// A scan of an array of float sums in the widest vectors that the CPU has. In those of 16 bytes,
// which every CPU has, the further additions would make it slower than a plain running sum.
#pragma once

#include <warpfold/hw/host/vectors.hpp>
#include <warpfold/order/cpu.hpp>

namespace warpfold::detail::on_cpu {

/// Vectors are passed by reference, which is the same whatever instructions a function has.
template <class Real, int Bytes>
class wide_sum_run {
 public:
  static constexpr int width = Bytes / sizeof(Real);
  static constexpr int vectors = 8;
  static constexpr int items = vectors * width;

  /// Each item becomes the tree of the run so far.
  explicit wide_sum_run(const Real* from) {
    unrolled<vectors>([&](int v) {
      hw::copy_bytes(&trees_[v], from + v * width, Bytes);
      grow<1>(trees_[v], each_lane{});
    });
    unrolled<log2_of(vectors) * vectors>([&](int step) {
      const int level = step / vectors;
      const int v = step % vectors;
      if ((v >> level & 1) != 0) trees_[v] += trees_[last_unit_of_block(v, level)][width - 1];
    });
  }

  /// Asks for a later run. So many additions keep the CPU from seeing its loads early by itself.
  static void prefetch_after(const Real* run) {
    constexpr int distance = 2048;
    constexpr int line_bytes = 64;
    unrolled<vectors * Bytes / line_bytes>([&](int line) {
      hw::prefetch_on_host(reinterpret_cast<uintptr_t>(run) + distance +
                           uintptr_t(line) * line_bytes);
    });
  }

  Real last() const { return trees_[vectors - 1][width - 1]; }

  void add_to_each(Real total) {
    unrolled<vectors>([&](int v) { trees_[v] += total; });
  }

  /// Each tree moves up by one place, and `first` comes in.
  void make_exclusive(Real first) {
    reals below = {};
    below[width - 1] = first;
    unrolled<vectors>([&](int v) {
      const reals own = trees_[v];
      move_up(below, own, trees_[v], each_lane{});
      below = own;
    });
  }

  void store(Real* to) const {
    unrolled<vectors>([&](int v) { hw::copy_bytes(to + v * width, &trees_[v], Bytes); });
  }

 private:
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from an alias of a dependent type
  typedef Real reals __attribute__((vector_size(Bytes)));
  using each_lane = stl::make_integer_sequence<int, width>;

  /// grow_trees inside a vector, from blocks of Half items on.
  template <int Half, int... Lane>
  static void grow([[maybe_unused]] reals& x,
                   [[maybe_unused]] stl::integer_sequence<int, Lane...> lanes) {
    if constexpr (Half < width) {
      const reals neutrals = -reals{};
      reals left;
      hw::pick_lanes<((Lane & Half) != 0 ? (Lane & -Half) - 1 : width + Lane)...>(x, neutrals,
                                                                                  left);
      x += left;
      grow<2 * Half>(x, lanes);
    }
  }

  template <int... Lane>
  static void move_up(const reals& below, const reals& own, reals& to,
                      stl::integer_sequence<int, Lane...> /*lanes*/) {
    hw::pick_lanes<(width - 1 + Lane)...>(below, own, to);
  }

  reals trees_[vectors];
};

template <class Math, class In, class Out, class Value = typename Math::value>
inline constexpr bool scans_in_wide_runs =
    is_monotone<Math> && is_one_of<Value, float, double> && stl::is_same_v<In, const Value*> &&
    stl::is_same_v<Out, Value*>;

/// Does as much of scan_items as fills whole runs, and returns the position that it has reached.
/// `in` and `out` point to the items at `first`, which starts an aligned block of all of them.
template <bool Inclusive, class Math, class Real>
[[gnu::noinline]] int64_t scan_wide_runs(scan_state<Math>& state, const Real* in, Real* out,
                                         int64_t first, int64_t last) {
  int64_t position = first;
  hw::if_has_wide_vectors([&](auto bytes) {
    using run_type = wide_sum_run<Real, decltype(bytes)::value>;
    for (; last - position >= run_type::items; position += run_type::items) {
      run_type::prefetch_after(in + (position - first));
      run_type::prefetch_after(out + (position - first));
      run_type run(in + (position - first));
      const Real tree = run.last();
      if constexpr (!Inclusive) run.make_exclusive(empty_tree<Math>(state.is_at_bare_start()));
      state.for_each_earlier([&](Real total) { run.add_to_each(total); });
      run.store(out + (position - first));
      state.append(Math{}, tree, position / run_type::items);
    }
  });
  return position;
}

}  // namespace warpfold::detail::on_cpu
