// Any number of ranks in one thread. In a first round each call only leaves its summary, and in a
// second it gets those of all.
#pragma once

#include <warpfold/carry.hpp>

namespace wf_test {

class replayed_ranks final : public wf::detail::shard_engine {
 public:
  explicit replayed_ranks(std::vector<std::int64_t> lengths) : lengths_(std::move(lengths)) {}

  bool is_first_round = true;

  wf::status find_rank() {
    ranks = int(lengths_.size());
    return {};
  }

  wf::status gather(void* all, std::size_t /*bytes*/) const {
    auto* const headers = static_cast<wf::detail::shard_header*>(all);
    const wf::detail::shard_header own = headers[rank];
    for (std::size_t i = 0; i < lengths_.size(); ++i) {
      headers[i] = own;
      headers[i].length = lengths_[i];
    }
    return {};
  }

  template <class Backend>
  wf::status gather_summaries(Backend& on, void* all, std::size_t each, const wf::status& own) {
    using memory = wf::detail::memory_of<Backend>;
    WF_DETAIL_TRY(own);
    if (!is_first_round) return memory::upload(on, all, left_.data(), left_.size());
    left_.resize(lengths_.size() * each);
    const std::size_t offset = std::size_t(rank) * each;
    WF_DETAIL_TRY(memory::download(on, &left_[offset], static_cast<char*>(all) + offset, each));
    return {wf::errc::communication_error, "the first round ends here"};
  }

 private:
  std::vector<std::int64_t> lengths_;
  std::vector<char> left_;
};

struct replayed_shards {
  replayed_ranks state_;
};

}  // namespace wf_test

template <>
inline constexpr bool wf::detail::is_stateful<wf_test::replayed_shards> = true;
