// A reduction's backward call on a team of threads.
//
// A thread takes a patch of the output's three innermost dimensions. It gives every item there a
// copy of all that it reads, so that a formula is one plain loop.
#pragma once

#include <warpfold/algorithm/axis/backward/cpu_arrays.hpp>
#include <warpfold/algorithm/axis/backward/spread_plan.hpp>

namespace warpfold::detail::on_cpu {

template <class Formula>
void spread_patch(backward_patch& given, int count, double scalar) {
  using acc = typename Formula::accumulator;
  using summary = typename Formula::summary_type;
  with_vectors_if_real<acc>([count, scalar, &patch = given] {
    WF_INDEPENDENT
    for (int64_t i = 0; i < count; ++i) {
      summary summed_up{};
      if constexpr (is_given<summary>) summed_up = patch.get<summary>(Formula::summary, i);
      const auto shared = Formula::prepare(patch.get<acc>(Formula::gradient, i), summed_up,
                                           patch.get<double>(backward_patch::lengths, i), scalar);
      patch.set(Formula::out, i,
                Formula::result(shared, patch.get<acc>(Formula::x, i),
                                patch.get<int64_t>(backward_patch::positions, i)));
    }
  });
}

class spreader {
 public:
  using patch_loop = void (*)(backward_patch& patch, int count, double scalar);

  spreader(const spread_slice& slice, const spread_facts& facts, const backward_formats& formats,
           patch_loop loop)
      : call_(slice.call),
        facts_(facts),
        formats_(formats),
        loop_(loop),
        layout_(slice, facts),
        finder_(call_.finder()) {
    int64_t room = backward_patch_items;
    for (int i = 0; i < max_rank; ++i) {
      sides_[i] = i < patch_sides ? lesser(layout_.extents[i], room) : 1;
      room /= sides_[i];
      patches_ *= ceiling_of(layout_.extents[i], sides_[i]);
    }
  }

  status run(team& workers) const {
    return share_tasks(workers, patches_, call_.output().items(),
                       [this](backward_patch& patch, int64_t number) { take(patch, number); });
  }

 private:
  using operands = backward_operands;
  static constexpr int patch_sides = 3;
  using side_counts = array<int64_t, patch_sides>;

  /// A box of items, and the strides that the patch has for them.
  struct region {
    spread_place corner;
    side_counts counts, pitches;
    int64_t first;
  };

  void take(backward_patch& patch, int64_t number) const {
    region all{layout_.origin, {}, {}, 0};
    int count = 1;
    for (int i = 0; i < max_rank && (i < patch_sides || number != 0); ++i) {
      const int64_t along = ceiling_of(layout_.extents[i], sides_[i]);
      const int64_t first = number % along * sides_[i];
      number /= along;
      all.corner = all.corner.after(first, layout_.steps[i]);
      if (i >= patch_sides) continue;
      all.counts[i] = lesser(sides_[i], layout_.extents[i] - first);
      all.pitches[i] = count;
      count *= int(all.counts[i]);
    }

    if (facts_.reads_items) {
      patch.read(operands::x, formats_[operands::x], count,
                 [&](char* to) { copy(operands::x, all, to); });
    }
    patch.read(operands::gradient, formats_[operands::gradient], count,
               [&](char* to) { read_sequences(patch, all, to); });
    if (facts_.sees_positions) write_positions(patch, all);
    loop_(patch, count, call_.scalars[0]);
    copy(operands::out, all, patch.results(formats_[operands::out], count));
  }

  void copy(int k, const region& part, char* staged) const {
    const auto bytes = int(call_.arrays[k].item_bytes);
    char* const stored = hw::global_pointer<char>(part.corner.address(k));
    staged += part.first * bytes;
    array<copied_side, patch_sides> sides{};
    for (int i = 0; i < patch_sides; ++i) {
      sides[i] = {part.counts[i], layout_.steps[i].bytes[k], part.pitches[i] * bytes};
      if (k == operands::out) std::swap(sides[i].from, sides[i].to);
    }
    k == operands::out ? copy_items(staged, stored, sides, bytes)
                       : copy_items(stored, staged, sides, bytes);
  }

  /// Calls `visit(its place in the patch, its steps along the sides)` for each item.
  template <class Visit>
  static void for_each_item(const region& part, const Visit& visit) {
    for (int64_t z = 0; z < part.counts[2]; ++z) {
      for (int64_t y = 0; y < part.counts[1]; ++y) {
        const int64_t row = part.first + z * part.pitches[2] + y * part.pitches[1];
        for (int64_t x = 0; x < part.counts[0]; ++x) visit(row + x, side_counts{{x, y, z}});
      }
    }
  }

  void write_positions(backward_patch& patch, const region& all) const {
    const side_counts steps{
        {layout_.steps[0].position, layout_.steps[1].position, layout_.steps[2].position}};
    for_each_item(all, [&, first = all.corner.position](int64_t i, const side_counts& at) {
      patch.set(backward_patch::positions, i,
                first + at[0] * steps[0] + at[1] * steps[1] + at[2] * steps[2]);
    });
  }

  void read_sequences(backward_patch& patch, const region& all, char* gradients) const {
    int side = 0;
    while (side < patch_sides && layout_.steps[side].position == 0) ++side;
    found_segment segment =
        call_.is_divided() ? segment_at(all.corner.position, {-1, 0, 0}) : finder_.numbered(0);
    if (!call_.is_divided() || side == patch_sides) {
      read_sequence(patch, all, segment, gradients);
      return;
    }
    region part = all;
    for (int64_t left = all.counts[side];;) {
      part.counts[side] = lesser(left, segment.end - part.corner.position);
      read_sequence(patch, part, segment, gradients);
      left -= part.counts[side];
      if (left == 0) return;
      part.corner.position += part.counts[side];
      part.first += part.counts[side] * part.pitches[side];
      segment = segment_at(part.corner.position, segment);
    }
  }

  found_segment segment_at(int64_t position, const found_segment& before) const {
    if (call_.has_bins())
      return {int64_t(call_.marks_to_read().at(position)), position, position + 1};
    const found_segment next = finder_.numbered(before.number + 1);
    return next.has(position) ? next : finder_.find(position);
  }

  /// An item that is in no bin has a gradient of 0.
  void read_sequence(backward_patch& patch, region part, const found_segment& segment,
                     char* gradients) const {
    const bool exists = uint64_t(segment.number) < uint64_t(finder_.offsets.segments);
    const found_segment whole =
        call_.has_bins() && exists ? finder_.numbered(segment.number) : segment;
    const auto length = double(whole.end - whole.begin);
    for_each_item(part, [&](int64_t i, const side_counts& /*at*/) {
      patch.set(backward_patch::lengths, i, length);
    });
    if (!exists) {
      const size_t bytes = call_.gradient().item_bytes;
      for_each_item(part, [&](int64_t i, const side_counts& /*at*/) {
        std::memset(gradients + size_t(i) * bytes, 0, bytes);
      });
      return;
    }
    part.corner = part.corner.after(segment.number, layout_.to_next_segment);
    copy(operands::gradient, part, gradients);
    if (call_.arrays[operands::summary].is_given()) {
      copy(operands::summary, part, patch.memory[operands::summary]);
    }
  }

  const backward_call& call_;
  spread_facts facts_;
  const backward_formats& formats_;
  patch_loop loop_;
  spread_layout layout_;
  segment_finder finder_;
  int64_t sides_[max_rank] = {};
  int64_t patches_ = 1;
};

template <class Formula>
status summarize(team& workers, const formula_call& call, const item_format& of_items) {
  using summarizer = typename Formula::summarizer;
  using math = typename summarizer::math;
  using form = line_form<summarizer, line_kind::reduce, typename Formula::accumulator,
                         typename Formula::summary_type>;
  const line_set lines = lines_of(call);
  const auto formula = summarizer::of(call.scalars[0]);
  line_access access = access_for<form>(lines, formula);
  access.formats[main_input] = of_items;
  return fold_lines<false>(workers, lines, line_kind::reduce, access, {math::identity(), true},
                           math{});
}

/// Runs a checked call that has something to write.
template <class Formula>
status spread(team& workers, const backward_call& call, const backward_formats& formats) {
  static_assert(sizeof(typename Formula::summary_type) <= backward_patch::widest);
  const spread_facts facts = spread_facts_of<Formula>(call);
  const spread_slices slices(call, facts.summary_bytes, false);
  call_memory summaries;
  WF_DETAIL_TRY(summaries.reserve(slices.memory_bytes()));
  return slices.for_each(summaries.data(), [&](const spread_slice& slice) -> status {
    if constexpr (is_given<typename Formula::summarizer>) {
      if (facts.summary_bytes != 0) {
        WF_DETAIL_TRY(summarize<Formula>(workers, slice.summing(), formats[Formula::x]));
      }
    }
    return spreader(slice, facts, formats, spread_patch<Formula>).run(workers);
  });
}

}  // namespace warpfold::detail::on_cpu
