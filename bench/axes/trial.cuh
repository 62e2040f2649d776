// A call along an axis, together with its arrays and its check.
#pragma once

#include <algorithm>
#include <vector>

#include "axes/oracle.cuh"

namespace bench::axes {

template <class Recipe>
class axis_trial final : public trial {
  using item = typename Recipe::item;

 public:
  static constexpr int bytes_read = sizeof(item) * (Recipe::has_gates ? 2 : 1);
  static constexpr int bytes_written = sizeof(item) + (Recipe::has_indices ? 4 : 0);

  /// With more than one segment, every line is cut at the same random places.
  axis_trial(call timed, box shape, std::int64_t segments, cudaStream_t stream)
      : timed_(timed),
        room_((shape.items() + 255) / 256 * 256),
        buffers_(room_ * bytes_read + (segments + 1) * sizeof(std::int64_t), room_ * bytes_written,
                 room_ * sizeof(typename Recipe::value)),
        with_{shape,
              buffers_.in,
              buffers_.in + room_ * sizeof(item),
              buffers_.out,
              reinterpret_cast<std::int32_t*>(buffers_.out + room_ * sizeof(item)),
              nullptr,
              segments},
        on_(stream) {
    fill();
    if (segments > 1) cut();
  }

  void fill() {
    auto* items = reinterpret_cast<item*>(buffers_.in);
    const std::int64_t room = room_;
    for_each_index(on_.stream(), room, [=] __device__(std::int64_t i) {
      items[i] = item(Recipe::input(i));
      // Near 1, so that a state is still felt many tiles later.
      if (Recipe::has_gates) items[room + i] = item(1 + Recipe::input(room + i));
    });
  }

  void launch() override { timed_(on_, with_); }

  void check() override {
    buffers_.poison(room_ * bytes_written, on_.stream());
    launch();
    compare<Recipe>(with_, buffers_.nodes, buffers_.found, on_.stream());
    buffers_.require_no_mismatch(on_.stream());
  }

 private:
  void cut() {
    std::vector<std::int64_t> offsets{0, with_.shape.length};
    for (std::int64_t i = 1; i < with_.segments; ++i) {
      offsets.push_back(static_cast<std::int64_t>(random_bits(i) % with_.shape.length));
    }
    std::sort(offsets.begin(), offsets.end());
    auto* stored = reinterpret_cast<std::int64_t*>(buffers_.in + room_ * bytes_read);
    require(cudaMemcpyAsync(stored, offsets.data(), offsets.size() * sizeof offsets[0],
                            cudaMemcpyDefault, on_.stream()),
            "copying the offsets");
    on_.synchronize();
    with_.offsets = stored;
  }

  call timed_;
  std::int64_t room_;  ///< items from one array to the next, which keeps them all aligned
  buffers buffers_;
  operands with_;
  wf::gpu on_;
};

}  // namespace bench::axes
