// The built-in operators on integers and bool. An exclusive scan or a reduction shows the identity.
#include "support/calls.hpp"

namespace wf_test {
namespace {

using Operators = backend_test;

TEST_F(Operators, ProductsWrap) {
  EXPECT_TRUE(matches_oracle(exclusive<wf::multiplies, uint16_t>(on)));
  EXPECT_TRUE(matches_oracle(reduction<wf::multiplies, int64_t>(on)));
}

TEST_F(Operators, Minimum) {
  EXPECT_TRUE(matches_oracle(reduction<wf::minimum, int8_t>(on)));
  EXPECT_TRUE(matches_oracle(exclusive<wf::minimum, uint64_t>(on)));
}

TEST_F(Operators, Maximum) {
  EXPECT_TRUE(matches_oracle(reduction<wf::maximum, uint32_t>(on)));
  EXPECT_TRUE(matches_oracle(exclusive<wf::maximum, int128>(on)));
}

TEST_F(Operators, Bitwise) {
  EXPECT_TRUE(matches_oracle(exclusive<wf::bit_and, uint64_t>(on)));
  EXPECT_TRUE(matches_oracle(reduction<wf::bit_or, int32_t>(on)));
  EXPECT_TRUE(matches_oracle(exclusive<wf::bit_xor, uint8_t>(on)));
}

TEST_F(Operators, Logical) {
  EXPECT_TRUE(matches_oracle(reduction<wf::logical_and, bool>(on)));
  EXPECT_TRUE(matches_oracle(exclusive<wf::logical_or, int32_t>(on)));
}

}  // namespace
}  // namespace wf_test
