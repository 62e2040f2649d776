// Array calls that are split into parts at random, as subjects. The oracle sees one call.
#pragma once

#include <algorithm>
#include <warpfold/streaming.hpp>

#include "support/calls.hpp"

namespace wf_test {

/// Items `begin` up to `end`, counted in the direction of the call.
struct range {
  std::int64_t begin, end;

  std::int64_t size() const { return end - begin; }
};

/// `count` parts that make up `length`. Some are empty, some short, and some end on the
/// boundary of a run, a piece or a tile, or next to one.
inline std::vector<range> random_parts(random_source& random, std::int64_t length, int count) {
  std::vector<std::int64_t> ends{0};
  while (int(ends.size()) < count) {
    std::int64_t end = random.below(length + 1);
    if (random.one_in(3))
      end = (end & -(std::int64_t{1} << random.below(16))) + random.below(3) - 1;
    if (random.one_in(4)) end = ends.back() + (random.one_in(2) ? 0 : random.below(40));
    ends.push_back(std::clamp<std::int64_t>(end, 0, length));
  }
  std::sort(ends.begin(), ends.end());
  ends.push_back(length);
  std::vector<range> parts;
  parts.reserve(count);
  for (int i = 0; i < count; ++i) parts.push_back({ends[i], ends[i + 1]});
  return parts;
}

/// Route has `template <class Call> void run(call, arguments)`, which makes the library's calls.
template <class Route, algorithm Kind, class Op, class In, class Acc = In, class Out = In,
          unsigned Features = 0>
class split_call final : public subject {
 public:
  using accumulator = Acc;
  using carry_type = wf::array_carry<Acc, Op>;
  static constexpr bool is_reverse = (Features & reversed) != 0;

  explicit split_call(backend& where, Route how = {})
      : subject(whole_call(where).is), on(where), whole_(where), route_(how) {}

  void make_items(std::uint64_t seed, std::int64_t count, void* items) const override {
    whole_.make_items(seed, count, items);
  }
  void make_init(std::uint64_t seed, void* init) const override { whole_.make_init(seed, init); }
  void call_oracle(const arguments& with) const override { whole_.call_oracle(with); }
  void drop_payloads(void* out, std::int64_t count, void* total) const override {
    whole_.drop_payloads(out, count, total);
  }
  void call_library(const arguments& with) const override { route_.run(*this, with); }

  static carry_type make_carry(const arguments& with) {
    return with.init != nullptr ? carry_type(*static_cast<const Acc*>(with.init)) : carry_type();
  }

  static std::int64_t lowest_of(const arguments& with, const range& part) {
    return is_reverse ? with.valid - part.end : part.begin;
  }

  void summarize(const arguments& with, const range& part, carry_type& carry) const {
    directed([&](auto... direction) {
      wf::summarize(on, input(with, part), part.size(), Op{}, carry, with.policy, direction...);
    });
  }

  /// The call on one part, with these after the operator.
  template <class... Rest>
  void take(const arguments& with, const range& part, Rest&&... rest) const {
    const auto call = [&](auto... more) {
      auto* const out = static_cast<Out*>(with.out);
      if constexpr (Kind == algorithm::reduce) {
        wf::reduce<Acc>(on, input(with, part), out, part.size(), Op{}, rest..., more...);
      } else if constexpr (Kind == algorithm::inclusive) {
        wf::inclusive_scan<Acc>(on, input(with, part), out + lowest_of(with, part), part.size(),
                                Op{}, rest..., more...);
      } else {
        wf::exclusive_scan<Acc>(on, input(with, part), out + lowest_of(with, part), part.size(),
                                Op{}, rest..., more...);
      }
    };
    directed([&](auto... direction) {
      if constexpr ((Features & with_total) != 0) {
        call(with.policy, wf::total(static_cast<Acc*>(with.total)), direction...);
      } else {
        call(with.policy, direction...);
      }
    });
  }

  /// The same for an option that is no carry, and so leaves init to the call.
  template <class... Options>
  void take_with_init(const arguments& with, const range& part, Options&... options) const {
    if (with.init != nullptr) {
      take(with, part, *static_cast<const Acc*>(with.init), options...);
    } else if constexpr (operation_of<Op> != operation::callers || Kind != algorithm::exclusive) {
      take(with, part, options...);
    }
  }

  backend& on;

 private:
  using whole_call = array_call<Kind, Op, In, Acc, Out, Features | oracle_only>;

  static const In* input(const arguments& with, const range& part) {
    return static_cast<const In*>(with.in) + lowest_of(with, part);
  }

  template <class Call>
  static void directed(const Call& call) {
    if constexpr (is_reverse) {
      call(wf::reverse);
    } else {
      call();
    }
  }

  whole_call whole_;
  mutable Route route_;
};

}  // namespace wf_test
