// Carries that version 0.1.0 saved go on with the bits of one call of today's code.
#include <algorithm>

#include "algorithm/carry/released_bytes.hpp"
#include "algorithm/carry/released_carries.hpp"
#include "support/buffer.hpp"
#include "support/errors.hpp"
#include "support/fixture.hpp"

namespace wf_test {
namespace {

template <class T>
void expect_same(const std::string& name, const std::vector<T>& found,
                 const std::vector<T>& wanted) {
  if constexpr (std::is_same_v<T, float>) {
    if (name == "log_sum") {  // its saved totals have the roundings of another exp
      for (std::size_t i = 0; i < found.size(); ++i) ASSERT_FLOAT_EQ(found[i], wanted[i]);
      return;
    }
  }
  EXPECT_TRUE(same_bits(bytes_of(found), bytes_of(wanted), sizeof(T)));
}

TEST(ReleasedCarry, GoesOnAsOneCall) {
  constexpr int n = 5000;
  wf::cpu on;
  released::for_each_sequence(
      [&](const std::string& name, auto carry, auto op, auto item, auto... direction) {
        SCOPED_TRACE(name);
        constexpr bool is_reverse = sizeof...(direction) != 0;
        constexpr int later = n - released::saved_items;
        std::vector<decltype(item(0))> items(n);
        for (int i = 0; i < n; ++i) items[is_reverse ? n - 1 - i : i] = item(i);
        const int first = is_reverse ? 0 : released::saved_items;

        auto wanted = items;
        wf::inclusive_scan(on, items.data(), wanted.data(), n, op, carry, direction...);
        bytes saved = released_bytes(name + ".carry");
        for (int pass = 0; pass < 2; ++pass) {  // the second loads what today's code has saved
          wf::load(on, carry, saved);
          EXPECT_EQ(carry.last(), released::saved_items);
          wf::save(on, carry, saved);
          auto found = wanted;
          std::copy_n(&items[first], later, &found[first]);
          wf::inclusive_scan(on, &items[first], &found[first], later, op, carry, direction...);
          expect_same(name, found, wanted);
        }
      });
}

TEST(ReleasedCarry, OnlyChangedValuesGetANewVersion) {
  wf::cpu on;
  bytes saved;
  wf::array_carry<float> sum;
  wf::load(on, sum, released_bytes("float_sum.carry"));
  wf::save(on, sum, saved);
  EXPECT_EQ(saved, released_bytes("float_sum.carry"));

  wf::array_carry<wf::affine<float>, wf::compose> steps;
  wf::load(on, steps, released_bytes("recurrence.carry"));
  wf::save(on, steps, saved);
  EXPECT_EQ(saved.at(4), 2);
}

}  // namespace
}  // namespace wf_test
