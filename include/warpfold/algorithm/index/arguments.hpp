// The options wf::by_index and wf::by_buckets, and how each comes to an order and offsets.
#pragma once

#include <memory>
#include <warpfold/algorithm/index/launch.hpp>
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

struct index_option {
  static constexpr const char* name = "the index";

  integer_list of_items;
  bool is_signed;
  int64_t bins;

  void describe(formula_call& call) const {
    call.order = vector_of(name, of_items, call.length());
    call.bins = bins;
  }

  /// Sorts `items`, or with none their positions, into the backend's scratch. Then it returns
  /// `use(sorted, offsets)`.
  template <class Backend, class Use>
  status sort(Backend& on, int64_t length, const integer_list& items, const Use& use) const {
    const int item_bytes = items.at != nullptr ? items.bytes : 4;
    const auto item_words = size_t(length * item_bytes / 4 + 1);
    const size_t words = item_words + size_t(bins) + 1;
    std::unique_ptr<uint32_t[]> on_host;
    void* memory = nullptr;
    if constexpr (driver<Backend>::runs_kernels) {
      WF_DETAIL_TRY(driver<Backend>::buckets(on, 4 * words, memory));
    } else {
      on_host.reset(new (std::nothrow) uint32_t[words]);
      memory = on_host.get();
      if (!on_host) return failure(errc::out_of_memory, "could not allocate %zu bytes", 4 * words);
    }
    const integer_list sorted{memory, item_bytes};
    const integer_list offsets = list_at(static_cast<uint32_t*>(memory) + item_words);
    WF_DETAIL_TRY(run_bucket(on, {of_items, is_signed, length, bins, items, sorted, offsets}));
    return use(sorted, offsets);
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
