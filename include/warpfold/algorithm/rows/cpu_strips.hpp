// Strips of a row, as accumulators. Only their codecs know an item's type, so each further type
// costs little to compile.
#pragma once

#include <warpfold/algorithm/rows/job.hpp>
#include <warpfold/runtime/cpu/watcher.hpp>

namespace warpfold::detail::on_cpu {

constexpr int strip_items = 256;

/// Reads and writes one type of item.
template <class Acc>
struct strip_codec {
  void (*read)(uintptr_t first, int64_t stride, int count, Acc* to);
  void (*write)(uintptr_t first, int64_t stride, int count, const Acc* from);

  template <class T>
  static strip_codec of() {
    return {[](uintptr_t first, int64_t stride, int count, Acc* to) {
              for (int i = 0; i < count; ++i, first += uintptr_t(stride)) {
                to[i] = detail::convert<Acc>(load_item<T>(first));
              }
            },
            [](uintptr_t first, int64_t stride, int count, const Acc* from) {
              for (int i = 0; i < count; ++i, first += uintptr_t(stride)) {
                store_item<T>(first, detail::convert<T>(from[i]));
              }
            }};
  }
};

template <class Acc>
struct row_codecs {
  strip_codec<Acc> item, result, weight;
};

/// Up to strip_items columns of one row of every array.
template <class Formula>
class row_strip {
 public:
  using acc = typename Formula::accumulator;

  row_strip(const row_operands& operands, const row_codecs<acc>& codecs, pacer pace)
      : operands_(operands), codecs_(codecs), pace_(pace) {
    for (int k = first_weight; k < first_weight + needs.weights; ++k) {
      for (int i = 0; i < strip_items; ++i) values(k)[i] = operands.arrays[k].absent;
    }
  }

  int size() const { return size_; }
  row_item<acc> operator[](int i) const { return {values_ + i, strip_items, first_ + i}; }
  whole_row<acc> row() const { return {operands_.length, operands_.scalars, starts_.at}; }

  /// Does nothing if the strip is there already.
  void load(int64_t row, int64_t first, int most = strip_items) {
    if (row == row_ && first == first_) return;
    pace_.step();
    const bool moves_along = first != first_;
    if (row != row_) starts_ = operands_.starts_of(row, all_operands<Formula>{});
    row_ = row;
    first_ = first;
    size_ = int(lesser<int64_t>(operands_.length - first, most));
    read(codecs_.item, operands_in<needs.inputs>{});
    if (moves_along) read(codecs_.weight, operands_in<Formula::declared.inputs(per::column)>{});
    if (has(Formula::rounded_sum)) {
      add_addend(values(main_input));
      const auto as_items = reinterpret_cast<uintptr_t>(values(Formula::rounded_sum));
      codecs_.item.write(as_items, sizeof(acc), size_, values(main_input));
      codecs_.item.read(as_items, sizeof(acc), size_, values(main_input));
    }
  }

  void write_results(const Formula& statistics) {
    acc results[strip_items];
    for (int i = 0; i < size_; ++i) results[i] = statistics.result((*this)[i]);
    if (has(Formula::rounded_sum)) {
      codecs_.item.write(address(Formula::rounded_sum), along(Formula::rounded_sum), size_,
                         values(main_input));
    } else if (has(Formula::addend)) {
      add_addend(results);
    }
    codecs_.result.write(address(main_output), along(main_output), size_, results);
  }

 private:
  static constexpr row_needs needs = needs_of<Formula>;
  static constexpr int count = Formula::declared.count();

  bool has(int k) const { return k >= 0 && operands_.arrays[k].is_given(); }
  acc* values(int k) { return values_ + k * strip_items; }

  uintptr_t address(int k) const { return starts_[k] + uintptr_t(first_ * along(k)); }
  int64_t along(int k) const { return operands_.arrays[k].along; }

  template <int... K>
  void read([[maybe_unused]] const strip_codec<acc>& codec, operand_list<K...> /*arrays*/) {
    ((has(K) ? codec.read(address(K), along(K), size_, values(K)) : void()), ...);
  }
  void add_addend(acc* to) {
    for (int i = 0; i < size_; ++i) to[i] = hw::add(to[i], values(Formula::addend)[i]);
  }

  const row_operands& operands_;
  row_codecs<acc> codecs_;
  pacer pace_;
  array<uintptr_t, count> starts_{};
  int64_t row_ = -1, first_ = -1;
  int size_ = 0;
  acc values_[count * strip_items] = {};
};

}  // namespace warpfold::detail::on_cpu
