#include "algorithm/select/trial.hpp"

#include <algorithm>

#include "support/random.hpp"

namespace wf_test::selection {
namespace {

struct example {
  bytes items, flags, kept, others;

  example(const subject& tested, const setting& with)
      : items(with.n * tested.item_bytes), flags(with.n * tested.flag_bytes) {
    random_source random(with.n);
    for (unsigned char& byte : items) byte = static_cast<unsigned char>(random.bits());
    for (std::int64_t i = 0; i < with.n; ++i) {
      const double share = with.share < 0 ? double(i / 1500 % 9) / 8 : with.share;
      const bool keeps = random.between(0, 1) < share || (tested.drops_repeats && i == 0);
      unsigned char* const item = &items[i * tested.item_bytes];
      if (!tested.drops_repeats) {
        *item = (*item & 0xfe) | int{keeps};
      } else if (i != 0) {
        *item = *(item - tested.item_bytes) + int{keeps};
      }
      if (keeps && tested.flag_bytes != 0) {
        flags[i * tested.flag_bytes + i % tested.flag_bytes] = 1 << i % 7;
      }
      bytes& list = keeps ? kept : others;
      list.insert(list.end(), item, item + tested.item_bytes);
    }
  }
};

}  // namespace

void check(const subject& tested, const setting& with) {
  SCOPED_TRACE(testing::Message() << with.n << " items, share " << with.share << ", offset "
                                  << with.offset << (with.is_in_place ? ", in place" : ""));
  const std::size_t size = tested.item_bytes;
  const example given(tested, with);
  bytes expected = given.kept;
  if (tested.others == others_go::after_kept) {
    expected.insert(expected.end(), given.others.begin(), given.others.end());
  }
  const raw_buffer in(given.items, with.offset * size);
  const raw_buffer flags(given.flags, 3 * with.offset * tested.flag_bytes);
  const raw_buffer out(expected.size(), 5 * with.offset * size);
  const raw_buffer others(given.others.size(), 7 * with.offset * size);
  const buffer<std::int64_t> count(1);
  const raw_buffer& written = with.is_in_place ? in : out;
  tested.call(
      {in.data(), flags.data(), written.data(), others.data(), with.n, count.data(), with.chosen});

  if (with.is_in_place) {
    expected.insert(expected.end(), given.items.begin() + std::ptrdiff_t(expected.size()),
                    given.items.end());
  }
  EXPECT_TRUE(count.holds({std::int64_t(given.kept.size() / size)}));
  EXPECT_TRUE(same_bits(written.read(), expected, size));
  if (tested.others == others_go::to_own_output) {
    EXPECT_TRUE(same_bits(others.read(), given.others, size));
  }
}

void sweep(const subject& tested) {
  const bool may_be_in_place = tested.others != others_go::after_kept;
  const auto piece = std::int64_t(4096 / std::max(tested.item_bytes, tested.flag_bytes));
  std::size_t turn = 0;
  for (const std::int64_t n : {std::int64_t{0}, std::int64_t{1}, piece / 32 + 1, piece - 1, piece,
                               2 * piece + 1, 9 * piece - 3}) {
    for (const double share : {0.0, 0.03, 0.5, 0.97, 1.0}) {
      check(tested, {n, share, turn % 4, may_be_in_place && turn % 3 == 0});
      ++turn;
    }
  }
  check(tested, {24 * piece + 5, -1, 1, may_be_in_place, {1, 2, wf::tile_claim::ticket}});
  check(tested, {24 * piece, -1, 0, false, {4, 2, wf::tile_claim::block_index, 1 << 15}});
#if defined(WF_TEST_CPU) || \
    defined(WF_TEST_GPU)  // enough for several threads, or for a second level of the board
  check(tested, {260 * piece + 7, -1, 0, may_be_in_place});
  if (tested.drops_repeats) check(tested, {260 * piece, 1, 0, true});
#endif
}

}  // namespace wf_test::selection
