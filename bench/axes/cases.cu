// The cases along an axis: every job, its types and its shapes.
#include <memory>
#include <string>
#include <vector>

#include "axes/trial.cuh"
#include "harness/copy.cuh"

namespace bench::axes {
namespace {

using bf16 = __nv_bfloat16;

constexpr std::int64_t two_to(int power) { return std::int64_t{1} << power; }

struct layout {
  std::vector<std::int64_t> extents;
  std::size_t axis;
  std::int64_t segments = 1;

  box merged() const {
    box shape{1, extents[axis], 1};
    for (std::size_t i = 0; i < axis; ++i) shape.outer *= extents[i];
    for (std::size_t i = axis + 1; i < extents.size(); ++i) shape.inner *= extents[i];
    return shape;
  }

  /// Such as sweep_8192x8192_axis0, from which runner/sweep_plot.py reads the shape.
  std::string name(std::string job) const {
    for (std::size_t i = 0; i < extents.size(); ++i) {
      job += (i == 0 ? "_" : "x") + std::to_string(extents[i]);
    }
    job += "_axis" + std::to_string(axis);
    return segments > 1 ? job + "_in" + std::to_string(segments) : job;
  }
};

template <class Recipe>
trial_factory trials_of(call timed, box shape, std::int64_t segments) {
  return [=](std::int64_t /*items*/, void* stream) {
    return std::make_unique<axis_trial<Recipe>>(timed, shape, segments,
                                                static_cast<cudaStream_t>(stream));
  };
}

template <class Recipe>
void declare(const char* table, const char* job, call timed, const std::vector<layout>& layouts) {
  using its_trial = axis_trial<Recipe>;
  const char* type = std::is_same_v<typename Recipe::item, float> ? "f32" : "bf16";
  for (const layout& each : layouts) {
    const std::string name = each.name(job);
    const box shape = each.merged();
    const double written = double{its_trial::bytes_written} / (Recipe::reduces ? shape.length : 1);
    const int read = Recipe::gates == gating::per_item ? its_trial::bytes_read
                                                       : int{sizeof(typename Recipe::item)};
    declare_case({table, name, type, {shape.items()}, clock::gpu, read, static_cast<int>(written)});
    add_contender(name, type, {"warpfold", "warpfold", role::ours},
                  trials_of<Recipe>(timed, shape, each.segments));
    add_copy(name, type, read + written);
  }
}

void declare_sums(const char* table, const char* job, const std::vector<layout>& layouts) {
  declare<running_sum<float>>(table, job, cumsum<float>, layouts);
}

void declare_common_shapes() {
  declare_sums("Sum scan along an axis", "cumsum",
               {{{two_to(28)}, 0},
                {{16, two_to(22)}, 1},
                {{8192, 8192}, 1},
                {{8192, 8192}, 0},
                {{two_to(21), 32}, 1},
                {{two_to(20), 8}, 0},
                {{256, 128256}, 1}});

  const layout narrow{{1'000'000, 2}, 0};
  declare_sums("Two columns, beside a flat scan of as many items", "narrow", {narrow});
  add_contender(narrow.name("narrow"), "f32", {"flat", "Flat scan", role::peer},
                trials_of<running_sum<float>>(flat_cumsum, {1, narrow.merged().items(), 1}, 1));

  declare_sums(
      "Ten times the items", "growth",
      {{{16, 4'000'000}, 1}, {{16, 40'000'000}, 1}, {{64'000, 1000}, 0}, {{640'000, 1000}, 0}});
}

void declare_sweep() {
  std::vector<std::int64_t> widths{3, 7, 21, 41, 63, 129, 513, 999, 100'003, two_to(25) - 1};
  for (const int power : {1, 2, 3, 4, 5, 6, 8, 10, 12, 13, 16, 19, 22, 24, 25}) {
    widths.push_back(two_to(power));
  }
  // These leave the most of a tile empty.
  for (const int power : {2, 3, 4, 5, 6, 8, 10, 12, 13, 14, 20, 23}) {
    widths.push_back(two_to(power) + 1);
  }
  for (std::int64_t width = 10; width < two_to(25); width *= 10) widths.push_back(width);
  std::sort(widths.begin(), widths.end());

  for (const std::size_t axis : {1, 0}) {
    std::vector<layout> layouts;
    layouts.reserve(widths.size());
    for (const std::int64_t width : widths) {
      layouts.push_back({{(two_to(26) + width / 2) / width, width}, axis});
    }
    declare_sums("Sum scan of about 2^26 items, by width", "sweep", layouts);
  }
}

void declare_recurrences() {
  const char* table = "Linear recurrence";
  const std::vector<layout> layouts{{{8, 1536, 4096}, 2},
                                    {{8, 4096, 1536}, 1},
                                    {{4, two_to(24)}, 1},
                                    {{1536, 32768}, 1, 16},
                                    {{32768, 1536}, 0, 16}};
  declare<gated_sum<float>>(table, "recurrence", recurrence<float>, layouts);
  declare<gated_sum<bf16>>(table, "recurrence", recurrence<bf16>, layouts);
  declare<gated_sum<bf16, gating::per_channel>>(
      table, "gate_per_channel", recurrence<bf16, gating::per_channel>, {{{8, 4096, 1536}, 1}});
  declare<gated_sum<float, gating::per_head>>(table, "gate_per_head",
                                              recurrence<float, gating::per_head>,
                                              {{{2, 2048, 1024, head_channels}, 1}});
}

void declare_others() {
  const char* table = "Other calls along an axis";
  const layout rows{{8192, 8192}, 1};
  const layout columns{{8192, 8192}, 0};
  declare<total_sum>(table, "line_sums", line_sums,
                     {rows, columns, {{16, two_to(22)}, 1}, {{two_to(21), 32}, 1}});
  declare<running_sum<bf16>>(table, "short_cumsum", cumsum<bf16>, {rows, columns});
  declare<log_of_sum>(table, "logcumsumexp", logcumsumexp, {rows, columns});
  declare<maximum_and_place<float, false>>(table, "cummax_indices", cummax_with_indices,
                                           {rows, columns});
  const layout vocabulary{{512, 50257}, 1};
  declare<maximum_and_place<float, true>>(table, "argmax", argmax<float>,
                                          {rows, columns, vocabulary});
  declare<maximum_and_place<bf16, true>>(table, "argmax", argmax<bf16>, {rows, vocabulary});
  declare_sums(table, "packed_cumsum", {{{1024, 65536}, 1, 64}, {{65536, 1024}, 0, 64}});
}

const at_load declared{[] {
  declare_common_shapes();
  declare_sweep();
  declare_recurrences();
  declare_others();
}};

}  // namespace
}  // namespace bench::axes
