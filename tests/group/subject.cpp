#include "group/subject.hpp"

#include <algorithm>

#include "group/fixture.hpp"
#include "group/script.hpp"

namespace wf_test {
namespace {

using spanning = group_scope::spanning;
using shapes = std::vector<wf::launch_shape>;

/// The first is the brief one.
shapes shapes_for(const group_scope& scope) {
  const auto members = unsigned(scope.members);
  if (scope.block_threads != 0) {
    const auto threads = unsigned(scope.block_threads);
    const unsigned height = threads % 4 == 0 ? 4 : 1;
    return {{2, threads}, {threads > 256 ? 1U : 6U, {threads / height, height}}};
  }
  switch (scope.span) {
    case spanning::part_of_block:
      if (members <= 32) return {{1, 96}, {2, {8, 4, 2}}, {3, members}};
      if (members == 1024) return {{2, 1024}};
      return {{1, 3 * members}, {2, members}, {1, {members, std::min(1024 / members, 15U)}}};
    case spanning::block:
      return {{2, 70}, {2, 1},   {4, 7},    {2, 32},     {4, 33},       {2, 64},
              {4, 65}, {2, 256}, {1, 1000}, {2, {9, 5}}, {2, {3, 5, 7}}};
    case spanning::cluster:
      return {{3, 40, 0, 3}, {2, 33},        {2, 33, 0, 1},
              {4, 64, 0, 2}, {6, 1, 0, 3},   {16, 7, 0, 8},
              {8, 64, 0, 8}, {2, 300, 0, 2}, {{2, 3}, {5, 7}, 0, {2, 3}}};
    case spanning::grid:
      return {{3, 40},
              {1, 1},
              {1, 33},
              {2, 32},
              {4, 64},
              {5, 7},
              {37, 1},
              {70, 3},
              {33, 32},
              {2, 300},
              {{3, 2, 2}, {5, 7}},
              {4, 33, 0, 2}};
  }
  return {};
}

std::ostream& operator<<(std::ostream& to, const wf::index3& extent) {
  return to << extent.x << 'x' << extent.y << 'x' << extent.z;
}

std::string describe(const wf::launch_shape& shape, std::uint64_t seed) {
  std::ostringstream text;
  text << "grid " << shape.grid << ", block " << shape.block << ", cluster " << shape.cluster
       << ", seed " << seed << ": ";
  return text.str();
}

}  // namespace

testing::AssertionResult matches_oracle_at(const group_subject& subject,
                                           const wf::launch_shape& shape, std::uint64_t seed) {
  const group_script script = write_script(subject, shape, seed);
  const buffer<int> rounds(script.rounds);
  const buffer<group_request> requests(script.requests);
  const raw_buffer inits(script.inits);
  const raw_buffer items(script.items);
  const raw_buffer results(script.results.size());
  const raw_buffer totals(script.totals.size());
  const buffer<int> complaint{0};
  const group_job job{script.members, rounds.data(),  requests.data(), inits.data(),
                      items.data(),   results.data(), totals.data(),   complaint.data()};

  backend on = make_seeded_backend(seed);
  try {
    if (subject.scope.span == spanning::grid) {
      on.launch_cooperative(shape, subject.kernel, job);
    } else {
      on.launch(shape, subject.kernel, wf::grid_scratch{}, job);
    }
  } catch (const wf::error& failure) {
    return testing::AssertionFailure() << describe(shape, seed) << failure.what();
  }

  bytes actual_results = results.read();
  bytes actual_totals = totals.read();
  subject.arithmetic->drop_payloads(actual_results, actual_totals);
  const auto compare = [&](const char* name, const bytes& actual, const bytes& expected,
                           std::size_t item_bytes, int group_request::* first) {
    testing::AssertionResult same = same_bits(actual, expected, item_bytes);
    if (same) return same;
    const auto wrong = std::mismatch(actual.begin(), actual.end(), expected.begin()).first;
    const auto index = int(std::size_t(wrong - actual.begin()) / item_bytes);
    return testing::AssertionFailure()
           << describe(shape, seed) << "a wrong " << name << " from "
           << describe_request(subject, script, first, index) << ": " << same.message();
  };
  const group_arithmetic::sizes& size = subject.arithmetic->size;
  testing::AssertionResult verdict =
      compare("result", actual_results, script.results, size.result, &group_request::first_result);
  if (!verdict) return verdict;
  if (!complaint.holds({0})) {
    return testing::AssertionFailure() << describe(shape, seed) << "the operator saw a wrong pair";
  }
  return compare("total", actual_totals, script.totals, size.accumulator,
                 &group_request::first_total);
}

testing::AssertionResult matches_oracle(const group_subject& subject) {
  std::uint64_t seed = 0;
  for (const wf::launch_shape& shape : shapes_for(subject.scope)) {
    if (volume(shape.cluster) > 1 && !has_clusters()) continue;
    // Small launches are cheap, and have few groups to draw their counts from.
    const int trials = volume(shape.grid) * volume(shape.block) <= 150 ? 4 : 1;
    for (int trial = 0; trial < trials; ++trial) {
      testing::AssertionResult verdict = matches_oracle_at(subject, shape, ++seed);
      if (!verdict) return verdict;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult matches_briefly(const group_subject& subject) {
  wf::launch_shape shape = shapes_for(subject.scope).front();
  if (!has_clusters()) shape.cluster = {};
  return matches_oracle_at(subject, shape);
}

}  // namespace wf_test
