// The first exchange of a sharded call: its ranks learn each other's lengths, and that all make the
// same call. Every rank decides from the same gathered bytes, so all go on or all fail alike.
#pragma once

#include <vector>
#include <warpfold/algorithm/carry/fingerprints.hpp>
#include <warpfold/op/options.hpp>
#include <warpfold/order/summary.hpp>
#include <warpfold/runtime/owned_memory.hpp>

namespace warpfold::detail {

/// The base of an Engine, which is MPI or NCCL. That may hide these members, and adds:
///   status find_rank()                 sets `rank` and `ranks`
///   status gather(all, bytes)          `all` is on the host, with `bytes` for each rank. This
///                                      rank's go out, and the others' come in
///   status gather_summaries(on, all, bytes, own)
///                                      the same in the backend's memory, after its work so far.
///                                      `own` says whether this rank has a summary
struct shard_engine {
  static constexpr option_name name = option_name::shards;
  /// The most that a rank passes to a gather, apart from its summary.
  static constexpr size_t max_gathered_bytes = 320;
  template <class Backend>
  static constexpr bool serves = true;

  static status check_device(int /*device*/) { return {}; }
  /// Comes before a download, for an engine whose own work may keep the backend busy for ever.
  template <class Backend>
  static status wait_for(Backend& /*on*/) {
    return {};
  }

  int rank = 0, ranks = 0;
  owned_memory summaries;  ///< one for each rank, and then the merged one
};

/// What the ranks must agree on. The last label says only what kind of init there is.
struct signature {
  static constexpr int size = 7;
  static constexpr const char* names[size] = {
      "call", "direction", "input type", "output type", "accumulator", "operator", "init"};

  const label* labels[size];
  value_fingerprint init;
};

/// Its size and its first member stay the same in every version.
struct shard_header {
  uint32_t version = WF_VERSION;  ///< 1 in 0.1.0
  errc outcome;
  int64_t length;
  uint64_t fingerprints[12];
  value_fingerprint init;
};
static_assert(sizeof(shard_header) == 128);

inline std::string version_of(const shard_header& header) {
  const uint32_t version = header.version == 1 ? 100 : header.version;
  return std::to_string(version / 10000) + '.' + std::to_string(version / 100 % 100) + '.' +
         std::to_string(version % 100);
}

/// Where this rank's shard begins, counted in the direction of the call, and the length of all.
struct shard_place {
  int64_t begin = 0, length = 0;
};

/// Every rank gets the text that rank `speaker` passes.
template <class Engine>
status hear_from(Engine& engine, int speaker, std::string& text) {
  constexpr size_t room = Engine::max_gathered_bytes;
  std::vector<char> all(size_t(engine.ranks) * room);
  text.copy(&all[size_t(engine.rank) * room], room - 1);
  WF_DETAIL_TRY(engine.gather(all.data(), room));
  text = &all[size_t(speaker) * room];
  return {};
}

/// For all ranks, once they know which has failed. `own` is each one's outcome.
template <class Engine>
status share_failure(Engine& engine, int failed, errc code, const status& own) {
  std::string cause = own.message().substr(own.message().find(' ') + 1);
  WF_DETAIL_TRY(hear_from(engine, failed, cause));
  return failure(code, "on rank %d, %s", failed, cause.c_str());
}

/// `checked` is the outcome of this rank's own checks.
template <class Engine>
status agree(Engine& engine, const status& checked, const signature& call, int64_t length,
             bool is_reverse, shard_place& at) {
  std::vector<shard_header> all(size_t(engine.ranks));
  shard_header& own = all[size_t(engine.rank)];
  own.outcome = checked.code();
  own.length = length;
  own.init = call.init;
  for (int i = 0; i < signature::size; ++i) own.fingerprints[i] = call.labels[i]->fingerprint;
  WF_DETAIL_TRY(engine.gather(all.data(), sizeof(shard_header)));

  int rank = 0;
  const auto find = [&](auto&& holds) {
    for (rank = 0; rank < engine.ranks && !holds(all[size_t(rank)]);) ++rank;
    return rank < engine.ranks;
  };
  if (find([&](const shard_header& one) { return one.version != all[0].version; })) {
    return failure(
        errc::invalid_argument,
        "the ranks run different versions of warpfold: rank 0 has %s, and rank %d has %s",
        version_of(all[0]).c_str(), rank, version_of(all[size_t(rank)]).c_str());
  }
  if (find([](const shard_header& one) { return one.outcome != errc::ok; })) {
    return share_failure(engine, rank, all[size_t(rank)].outcome, checked);
  }
  for (int i = 0; i < signature::size; ++i) {
    const auto differs = [&](const shard_header& one) {
      return one.fingerprints[i] != all[0].fingerprints[i] ||
             (i + 1 == signature::size && one.init.differs_from(all[0].init));
    };
    if (!find(differs)) continue;
    std::string first = call.labels[i]->text;
    std::string other = first;
    WF_DETAIL_TRY(hear_from(engine, 0, first));
    WF_DETAIL_TRY(hear_from(engine, rank, other));
    return invalid_argument(std::string("the ranks disagree on the ") + signature::names[i] +
                            ": rank 0 has " + first + ", and rank " + std::to_string(rank) +
                            " has " + (other == first ? "another" : other));
  }

  for (rank = 0; rank < engine.ranks; ++rank) {
    const int64_t items = all[size_t(rank)].length;
    if (items > max_position - at.length) {
      return invalid_argument("the shards have more than 2^62 items together");
    }
    at.length += items;
    if (is_reverse ? rank > engine.rank : rank < engine.rank) at.begin += items;
  }
  return {};
}

}  // namespace warpfold::detail
