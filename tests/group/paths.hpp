// The calls that each kind of group gets, under one operator for each way of folding.
#pragma once

#include "group/calls.hpp"
#include "support/stretch.hpp"

namespace wf_test {

using namespace call;

/// The order shows, but operands may change places and a neutral value may stand in.
template <class Scope>
group_subject float_sums() {
  return calls<Scope, under<wf::plus, float>, reduce, reduce | valid | leader | items(3), inclusive,
               exclusive | valid | total | items(4), broadcast, reduce_n, each | items(3)>();
}

/// Any order will do.
template <class Scope>
group_subject integer_sums() {
  return calls<Scope, under<wf::plus, std::int32_t>, reduce, exclusive | total,
               inclusive | init | valid | reverse | total | items(3)>();
}

/// Only the stated order will do, and only on real items.
template <class Scope>
group_subject stretches() {
  return calls<Scope, under<join_stretches, stretch>, reduce | init | valid,
               inclusive | valid | total, exclusive | init | valid | reverse | total | items(3)>();
}

}  // namespace wf_test
