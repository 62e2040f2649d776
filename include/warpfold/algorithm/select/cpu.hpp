// Selection on a team of threads. A thread packs a tile in its own memory, posts how many it kept,
// and copies them out once it has the counts of all lower tiles. So the output may be the input.
#pragma once

#include <warpfold/algorithm/cpu_tiles.hpp>
#include <warpfold/algorithm/select/job.hpp>

namespace warpfold::detail::on_cpu {

template <class Job>
struct select_worker {
  using item = typename Job::item;
  using test = typename Job::test_type;
  using slot = uninitialized<item>;
  static constexpr int64_t tile_items = items_per_tile<typename Job::sequence_type>();

  Job job;
  int64_t n;
  slot *kept, *others;  ///< each with room for a tile

  void run(tile_queue& queue, posted_total<int64_t>* board) const {
    int64_t counted = 0;
    int64_t kept_before = 0;
    for (int64_t tile = 0; queue.claim(tile);) {
      const int64_t first = tile * tile_items;
      const int items = int(lesser(+tile_items, n - first));
      const int own = pack(first, items);
      board[tile].total.object = own;
      queue.announce(board[tile].is_ready);
      for (; counted < tile; ++counted) {
        if (!queue.await(board[counted].is_ready)) return;
        kept_before += board[counted].total.object;
      }
      if (!stays_in_place(kept_before + own, first + items)) store(job.out, kept_before, kept, own);
      if constexpr (Job::has_others) {
        store(job.others, job.pass.first_of_others() + first - kept_before, others, items - own);
      }
      if (first + items == n) job.pass.count.write(kept_before + own);
    }
  }

 private:
  /// Returns how many it kept. Every item is written, and overwritten unless it is kept, since no
  /// CPU could predict a branch.
  int pack(int64_t first, int items) const {
    const auto in = job.items.in;
    const test tests = job.test;
    slot* const to = kept;
    [[maybe_unused]] slot* const others_to = others;
    auto before = hw::storage_of<item>{};
    if (is_change_test<test> && first != 0) {
      before = detail::bit_cast<decltype(before)>(read_item<item>(in, first - 1));
    }
    int count = 0;
    for (int i = 0; i < items; ++i) {
      const item own = read_item<item>(in, first + i);
      hw::copy_bytes(to + count, &own, sizeof own);
      if constexpr (Job::has_others) hw::copy_bytes(others_to + (i - count), &own, sizeof own);
      if constexpr (is_flags_test<test>) {
        count += int{is_flagged(tests.at, first + i)};
      } else {
        const bool is_first = is_change_test<test> && first + i == 0;
        count += int{is_first || tests.keeps(detail::bit_cast<item>(before), own)};
        before = detail::bit_cast<decltype(before)>(own);
      }
    }
    return count;
  }

  template <class Flags>
  static bool is_flagged(const Flags& flags, int64_t index) {
    if constexpr (stl::is_same_v<Flags, const bool*>) {
      // A bool's byte may hold anything, and must count as one item at most.
      return reinterpret_cast<const uint8_t*>(flags)[index] != 0;
    } else {
      return read_item<bool>(flags, index);
    }
  }

  /// In place, where everything up to a tile's end is kept. A store would then race with the next
  /// tile, which may read this one's last item.
  bool stays_in_place([[maybe_unused]] int64_t kept_so_far, [[maybe_unused]] int64_t end) const {
    if constexpr (stl::is_same_v<decltype(job.out), item*> &&
                  stl::is_same_v<decltype(job.items.in), const item*>) {
      return job.out == job.items.in && kept_so_far == end;
    } else {
      return false;
    }
  }

  template <class Out>
  void store(const Out& out, int64_t first, const slot* from, int items) const {
    const int fitting = job.pass.fitting(first, items);
    if constexpr (stl::is_same_v<Out, item*>) {
      if (fitting != 0) hw::copy_bytes(out + first, from, size_t(fitting) * sizeof(item));
    } else {
      for (int i = 0; i < fitting; ++i) write_item(out, first + i, from[i].object);
    }
  }
};

template <class Job>
status select_once(team& workers, const Job& job) {
  using worker = select_worker<Job>;
  const int64_t n = job.items.length();
  if (n == 0) {
    job.write_for_no_items();
    return {};
  }
  bool can_share = has_separate_items<decltype(job.out)>;
  if constexpr (Job::has_others) can_share = can_share && has_separate_items<decltype(job.others)>;
  const int members = can_share ? members_for<typename Job::sequence_type>(workers, n) : 1;
  const int64_t tiles = (n - 1) / worker::tile_items + 1;
  const auto room = size_t(lesser(+worker::tile_items, n) + 7) / 8 * 8;  // keeps the board aligned
  const size_t packed_bytes = 2 * room * size_t(members) * sizeof(typename worker::slot);
  WF_DETAIL_TRY(
      workers.prepare(members, packed_bytes + size_t(tiles) * sizeof(posted_total<int64_t>)));
  auto* const board = workers.scratch<posted_total<int64_t>>(packed_bytes);
  for (int64_t tile = 0; tile < tiles; ++tile) ::new (board + tile) posted_total<int64_t>;
  tile_queue queue(tiles, workers.watched_by());
  workers.share(members, queue, [&](int member) {
    auto* const own = workers.scratch<typename worker::slot>() + 2 * room * size_t(member);
    worker{job, n, own, own + room}.run(queue, board);
  });
  return {};
}

/// Where the other items follow the kept ones, a first pass counts those.
template <class Job>
status select_items(team& workers, Job job, bool others_follow) {
  int64_t kept = 0;
  if (others_follow) {
    Job counting = job;
    counting.pass = {0, {&kept}};
    WF_DETAIL_TRY(select_once(workers, counting));
    job.pass.others_start = &kept;
  }
  return select_once(workers, job);
}

}  // namespace warpfold::detail::on_cpu
