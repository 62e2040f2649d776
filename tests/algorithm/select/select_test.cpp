// wf::select, wf::partition and wf::unique.
#include <warpfold/select.hpp>

#include "algorithm/select/trial.hpp"
#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/iterators.hpp"

namespace wf_test::selection {
namespace {

using Select = backend_test;
using Brief = backend_test;

struct three_words {
  uint32_t first, second, third;

  WF_HOST_DEVICE explicit operator uint8_t() const { return uint8_t(first); }
};

struct is_odd {
  template <class T>
  WF_HOST_DEVICE bool operator()(const T& item) const {
    return uint8_t(item) % 2 != 0;
  }
};

struct same_first_byte {
  template <class T>
  WF_HOST_DEVICE bool operator()(const T& left, const T& right) const {
    return uint8_t(left) == uint8_t(right);
  }
};

/// With no Flag, it is the predicate.
template <class Flag>
auto test_of([[maybe_unused]] const operands& with) {
  if constexpr (std::is_void_v<Flag>) {
    return is_odd{};
  } else {
    return wf::by_flags(static_cast<const Flag*>(with.flags));
  }
}

template <class Flag>
constexpr size_t flag_bytes = sizeof(std::conditional_t<std::is_void_v<Flag>, char, Flag>);

template <class T, class Flag = void>
subject selecting(backend& on) {
  return {sizeof(T), flag_bytes<Flag>, others_go::nowhere, false, [&on](const operands& with) {
            wf::select(on, static_cast<const T*>(with.in), static_cast<T*>(with.out), with.n,
                       test_of<Flag>(with), wf::count(with.count), with.chosen);
          }};
}

template <class T, class Flag = void>
subject partitioning(backend& on, others_go others) {
  return {sizeof(T), flag_bytes<Flag>, others, false, [&on, others](const operands& with) {
            const auto* const in = static_cast<const T*>(with.in);
            auto* const out = static_cast<T*>(with.out);
            if (others == others_go::after_kept) {
              wf::partition(on, in, out, with.n, test_of<Flag>(with), wf::count(with.count),
                            with.chosen);
            } else {
              wf::partition(on, in, out, static_cast<T*>(with.others), with.n, test_of<Flag>(with),
                            wf::count(with.count), with.chosen);
            }
          }};
}

template <class T>
subject dropping_repeats(backend& on) {
  return {sizeof(T), 0, others_go::nowhere, true, [&on](const operands& with) {
            wf::unique(on, static_cast<const T*>(with.in), static_cast<T*>(with.out), with.n,
                       same_first_byte{}, wf::count(with.count), with.chosen);
          }};
}

TEST_F(Select, ByAPredicate) { sweep(selecting<uint32_t>(on)); }
TEST_F(Select, ByFlagsWiderThanTheItems) { sweep(selecting<uint16_t, int32_t>(on)); }
TEST_F(Select, Unique) { sweep(dropping_repeats<uint64_t>(on)); }

TEST_F(Select, PartitionOfBytesByFlags) {
  sweep(partitioning<uint8_t, uint8_t>(on, others_go::to_own_output));
  check(partitioning<uint8_t, uint8_t>(on, others_go::after_kept), {50001, -1, 1});
}

TEST_F(Select, PartitionOfStructsIntoOneOutput) {
  sweep(partitioning<three_words>(on, others_go::after_kept));
}

TEST_F(Brief, Selections) {
  check(selecting<uint32_t>(on), {20001, -1, 1, true});
  check(dropping_repeats<uint64_t>(on), {9001, -1});
  check(partitioning<uint8_t, uint8_t>(on, others_go::after_kept), {40001, -1, 3});
}

struct counting_is_odd {
  int* calls;

  WF_HOST_DEVICE bool operator()(int item) const {
    counted_output<int>{calls, calls + 1}[2 * int64_t{item}] = 0;
    return item % 2 != 0;
  }
};

struct negated {
  WF_HOST_DEVICE int operator()(int item) const { return -item; }
};

TEST_F(Select, TestsEachValidItemOnceThroughIterators) {
  constexpr int n = 3000;
  constexpr int valid = 2077;
  std::vector<int> items(n);
  std::vector<int> expected_calls(2 * n);
  std::vector<int> odd;
  for (int i = 0; i < n; ++i) items[i] = -i;
  for (int i = 0; i < valid; ++i) expected_calls[2 * i + 1] = 1;
  for (int i = 1; i < valid; i += 2) odd.push_back(i);
  const buffer<int> in(items);
  const buffer<int> calls(std::vector<int>(2 * n));
  const buffer<int> out(valid / 2);
  const buffer<int> writes(std::vector<int>(valid / 2));
  const buffer<int> counts{valid, 0};
  wf::select(on, wf::map(negated{}, in.data()), counted_output<int>{out.data(), writes.data()}, n,
             counting_is_odd{calls.data()}, wf::valid(wf::from_device(counts.data())),
             wf::count(counts.data() + 1));
  EXPECT_TRUE(out.holds(odd));
  EXPECT_TRUE(writes.holds(std::vector<int>(valid / 2, 1)));
  EXPECT_TRUE(calls.holds(expected_calls));
  EXPECT_TRUE(counts.holds({valid, valid / 2}));
}

TEST_F(Select, BadInputIsRefusedBeforeAnythingIsWritten) {
  const buffer<uint8_t> memory(64);
  const buffer<int> count(1);
  uint8_t* const in = memory.data();
  uint8_t* const flags = in + 16;
  uint8_t* const out = in + 32;
  const auto partition = [&](uint8_t* kept, uint8_t* others, int64_t n, int* counted) {
    return [=, &backend = on] {
      wf::partition(backend, in, kept, others, n, wf::by_flags(flags), wf::count(counted));
    };
  };
  int* const kept = count.data();
  EXPECT_TRUE(is_refused("length is negative", partition(out, out + 16, -1, kept)));
  EXPECT_TRUE(is_refused("the output is a null pointer", partition(nullptr, out, 16, kept)));
  EXPECT_TRUE(is_refused("the count is a null pointer", partition(out, out + 16, 16, nullptr)));
  EXPECT_TRUE(is_refused("cannot count 2147483648", partition(out, out + 16, 1LL << 31, kept)));
  EXPECT_TRUE(is_refused("partly overlap", partition(in + 1, out, 16, kept)));
  EXPECT_TRUE(is_refused("overlaps the array of flags", partition(flags, out, 16, kept)));
  EXPECT_TRUE(is_refused("second output overlaps the input", partition(out, in, 16, kept)));
  EXPECT_TRUE(is_refused("overlaps the second output", partition(out, out, 16, kept)));
  EXPECT_TRUE(is_refused("the output overlaps the input",
                         [&] { wf::partition(on, in, in, 16, wf::by_flags(flags)); }));
  EXPECT_TRUE(memory.is_untouched());
  EXPECT_TRUE(count.is_untouched());
}

}  // namespace
}  // namespace wf_test::selection
