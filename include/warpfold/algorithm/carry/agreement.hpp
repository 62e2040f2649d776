// The first exchange of a sharded call: its ranks learn each other's lengths, and that all make the
// same call. Every rank decides from the same gathered bytes, so all go on or all fail alike.
#pragma once

#include <vector>
#include <warpfold/algorithm/carry/terms.hpp>
#include <warpfold/algorithm/carry/value_print.hpp>
#include <warpfold/order/summary.hpp>
#include <warpfold/runtime/status.hpp>

namespace warpfold::detail {

/// What the protocol needs of MPI or NCCL.
class rank_link {
 public:
  /// The most that a rank passes to a gather, apart from its summary.
  static constexpr size_t max_gathered_bytes = 320;

  virtual ~rank_link() = default;

  virtual status find_place(int& rank, int& ranks) = 0;
  /// `all` has `bytes` for each rank, on the host. This rank's go out, and the others' come in.
  virtual status gather(void* all, size_t bytes) = 0;
};

inline constexpr const char* term_names[] = {
    "call", "direction", "input type", "output type", "accumulator", "operator", "init"};
constexpr size_t term_count = sizeof term_names / sizeof *term_names;

/// In the order of term_names.
using call_terms = array<const term*, term_count>;

/// Where the shards lie, counted in the direction of the call.
struct shard_places {
  int rank = 0, ranks = 0;
  int64_t begin = 0, end = 0;  ///< of this rank's
  int64_t length = 0;          ///< of all
};

/// Every rank gets the text that rank `speaker` passes.
inline status hear_from(rank_link& link, const shard_places& at, int speaker, std::string& text) {
  constexpr size_t room = rank_link::max_gathered_bytes;
  std::vector<char> all(size_t(at.ranks) * room);
  text.copy(&all[size_t(at.rank) * room], room - 1);
  WF_DETAIL_TRY(link.gather(all.data(), room));
  text = &all[size_t(speaker) * room];
  return {};
}

/// For all ranks, once they know that rank `failed` has. `own` is each one's outcome.
inline status share_failure(rank_link& link, const shard_places& at, int failed, errc code,
                            const status& own) {
  std::string cause = own.message().substr(own.message().find(' ') + 1);
  WF_DETAIL_TRY(hear_from(link, at, failed, cause));
  return failure(code, "on rank %d, %s", failed, cause.c_str());
}

inline status share_disagreement(rank_link& link, const shard_places& at, int other,
                                 const char* name, const term& own) {
  std::string first = own.text;
  std::string second = own.text;
  WF_DETAIL_TRY(hear_from(link, at, 0, first));
  WF_DETAIL_TRY(hear_from(link, at, other, second));
  return invalid_argument(std::string("the ranks disagree on the ") + name + ": rank 0 has " +
                          first + ", and rank " + std::to_string(other) + " has " +
                          (second == first ? "another" : second));
}

/// Its size and its first member stay the same in every version.
struct shard_header {
  static constexpr uint32_t this_version = 1;

  uint32_t version;
  errc outcome;
  int64_t length;
  uint64_t fingerprint[12];
  value_print init;
};

/// `checked` is the outcome of this rank's own checks. `at` has the rank and their number.
inline status agree(rank_link& link, const status& checked, const call_terms& terms,
                    const value_print& init, int64_t length, bool is_reverse, shard_places& at) {
  std::vector<shard_header> all(size_t(at.ranks));
  shard_header& own = all[size_t(at.rank)];
  own = {shard_header::this_version, checked.code(), length, {}, init};
  for (int i = 0; i < call_terms::size(); ++i) own.fingerprint[i] = terms[i]->fingerprint;
  WF_DETAIL_TRY(link.gather(all.data(), sizeof(shard_header)));

  const auto first_where = [&](auto&& holds) {
    int rank = 0;
    while (rank < at.ranks && !holds(all[size_t(rank)])) ++rank;
    return rank;
  };
  int rank = first_where([&](const shard_header& one) { return one.version != all[0].version; });
  if (rank < at.ranks) {
    return failure(errc::invalid_argument, "ranks 0 and %d run different versions of warpfold",
                   rank);
  }
  rank = first_where([](const shard_header& one) { return one.outcome != errc::ok; });
  if (rank < at.ranks) return share_failure(link, at, rank, all[size_t(rank)].outcome, checked);
  for (int i = 0; i < call_terms::size(); ++i) {
    rank = first_where(
        [&](const shard_header& one) { return one.fingerprint[i] != all[0].fingerprint[i]; });
    if (rank < at.ranks) return share_disagreement(link, at, rank, term_names[i], *terms[i]);
  }
  rank = first_where([&](const shard_header& one) { return one.init.differs_from(all[0].init); });
  if (rank < at.ranks) return share_disagreement(link, at, rank, "init", term("a value"));

  for (rank = 0; rank < at.ranks; ++rank) {
    const int64_t items = all[size_t(rank)].length;
    if (items > max_position - at.length) {
      return invalid_argument("the shards have more than 2^62 items together");
    }
    at.length += items;
    if (is_reverse ? rank > at.rank : rank < at.rank) at.begin += items;
  }
  at.end = at.begin + length;
  return {};
}

}  // namespace warpfold::detail
