// wf::arg_min and wf::arg_max over a whole piece. Their order cannot show, so the warp finds the
// best value first, and then its lowest index. That takes a quarter of the operator's instructions.
#pragma once

#include <warpfold/group/lanes.hpp>
#include <warpfold/op/indexed.hpp>
#include <warpfold/tile/mapped_piece.hpp>

namespace warpfold::detail {

/// The plain Math that compares values as Math does, or none.
template <class Math, class = void>
struct ranking_of {
  using type = none;
};
template <class Op, class T, class Index>
struct ranking_of<callers_math<Op, indexed<T, Index>>,
                  stl::enable_if_t<is_one_of<Op, arg_min, arg_max> &&
                                   (is_real<T> || is_integer<T>) && is_integer<Index>>> {
  using type = plain_math<stl::is_same_v<Op, arg_max> ? operation::maximum : operation::minimum, T>;
};

template <class Piece>
inline constexpr bool counts_positions = false;
template <class Layout, class F, class Index, class... Arrays, class Indices>
inline constexpr bool
    counts_positions<mapped_piece<Layout, mapped<F, own_indices<Index>, Arrays...>, Indices>> =
        true;

/// For a whole warp. False if the piece has a NaN: those all tie, though their keys differ.
template <class Math, class Piece>
WF_INLINE bool find_extreme(const Piece& in, int lane, typename Math::value& found) {
  using ranking = typename ranking_of<Math>::type;
  using number = typename ranking::accumulator;
  using index_type = decltype(found.index);
  // An item's own index follows from its position, which is a constant and never 64 bits wide.
  constexpr bool by_position = counts_positions<Piece>;
  using lowest = plain_math<operation::minimum, stl::conditional_t<by_position, int, index_type>>;
  constexpr int batch = lesser(+Piece::run_items, 16);

  [[maybe_unused]] cursor_for<Piece> cursor{in, lane};
  auto best = ranking::identity();
  auto where = lowest::identity();
  WF_UNROLL
  for (int first = 0; first < Piece::run_items; first += batch) {
    array<decltype(best), batch> keys;
    array<decltype(where), batch> indices;
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      typename Math::value item;
      if constexpr (is_unbuffered<Piece>) {
        item = in.at((first + i) * hw::warp_size + lane);  // neighbouring lanes read neighbours
      } else {
        item = cursor.read(first + i);
      }
      keys[i] = ranking::lift(item.value);
      if constexpr (by_position) {
        indices[i] = Piece::direction * (first + i);
      } else {
        indices[i] = lowest::lift(item.index);
      }
    }
    const auto earlier = best;
    best = ranking::combine(best, tree_of_array(ranking{}, keys, all_valid{}));
    if (best != earlier) where = lowest::identity();
    WF_UNROLL
    for (int i = 0; i < batch; ++i) {
      if (keys[i] == best) where = lowest::combine(where, indices[i]);
    }
  }
  if constexpr (by_position) where += Piece::direction * lane * Piece::run_items;
  const lanes<> warp{lane};
  const auto best_of_all = reduce_members(warp, ranking{}, best, all_valid{});
  where =
      reduce_members(warp, lowest{}, best == best_of_all ? where : lowest::identity(), all_valid{});
  found = {ranking::template result<number>(best_of_all), index_type(where)};
  if constexpr (by_position) found.index = index_type(in.first_index + where);
  if constexpr (is_real<number>) {
    const auto value = detail::convert<native_real<number>>(found.value);
    return value == value;  // NOLINT(misc-redundant-expression)
  } else {
    return true;
  }
}

}  // namespace warpfold::detail
