// Calls over several axes have the bits of calls along one, on a copy with those axes joined.
#include <algorithm>
#include <warpfold/axis.hpp>
#include <warpfold/var.hpp>

#include "algorithm/axis/layout.hpp"
#include "support/errors.hpp"
#include "support/fixture.hpp"

namespace wf_test::several_axes {
namespace {

using SeveralAxes = backend_test;
using Brief = backend_test;
using std::int64_t;

struct trial {
  item_layout layout;
  index_vector axes;  ///< in rising order
  wf::policy policy = {};

  bool runs_over(std::size_t axis) const {
    return std::count(axes.begin(), axes.end(), int64_t(axis)) != 0;
  }
  index_vector extents_of_lines() const {
    index_vector kept;
    for (std::size_t axis = 0; axis < layout.extents.size(); ++axis) {
      if (!runs_over(axis)) kept.push_back(layout.extents[axis]);
    }
    return kept;
  }
  int64_t lines() const {
    int64_t count = 1;
    for (const int64_t extent : extents_of_lines()) count *= extent;
    return count;
  }

  /// The place of each item of an array of this shape, line after line.
  index_vector places_in(const item_layout& array) const {
    item_layout joined{{}, {}, array.origin, array.span};
    for (const bool is_of_line : {false, true}) {
      for (std::size_t axis = 0; axis < array.extents.size(); ++axis) {
        if (runs_over(axis) != is_of_line) continue;
        joined.extents.push_back(array.extents[axis]);
        joined.strides.push_back(array.strides[axis]);
      }
    }
    return joined.line_starts(-1);
  }

  std::string text() const {
    return "shape " + text_of(layout.extents) + ", strides " + text_of(layout.strides) + ", axes " +
           text_of(axes);
  }
};

/// `nesting` lists the axes from the outermost in memory, and the innermost has `spare` more items.
item_layout nested(const index_vector& extents, const index_vector& nesting, int64_t spare = 0) {
  item_layout layout{extents, extents, 0, 1};
  for (auto axis = nesting.rbegin(); axis != nesting.rend(); ++axis, spare = 0) {
    layout.strides[*axis] = layout.span;
    layout.span *= extents[*axis] + spare;
  }
  return layout;
}

std::vector<trial> trials(int random_ones) {
  std::vector<trial> all{
      {nested({5, 3, 2000}, {0, 1, 2}), {0, 2}},                // chunks, in several boxes
      {nested({40, 3, 7, 7}, {0, 1, 2, 3}), {0, 2, 3}},         // odd stretches
      {nested({90, 100}, {0, 1}, 28), {0, 1}},                  // a slice
      {nested({30, 2, 11, 64}, {0, 1, 2, 3}), {0, 2}},          // lines across memory
      {nested({3, 40, 8, 8}, {0, 2, 3, 1}), {0, 1, 2, 3}},      // channels last
      {nested({2, 3, 37, 9, 11}, {0, 1, 3, 4, 2}), {2, 3, 4}},  // the same with odd rows, and lines
      {nested({70, 301}, {1, 0}), {0, 1}},                      // transposed
      {nested({3, 9, 5, 40}, {0, 3, 2, 1}), {0, 1, 2, 3}},      // with three kinds of jump
      {nested({20, 14, 6}, {1, 2, 0}), {0, 1, 2}},              // runs with many jumps
      {nested({2, 60, 16}, {0, 2, 1}), {0, 1, 2}},              // rows much shorter than parts
      {nested({9, 50, 3}, {1, 2, 0}), {0, 1}},                  // lines between a row's items
      {nested({2, 48, 40}, {0, 2, 1}), {0}},                    // results in another order
      {nested({2, 3, 5, 7}, {0, 3, 2, 1}), {0}},                // the same with few lines abreast
      {nested({50, 70, 2}, {0, 1, 2}), {0, 2}},                 // the same jumps in every run
      {nested({300, 2, 4}, {0, 2, 1}), {0, 1, 2}},              // and in every lane's turns
      {nested({2, 3, 2, 3, 2, 3, 2, 3}, {7, 5, 3, 1, 0, 2, 4, 6}), {0, 1, 2, 3, 4, 5, 6, 7}},
      {nested({4, 3, 0}, {2, 1, 0}), {0, 2}},
      {nested({1, 3, 1}, {2, 1, 0}), {0, 2}}};
  random_source random(1);
  for (int i = 0; i < random_ones; ++i) {
    int axis = 0;
    const index_vector extents = random_extents(5000, axis, random);
    trial next{arrange(extents, axis, arrangement::any, true, random), {}};
    for (int other = 0; other < int(extents.size()); ++other) {
      if (other == axis || !random.one_in(3)) next.axes.push_back(other);
    }
    if (random.one_in(3)) next.policy = {1, 2};
    all.push_back(next);
  }
  return all;
}

/// An input as it is laid out, and its lines copied into the rows of a matrix.
template <class T>
class both_inputs {
 public:
  both_inputs(const trial& how, random_source& random)
      : how_(how),
        all_(some_items(random)),
        copy_(gathered(all_.read(), how.places_in(how.layout))) {}

  wf::view<const T> strided() const {
    return {all_.data() + how_.layout.origin, how_.layout.extents, how_.layout.strides};
  }
  wf::view<T> rows() const {
    return {copy_.data(), {how_.lines(), int64_t(copy_.read().size()) / how_.lines()}};
  }
  std::vector<T> read_rows() const { return copy_.read(); }

  static std::vector<T> gathered(const std::vector<T>& all, const index_vector& places) {
    std::vector<T> items;
    for (const int64_t place : places) items.push_back(all[place]);
    return items;
  }

 private:
  std::vector<T> some_items(random_source& random) const {
    std::vector<T> items(how_.layout.span + 1);
    for (T& item : items) item = T(random.between(-1000, 2000));
    return items;
  }

  const trial& how_;
  buffer<T> all_, copy_;
};

/// `reduce(in, out, along, policy)` makes the call.
template <class T, class Reduce>
void expect_bits_of_rows(int random_trials, Reduce reduce) {
  random_source random(2);
  for (const trial& how : trials(random_trials)) {
    const both_inputs<T> in(how, random);
    const buffer<T> found(how.lines());
    const buffer<T> expected(how.lines());
    reduce(in.strided(), wf::view(found.data(), how.extents_of_lines()), wf::axes(how.axes),
           how.policy);
    reduce(wf::view<const T>(in.rows()), wf::view(expected.data(), {how.lines()}), wf::axis(1),
           wf::policy{8});
    ASSERT_EQ(bytes_of(found.read()), bytes_of(expected.read())) << how.text();
  }
}

TEST_F(SeveralAxes, SumsKeepTheOrderOfC) {
  expect_bits_of_rows<float>(60, [&](auto in, auto out, const auto& along, wf::policy policy) {
    wf::reduce(on, in, out, along, wf::plus{}, 0.25F, policy);
  });
}

TEST_F(SeveralAxes, VariancesCountEveryItem) {
  expect_bits_of_rows<float>(0, [&](auto in, auto out, const auto& along, wf::policy policy) {
    wf::var(on, in, out, along, wf::correction(1), policy);
  });
}

TEST_F(SeveralAxes, IntegerSumsMayTakeAnyOrder) {
  expect_bits_of_rows<std::int16_t>(30, [&](auto in, auto out, const auto& along, auto policy) {
    wf::reduce(on, in, out, along, policy);
  });
}

TEST_F(SeveralAxes, ScansInEitherDirection) {
  random_source random(3);
  for (const trial& how : trials(40)) {
    const both_inputs<float> in(how, random);
    const item_layout layout = arrange(how.layout.extents, 0, arrangement::any, false, random);
    const buffer<float> found(layout.span);
    const wf::view<float> out{found.data() + layout.origin, layout.extents, layout.strides};
    const auto scan = [&](auto... options) {
      wf::inclusive_scan(on, in.strided(), out, wf::axes(how.axes), how.policy, options...);
      wf::inclusive_scan(on, in.rows(), in.rows(), wf::axis(1), options...);
    };
    random.one_in(2) ? scan() : scan(wf::reverse);
    ASSERT_EQ(in.gathered(found.read(), how.places_in(layout)), in.read_rows())
        << how.text() << ", output strides " << text_of(layout.strides);
  }
}

TEST_F(Brief, SeveralAxes) {
  const buffer<float> x{1, 2, 3, 4, 5, 6, 7, 8};
  const buffer<float> sums(2);
  const wf::view<float> cube{x.data(), {2, 2, 2}};
  wf::reduce(on, cube, wf::view(sums.data(), {1, 2, 1}), wf::axes{-1, 0});
  EXPECT_TRUE(sums.holds({14, 22}));
  wf::reduce(on, wf::view(x.data(), {2, 3}, {1, 2}), wf::view(sums.data(), {}), wf::all_axes);
  EXPECT_TRUE(sums.holds({21, 22}));
}

TEST_F(SeveralAxes, BadAxes) {
  const buffer<float> x(24);
  const buffer<float> sums(3);
  const auto sum = [&](const wf::axes& along) {
    wf::reduce(on, wf::view(x.data(), {2, 3, 4}), wf::view(sums.data(), {3}), along);
  };
  EXPECT_TRUE(is_refused("wf::axes lists axis 2 twice", [&] { sum(wf::axes{2, 0, -1}); }));
  EXPECT_TRUE(is_refused("the input has no axis 3", [&] { sum(wf::axes{0, 3}); }));
  EXPECT_TRUE(is_refused("wf::axes lists 0 axes", [&] { sum(wf::axes{}); }));
  EXPECT_TRUE(
      is_refused("needs shape (1, 1, 4), or that without the axes", [&] { sum(wf::axes{0, 1}); }));
  EXPECT_TRUE(sums.is_untouched());
}

}  // namespace
}  // namespace wf_test::several_axes
