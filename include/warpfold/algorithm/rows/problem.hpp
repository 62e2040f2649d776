// A checked call of a row formula, as its planner and wf::cpu see it.
#pragma once

#include <cstring>
#include <warpfold/algorithm/rows/job.hpp>
#include <warpfold/runtime/arrays/call.hpp>
#include <warpfold/runtime/tables/call_class.hpp>

namespace warpfold::detail {

/// After any change to the dimensions.
inline void find_divisors(row_operands& operands) {
  if (operands.rows == 0 || operands.rows >> 31 != 0) return;
  for (int i = 0; i + 1 < operands.dimensions; ++i) {
    operands.divisors[i] = divisor_of(operands.extents[i]);
  }
}

struct row_problem {
  row_needs needs;
  size_t item_bytes, result_bytes, weight_bytes;
  row_operands operands{};
  int inputs = 0;          ///< the arrays per item that are given and read
  int column_sums = 0;     ///< all the outputs per column if any is given, or else 0
  bool is_aligned = true;  ///< whether every row that moves in chunks is a whole number of them
  bool is_dense = true;    ///< whether the items of every such row are neighbours
  bool has_addend = false;
  /// Whether in some array a row is nearer to its neighbour than its items are to each other.
  bool lies_across = false;
  call_class calls;  ///< in the tuning tables

  /// `weight_size` is that of the kernel's Weight, which counts even if no weight is given.
  row_problem(const formula_call& call, const row_needs& of_formula, size_t weight_size,
              tuned_type type)
      : needs(of_formula),
        item_bytes(call.input().item_bytes),
        result_bytes(needs.writes_items ? call.output().item_bytes : item_bytes),
        weight_bytes(weight_size) {
    describe_line(call, operands);
    describe_dimensions(call);

    bool is_usual = operands.dimensions == 1 && result_bytes == item_bytes;
    for (int k = 0; k < max_operands; ++k) {
      const operand& declared = call.declared->arrays[k];
      operands.arrays[k].absent = declared.absent;
      if (!call.arrays[k].is_given() || declared.scope == per::line) continue;
      const bool is_whole_chunks = describe_rows(call.arrays[k], operands.arrays[k]);
      if (declared.scope == per::column && declared.is_written) {
        column_sums = needs.column_results;
        continue;
      }
      is_aligned = is_aligned && is_whole_chunks;
      is_dense = is_dense && operands.arrays[k].along == int64_t(call.arrays[k].item_bytes);
      if (declared.scope != per::item) continue;
      inputs += int{!declared.is_written};
      has_addend = has_addend || declared.is_optional;
      is_usual = is_usual && !declared.is_optional && operands.arrays[k].along == int(item_bytes);
    }
    lies_across = lies_across && !is_dense;
    // Tables know dense rows with no addend. A norm has a weight of the items' type, and backward
    // it gives the weight's gradient.
    const bool has_usual_weights = operands.arrays[first_weight].is_given() &&
                                   weight_bytes == item_bytes &&
                                   column_sums == needs.column_results;
    if (is_usual && (needs.weights == 0 || has_usual_weights)) {
      calls = {tuned_kernel::rows, operation_named(call.declared->name), type,
               is_aligned ? tuned_layout::aligned : tuned_layout::unaligned};
    }
  }

  int64_t chunks() const {
    return (operands.length * int64_t(item_bytes) - 1) / hw::chunk_bytes + 1;
  }
  int64_t accumulator_bytes() const { return int64_t(greater(result_bytes, sizeof(float))); }
  int64_t bytes_of_item(int k) const {
    return int64_t(k == main_output ? result_bytes : item_bytes);
  }
  int64_t rows_abreast() const { return operands.extents[0]; }
  bool writes_dense() const { return operands.arrays[main_output].along == int64_t(result_bytes); }
  bool widens() const { return result_bytes > item_bytes; }
  /// In the shared memory of the kernel for long rows: the inputs, and the halves of kept terms.
  int buffers() const { return inputs + int{needs.keeps_terms && item_bytes == 2 && !widens()}; }
  /// The fewest rows of a band whose partials take no more than a third of their bytes.
  int least_band_rows() const {
    const int64_t partials = column_sums * chunks() * hw::chunk_bytes * accumulator_bytes();
    const auto row = operands.length * int64_t(item_bytes * item_bytes);
    return power_of_two_from(int((3 * partials + row - 1) / row));
  }

  /// The first of a backward pass's two steps, which needs no addend and writes no column.
  row_problem measuring() const {
    row_problem step = *this;
    step.needs.column_results = step.column_sums = 0;
    if (has_addend) {
      step.operands.arrays[hw::highest_bit(needs.inputs)].origin = 0;
      --step.inputs;
    }
    return step;
  }

 private:
  /// The axis along which that array's rows are nearest, if they are nearer than its items. Or -1.
  static int axis_across(const formula_call& call, int k) {
    const strided& array = call.arrays[k];
    if (!array.is_given() || call.declared->arrays[k].scope != per::item) return -1;
    int nearest = -1;
    int64_t least = magnitude(array.byte_stride(int(call.axis)));
    for (int axis = 0; axis < array.rank; ++axis) {
      const int64_t stride = magnitude(array.byte_stride(axis));
      if (stride == 0 || stride >= least) continue;
      nearest = axis;
      least = stride;
    }
    return nearest;
  }

  /// Rows that are near in memory become neighbours, the output's first. But a sum down a column
  /// shows the order of the rows, so there they keep that of their indices.
  void describe_dimensions(const formula_call& call) {
    operands.rows = 1;
    unsigned added = 1U << call.axis;
    const auto add_axis = [&](int axis) {
      if (axis < 0 || is_in(added, axis)) return;
      added |= 1U << axis;
      operands.rows *= call.input().extents[axis];
      add_dimension(operands, call, axis);
    };
    for (int turn = 0; turn < max_operands; ++turn) {
      const int axis = axis_across(call, turn < 2 ? 1 - turn : turn);
      lies_across = lies_across || axis >= 0;
      if (needs.column_results == 0) add_axis(axis);
    }
    for (int axis = call.input().rank - 1; axis >= 0; --axis) add_axis(axis);
    operands.dimensions = greater(operands.dimensions, 1);
    find_divisors(operands);
  }

  /// Returns whether every row is dense, and starts and ends a chunk.
  bool describe_rows(const strided& array, row_array& rows) const {
    const auto bytes = int64_t(array.item_bytes);
    if (operands.length == 1) rows.along = bytes;
    const byte_span span = span_of(array);
    rows.begin = span.begin;
    rows.end = span.end;
    uint64_t offsets = rows.origin;
    for (int i = 0; i < operands.dimensions; ++i) offsets |= uint64_t(rows.across[i]);
    rows.starts_chunks = rows.along == bytes && offsets % hw::chunk_bytes == 0;
    constexpr int quad_items = short_row_job::quad_items;
    const bool has_no_gaps = rows.across[0] == operands.length * bytes;
    rows.is_in_quads =
        rows.along == bytes && (has_no_gaps || (operands.length % quad_items == 0 &&
                                                rows.across[0] % (quad_items * bytes) == 0));
    return rows.starts_chunks && operands.length * bytes % hw::chunk_bytes == 0;
  }

  static tuned_operation operation_named(const char* name) {
    auto which = int(tuned_operation::rms_norm);
    for (const char* tuned :
         {"rms_norm", "layer_norm", "softmax", "log_softmax", "rms_norm_backward",
          "layer_norm_backward", "softmax_backward", "log_softmax_backward"}) {
      if (std::strcmp(name, tuned) == 0) return tuned_operation(which);
      ++which;
    }
    return tuned_operation::none;
  }
};

/// All the checks. Rows of no items have no statistics, and nothing else to write.
template <class Backend>
status check_rows(Backend& on, formula_call& call) {
  WF_DETAIL_TRY(check_call(call));
  if (call.length() == 0 && call.declared->outputs(per::line) != 0) {
    return failure(errc::invalid_argument, "the rows of %s have no items", call.input().name);
  }
  return check_reachable(on, call);
}

}  // namespace warpfold::detail
