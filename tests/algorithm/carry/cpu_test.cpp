// What only wf::cpu does with a carry.
#include <stdexcept>
#include <warpfold/carry.hpp>

#include "support/fixture.hpp"

namespace wf_test {
namespace {

struct add_unless_negative {
  int operator()(int left, int right) const {
    if (right < 0) throw std::domain_error("negative");
    return left + right;
  }
};

TEST(CpuCarry, StaysAsItWasAfterAnException) {
  wf::cpu on{3};
  std::vector<int> items(1'000'000, 1);
  int total = 0;
  wf::array_carry<int, add_unless_negative> carry;
  wf::summarize(on, items.data(), 77, add_unless_negative{}, carry);
  items[900'000] = -1;
  EXPECT_THROW(wf::summarize(on, items.data(), 1'000'000, add_unless_negative{}, carry),
               std::domain_error);
  wf::reduce(on, items.data(), &total, 23, add_unless_negative{}, carry);
  EXPECT_EQ(total, 100);
}

}  // namespace
}  // namespace wf_test
