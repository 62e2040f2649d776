// Sums and products on the CPU, apart from the rest so that two cores can build the extension.
#include <warpfold/scan.hpp>

#include "folds/cpu.hpp"
#include "folds/cpu_products.hpp"

namespace warpfold::python {
namespace {

using arithmetic = joined<type_list<bool, int64_t, dbldbl>, native_reals, complex_types>;

/// The commonest scans are worth the flat algorithm, whose threads read each item once.
template <class T>
bool is_plain_sum_of(const fold_call& call) {
  return call.item == dtype_of<T> && call.accumulator == call.item && call.result == call.item &&
         call.is_one_dense_line() && !call.lines.is_reverse &&
         call.lines.kind == line_kind::inclusive && !call.lines.offsets.is_given() &&
         !call.marks.array.is_given() && !call.lines.arrays[fold_operands::init].is_given();
}

/// What one thread does between two chances for Ctrl-C. A power of two, so that the batches are
/// blocks of the order and change no bit.
constexpr int64_t batch_items = 1 << 22;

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
    const int64_t last = lesser(first + batch_items, n);
    int64_t reached = first;
    if constexpr (on_cpu::scans_in_wide_runs<math, const T*, T*>) {
      reached = on_cpu::scan_wide_runs<true>(state, in + first, out + first, first, last);
    }
    on_cpu::scan_items<true>(math{}, state, item, write, reached, last);
  }
}

template <class T>
status plain_sum(cpu& on, const formula_call& lines) {
  const auto* const in = static_cast<const T*>(lines.input().data);
  auto* const out = static_cast<T*>(lines.output().data);
  const int64_t n = lines.length();
  if (on.threads() > 1 || n <= batch_items) return scan<true, void>(on, in, out, n);
  scan_in_batches(on, in, out, n);
  return {};
}

}  // namespace

status fold_sum(cpu& on, const line_set& lines, const fold_call& call) {
  if (is_plain_sum_of<float>(call)) return plain_sum<float>(on, call.lines);
  if (is_plain_sum_of<double>(call)) return plain_sum<double>(on, call.lines);
  if (is_plain_sum_of<int64_t>(call)) return plain_sum<int64_t>(on, call.lines);
  return fold_among<plus, arithmetic>(on, lines, call);
}

status fold_product(cpu& on, const line_set& lines, const fold_call& call) {
  if (call.accumulator == dtype::float32 && try_unscaled_product<float>(on, lines, call)) return {};
  if (call.accumulator == dtype::float64 && try_unscaled_product<double>(on, lines, call))
    return {};
  return fold_among<multiplies, arithmetic>(on, lines, call);
}

}  // namespace warpfold::python
