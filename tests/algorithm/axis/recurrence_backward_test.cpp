// The recurrence's backward call, against the order stated plainly and against a wide loop.
#include <complex>
#include <warpfold/recurrence.hpp>

#include "algorithm/axis/layout.hpp"
#include "support/calls.hpp"
#include "support/errors.hpp"
#include "support/oracle_axis_arithmetic.hpp"
#if defined(WF_TEST_TOOLKIT)
#include "support/short_floats.hpp"
#endif

namespace wf_test {
namespace {

using RecurrenceBackward = backend_test;
using Brief = backend_test;
using floats = wf::view<float>;

struct backward_trial {
  index_vector extents;
  int axis = 0;
  arrangement in = arrangement::dense, out = arrangement::dense;
  unsigned shared_gates = 0, shared_states = 0;  ///< the sets of axes to sum over
  index_vector offsets = {};  // NOLINT(readability-redundant-member-init): or g++ would warn
  bool is_reverse = false;
  wf::policy policy = {};

  std::int64_t segments() const { return offsets.empty() ? 1 : std::int64_t(offsets.size()) - 1; }
  index_vector of_sequences() const {
    index_vector shape = extents;
    shape[axis] = segments();
    return shape;
  }
};

index_vector with_ones(index_vector extents, unsigned axes) {
  for (std::size_t i = 0; i < extents.size(); ++i) extents[i] = axes >> i & 1 ? 1 : extents[i];
  return extents;
}

/// Every index of an array, in C order.
std::vector<index_vector> indices_in(const index_vector& extents) {
  std::vector<index_vector> all{{}};
  for (const std::int64_t extent : extents) {
    std::vector<index_vector> longer;
    for (const index_vector& outer : all) {
      for (std::int64_t i = 0; i < extent; ++i) longer.emplace_back(outer).push_back(i);
    }
    all = std::move(longer);
  }
  return all;
}

/// An array and a copy of its whole buffer on the host. An axis of one item takes any index.
template <class T>
struct mirrored {
  item_layout layout;
  buffer<T> memory = buffer<T>(layout.span);
  std::vector<T> host = memory.read();

  std::size_t place(const index_vector& index) const {
    std::int64_t at = layout.origin;
    for (std::size_t i = 0; i < index.size(); ++i) {
      at += layout.extents[i] == 1 ? 0 : index[i] * layout.strides[i];
    }
    return std::size_t(at);
  }
  T& operator[](const index_vector& index) { return host[place(index)]; }

  testing::AssertionResult matches_host() const {
    const auto comparable = [](std::vector<T> items) {
      for (T& item : items) item = oracle::without_payload(item);
      return bytes_of(items);
    };
    return same_bits(comparable(memory.read()), comparable(host), sizeof(T));
  }

  wf::view<T> view() const { return view_as(layout.extents); }
  wf::view<T> view_as(const index_vector& extents) const {
    index_vector strides = layout.strides;
    for (std::size_t i = 0; i < strides.size(); ++i) strides[i] *= int{layout.extents[i] != 1};
    return {memory.data() + layout.origin, extents, strides};
  }

  /// Some items are zeros, and with `smallest` some are tiny.
  void fill(random_source& random, int smallest = 0) {
    for (T& item : host) {
      const double size = random.one_in(40) ? 0 : std::ldexp(1.0, -int(random.below(smallest + 1)));
      const double real = size * random.between(0.7, 1.2) * (random.one_in(3) ? -1 : 1);
      if constexpr (oracle::is_complex<T>) {
        item = T(std::polar(std::abs(real), random.between(0, 6)));
      } else {
        item = oracle::convert<T>(real);
      }
    }
    memory.write(host);
  }
};

template <class State>
State conjugate_of(const State& x) {
  if constexpr (oracle::is_complex<State>) return std::conj(x);
  return x;
}
template <class State>
State chained(const State& gradient, const State& factor) {
  const bool has_zero = gradient == State(0) || factor == State(0);
  return has_zero ? State(0) : oracle::product(gradient, conjugate_of(factor));
}
template <class State>
State tree_of(const std::vector<State>& summands) {
  const auto add = [](const State& x, const State& y) { return oracle::sum(x, y); };
  return oracle::reduce<State>(add, summands, {}).value_or(State(0));
}

template <class T, class State>
class backward_call {
 public:
  backward_call(const backward_trial& how, random_source& random)
      : how_(how),
        random_(random),
        gradient_{laid(how.extents, how.in)},
        a_{laid(with_ones(how.extents, how.shared_gates), how.in)},
        h_{laid(how.extents, how.out)},
        of_b_{laid(how.extents, how.out)},
        of_a_{laid(a_.layout.extents, how.out)},
        initial_{laid(with_ones(how.of_sequences(), how.shared_states), how.in)},
        of_final_{laid(how.of_sequences(), how.in)},
        of_initial_{laid(initial_.layout.extents, how.out)} {
    gradient_.fill(random);
    a_.fill(random, random.one_in(4) ? 24 : 0);
    h_.fill(random);
    initial_.fill(random);
    of_final_.fill(random);
  }

  testing::AssertionResult matches_oracle(backend& on) {
    const buffer<std::int64_t> offsets(how_.offsets);
    const auto call = [&](const auto&... options) {
      wf::linear_recurrence_backward(
          on, gradient_.view(), a_.view_as(how_.extents), h_.view(), of_b_.view(),
          wf::axis(how_.axis), wf::initial_state(initial_.view_as(how_.of_sequences())),
          wf::final_gradient(of_final_.view()), wf::gate_gradient(of_a_.view()),
          wf::initial_gradient(of_initial_.view()), how_.policy, options...);
    };
    const auto segments = wf::by_offsets(offsets.data(), how_.segments());
    if (how_.offsets.empty()) {
      how_.is_reverse ? call(wf::reverse) : call();
    } else {
      how_.is_reverse ? call(segments, wf::reverse) : call(segments);
    }
    work_out();
    for (auto result : {of_b_.matches_host() << " in b's", of_a_.matches_host() << " in a's",
                        of_initial_.matches_host() << " in the initial state's"}) {
      if (result) continue;
      return result << ", along axis " << how_.axis << " of " << text_of(how_.extents)
                    << " with the strides " << text_of(gradient_.layout.strides) << " and "
                    << text_of(of_b_.layout.strides) << ", summed over the axes in "
                    << how_.shared_gates << " and " << how_.shared_states;
    }
    return testing::AssertionSuccess();
  }

 private:
  using arithmetic = oracle::gated<State>;
  using summands = std::vector<std::vector<State>>;  ///< by the place of their sum

  item_layout laid(const index_vector& extents, arrangement how) {
    return arrange(extents, how_.axis, how, false, random_);
  }

  void work_out() {
    summands of_gates(of_a_.host.size());
    summands of_states(of_initial_.host.size());
    for (const index_vector& sequence : indices_in(how_.of_sequences())) {
      of_states[of_initial_.place(sequence)].push_back(go_along(sequence, of_gates));
    }
    for (const index_vector& index : indices_in(of_a_.layout.extents)) {
      of_a_[index] = oracle::convert<T>(tree_of(of_gates[of_a_.place(index)]));
    }
    for (const index_vector& index : indices_in(of_initial_.layout.extents)) {
      of_initial_[index] = tree_of(of_states[of_initial_.place(index)]);
    }
  }

  /// From the sequence's last step to its first. Returns the gradient of its initial state.
  State go_along(const index_vector& sequence, summands& of_gates) {
    const std::int64_t segment = sequence[how_.axis];
    const std::int64_t length = how_.extents[how_.axis];
    const std::int64_t begin = how_.offsets.empty() ? 0 : how_.offsets[segment];
    const std::int64_t end = how_.offsets.empty() ? length : how_.offsets[segment + 1];
    index_vector index = sequence;
    const auto at = [&](std::int64_t i) -> const index_vector& {
      index[how_.axis] = how_.is_reverse ? begin + i : end - 1 - i;
      return index;
    };
    std::vector<typename arithmetic::value> steps;
    State gate(1);
    for (std::int64_t i = 0; i < end - begin; ++i) {
      steps.push_back(
          arithmetic::step(conjugate_of(gate), oracle::convert<State>(gradient_[at(i)])));
      gate = oracle::convert<State>(a_[at(i)]);
    }
    steps = oracle::prefixes(arithmetic::join, steps, {arithmetic::lift(of_final_[sequence])});

    const bool sums_sequence = of_a_.layout.extents[how_.axis] != length;
    std::vector<State> products;
    for (std::int64_t i = 0; i < end - begin; ++i) {
      const State before =
          i + 1 == end - begin ? initial_[sequence] : oracle::convert<State>(h_[at(i + 1)]);
      of_b_[at(i)] = oracle::convert<T>(steps[i].state);
      (sums_sequence ? products : of_gates[of_a_.place(at(i))])
          .push_back(chained(steps[i].state, before));
    }
    if (sums_sequence) of_gates[of_a_.place(sequence)].push_back(tree_of(products));
    return steps.empty() ? of_final_[sequence] : chained(steps.back().state, gate);
  }

  const backward_trial& how_;
  random_source& random_;
  mirrored<T> gradient_, a_, h_, of_b_, of_a_;
  mirrored<State> initial_, of_final_, of_initial_;
};

template <class T, class State = T>
testing::AssertionResult backward_matches(backend& on, const std::vector<backward_trial>& trials) {
  random_source random(3);
  for (const backward_trial& how : trials) {
    auto result = backward_call<T, State>(how, random).matches_oracle(on);
    if (!result) return result;
  }
  return testing::AssertionSuccess();
}

/// Each way of moving the arrays and of summing a gradient, on sequences of several parts.
std::vector<backward_trial> chosen_backward_trials() {
  constexpr arrangement dense = arrangement::dense;
  const wf::policy one_warp{1};
  return {{{2, 9008}, 1},
          {{2, 4501}, 1, dense, dense, 2, 1, {}, true, one_warp},
          {{300, 40}, 0, dense, dense, 1, 2},
          {{2, 600, 32}, 1},
          {{3, 200, 36}, 1, arrangement::along, dense, 4, 0, {0, 0, 70, 71, 200}},
          {{3, 70, 20}, 1, dense, dense, 4},
          {{3, 70, 20}, 1, dense, arrangement::along, 4},
          {{150, 70}, 0, dense, dense, 2, 3, {}, true},
          {{20, 2, 136}, 2, dense, dense, 1},
          {{2, 3000}, 1, dense, dense, 3, 3, {0, 1001, 3000, 3000}, true},
          {{300, 5}, 1, dense, dense, 3, 3}};
}

std::vector<backward_trial> random_backward_trials(int count) {
  random_source random(count);
  std::vector<backward_trial> trials(count);
  for (backward_trial& how : trials) {
    how.extents = random_extents(6000, how.axis, random);
    how.in = arrangement(random.below(6));
    how.out = random.one_in(3) ? arrangement(random.below(6)) : how.in;
    how.shared_gates = random.one_in(3) ? 0 : unsigned(random.bits());
    how.shared_states = unsigned(random.bits());
    how.is_reverse = random.one_in(2);
    if (random.one_in(2)) how.policy.warps = 1 << random.below(3);
    if (random.one_in(4)) how.policy.claim = wf::tile_claim::ticket;
    if (!random.one_in(3)) continue;
    const std::int64_t length = how.extents[how.axis];
    how.offsets = {0, length};
    for (std::int64_t i = random.below(5); i > 0; --i)
      how.offsets.push_back(random.below(length + 1));
    std::sort(how.offsets.begin(), how.offsets.end());
  }
  return trials;
}

TEST_F(Brief, RecurrenceBackward) {
  EXPECT_TRUE(backward_matches<float>(on, chosen_backward_trials()));
}

TEST_F(RecurrenceBackward, Floats) {
  EXPECT_TRUE(backward_matches<float>(on, random_backward_trials(80)));
}

/// From one lane to a whole warp look for a segment together, in several steps.
TEST_F(RecurrenceBackward, ManySegments) {
  constexpr arrangement dense = arrangement::dense;
  index_vector offsets;
  for (std::int64_t i = 0; i <= 40; ++i) offsets.push_back(i * i / 2);
  std::vector<backward_trial> trials;
  for (const std::int64_t lines : {1, 6, 32}) {
    trials.push_back({{lines, offsets.back()}, 1, dense, dense, 0, 0, offsets});
    trials.push_back({{offsets.back(), lines + lines % 2 * 2}, 0, dense, dense, 0, 0, offsets});
  }
  EXPECT_TRUE(backward_matches<float>(on, trials));
}

TEST_F(RecurrenceBackward, ComplexFloats) {
  EXPECT_TRUE(backward_matches<std::complex<float>>(on, random_backward_trials(20)));
}

#if defined(WF_TEST_TOOLKIT)
TEST_F(RecurrenceBackward, ShortFloats) {
  EXPECT_TRUE((backward_matches<__nv_bfloat16, float>(on, chosen_backward_trials())));
  EXPECT_TRUE((backward_matches<__nv_bfloat16, float>(on, random_backward_trials(21))));
}
#endif

TEST_F(RecurrenceBackward, SumsOfNothingAreZero) {
  constexpr arrangement dense = arrangement::dense;
  EXPECT_TRUE(backward_matches<float>(on, {{{0, 5}, 1, dense, dense, 1, 1},
                                           {{0, 5}, 1, dense, dense, 3, 1},
                                           {{3, 0}, 1, dense, dense, 2, 0},
                                           {{3, 0}, 1, dense, dense, 0, 1},
                                           {{3, 0}, 1, dense, dense, 2, 2, {0}}}));
}

/// PyTorch gives an empty tensor no address.
TEST_F(RecurrenceBackward, EmptySequencesAtNoAddressHandOnTheFinalGradient) {
  const floats nothing{static_cast<float*>(nullptr), {0, 2}};
  const buffer<float> of_final{3, 4};
  const buffer<float> of_initial(2);
  wf::linear_recurrence_backward(on, nothing, nothing, nothing, nothing, wf::axis(0),
                                 wf::final_gradient(floats{of_final.data(), {2}}),
                                 wf::gate_gradient(nothing),
                                 wf::initial_gradient(floats{of_initial.data(), {2}}));
  EXPECT_TRUE(of_initial.holds({3, 4}));
}

TEST_F(RecurrenceBackward, IsTheDerivativeOfTheForwardCall) {
  constexpr int n = 1000;
  const buffer<float> constants{0.999F, 1};
  const buffer<float> h(n);
  const buffer<float> of_b(n);
  const buffer<float> sums(2);
  const floats gate{constants.data(), {n}, {0}};
  const floats ones{constants.data() + 1, {n}, {0}};
  wf::linear_recurrence(on, gate, ones, floats{h.data(), {n}}, wf::axis(0), wf::initial_state(7));
  wf::linear_recurrence_backward(on, ones, gate, floats{h.data(), {n}}, floats{of_b.data(), {n}},
                                 wf::axis(0), wf::initial_state(7),
                                 wf::gate_gradient(floats{sums.data(), {}}),
                                 wf::initial_gradient(floats{sums.data() + 1, {}}));
  double state = 7;
  double by_gate = 0;
  double by_initial = 1;
  double expected[2] = {};
  for (int i = 0; i < n; ++i) {
    expected[0] += by_gate = 0.999F * by_gate + state;
    expected[1] += by_initial *= 0.999F;
    state = 0.999F * state + 1;
  }
  for (const int i : {0, 1}) EXPECT_NEAR(sums.read()[i], expected[i], 1e-4 * expected[i]);
}

TEST_F(RecurrenceBackward, StateThatHasOverflowedButIsNotUsedAddsNothing) {
  const buffer<float> a{NAN, 2, 2, 2};
  const buffer<float> h{3, 6, HUGE_VALF, HUGE_VALF};
  const buffer<float> in_place{1, 1, 0, 0};
  const buffer<float> of_a(4);
  const floats gradient{in_place.data(), {4}};
  wf::linear_recurrence_backward(on, gradient, floats{a.data(), {4}}, floats{h.data(), {4}},
                                 gradient, wf::axis(0),
                                 wf::gate_gradient(floats{of_a.data(), {4}}));
  EXPECT_TRUE(in_place.holds({3, 1, 0, 0}));
  EXPECT_TRUE(of_a.holds({0, 3, 0, 0}));
}

}  // namespace
}  // namespace wf_test
