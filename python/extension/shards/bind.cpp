// _core.Shard: a range of longer sequences, which is first summarized and then folded from the
// summaries of all the shards. Both passes are ordinary calls on its aligned blocks.
#include <warpfold/algorithm/axis/lines.hpp>

#include "arrays/typed.hpp"
#include "dispatch.hpp"
#include "shards/plan.hpp"
#include "shards/tasks.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;

constexpr int64_t offsets_bytes = sizeof(mark_task::given_offsets);
static_assert(offsets_bytes % sizeof(shard_range) == 0);

class shard {
 public:
  shard(line_kind form, dtype gate, dtype item, dtype accumulator, dtype result, nb::handle gates,
        nb::handle x, int axis, bool reverse, nb::handle queue)
      : queue_(nb::borrow(queue)), kept_alive_(nb::make_tuple(gates, x)) {
    call_.operation = gates.is_none() ? fold_operation::sum : fold_operation::recurrence;
    call_.gate = gate;
    call_.item = item;
    call_.accumulator = accumulator;
    call_.result = result;
    formula_call& lines = call_.lines;
    if (!gates.is_none()) lines.declared = &recurrence_operands::declared;
    lines.kind = form;
    lines.axis = axis;
    lines.is_reverse = reverse;
    lines.arrays[main_input] = arrays_.read(gates.is_none() ? "x" : "b", x, call_.item);
    lines.arrays[recurrence_operands::a] = arrays_.read("a", gates, call_.gate);
    require(check_shapes(lines));
    for (int other = 0; other < lines.input().rank; ++other) {
      if (other != lines.axis) lines_ *= lines.input().extents[other];
      if (other > lines.axis) inner_lines_ *= lines.input().extents[other];
    }
  }

  int64_t summary_bytes(int64_t first, int64_t last) const {
    if (first < 0 || last < first || last > max_position) {
      throw std::invalid_argument("the sequence is too long");
    }
    constexpr int64_t unit = sizeof(shard_range);
    return unit +
           (block_walk(first, last).count() * lines_ * total_bytes() + unit - 1) / unit * unit;
  }

  /// Returns the bytes of scratch that the other calls need.
  int64_t locate(int64_t first, int64_t alone_items) {
    own_bytes_ = summary_bytes(first, add(first, length()));
    own_ = {first, first + length()};
    plan_ = shard_plan(own_, launches_for(alone_items));
    return scratch_bytes();
  }

  void summarize(nb::handle summary, nb::handle scratch) {
    auto* const header = static_cast<shard_range*>(memory("the summary", summary, own_bytes_));
    auto* const offsets = static_cast<int64_t*>(memory("scratch", scratch, scratch_bytes()));
    if (lines_ == 0) return;
    mark_task marks{own_, header, offsets, {}};
    std::copy(plan_.offsets().begin(), plan_.offsets().end(), marks.given_offsets.begin());

    fold_call totalling = call_;
    totalling.lines.kind = line_kind::reduce;
    totalling.result = call_.accumulator;
    dispatch(arrays_, queue_, [&](auto& on) {
      WF_DETAIL_TRY(mark_shard(on, marks, greater<int64_t>(int64_t(plan_.offsets().size()), 1)));
      for (const block_group& group : plan_.groups_to_total()) {
        fold_call part = part_of(totalling, group, offsets);
        part.lines.arrays[main_output] = rows_of(header + 1, total_bytes(), group);
        WF_DETAIL_TRY(run(on, part));
      }
      return status{};
    });
  }

  void finish(nb::handle earlier, nb::handle summaries, int count, int rank, int64_t bytes_each,
              nb::handle scratch, nb::handle initial, nb::handle out, nb::handle final,
              nb::handle merged) {
    if (rank < 0 || rank >= count || bytes_each < own_bytes_ ||
        bytes_each % sizeof(shard_range) != 0) {
      throw std::invalid_argument("the summaries have no room for this shard's");
    }
    const int64_t states_bytes = lines_ * state_bytes();
    const auto step = bytes_each / int64_t{sizeof(shard_range)};
    const bool is_reverse = call_.lines.is_reverse;
    link_arguments links{};
    links.lines = lines_;
    links.earlier = static_cast<shard_range*>(memory("the carry", earlier, sizeof(shard_range)));
    links.summaries =
        static_cast<shard_range*>(memory("summaries", summaries, count * bytes_each)) +
        (is_reverse ? (count - 1) * step : 0);
    links.summary_step = is_reverse ? -step : step;
    links.own = is_reverse ? count - 1 - rank : rank;
    links.reduces = int{!is_scan()};
    links.initial = memory("initial", initial, states_bytes, call_.accumulator);
    links.result = memory("the final state", final, states_bytes, call_.accumulator);
    links.merged =
        static_cast<shard_range*>(memory("the carry", merged, summary_bytes(0, own_.last)));
    links.summary_count = is_scan() && final.is_none() ? links.own + 1 : count;

    auto* const room = static_cast<char*>(memory("scratch", scratch, scratch_bytes()));
    const int64_t results = is_scan() ? lines_ * length() : lines_;
    void* const output = memory("out", out, results * result_bytes(), call_.result);
    if (lines_ == 0) return;
    dispatch(arrays_, queue_, [&](auto& on) {
      return is_scan() ? scan(on, links, room, output) : reduce(on, links, room, output);
    });
  }

 private:
  int64_t length() const { return call_.lines.length(); }
  bool is_scan() const { return call_.lines.kind != line_kind::reduce; }
  int64_t state_bytes() const { return int64_t(bytes_of(call_.accumulator)); }
  int64_t result_bytes() const { return int64_t(bytes_of(call_.result)); }
  int64_t total_bytes() const {
    if (call_.operation != fold_operation::recurrence) return state_bytes();
    int64_t bytes = 0;
    with_type(joined<native_reals, complex_types>{}, call_.accumulator,
              [&](auto tag) { bytes = sizeof(chained_steps<typename decltype(tag)::type>); });
    return bytes;
  }
  /// The offsets, and then the edges.
  int64_t scratch_bytes() const {
    return offsets_bytes + (plan_.right_halves() + 1) * edge_rows(true) * lines_ * state_bytes();
  }
  bool is_float_sum() const {
    const dtype type = call_.accumulator;
    return call_.operation == fold_operation::sum &&
           (type == dtype::float32 || type == dtype::float64 || is_complex_dtype(type));
  }
  int edge_rows(bool has_initial) const {
    if (!is_scan() || !is_float_sum()) return 1;
    return greater(plan_.most_blocks_before(own_.first) + int{has_initial}, 1);
  }

  /// On a GPU, offsets cost little where lines lie across the axis, or in a flat reduction.
  alone_from launches_for(int64_t alone_items) const {
    const int64_t alone = (alone_items - 1) / greater<int64_t>(lines_, 1) + 1;
    if (arrays_.device() == host_device || lines_ == 0) return {alone, alone};
    const line_set set = lines_of(call_.lines);
    const line_array& input = set.arrays[main_input];
    if (lies_across(input)) return {max_position, max_position};
    const bool is_flat = lines_ == 1 && input.along == int64_t(bytes_of(call_.item)) &&
                         call_.operation == fold_operation::sum;
    return {is_flat ? max_position : alone, alone};
  }

  /// The start of an array in C order, or null for None.
  void* memory(const char* name, nb::handle exported, int64_t bytes, dtype type = dtype::uint8) {
    const strided array = arrays_.read(name, exported, type);
    if (!array.is_given()) return nullptr;
    strided dense = array;
    dense.make_dense();
    if (array.items() * int64_t(array.item_bytes) < bytes ||
        (bytes != 0 && !coincide(array, dense))) {
      raise(failure(errc::invalid_argument, "%s must be dense, and have %" PRId64 " bytes", name,
                    bytes));
    }
    return array.data;
  }

  /// The call on some of its positions. A call by offsets is turned round in place of running in
  /// reverse, so that its segments come in the order of the blocks.
  fold_call part_of(const fold_call& whole, const block_group& group, void* offsets) const {
    fold_call part = whole;
    formula_call& lines = part.lines;
    const bool turns = lines.is_reverse && group.blocks > 1;
    const int64_t lowest = lines.is_reverse ? length() - group.end : group.begin;
    const int64_t origin = turns ? length() - 1 - group.begin : lowest;
    for (strided& array : lines.arrays) {
      if (!array.is_given()) continue;
      array.data = static_cast<char*>(array.data) + origin * array.byte_stride(int(lines.axis));
      array.extents[lines.axis] = group.end - group.begin;
      if (turns) array.strides[lines.axis] *= -1;
    }
    lines.is_reverse = lines.is_reverse && !turns;
    if (group.blocks > 1) {
      int64_t* const own = static_cast<int64_t*>(offsets) + group.first_offset;
      lines.offsets = {"offsets", own, sizeof *own, sizeof *own, 1, 1, {group.blocks + 1}, {1}};
    }
    return part;
  }

  /// An array in C order with the input's shape, but for the axis.
  strided like_input(void* data, int64_t item_bytes, int64_t positions) const {
    strided array = call_.lines.input();
    array.data = data;
    array.item_bytes = size_t(item_bytes);
    array.extents[call_.lines.axis] = positions;
    array.make_dense();
    return array;
  }

  /// The first of each block's `rows_each` rows.
  strided rows_of(void* rows, int64_t item_bytes, const block_group& group,
                  int rows_each = 1) const {
    const int64_t step = rows_each * lines_;
    void* const first = static_cast<char*>(rows) + group.first_block * step * item_bytes;
    strided array = like_input(first, item_bytes, 1);
    array.extents[call_.lines.axis] = group.blocks;
    array.strides[call_.lines.axis] = step;
    return array;
  }

  template <class Backend>
  status reduce(Backend& on, link_arguments links, char* scratch, void* out) const {
    const bool rounds = call_.result != call_.accumulator;
    links.result = rounds ? scratch + offsets_bytes : out;
    WF_DETAIL_TRY(join_summaries(on, call_, links));
    return rounds ? place_rows(on, call_, {links.result, out, lines_, lines_, 1, {}}, 1) : status{};
  }

  template <class Backend>
  status scan(Backend& on, link_arguments links, char* scratch, void* out) const {
    char* const edges = scratch + offsets_bytes;
    links.edges = edges;
    links.right_halves = plan_.right_halves();
    links.edge_rows = edge_rows(links.initial != nullptr);
    WF_DETAIL_TRY(join_summaries(on, call_, links));

    fold_call whole = call_;
    whole.lines.arrays[main_output] = like_input(out, result_bytes(), length());
    for (const block_group& group : plan_.groups_to_scan()) {
      fold_call part = part_of(whole, group, scratch);
      if (own_.first != 0 || links.initial != nullptr) {
        part.lines.arrays[fold_operands::init] =
            rows_of(edges, state_bytes(), group, links.edge_rows);
        part.lines.further_inits = {links.edge_rows - 1, lines_ * state_bytes()};
      }
      WF_DETAIL_TRY(run(on, part));
    }

    // The prefix after a right half is the next edge, and not what its own scan gave.
    if (call_.lines.kind == line_kind::exclusive || plan_.right_halves() == 0 || is_float_sum()) {
      return {};
    }
    place_arguments ends{edges + lines_ * state_bytes(), out, lines_, inner_lines_, length(), {}};
    for (int block = 0; block < plan_.right_halves(); ++block) {
      const int64_t end = plan_.start_of(block + 1);
      ends.indices[block] = call_.lines.is_reverse ? length() - end : end - 1;
    }
    return place_rows(on, call_, ends, plan_.right_halves());
  }

  nb::object queue_;
  nb::object kept_alive_;
  call_arrays arrays_;
  fold_call call_;
  int64_t lines_ = 1, inner_lines_ = 1;
  shard_range own_{};
  int64_t own_bytes_ = 0;
  shard_plan plan_;
};

/// A recurrence's summary in a pickle of version 1, as a summary of today.
nb::bytes add_exponents(const nb::bytes& first, dtype accumulator) {
  std::string summary(first.c_str(), lesser(first.size(), sizeof(shard_range)));
  with_type(joined<native_reals, complex_types>{}, accumulator, [&](auto tag) {
    using math = affine_math<typename decltype(tag)::type>;
    typename math::first_value saved{};
    for (size_t at = sizeof(shard_range); at + sizeof saved <= first.size(); at += sizeof saved) {
      hw::copy_bytes(&saved, first.c_str() + at, sizeof saved);
      const typename math::value steps = math::from_first(saved);
      summary.append(reinterpret_cast<const char*>(&steps), sizeof steps);
    }
  });
  return nb::bytes(summary.data(), summary.size());
}

}  // namespace

void bind_shards(nb::module_& module) {
  module.def("add_exponents", add_exponents);
  const auto value = nb::arg();
  const auto maybe = nb::arg().none();
  nb::class_<shard>(module, "Shard")
      .def(nb::init<line_kind, dtype, dtype, dtype, dtype, nb::handle, nb::handle, int, bool,
                    nb::handle>(),
           value, value, value, value, value, maybe, value, value, value, maybe)
      .def("summary_bytes", &shard::summary_bytes)
      .def("locate", &shard::locate)
      .def("summarize", &shard::summarize)
      .def("finish", &shard::finish, maybe, value, value, value, value, value, maybe, value, maybe,
           maybe)
      .def_prop_ro_static("edges_offset", [](nb::handle /*type*/) { return offsets_bytes; });
}

}  // namespace warpfold::python
