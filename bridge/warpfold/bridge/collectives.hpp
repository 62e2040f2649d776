// Makes the public call that a symbol names.
#pragma once

#include <warpfold/bridge/types.hpp>
#include <warpfold/group.hpp>

namespace warpfold::detail::bridge {

template <kind Kind, int Size, int BlockSize>
WF_INLINE auto group_of([[maybe_unused]] void* handle = nullptr) {
  static_assert(Kind != kind::unknown, "warpfold: the bridge has no such group");
  if constexpr (Kind == kind::warp) {
    return this_warp<Size>();
  } else if constexpr (Kind == kind::row) {
    return this_row<Size, BlockSize>();
  } else if constexpr (Kind == kind::cluster) {
    return this_cluster();
  } else if constexpr (Kind == kind::grid) {
    return this_grid_again(grid_memory::scratch_at(handle));
  } else {
    return this_block<Size>();
  }
}

/// Making the group reads global memory, so it is done once and not in each call.
WF_INLINE void* open_grid(void* scratch) {
  this_grid(grid_memory::scratch_at(scratch));
  return scratch;
}

namespace operators {
using plus = warpfold::plus;
using times = multiplies;
using min = minimum;
using max = maximum;
using band = bit_and;
using bor = bit_or;
using bxor = bit_xor;
}  // namespace operators

struct reduce {
  template <class... Arguments>
  static WF_INLINE auto run(const Arguments&... arguments) {
    return warpfold::reduce(arguments...);
  }
};
struct inclusive {
  template <class... Arguments>
  static WF_INLINE auto run(const Arguments&... arguments) {
    return inclusive_scan(arguments...);
  }
};
struct exclusive {
  template <class... Arguments>
  static WF_INLINE auto run(const Arguments&... arguments) {
    return exclusive_scan(arguments...);
  }
};
struct each {
  template <class... Arguments>
  static WF_INLINE auto run(const Arguments&... arguments) {
    return reduce_each(arguments...);
  }
};
struct scatter {
  template <class... Arguments>
  static WF_INLINE auto run(const Arguments&... arguments) {
    return reduce_scatter(arguments...);
  }
};

/// As with a std::array, a batch is one item to the caller's operator in a reduction or a scan.
template <class Collective, class Named>
using users_item = stl::conditional_t<is_one_of<Collective, each, scatter>,
                                      typename Named::passed_number, typename Named::passed>;

template <class Collective, class Op, class Named>
struct fold {
  using passed = typename Named::passed;
  using passed_item = stl::conditional_t<is_built_in<Op>, typename Named::passed_number,
                                         users_item<Collective, Named>>;
  using item = stl::conditional_t<is_built_in<Op>, typename Named::number, passed_item>;

  static WF_INLINE item item_from(const passed_item& x) { return detail::bit_cast<item>(x); }

  template <class Group, class... Options>
  static WF_INLINE auto run(const Group& group, const passed& x, const Options&... options) {
    return to_pass(Collective::run(group, items_from(x), Op{}, options...));
  }

 private:
  static WF_INLINE auto items_from(const passed& x) {
    if constexpr (stl::is_same_v<passed, passed_item>) {
      return item_from(x);
    } else {
      return detail::make_array<item, Named::count>([&](int i) { return item_from(x.at[i]); });
    }
  }

  static WF_INLINE passed_item to_pass(const item& x) { return detail::bit_cast<passed_item>(x); }

  template <int N>
  static WF_INLINE batch<passed_item, N> to_pass(const array<item, N>& items) {
    batch<passed_item, N> results;
    WF_UNROLL
    for (int i = 0; i < N; ++i) results.at[i] = to_pass(items[i]);
    return results;
  }
};

}  // namespace warpfold::detail::bridge
