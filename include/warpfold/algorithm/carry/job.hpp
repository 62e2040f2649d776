// A checked call that continues a summary, as every backend receives it.
#pragma once

#include <warpfold/order/summary.hpp>
#include <warpfold/tile/job.hpp>

namespace warpfold::detail {

enum class fold_kind : uint8_t { inclusive_scan, exclusive_scan, reduce };

/// Where a scan's total or a reduction's result goes, if it is wanted.
template <class Result>
struct final_fold {
  Result at;
  bool is_wanted;
  bool is_tree;

  /// `left` has the blocks of the first `length` items.
  template <class Math, class Value>
  WF_INLINE void write(const Math& math, const prefix<Value>& start, const Value* left,
                       int64_t length) const {
    if (!is_wanted) return;
    const prefix<Value> all = is_tree ? fold_reduction(math, start, left, length)
                                      : fold_as_scan(math, start, left, length);
    write_item(at, 0, Math::template result<buffered_type<Result, Math>>(all.folded));
  }
};

/// The items stand from `begin` on in a longer sequence, counted in the direction of the call.
/// `carried` covers that from `first` up to `begin`, and afterwards up to end(). A scan, and a
/// final fold, need `first` to be 0. A reduction's Out is none.
template <fold_kind Kind, class Sequence, class Out, class Result>
struct carried_job {
  using sequence_type = Sequence;
  using output_type = Out;
  using value = typename Sequence::value;
  static constexpr bool is_scan = Kind != fold_kind::reduce;
  static constexpr bool is_inclusive = Kind == fold_kind::inclusive_scan;
  static constexpr bool has_total = false;  ///< for scan_piece, since `ending` writes it

  int64_t begin;
  Out out;
  Sequence items;
  int64_t first;
  summary<value>* carried;
  final_fold<Result> ending;

  WF_INLINE int64_t end() const { return begin + items.capacity; }
  WF_INLINE int64_t covers_from() const { return is_scan ? 0 : first; }
  WF_INLINE void write_total(const value& /*folded*/) const {}
  WF_INLINE void write_for_no_items() const {}
};

}  // namespace warpfold::detail
