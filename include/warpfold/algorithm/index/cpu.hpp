// bucket on a team of threads: each counts the indices of its share, and then places them.
#pragma once

#include <cstring>
#include <warpfold/algorithm/check_order.hpp>
#include <warpfold/algorithm/index/problem.hpp>

namespace warpfold::detail::on_cpu {

class bucket_sorter {
 public:
  bucket_sorter(team& workers, const bucket_problem& problem)
      : workers_(workers),
        problem_(problem),
        // A share has a count for every bin, so it must have more indices than there are bins.
        shares_(int(clamped<int64_t>(problem.length / (problem.bins + least_share), 1,
                                     workers.threads()))) {}

  status run() const {
    WF_DETAIL_TRY(check_range(workers_, problem_.index, problem_.length, problem_.last_bin(),
                              fault_kind::index_outside));
    WF_DETAIL_TRY(workers_.prepare(shares_, size_t(shares_ - 1) * row_bytes()));
    problem_.offsets.set(0, 0);
    for_each_share(&bucket_sorter::count);
    counts_to_places();
    for_each_share(&bucket_sorter::place);
    return {};
  }

 private:
  static constexpr int64_t least_share = 1 << 16;

  size_t row_bytes() const { return (size_t(problem_.bins) * 4 / 128 + 1) * 128; }

  /// The last share counts in the offsets after the first, and so leaves each bin's end there.
  integer_list counts_of(int share) const {
    const integer_list& offsets = problem_.offsets;
    if (share == shares_ - 1)
      return {static_cast<char*>(offsets.at) + offsets.bytes, offsets.bytes};
    return {workers_.scratch<void>(size_t(share) * row_bytes()), 4};
  }

  void for_each_share(void (bucket_sorter::*step)(int) const) const {
    tile_queue queue(shares_);
    workers_.share(shares_, queue, [&](int /*member*/) {
      for (int64_t share = 0; queue.claim(share);) (this->*step)(int(share));
    });
  }

  /// Calls `visit(position, its bin's count)` for each index of the share, and adds 1 to that.
  template <class Visit>
  void count_share(int share, const Visit& visit) const {
    const integer_list counts = counts_of(share);
    const integer_list index = problem_.index;
    in_batches(workers_, problem_.length * share / shares_, problem_.length * (share + 1) / shares_,
               [&](int64_t first, int64_t end) {
                 for (; first < end; ++first) {
                   const auto bin = int64_t(index.get(first));
                   const auto count = uint32_t(counts.get(bin));
                   counts.set(bin, count + 1);
                   visit(first, count);
                 }
               });
  }

  void count(int share) const {
    const integer_list counts = counts_of(share);
    in_batches(workers_, 0, problem_.bins * counts.bytes, [&](int64_t first, int64_t end) {
      std::memset(static_cast<char*>(counts.at) + first, 0, size_t(end - first));
    });
    count_share(share, [](int64_t /*position*/, uint32_t /*count*/) {});
  }

  void counts_to_places() const {
    uint32_t place = 0;
    in_batches(workers_, 0, problem_.bins, [&](int64_t bin, int64_t end) {
      for (; bin < end; ++bin) {
        for (int share = 0; share < shares_; ++share) {
          const integer_list counts = counts_of(share);
          const auto counted = uint32_t(counts.get(bin));
          counts.set(bin, place);
          place += counted;
        }
      }
    });
  }

  void place(int share) const {
    count_share(share, [items = problem_.items, sorted = problem_.sorted](int64_t at, uint32_t to) {
      sorted.set(to, uint32_t(items.at != nullptr ? items.get(at) : uint64_t(at)));
    });
  }

  team& workers_;
  const bucket_problem& problem_;
  int shares_;
};

}  // namespace warpfold::detail::on_cpu
