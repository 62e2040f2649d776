// One trial.
#include "support/subject.hpp"

#include <algorithm>
#include <sstream>
#include <string>

namespace wf_test {
namespace {

std::string describe(const trial& how) {
  std::ostringstream text;
  text << "length " << how.length << ", valid " << how.valid.value_or(how.length) << ", offsets "
       << how.in_offset << " and " << how.out_offset << (how.in_place ? ", in place" : "")
       << (how.with_init ? ", with init" : "") << ", warps " << how.policy.warps << ", fan-in "
       << how.policy.fan_in << (how.policy.claim == wf::tile_claim::ticket ? ", by ticket" : "")
       << ", prefetch " << how.policy.prefetch_bytes << ", stages " << how.policy.stages
       << ", seed " << how.seed;
  return text.str();
}

std::int64_t items_taking_part(const trial& how) {
  return std::clamp<std::int64_t>(how.valid.value_or(how.length), 0, how.length);
}

void reverse_items(bytes& items, std::int64_t count, std::size_t item_bytes) {
  const auto at = [&](std::int64_t i) { return items.data() + std::size_t(i) * item_bytes; };
  for (std::int64_t i = 0; i < count / 2; ++i) {
    std::swap_ranges(at(i), at(i + 1), at(count - 1 - i));
  }
}

bool needs_init(const subject& call, std::int64_t count) {
  if (call.has(stored_init)) return true;
  return !call.is.has_identity &&
         (count == 0 || call.is.kind == algorithm::exclusive || call.has(stored_count));
}

struct outcome {
  bytes out, total;
};

/// `blank` is what the outputs hold before the call.
outcome ask_oracle(const subject& call, bytes items, const bytes& init, const trial& how,
                   outcome blank) {
  const std::int64_t count = items_taking_part(how);
  if (call.has(reversed)) reverse_items(items, count, call.is.in.size);
  call.call_oracle({items.data(), blank.out.data(), count, count, nullptr,
                    how.with_init ? init.data() : nullptr, blank.total.data(), how.policy});
  if (call.has(reversed) && call.is.kind != algorithm::reduce) {
    reverse_items(blank.out, count, call.is.out.size);
  }
  return blank;
}

outcome ask_library(const subject& call, const bytes& items, const bytes& init, const trial& how,
                    const outcome& blank) {
  const std::int64_t valid = how.valid.value_or(how.length);
  const raw_buffer in(items, how.in_offset);
  std::optional<raw_buffer> apart;
  std::optional<raw_buffer> total;
  std::optional<raw_buffer> init_there;
  std::optional<raw_buffer> valid_there;
  const raw_buffer& out = how.in_place ? in : apart.emplace(blank.out, how.out_offset);

  subject::arguments with{in.data(), out.data(), how.length, valid,
                          nullptr,   nullptr,    nullptr,    how.policy};
  if (how.with_init) with.init = init.data();
  if (call.has(stored_init)) with.init = init_there.emplace(init).data();
  if (call.has(with_total)) with.total = total.emplace(blank.total).data();
  if (call.has(stored_count)) {
    with.stored_valid =
        static_cast<std::int64_t*>(valid_there.emplace(bytes_of(&valid, sizeof(valid))).data());
  }
  call.call_library(with);
  if (!how.in_place) {
    EXPECT_TRUE(same_bits(in.read(), items, call.is.in.size)) << "the input has changed";
  }
  return {out.read(), total ? total->read() : blank.total};
}

}  // namespace

testing::AssertionResult matches_oracle_on(const subject& call, const bytes& items, trial how) {
  how.length = std::int64_t(items.size() / call.is.in.size);
  how.with_init = how.with_init || needs_init(call, items_taking_part(how));
  SCOPED_TRACE(describe(how));

  bytes init(call.is.accumulator.size);
  call.make_init(~how.seed, init.data());
  const std::int64_t outputs = call.is.kind == algorithm::reduce ? 1 : how.length;
  const outcome blank{how.in_place ? items : bytes(std::size_t(outputs) * call.is.out.size, poison),
                      bytes(call.is.accumulator.size, poison)};
  outcome expected = ask_oracle(call, items, init, how, blank);
  outcome actual = ask_library(call, items, init, how, blank);
  if (actual.out == expected.out && actual.total == expected.total) {
    return testing::AssertionSuccess();
  }

  call.drop_payloads(expected.out.data(), outputs, expected.total.data());
  call.drop_payloads(actual.out.data(), outputs, actual.total.data());
  if (auto same = same_bits(actual.out, expected.out, call.is.out.size); !same) {
    return same << " in the output (" << describe(how) << ")";
  }
  return same_bits(actual.total, expected.total, call.is.accumulator.size)
         << " in the total (" << describe(how) << ")";
}

testing::AssertionResult matches_oracle_in(const subject& call, const trial& how) {
  bytes items(std::size_t(how.length) * call.is.in.size);
  call.make_items(how.seed, how.length, items.data());
  if (call.has(reversed)) reverse_items(items, how.length, call.is.in.size);
  return matches_oracle_on(call, items, how);
}

}  // namespace wf_test
