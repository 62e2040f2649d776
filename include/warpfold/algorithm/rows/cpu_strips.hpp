// Strips of a row, as accumulators. This is all of wf::cpu's row functions that knows an item's
// type, so each further type costs little to compile.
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
  size_t item_bytes;
};

template <class T>
void read_strip(uintptr_t first, int64_t stride, int count, native_real<T>* to) {
  for (int i = 0; i < count; ++i) {
    unsigned_like<T> bits;
    hw::load(bits, hw::global_pointer<void>(first + uintptr_t(i * stride)));
    if constexpr (stl::is_same_v<T, __half>) {
      to[i] = hw::half_to_float(bits);
    } else if constexpr (stl::is_same_v<T, __nv_bfloat16>) {
      to[i] = hw::bfloat_to_float(bits);
    } else {
      to[i] = detail::bit_cast<T>(bits);
    }
  }
}

template <class T>
void write_strip(uintptr_t first, int64_t stride, int count, const native_real<T>* from) {
  for (int i = 0; i < count; ++i) {
    hw::store(hw::global_pointer<void>(first + uintptr_t(i * stride)),
              detail::bit_cast<unsigned_like<T>>(detail::convert<T>(from[i])));
  }
}

template <class T>
constexpr strip_codec<native_real<T>> codec_of() {
  return {read_strip<T>, write_strip<T>, sizeof(T)};
}

/// Up to strip_items columns of one row of every array.
template <class Acc>
class row_strip {
 public:
  row_strip(const row_arrays& arrays, bool is_backward, const strip_codec<Acc>& items,
            const strip_codec<Acc>& weights, pacer pace)
      : arrays_(arrays), is_backward_(is_backward), items_(items), weights_(weights), pace_(pace) {
    for (Acc& weight : weight_) weight = 1;
    for (Acc& bias : bias_) bias = -Acc{0};
  }

  int size() const { return size_; }
  row_item<Acc> operator[](int i) const { return {x_[i], gradient_[i], weight_[i], bias_[i]}; }

  /// Does nothing if the strip is there already.
  void load(int64_t row, int64_t first, int most = strip_items) {
    if (row == row_ && first == first_) return;
    pace_.step();
    const bool has_weights = first == first_;
    if (row != row_) starts_ = row_starts(arrays_, row);
    row_ = row;
    first_ = first;
    size_ = int(lesser<int64_t>(arrays_.width - first, most));
    read(items_, arrays_.in, starts_.in, x_);
    read(items_, arrays_.gradient, starts_.gradient, gradient_);
    read(items_, arrays_.residual, starts_.residual, residual_);
    if (arrays_.sum.is_given()) add_residual_and_round();
    if (has_weights) return;
    read(weights_, arrays_.weight, arrays_.weight.address, weight_);
    read(weights_, arrays_.bias, arrays_.bias.address, bias_);
  }

  void store(Acc* results) const {
    if (is_backward_ && arrays_.residual.is_given()) add_residual(results);
    write(items_, arrays_.sum, starts_.sum, x_);
    write(items_, arrays_.out, starts_.out, results);
  }

 private:
  uintptr_t at(const row_array& array, uintptr_t start) const {
    return start + uintptr_t(first_ * array.item_stride);
  }
  void read(const strip_codec<Acc>& codec, const row_array& array, uintptr_t start, Acc* to) const {
    if (array.is_given()) codec.read(at(array, start), array.item_stride, size_, to);
  }
  void write(const strip_codec<Acc>& codec, const row_array& array, uintptr_t start,
             const Acc* from) const {
    if (array.is_given()) codec.write(at(array, start), array.item_stride, size_, from);
  }

  void add_residual(Acc* to) const {
    for (int i = 0; i < size_; ++i) to[i] = hw::add(to[i], residual_[i]);
  }
  void add_residual_and_round() {
    add_residual(x_);
    const auto as_items = reinterpret_cast<uintptr_t>(residual_);
    items_.write(as_items, int64_t(items_.item_bytes), size_, x_);
    items_.read(as_items, int64_t(items_.item_bytes), size_, x_);
  }

  const row_arrays& arrays_;
  bool is_backward_;
  strip_codec<Acc> items_, weights_;
  pacer pace_;
  row_starts starts_{};
  int64_t row_ = -1, first_ = -1;
  int size_ = 0;
  Acc x_[strip_items] = {}, gradient_[strip_items] = {}, residual_[strip_items] = {};
  Acc weight_[strip_items], bias_[strip_items];
};

}  // namespace warpfold::detail::on_cpu
