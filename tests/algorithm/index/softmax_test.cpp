// The softmax of each segment, which has the bits that it would have as a row.
#include <cmath>
#include <warpfold/rows.hpp>
#include <warpfold/segment_softmax.hpp>

#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/random.hpp"

namespace wf_test {
namespace {

using SegmentSoftmax = backend_test;

/// `softmax(on, in, out, the axis and segments if any)`, in place on `width` columns.
template <class Softmax>
void expect_rows(backend& on, const std::vector<int>& offsets, int width, const Softmax& softmax) {
  random_source random(1);
  std::vector<float> items(size_t(offsets.back() * width));
  for (float& item : items) item = float(random.between(-30, 30));
  items.back() = -INFINITY;
  const buffer<float> found(items);
  const buffer<int> given(offsets);
  const wf::view all(found.data(), {offsets.back(), width});
  softmax(on, all, all, wf::axis(0), wf::by_offsets(given.data(), int64_t(offsets.size()) - 1));

  wf::cpu host{1};
  for (size_t k = 1; k < offsets.size(); ++k) {
    const wf::view rows(items.data() + offsets[k - 1] * width, {width, offsets[k] - offsets[k - 1]},
                        {1, width});
    softmax(host, rows, rows);
  }
  EXPECT_TRUE(found.holds(items));
}

TEST_F(SegmentSoftmax, HasTheBitsOfRows) {
  const auto in_both_layouts = [&](const auto& softmax) {
    expect_rows(on, {0, 0, 1, 4, 4, 9, 40}, 3, softmax);
    expect_rows(on, {0, 7, 3000}, 1, softmax);
  };
  in_both_layouts([](auto& by, auto... arguments) { wf::softmax(by, arguments...); });
#if defined(WF_TEST_CPU)  // Python's tests run its kernels
  in_both_layouts([](auto& by, auto... arguments) { wf::log_softmax(by, arguments...); });
#endif
}

TEST_F(SegmentSoftmax, ItsOffsetsMustCoverTheAxis) {
  const buffer<float> items{1, 2, 3};
  const buffer<int> offsets{0, 1, 2};
  const auto refuses = [&](const char* phrase, int64_t segments) {
    const wf::view all(items.data(), {3});
    return is_refused(phrase, [&] {
      wf::softmax(on, all, all, wf::axis(0), wf::by_offsets(offsets.data(), segments));
      finish(on);
    });
  };
  EXPECT_TRUE(refuses("there are no segments", 0));
  EXPECT_TRUE(refuses("offsets[2]", 2));
}

}  // namespace
}  // namespace wf_test
