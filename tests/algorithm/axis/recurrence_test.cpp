// The linear recurrence, and its operator in flat scans and groups.
#include <complex>
#include <numeric>
#include <warpfold/group.hpp>

#include "algorithm/axis/calls.hpp"
#if defined(WF_TEST_TOOLKIT)
#include "support/short_floats.hpp"
#endif

namespace wf_test {
namespace {

using Recurrence = backend_test;
using Brief = backend_test;
using floats = wf::view<float>;
using step = wf::affine<float>;

TEST_F(Recurrence, Floats) {
  const recurrence_along<float> call(on);
  EXPECT_TRUE(matches_oracle(call));
  EXPECT_TRUE(matches_at_every_boundary(call));
  EXPECT_TRUE(matches_on_long_lines(call));
  EXPECT_TRUE(matches_when_broadcast(call));
  EXPECT_TRUE(matches_when_empty(call));
  EXPECT_TRUE(survives_bad_offsets(call));
}

template <class Item>
testing::AssertionResult matches_with_gates_shared_by_columns(backend& on) {
  axis_trial how;
  how.extents = {300, 40};
  how.broadcast = 2;
  return matches_oracle_in(recurrence_along<Item, float>(on), how);
}

TEST_F(Recurrence, GatesSharedByColumns) {
  EXPECT_TRUE(matches_with_gates_shared_by_columns<float>(on));
#if defined(WF_TEST_TOOLKIT)
  EXPECT_TRUE(matches_with_gates_shared_by_columns<__nv_bfloat16>(on));
#endif
}

TEST_F(Recurrence, Doubles) { EXPECT_TRUE(matches_oracle(recurrence_along<double>(on))); }

TEST_F(Recurrence, ComplexFloats) {
  EXPECT_TRUE(matches_oracle(recurrence_along<std::complex<float>>(on)));
}

#if defined(WF_TEST_TOOLKIT)
TEST_F(Recurrence, ShortFloats) {
  EXPECT_TRUE(matches_oracle(recurrence_along<__nv_bfloat16, float>(on)));
  EXPECT_TRUE(matches_when_broadcast(recurrence_along<__nv_bfloat16, float>(on)));
  EXPECT_TRUE(matches_oracle(recurrence_along<__half, float>(on)));
}
#endif

TEST_F(Brief, Recurrence) { EXPECT_TRUE(matches_briefly(recurrence_along<float>(on))); }

TEST_F(Recurrence, FromAnInitialState) {
  const buffer<float> constants{0.5F, 1};
  const buffer<float> h(3);
  const buffer<float> last(1);
  wf::linear_recurrence(on, floats{constants.data(), {3}, {0}},
                        floats{constants.data() + 1, {3}, {0}}, floats{h.data(), {3}}, wf::axis(0),
                        wf::initial_state(4), wf::final_state(floats{last.data(), {1}}));
  EXPECT_TRUE(h.holds({3, 2.5F, 2.25F}));
  EXPECT_TRUE(last.holds({2.25F}));
}

TEST_F(Recurrence, FinalStateMayOverwriteTheInitialOne) {
  constexpr std::int64_t n = 20'000;
  const buffer<float> one{1};
  const buffer<float> h(2 * n);
  const buffer<float> running{0, 5};
  const floats ones{one.data(), {2, n}, {0, 0}};
  const floats state{running.data(), {2}};
  for (const wf::policy policy : {wf::policy{}, small_tiles}) {
    wf::linear_recurrence(on, ones, ones, floats{h.data(), {2, n}}, wf::axis(1),
                          wf::initial_state(state), wf::final_state(state), policy);
  }
  std::vector<float> expected(2 * n);
  std::iota(expected.begin(), expected.begin() + n, n + 1);
  std::iota(expected.begin() + n, expected.end(), n + 6);
  EXPECT_TRUE(h.holds(expected));
  EXPECT_TRUE(running.holds({2 * n, 2 * n + 5}));
}

TEST_F(Recurrence, ArraysOfSeveralTypesAndANamedAccumulator) {
  const buffer<float> a{1, 1, 1};
  const buffer<int16_t> b{1, 1, -1};
  const buffer<float> h(3);
  wf::linear_recurrence<double>(on, floats{a.data(), {3}}, wf::view<int16_t>{b.data(), {3}},
                                floats{h.data(), {3}}, wf::axis(0), wf::initial_state(0x1p24 + 1));
  EXPECT_TRUE(h.holds({0x1p24F + 2, 0x1p24F + 4, 0x1p24F + 2}));
}

TEST_F(Recurrence, HundredThousandChannels) {
  axis_trial how;
  how.form = 3;
  how.extents = {100'000, 5};
  how.axis = 1;
  EXPECT_TRUE(matches_oracle_in(recurrence_along<float>(on), how));
  how.extents = {5, 100'000};
  how.axis = 0;
  EXPECT_TRUE(matches_oracle_in(recurrence_along<float>(on), how));
}

TEST_F(Recurrence, ThreadsTakeWholeColumnsAndSeveralShortLines) {
  axis_trial how;
  for (const index_vector& extents : {index_vector{17, 2, 2003}, {34'001, 3}, {9, 21, 3800}}) {
    how.extents = extents;
    how.axis = 1;
    how.broadcast = extents.size() == 2 ? 2 : 0;
    ++how.form %= 2;
    EXPECT_TRUE(matches_oracle_in(recurrence_along<float>(on), how));
  }
}

TEST_F(Recurrence, ZeroStateOutlastsGatesThatOverflow) {
  const buffer<float> constants{2, 0};
  const buffer<float> h(1000);
  wf::linear_recurrence(on, floats{constants.data(), {1000}, {0}},
                        floats{constants.data() + 1, {1000}, {0}}, floats{h.data(), {1000}},
                        wf::axis(0));
  EXPECT_TRUE(h.holds(std::vector<float>(1000, 0)));
}

TEST_F(Recurrence, NothingCrossesAZeroGate) {
  const buffer<float> a{1, 1, 0, 2, 2};
  const buffer<float> b{NAN, HUGE_VALF, 1, 1, 1};
  wf::linear_recurrence(on, floats{a.data(), {5}}, floats{b.data(), {5}}, floats{b.data(), {5}},
                        wf::axis(0));
  const std::vector<float> h = b.read();
  EXPECT_TRUE(std::isnan(h[1]));
  EXPECT_EQ(std::vector(h.begin() + 2, h.end()), (std::vector<float>{1, 3, 7}));
}

template <class T, class... Options>
std::vector<T> states_of(backend& on, const std::vector<T>& gates, const std::vector<T>& inputs,
                         const Options&... options) {
  const buffer<T> a(gates);
  const buffer<T> h(inputs);
  const wf::view<T> in_place{h.data(), {inputs.size()}};
  wf::linear_recurrence(on, wf::view<T>{a.data(), {gates.size()}}, in_place, in_place, wf::axis(0),
                        options...);
  return h.read();
}

/// With no inputs and gates that are powers of two, a loop is exact. This one takes the state from
/// one end of the range to the other and back.
template <class T, class Real>
testing::AssertionResult follows_a_loop(backend& on, T unit, Real lowest, int steps, Real gate) {
  std::vector<T> gates;
  for (const Real each : {gate, 1 / gate, gate, 1 / gate})
    gates.insert(gates.end(), steps, unit * each);
  std::vector<T> expected;
  expected.reserve(gates.size());
  const T initial = unit * lowest;
  T h = initial;
  for (const T& each : gates) expected.push_back(h = each * h + T(0));
  const auto found = states_of(on, gates, std::vector<T>(gates.size()), wf::initial_state(initial));
  return same_bits(bytes_of(found), bytes_of(expected), sizeof(T));
}

TEST_F(Recurrence, StaysFiniteWhereALoopDoes) {
  EXPECT_TRUE(follows_a_loop(on, 1.0F, 1e-30F, 128, 2.0F));
  EXPECT_TRUE(follows_a_loop(on, -1.0F, 0x1p-149F, 276, 2.0F));
  EXPECT_TRUE(follows_a_loop(on, 1.0F, 0x3p-140F, 2, 0x1p126F));
  EXPECT_TRUE(follows_a_loop(on, 1.0, 0x1p-1074, 2097, 2.0));
  EXPECT_TRUE(follows_a_loop(on, std::complex<float>(0, 1), 1e-37F, 80, 8.0F));
}

TEST_F(Recurrence, GateThatIsNotFiniteGivesNanAfterAZeroState) {
  for (const float gate : {NAN, HUGE_VALF}) {
    const auto h = states_of<float>(on, {1, gate, 1}, {0, 1, 1});
    EXPECT_EQ(h[0], 0);
    EXPECT_TRUE(std::isnan(h[1]) && std::isnan(h[2]));
  }
}

TEST_F(Recurrence, ProductsOfGatesThatUnderflowStillCarryALargeState) {
  constexpr int n = 3000;
  for (const float input : {0.0F, 0x1p-100F, 1.0F}) {
    std::vector<float> inputs(n, input);
    for (int i = 7; i < n; i += 40) inputs[i] = 0x1p127F;
    const auto h = states_of(on, std::vector<float>(n, 0x1p-16F), inputs, wf::policy{4});
    double loop = 0;
    for (int i = 0; i < n; ++i) {
      loop = loop * 0x1p-16 + inputs[i];
      ASSERT_FLOAT_EQ(h[i], float(loop)) << i << " with inputs of " << input;
    }
  }
}

struct sequence_of_steps {
  std::vector<float> gates, inputs;

  explicit sequence_of_steps(std::int64_t length) {
    random_source random(5);
    for (std::int64_t i = 0; i < length; ++i) {
      gates.push_back(random_item<operation::product, float>(random, i, length));
      inputs.push_back(random_item<operation::sum, float>(random, i, length));
    }
    // Products of these leave the range of a float, though no state does.
    for (std::int64_t i = 64; i + 128 < length; i += 4032) {
      for (std::int64_t j = i; j < i + 128; ++j) {
        if (j % 64 < 8) gates[j] = std::ldexp(gates[j], j < i + 64 ? -11 : 22);
        if (j >= i + 120) gates[j] = std::ldexp(gates[j], -11);
        inputs[j] = 0;
      }
    }
  }

  template <class... Options>
  std::vector<float> states(backend& on, const Options&... options) const {
    return states_of(on, gates, inputs, options...);
  }

  std::vector<step> steps() const {
    std::vector<step> all;
    all.reserve(gates.size());
    for (std::size_t i = 0; i < gates.size(); ++i) all.push_back({gates[i], inputs[i]});
    return all;
  }
};

testing::AssertionResult have_states(const std::vector<step>& steps,
                                     const std::vector<float>& expected) {
  std::vector<float> states;
  states.reserve(steps.size());
  for (const step& each : steps) states.push_back(each.state);
  return same_bits(bytes_of(states), bytes_of(expected), sizeof(float));
}

TEST_F(Recurrence, PackedAfterANanGivesTheBitsOfTheSequenceAlone) {
  const sequence_of_steps alone(20'000);
  sequence_of_steps packed = alone;
  packed.gates.insert(packed.gates.begin(), 37, NAN);
  packed.inputs.insert(packed.inputs.begin(), 37, NAN);
  const buffer<int> offsets{0, 37, 20'037};
  const std::vector<float> h = packed.states(on, wf::by_offsets(offsets.data(), 2));
  EXPECT_TRUE(std::isnan(h[36]));
  EXPECT_TRUE(same_bits(bytes_of(&h[37], 20'000 * sizeof(float)), bytes_of(alone.states(on)),
                        sizeof(float)));
}

TEST_F(Recurrence, FlatScanOfItsOperatorRoundsOnlyTheResultsGates) {
  constexpr int n = 4096;
  std::vector<step> steps;
  std::vector<step> expected;
  for (int i = 0; i < n; ++i) {
    steps.push_back({i < n / 2 ? 0.5F : 2, 0});
    expected.push_back({std::ldexp(1.0F, std::abs(i + 1 - n / 2) - n / 2), 0});
  }
  const buffer<step> in_place(steps);
  wf::inclusive_scan(on, in_place.data(), in_place.data(), n, wf::compose{}, step{1, 0});
  EXPECT_TRUE(in_place.holds(expected));
}

TEST_F(Recurrence, FlatScanOfItsOperatorGivesTheSameBits) {
  const sequence_of_steps sequence(20'001);
  const buffer<step> steps(sequence.steps());
  wf::inclusive_scan(on, steps.data(), steps.data(), 20'001, wf::compose{}, step{1, 4});
  EXPECT_TRUE(have_states(steps.read(), sequence.states(on, wf::initial_state(4.0F))));
}

#if !defined(WF_TEST_CPU)
WF_KERNEL void compose_in_block(step* steps, step* before) {
  const auto block = wf::this_block();
  before[block.rank()] = wf::exclusive_scan(block, steps[block.rank()], wf::compose{});
  steps[block.rank()] = wf::inclusive_scan(block, steps[block.rank()], wf::compose{});
}

TEST_F(Recurrence, BlockScanOfItsOperatorGivesTheSameBits) {
  const sequence_of_steps sequence(256);
  const buffer<step> steps(sequence.steps());
  const buffer<step> before(256);
  on.launch({1, 256}, compose_in_block, steps.data(), before.data());
  std::vector<step> scanned = steps.read();
  EXPECT_TRUE(have_states(scanned, sequence.states(on)));
  scanned.pop_back();
  scanned.insert(scanned.begin(), step{1, 0});
  EXPECT_TRUE(before.holds(scanned));
}
#endif

}  // namespace
}  // namespace wf_test
