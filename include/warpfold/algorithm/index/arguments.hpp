// The options wf::by_index and wf::by_buckets, and how each comes to an order and offsets.
#pragma once

#include <warpfold/algorithm/index/launch.hpp>
#include <warpfold/algorithm/lasting_memory.hpp>
#include <warpfold/algorithm/segment_options.hpp>
#include <warpfold/runtime/arrays/call.hpp>
#include <warpfold/runtime/arrays/iterators.hpp>

namespace warpfold::detail {

template <class T>
integer_list list_at(const T* at) {
  return {const_cast<T*>(at), int{sizeof(T)}};
}

inline strided vector_of(const char* name, const integer_list& list, int64_t count) {
  return {name, list.at, size_t(list.bytes), size_t(list.bytes), 1, 1, {count}, {1}};
}

inline offset_list offsets_in(const integer_list& list, int64_t bins, int64_t length) {
  return {list.at, bins, length, list.bytes == 8 ? offset_format::int64 : offset_format::uint32,
          false};
}

/// Whether the items can go through the sort, which is much faster than to gather them singly.
template <class In>
inline constexpr bool moves_with_key = false;
template <class Item>
inline constexpr bool moves_with_key<const Item*> =
    moves_as_bytes<Item> && sizeof(Item) <= 4 && alignof(Item) >= sizeof(Item);

WF_DETAIL_BEGIN_CALLERS_CODE
template <class In>
struct gathered_input {
  using value_type = value_of<In>;

  mutable In in;
  gather_order order;

  WF_INLINE value_type operator[](int64_t position) const {
    return in[int64_t{order[uint32_t(position)]}];
  }
};
WF_DETAIL_END_CALLERS_CODE

/// Gives the problem its outputs, after the memory's `first_bytes`, and fills them.
template <class Backend>
status sort_in_scratch(Backend& on, bucket_problem& problem, lasting_memory& memory,
                       size_t first_bytes = 0) {
  const int item_bytes = problem.items.at != nullptr ? problem.items.bytes : 4;
  const size_t before_offsets = first_bytes + 4 * size_t(problem.length * item_bytes / 4 + 1);
  WF_DETAIL_TRY(memory.reserve(on, before_offsets + 4 * size_t(problem.bins + 1)));
  problem.sorted = {memory.at(first_bytes), item_bytes};
  problem.offsets = {memory.at(before_offsets), 4};
  return run_bucket(on, problem);
}

struct index_option {
  static constexpr const char* name = "the index";

  integer_list of_items;
  bool is_signed;
  int64_t bins;

  void describe(formula_call& call) const {
    call.order = vector_of(name, of_items, call.length());
    call.bins = bins;
  }

  /// With no outputs yet. With no `items`, their positions are sorted.
  bucket_problem problem(int64_t length, const integer_list& items = {}) const {
    return {of_items, is_signed, length, bins, items, {}, {}};
  }

  /// Returns `use(sorted, offsets)`.
  template <class Backend, class Use>
  status sort(Backend& on, int64_t length, const integer_list& items, const Use& use) const {
    lasting_memory memory;
    bucket_problem sorting = problem(length, items);
    WF_DETAIL_TRY(sort_in_scratch(on, sorting, memory));
    return use(sorting.sorted, sorting.offsets);
  }

  template <class Backend, class Use>
  status find_order(Backend& on, int64_t length, std::initializer_list<region> /*written*/,
                    const Use& use) const {
    return sort(on, length, {}, use);
  }
};

struct buckets_option {
  static constexpr const char* name = "the order";

  integer_list of_items, offsets;
  int64_t bins;

  void describe(formula_call& call) const {
    call.order = vector_of(name, of_items, call.length());
    call.offsets = vector_of("the offsets", offsets, bins + 1);
  }

  template <class Backend, class Use>
  status find_order(Backend& on, int64_t length, std::initializer_list<region> written,
                    const Use& use) const {
    const region read = region_of_list("the array of offsets", offsets, bins + 1);
    WF_DETAIL_TRY(check_regions(on, {read}));
    for (const region& output : written) WF_DETAIL_TRY(check_apart(output, {read}));
    WF_DETAIL_TRY(check_order(on, {of_items, uint32_t(length - 1)},
                              offsets_in(offsets, bins, length), false));
    return use(of_items, offsets);
  }
};

template <>
inline constexpr option_name name_of<index_option> = option_name::segments;
template <>
inline constexpr option_name name_of<buckets_option> = option_name::segments;

template <class Index>
index_option read_index(const Index& index, int64_t bins) {
  const auto plain = detail::unwrap_input(index);
  using integer = value_of<stl::remove_const_t<decltype(plain)>>;
  static_assert(
      stl::is_pointer_v<decltype(plain)> && is_integer<integer> && sizeof(integer) <= 8,
      "warpfold: an index is a pointer to integers, Thrust's too, or a vector's iterator");
  return {list_at(plain), is_signed_integer<integer>, bins};
}

template <bool IsWritten, class Places>
integer_list read_places(const Places& places) {
  auto plain = detail::unwrap(places);
  using integer = value_of<decltype(plain)>;
  static_assert(stl::is_pointer_v<decltype(plain)> && is_integer<integer> &&
                    (sizeof(integer) == 4 || sizeof(integer) == 8),
                "warpfold: an order and its offsets are arrays of integers of 32 or 64 bits");
  static_assert(!IsWritten || !stl::is_const_v<stl::remove_pointer_t<decltype(plain)>>,
                "warpfold: the output must point to items that can be written");
  return list_at(plain);
}

}  // namespace warpfold::detail
