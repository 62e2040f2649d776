// The host's side of a wf::map in a flat call: the checks on its arrays, and the one that gives
// wf::arg_min and wf::arg_max the indices of plain items.
#pragma once

#include <warpfold/op/indexed.hpp>
#include <warpfold/op/math_traits.hpp>
#include <warpfold/runtime/arrays/iterators.hpp>
#include <warpfold/runtime/arrays/regions.hpp>

namespace warpfold::detail {

WF_DETAIL_BEGIN_CALLERS_CODE
template <class Indexed, class F>
struct with_index {
  F function;

  template <class... Items>
  WF_INLINE Indexed operator()(decltype(Indexed::index) index, const Items&... items) {
    return {detail::convert<decltype(Indexed::value)>(function(items...)), index};
  }
};
WF_DETAIL_END_CALLERS_CODE

template <class F, class... Arrays>
inline constexpr bool calls_through_pointer<mapped<F, Arrays...>> = stl::is_pointer_v<F>;
template <class Indexed, class F, class... Arrays>
inline constexpr bool calls_through_pointer<mapped<with_index<Indexed, F>, Arrays...>> =
    stl::is_pointer_v<F>;

/// How many indices an indexed_input has room for. It is 0 for any other input.
template <class In>
inline constexpr uint64_t most_indices = 0;
template <class T, class Index, class F, class... Arrays>
inline constexpr uint64_t most_indices<mapped<with_index<indexed<T, Index>, F>, Arrays...>> =
    sizeof(Index) >= 8 ? ~uint64_t{0} : uint64_t(highest_integer<Index>()) + 1;

/// Checks each pointer of a wf::map from that Index on, since region_of leaves them out. An array
/// may be `in_place` with that output, and must lie apart from the `others`.
template <int Index = 0, class Backend, class In>
status check_mapped([[maybe_unused]] Backend& on, [[maybe_unused]] const char* name,
                    [[maybe_unused]] const In& in, [[maybe_unused]] int64_t items,
                    [[maybe_unused]] const region& in_place,
                    [[maybe_unused]] std::initializer_list<region> others) {
  if constexpr (Index < mapped_arrays<In>) {
    static_assert(!calls_through_pointer<In> || !stl::is_same_v<Backend, gpu_backend>,
                  "warpfold: a GPU cannot call a function by its address on the host; wrap it in a "
                  "functor or a device lambda");
    const auto& array = member_at<Index>(in.arrays);
    constexpr int number =
        Index - int{most_indices<In> != 0};  // the caller did not give own_indices
    const std::string own_name = "array " + std::to_string(number) + " of " + name;
    const region memory = region_of(own_name.c_str(), array, items);
    WF_DETAIL_TRY(check_regions(on, {memory}));
    WF_DETAIL_TRY(check_in_place_or_apart(memory, in_place));
    WF_DETAIL_TRY(check_apart(memory, others));
    WF_DETAIL_TRY(detail::check_mapped(on, memory.name, array, items, in_place, others));
    return detail::check_mapped<Index + 1>(on, name, in, items, in_place, others);
  } else {
    return {};
  }
}

template <class T>
inline constexpr bool is_indexed = false;
template <class T, class Index>
inline constexpr bool is_indexed<indexed<T, Index>> = true;

/// Whether the call gives Items without indices to an operator that needs them.
template <class Op, class Item, class Result>
inline constexpr bool lacks_indices = is_one_of<Op, arg_min, arg_max> && is_number<Item>;
template <class Op, class Item, class Index>
inline constexpr bool lacks_indices<Op, Item, indexed<Item, Index>> =
    is_one_of<Op, arg_min, arg_max>;

template <class Indexed, class F, class... Arrays, int... Index>
auto add_indices(const mapped<F, Arrays...>& in, stl::integer_sequence<int, Index...> /*each*/) {
  return mapped<with_index<Indexed, F>, own_indices<decltype(Indexed::index)>, Arrays...>{
      {in.function}, {{}, {member_at<Index>(in.arrays)}...}};
}

/// The input as wf::indexed items, of the type that Result is.
template <class Result, class In>
auto indexed_input(const In& in) {
  static_assert(is_indexed<Result>,
                "warpfold: wf::arg_min and wf::arg_max give a wf::indexed<T>, so the output must "
                "have that type");
  using result = stl::conditional_t<is_indexed<Result>, Result, indexed<value_of<In>>>;
  static_assert(
      holds<decltype(result::value), value_of<In>>() && is_integer<decltype(result::index)>,
      "warpfold: the wf::indexed<T, Index> must have a T that holds every item, and an integer "
      "Index");
  auto plain = detail::as_mapped(in);
  return detail::add_indices<result>(plain, array_indices<decltype(plain)>{});
}

}  // namespace warpfold::detail
