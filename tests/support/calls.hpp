// Array calls as subjects: `EXPECT_TRUE(matches_oracle(inclusive<wf::plus, float>(on)))`.
//
// Each distinct one compiles a kernel in every build, so choose them with care, and take those that
// several files need from common_calls.hpp.
#pragma once

#include <new>
#include <warpfold/reduce.hpp>
#include <warpfold/scan.hpp>

#include "support/fixture.hpp"
#include "support/items.hpp"
#include "support/oracle_order.hpp"
#include "support/subject.hpp"

namespace wf_test {
/// A call that is given a wf::policy itself compiles the kernels of both schedules.
struct unpipelined_policy : wf::policy {};
}  // namespace wf_test

template <>
inline constexpr auto wf::detail::name_of<wf_test::unpipelined_policy> =
    wf::detail::option_name::policy;

namespace wf_test {

template <class Op>
inline constexpr operation operation_of = std::is_same_v<Op, wf::plus>         ? operation::sum
                                          : std::is_same_v<Op, wf::multiplies> ? operation::product
                                          : std::is_same_v<Op, wf::minimum>    ? operation::min
                                          : std::is_same_v<Op, wf::maximum>    ? operation::max
                                          : std::is_same_v<Op, wf::bit_and>    ? operation::and_bits
                                          : std::is_same_v<Op, wf::bit_or>     ? operation::or_bits
                                          : std::is_same_v<Op, wf::bit_xor>    ? operation::xor_bits
                                          : std::is_same_v<Op, wf::logical_and> ? operation::all
                                          : std::is_same_v<Op, wf::logical_or>  ? operation::any
                                                                               : operation::callers;

/// The oracle works in Acc. The library has to choose the same, unless it is a named_accumulator.
/// The oracle takes Op for Twin, if that is given.
template <algorithm Kind, class Op, class In, class Acc, class Out, unsigned Features,
          class Twin = Op>
class array_call final : public subject {
 public:
  explicit array_call(backend& on);

  void make_items(std::uint64_t seed, std::int64_t count, void* items) const override;
  void make_init(std::uint64_t seed, void* init) const override;
  void call_library(const arguments& with) const override;
  void call_oracle(const arguments& with) const override;
  void drop_payloads(void* out, std::int64_t count, void* total) const override;

 private:
  static constexpr operation which = operation_of<Twin>;
  static constexpr bool has_identity = which != operation::callers;
  using arithmetic =
      std::conditional_t<has_identity, oracle::built_in<which, Acc>, oracle::callers<Twin, Acc>>;

  /// Adds the options that are Pending, one at a time, and then makes the call.
  template <unsigned Pending, class... Rest>
  void call_with(const arguments& with, [[maybe_unused]] Rest... rest) const {
    using named = std::conditional_t<(Features & named_accumulator) != 0, Acc, void>;
    [[maybe_unused]] const auto* in = static_cast<const In*>(with.in);
    [[maybe_unused]] auto* out = static_cast<Out*>(with.out);
    if constexpr ((Features & oracle_only) != 0) {
      ADD_FAILURE() << "a call that has only an oracle was made";
    } else if constexpr ((Pending & reversed) != 0) {
      call_with<Pending ^ reversed>(with, rest..., wf::reverse);
    } else if constexpr ((Pending & with_total) != 0) {
      call_with<Pending ^ with_total>(with, rest..., wf::total(static_cast<Acc*>(with.total)));
    } else if constexpr (Kind == algorithm::inclusive) {
      wf::inclusive_scan<named>(on_, in, out, with.length, rest..., valid_of(with),
                                policy_of(with));
    } else if constexpr (Kind == algorithm::exclusive) {
      wf::exclusive_scan<named>(on_, in, out, with.length, rest..., valid_of(with),
                                policy_of(with));
    } else {
      wf::reduce<named>(on_, in, out, with.length, rest..., valid_of(with), with.policy);
    }
  }

  static auto valid_of(const arguments& with) {
    if constexpr ((Features & stored_count) != 0) {
      return wf::valid(wf::from_device(with.stored_valid));
    } else {
      return wf::valid(with.valid);
    }
  }

  static auto policy_of(const arguments& with) {
    wf::policy policy = with.policy;
    if constexpr ((Features & pipelined) != 0) {
      policy.schedule = wf::scan_schedule::pipelined;
      return policy;
    } else {
      return unpipelined_policy{policy};
    }
  }

  backend& on_;
};

// The members are defined apart from the class so that `extern template` holds them back.
#define WF_TEST_ARRAY_CALL(...)                                                          \
  template <algorithm Kind, class Op, class In, class Acc, class Out, unsigned Features, \
            class Twin>                                                                  \
  __VA_ARGS__ array_call<Kind, Op, In, Acc, Out, Features, Twin>

WF_TEST_ARRAY_CALL()::array_call(backend& on)
    : subject({Kind,
               Features,
               has_identity,
               {sizeof(In), alignof(In)},
               {sizeof(Acc), alignof(Acc)},
               {sizeof(Out), alignof(Out)}}),
      on_(on) {}

WF_TEST_ARRAY_CALL(void)::make_items(std::uint64_t seed, std::int64_t count, void* items) const {
  random_source random(seed);
  for (std::int64_t i = 0; i < count; ++i) {
    new (static_cast<In*>(items) + i) In(random_item<which, In, Acc>(random, i, count));
  }
}

WF_TEST_ARRAY_CALL(void)::make_init(std::uint64_t seed, void* init) const {
  random_source random(seed);
  new (init) Acc(random_item<which, Acc>(random, 1, 3));
}

WF_TEST_ARRAY_CALL(void)::call_library(const arguments& with) const {
  const auto* init = static_cast<const Acc*>(with.init);
  if constexpr ((Features & stored_init) != 0) {
    call_with<Features>(with, Op{}, wf::from_device(init));
  } else if (init != nullptr) {
    call_with<Features>(with, Op{}, *init);
  } else if constexpr (has_identity ||
                       (Kind != algorithm::exclusive && (Features & stored_count) == 0)) {
    call_with<Features>(with, Op{});
  }
}

WF_TEST_ARRAY_CALL(void)::call_oracle(const arguments& with) const {
  using value = typename arithmetic::value;
  const auto* in = static_cast<const In*>(with.in);
  auto* out = static_cast<Out*>(with.out);
  const auto count = std::size_t(with.length);

  std::vector<value> x;
  x.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    x.push_back(arithmetic::lift(oracle::convert<Acc>(in[i])));
  std::optional<value> init;
  if (with.init != nullptr) init = arithmetic::lift(*static_cast<const Acc*>(with.init));
  const auto or_identity = [](const std::optional<value>& folded) {
    if constexpr (has_identity) {
      return folded.value_or(arithmetic::identity());
    } else {
      return folded.value();
    }
  };

  if constexpr (Kind == algorithm::reduce) {
    *out = arithmetic::template result<Out>(or_identity(oracle::reduce(arithmetic::join, x, init)));
  } else {
    x = oracle::scan(oracle::is_float_sum<arithmetic>, arithmetic::join, std::move(x), init);
    const auto prefix = [&](std::size_t m) { return m == 0 ? or_identity(init) : x[m - 1]; };
    for (std::size_t i = 0; i < count; ++i) {
      out[i] = arithmetic::template result<Out>(prefix(Kind == algorithm::inclusive ? i + 1 : i));
    }
    if constexpr ((Features & with_total) != 0) {
      *static_cast<Acc*>(with.total) = arithmetic::template result<Acc>(prefix(count));
    }
  }
}

WF_TEST_ARRAY_CALL(void)::drop_payloads(void* out, std::int64_t count, void* total) const {
  if constexpr (!oracle::is_bool<Out> && !oracle::is_bool<Acc>) {  // poison is no valid bool
    auto* results = static_cast<Out*>(out);
    for (std::int64_t i = 0; i < count; ++i) results[i] = oracle::without_payload(results[i]);
    *static_cast<Acc*>(total) = oracle::without_payload(*static_cast<Acc*>(total));
  }
}

#undef WF_TEST_ARRAY_CALL

template <class Op, class In, class Acc = In, class Out = In, unsigned Features = 0>
using inclusive = array_call<algorithm::inclusive, Op, In, Acc, Out, Features>;
template <class Op, class In, class Acc = In, class Out = In, unsigned Features = 0>
using exclusive = array_call<algorithm::exclusive, Op, In, Acc, Out, Features>;
template <class Op, class In, class Acc = In, class Out = In, unsigned Features = 0>
using reduction = array_call<algorithm::reduce, Op, In, Acc, Out, Features>;

/// The same, for one type throughout.
template <class Op, class T, unsigned Features>
using inclusive_with = inclusive<Op, T, T, T, Features>;
template <class Op, class T, unsigned Features>
using exclusive_with = exclusive<Op, T, T, T, Features>;
template <class Op, class T, unsigned Features>
using reduction_with = reduction<Op, T, T, T, Features>;

}  // namespace wf_test
