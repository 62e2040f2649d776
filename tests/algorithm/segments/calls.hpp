// Calls on segments as subjects. Each distinct one compiles a kernel, so choose them with care.
#pragma once

#include <new>
#include <warpfold/segments.hpp>

#include "algorithm/segments/subject.hpp"
#include "support/fixture.hpp"
#include "support/items.hpp"

namespace wf_test {

/// `Which` is what the oracle takes Op for. It works in Out.
template <algorithm Kind, marked_by Marking, bool Reverse, class In, class Out = In,
          class Op = wf::plus, operation Which = operation::sum>
class segment_call final : public segment_subject {
 public:
  explicit segment_call(backend& on)
      : segment_subject({Kind, Marking, Reverse, has_identity, oracle::is_float_sum<arithmetic>,
                         sizeof(In), sizeof(value), sizeof(Out)}),
        on_(on) {}

  void call_library(const arguments& with) const override {
    if (with.init != nullptr) {
      call_marked(with, Op{}, Out(*static_cast<const In*>(with.init)));
    } else if constexpr (has_identity || Kind == algorithm::inclusive) {
      call_marked(with, Op{});
    }
  }

  void make_item(random_source& random, void* item) const override {
    new (item) In(random_item<Which, In>(random, 1, 3));
  }
  void lift(const void* item, void* lifted) const override {
    if (item != nullptr) {
      new (lifted) value(arithmetic::lift(Out(*static_cast<const In*>(item))));
    } else if constexpr (has_identity) {
      new (lifted) value(arithmetic::identity());
    }
  }
  void join(const void* left, const void* right, void* joined) const override {
    new (joined) value(
        arithmetic::join(*static_cast<const value*>(left), *static_cast<const value*>(right)));
  }
  void round(const void* folded, void* out) const override {
    new (out) Out(arithmetic::template result<Out>(*static_cast<const value*>(folded)));
  }

 private:
  static constexpr bool has_identity = Which != operation::callers;
  using arithmetic =
      std::conditional_t<has_identity, oracle::built_in<Which, Out>, oracle::callers<Op, Out>>;
  using value = typename arithmetic::value;

  template <class... Rest>
  void call_marked(const arguments& with, Rest... rest) const {
    if constexpr (Marking == marked_by::offsets) {
      if (with.has_wide_offsets) {
        call(with, rest..., wf::by_offsets(static_cast<const int64_t*>(with.marks), with.segments));
      } else {
        call(with, rest..., wf::by_offsets(static_cast<const int*>(with.marks), with.segments));
      }
    } else if constexpr (Marking == marked_by::flags) {
      call(with, rest..., wf::by_flags(static_cast<const uint8_t*>(with.marks)));
    } else {
      call(with, rest..., wf::by_keys(static_cast<const int*>(with.marks), same_high_bits{}));
    }
  }

  template <bool IsDirected = !Reverse, class... Rest>
  void call(const arguments& with, Rest... rest) const {
    [[maybe_unused]] const auto* in = static_cast<const In*>(with.in);
    [[maybe_unused]] auto* out = static_cast<Out*>(with.out);
    if constexpr (!IsDirected) {
      call<true>(with, rest..., wf::reverse);
    } else if constexpr (Kind == algorithm::inclusive) {
      wf::inclusive_scan(on_, in, out, with.length, rest..., with.policy);
    } else if constexpr (Kind == algorithm::exclusive) {
      wf::exclusive_scan(on_, in, out, with.length, rest..., with.policy);
    } else if constexpr (Marking == marked_by::offsets) {
      wf::reduce(on_, in, out, with.length, rest..., with.policy);
    } else if constexpr (Marking == marked_by::flags) {
      wf::reduce(on_, in, out, with.length, rest..., with.policy, wf::segment_count(with.count));
    } else {
      wf::reduce(on_, in, out, with.length, rest..., with.policy, wf::segment_count(with.count),
                 wf::segment_keys(with.keys));
    }
  }

  backend& on_;
};

constexpr bool forward = false, backward = true;

/// Long enough for wf::cpu to share out the short segments, and to split the long one.
inline segment_trial large_mix() {
  segment_trial how{lengths_of_every_scale(30000, 150000, 7), {}};
  how.segments.insert(how.segments.begin() + 9, 300001);
  return how;
}

}  // namespace wf_test
