// Sums and products on the CPU, apart from the rest so that two cores can build the extension.
#include <utility>
#include <vector>
#include <warpfold/reduce.hpp>
#include <warpfold/scan.hpp>

#include "folds/cpu.hpp"

namespace warpfold::python {
namespace {

using arithmetic = joined<type_list<bool, int64_t, dbldbl>, native_reals, complex_types>;

/// The commonest sums are worth compiling for their own types.
template <class T>
bool is_plain_sum_of(const fold_call& call) {
  return call.item == dtype_of<T> && call.accumulator == call.item && call.result == call.item &&
         call.is_one_dense_line() && !call.lines.is_reverse &&
         call.lines.kind != line_kind::exclusive && !call.lines.offsets.is_given() &&
         !call.marks.array.is_given() && !call.lines.arrays[fold_operands::init].is_given();
}

/// What one thread does between two chances for Ctrl-C. A power of two, so that the batches are
/// blocks of the order and change no bit.
constexpr int64_t batch_items = 1 << 22;

template <class T>
status reduce_in_batches(cpu& on, const T* in, T* out, int64_t n) {
  int64_t each = batch_items;
  while (each < batch_items * on.threads()) each *= 2;
  if (n <= each) return reduce_array<void>(on, in, out, n);
  std::vector<T> totals;
  for (int64_t first = 0; first < n; first += each) {
    driver<cpu>::team(on).check_in();
    WF_DETAIL_TRY(
        reduce_array<void>(on, in + first, &totals.emplace_back(), lesser(each, n - first)));
  }
  return reduce_array<void>(on, std::as_const(totals).data(), out, int64_t(totals.size()));
}

/// For one thread. Several check in by themselves, at each tile.
template <class T>
[[gnu::flatten]] void scan_in_batches(cpu& on, const T* in, T* out, int64_t n) {
  using math = math_for<plus, T>;
  on_cpu::scan_state<math> state(bare_start<math>());
  const auto item = [in](int64_t position) { return math::lift(in[position]); };
  const auto write = [out](int64_t position, const typename math::value& folded) {
    out[position] = math::template result<T>(folded);
  };
  for (int64_t first = 0; first < n; first += batch_items) {
    driver<cpu>::team(on).check_in();
    on_cpu::scan_items<true>(math{}, state, item, write, first, lesser(first + batch_items, n));
  }
}

template <class T>
status plain_sum(cpu& on, const formula_call& lines) {
  const auto* const in = static_cast<const T*>(lines.input().data);
  auto* const out = static_cast<T*>(lines.output().data);
  const int64_t n = lines.length();
  if (lines.kind == line_kind::reduce) return reduce_in_batches(on, in, out, n);
  if (on.threads() > 1 || n <= batch_items) return scan<true, void>(on, in, out, n);
  scan_in_batches(on, in, out, n);
  return {};
}

}  // namespace

status fold_sum(cpu& on, const typed_lines& lines) {
  const fold_call& call = *lines.call;
  if (is_plain_sum_of<float>(call)) return plain_sum<float>(on, call.lines);
  if (is_plain_sum_of<double>(call)) return plain_sum<double>(on, call.lines);
  if (is_plain_sum_of<int64_t>(call)) return plain_sum<int64_t>(on, call.lines);
  return fold_among<plus, arithmetic>(on, lines);
}

status fold_product(cpu& on, const typed_lines& lines) {
  return fold_among<multiplies, arithmetic>(on, lines);
}

}  // namespace warpfold::python
