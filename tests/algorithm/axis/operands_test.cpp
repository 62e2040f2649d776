// Calls with further operands: a wf::map of views, and a formula that uses all that it can declare.
#include <warpfold/recurrence.hpp>

#include "algorithm/axis/laid_out.hpp"
#include "support/errors.hpp"

namespace wf_test::operands {
namespace {

using MappedViews = backend_test;
using DeclaredOperands = backend_test;

/// On a CPU, it would trap on the zeros that lie past the end of a line in a buffer.
struct scaled_quotient {
  float scale;

  WF_HOST_DEVICE float operator()(float x, std::int8_t divisor, int dividend) const {
    const int quotient = dividend / divisor;
    return wf::multiplies{}(x, scale * float(quotient));
  }
};

TEST_F(MappedViews, GiveTheBitsOfTheStoredItems) {
  random_source random(1);
  const scaled_quotient f{0.5F};
  for (const line_shape& shape : shapes_of_lines()) {
    SCOPED_TRACE(text_of(shape.extents));
    const laid_out<float> x(shape, random, [&] { return random.between(-1, 2); });
    const laid_out<std::int8_t> divisors(shape, random, [&] { return 1 + random.below(9); });
    const laid_out<int> dividends({shape.extents, shape.axis, arrangement::any}, random,
                                  [&] { return random.below(99); });
    auto items = x.read();
    const auto by = divisors.read();
    const auto of = dividends.read();
    for (std::size_t line = 0; line < items.size(); ++line) {
      for (std::int64_t i = 0; i < shape.length(); ++i) {
        items[line][i] = f(items[line][i], by[line][i], of[line][i]);
      }
    }
    const laid_out<float> stored(shape, random);
    stored.write(items);
    const auto mapped = wf::map(f, x.view(), divisors.view(), dividends.view());
    const wf::axis along(shape.axis);

    const laid_out<float> found(shape.with_length(1), random);
    const laid_out<float> expected(shape.with_length(1), random);
    wf::reduce(on, mapped, found.view(), along, wf::plus{}, 0.25F);
    wf::reduce(on, stored.view(), expected.view(), along, wf::plus{}, 0.25F);
    ASSERT_EQ(found.read(), expected.read());

    wf::inclusive_scan(on, mapped, x.view(), along, wf::reverse);
    wf::inclusive_scan(on, stored.view(), stored.view(), along, wf::reverse);
    ASSERT_EQ(x.read(), stored.read());
  }
}

struct distance_from_five {
  WF_HOST_DEVICE int operator()(int x) const { return x < 5 ? 5 - x : x - 5; }
};

TEST_F(MappedViews, WithIndices) {
  const buffer<int> x{9, 4, 1, 0, 8, 7};
  const buffer<int> nearest(2);
  const buffer<int> where(2);
  wf::reduce(on, wf::map(distance_from_five{}, wf::view(x.data(), {2, 3})),
             wf::view(nearest.data(), {2}), wf::axis(1), wf::minimum{},
             wf::indices(wf::view(where.data(), {2})));
  EXPECT_TRUE(nearest.holds({1, 2}));
  EXPECT_TRUE(where.holds({1, 2}));
}

TEST_F(MappedViews, EachIsChecked) {
  const buffer<float> x(7);
  const buffer<std::int8_t> divisors(6);
  const buffer<int> dividends(6);
  const auto scan = [&](const wf::view<int>& third, float* out) {
    wf::inclusive_scan(
        on,
        wf::map(scaled_quotient{1}, wf::view(x.data(), {6}), wf::view(divisors.data(), {6}), third),
        wf::view(out, {6}), wf::axis(0));
  };
  EXPECT_TRUE(
      is_refused("array 2 of the input has shape (5), but array 0 of the input has shape (6)",
                 [&] { scan({dividends.data(), {5}}, x.data()); }));
  EXPECT_TRUE(is_refused("the output partly overlaps array 2 of the input",
                         [&] { scan({reinterpret_cast<int*>(x.data() + 1), {6}}, x.data()); }));
  EXPECT_TRUE(x.is_untouched());
}

namespace detail = wf::detail;
using detail::per;

/// s = g + (the a before it) * (the s before it), and t = s * (the h after it) + index + extra.
/// The last item of a sequence takes `edge` for that h, and `count` gets the sequence's length.
struct neighbours_formula : detail::line_formula {
  using math = detail::affine_math<float>;
  using accumulator = float;
  enum { g, s, a, h, t, edge, count };
  static constexpr detail::declaration declared{
      "neighbours",
      {reads(per::item, "g", "g"), writes(per::item, "s", "s"),
       reads(per::item, "a", "a").neighbour(-1), reads(per::item, "h", "h").neighbour(1),
       writes(per::item, "t", "t"), reads(per::line, "edge", "edge"),
       writes(per::line, "count", "count")},
      {{"extra"}}};

  template <class At>
  static WF_HOST_DEVICE math::value lift(const At& at) {
    return math::lift(
        wf::affine<float>{at.is_first() ? 0 : detail::value_at<a>(at), detail::value_at<g>(at)});
  }
  template <int K, class T, class At>
  static WF_HOST_DEVICE T result(const At& at, const math::value& folded) {
    if constexpr (K == count) {
      return T(at.length());
    } else if constexpr (K == t) {
      const float next = at.is_last() ? detail::value_at<edge>(at) : detail::value_at<h>(at);
      return folded.state * next + float(at.index()) + float(at.scalar(0));
    } else {
      return folded.state;
    }
  }
};

template <class... Options>
wf::status scan_neighbours(backend& on, const wf::view<float>& g, const wf::view<float>& a,
                           const wf::view<float>& h, const wf::view<float>& t,
                           const wf::view<float>& edge, const wf::view<int>& count, int axis,
                           const Options&... options) {
  using formula = neighbours_formula;
  auto call = detail::begin_line_call<formula>(wf::axis(axis), options...);
  detail::give_array<formula, formula::s>(call, g);
  detail::give_array<formula, formula::a>(call, a);
  detail::give_array<formula, formula::h>(call, h);
  detail::give_array<formula, formula::t>(call, t);
  detail::give_array<formula, formula::edge>(call, edge);
  detail::give_array<formula, formula::count>(call, count);
  detail::give_option<formula>(call, detail::option<detail::key_of("extra")>(7.0));
  return detail::run_lines<formula, detail::line_kind::inclusive, float, float, float, float, float,
                           int>(detail::inner(on), call, g, detail::none{});
}

/// Every number is a small integer, so no order of additions can show.
void check_neighbours(backend& on, const line_shape& shape, bool is_reverse,
                      random_source& random) {
  const auto small = [&] { return random.below(7) - 3; };
  const index_vector offsets = is_reverse ? index_vector{0, shape.length() / 3, shape.length()}
                                          : index_vector{0, shape.length()};
  const auto segments = std::int64_t(offsets.size()) - 1;
  const laid_out<float> g(shape, random, small);
  const laid_out<float> a(shape, random, [&] { return random.one_in(2) ? 1 : -1; });
  const laid_out<float> h(shape, random, small);
  const laid_out<float> t(shape, random);
  const laid_out<float> edge(shape.with_length(segments), random, small);
  const laid_out<int> count(shape.with_length(segments), random);

  auto sums = g.read();
  auto products = sums;
  auto counts = count.read();
  const auto gates = a.read();
  const auto states = h.read();
  const auto edges = edge.read();
  const int step = is_reverse ? -1 : 1;
  for (std::size_t line = 0; line < sums.size(); ++line) {
    for (std::int64_t segment = 0; segment < segments; ++segment) {
      const int length = counts[line][segment] = int(offsets[segment + 1] - offsets[segment]);
      std::int64_t i = is_reverse ? offsets[segment + 1] - 1 : offsets[segment];
      for (int done = 0; done < length; ++done, i += step) {
        if (done != 0) sums[line][i] += gates[line][i - step] * sums[line][i - step];
        const float next = done + 1 == length ? edges[line][segment] : states[line][i + step];
        products[line][i] = sums[line][i] * next + float(i) + 7;
      }
    }
  }

  const buffer<std::int64_t> stored_offsets(offsets);
  const auto scan = [&](const auto&... options) {
    return scan_neighbours(on, g.view(), a.view(), h.view(), t.view(), edge.view(), count.view(),
                           shape.axis, options...);
  };
  const wf::status outcome =
      is_reverse ? scan(wf::reverse, wf::by_offsets(stored_offsets.data(), segments)) : scan();
  ASSERT_EQ(outcome.message(), "");
  ASSERT_EQ(g.read(), sums);
  ASSERT_EQ(t.read(), products);
  ASSERT_EQ(count.read(), counts);
}

TEST_F(DeclaredOperands, NeighboursIndicesScalarsAndSeveralResults) {
  random_source random(2);
  for (const line_shape& shape : shapes_of_lines()) {
    SCOPED_TRACE(text_of(shape.extents));
    check_neighbours(on, shape, false, random);
    check_neighbours(on, shape, true, random);
  }
}

TEST_F(DeclaredOperands, AnInputWhoseNeighbourIsReadCannotBeOverwritten) {
  const buffer<float> memory(13);
  const buffer<int> count(1);
  const auto four = [&](int first) { return wf::view(memory.data() + first, {4}); };
  const wf::status outcome = scan_neighbours(on, four(0), four(4), four(8), four(8),
                                             {memory.data() + 12, {}}, {count.data(), {}}, 0);
  EXPECT_NE(outcome.message().find("t overlaps h"), std::string::npos) << outcome.message();
}

}  // namespace
}  // namespace wf_test::operands
