// Scan and reduce on a team of threads. A tile is an aligned power-of-two block of the order, so
// the number of threads cannot show in a result.
//
// Each thread works on its own copy of the job, as on a GPU, since a call may change an
// operator or an iterator.
#pragma once

#include <warpfold/order/cpu_wide_sums.hpp>
#include <warpfold/order/grid_math.hpp>
#include <warpfold/order/summary.hpp>
#include <warpfold/runtime/cpu/team.hpp>
#include <warpfold/tile/job.hpp>

namespace warpfold::detail::on_cpu {

/// A scan reads a tile twice, the second time from the core's own cache.
constexpr size_t tile_bytes = size_t{64} << 10;

/// Less work than this is done before a sleeping thread would wake.
constexpr int64_t min_tiles_per_thread = 8;

template <class Sequence>
constexpr int64_t items_per_tile() {
  const size_t widest =
      greater(sizeof(typename Sequence::value), sizeof(value_of<typename Sequence::input_type>));
  int64_t items = 1;
  while (2 * size_t(items) * widest <= tile_bytes) items *= 2;
  return items;
}

template <class Sequence>
int members_for(const team& workers, int64_t n) {
  const int64_t busy = n / (items_per_tile<Sequence>() * min_tiles_per_thread);
  return int(clamped<int64_t>(busy, 1, workers.threads()));
}

/// A proxy, such as std::vector<bool>'s, may pack neighbours into a word that threads would race
/// on.
template <class Out>
inline constexpr bool has_separate_items =
    stl::is_lvalue_reference_v<decltype(stl::declval<Out&>()[int64_t{0}])>;

template <class Job>
int members_for(const team& workers, const Job& /*job*/, int64_t n) {
  if constexpr (Job::is_scan) {
    if (!has_separate_items<typename Job::output_type>) return 1;
  }
  return members_for<typename Job::sequence_type>(workers, n);
}

/// A call's `n` items have the positions from `begin` on. That is 0 unless it continues a sequence.
struct call_range {
  int64_t begin, n;

  template <bool Reverse>
  int64_t index_at(int64_t position) const {
    return index_of<Reverse>(position - begin, n);
  }
};

/// Gives the item at a position, as a value.
template <class Sequence>
auto reader_of(const Sequence& items, call_range range) {
  using math = typename Sequence::math_type;
  return [in = items.in, range](int64_t position) {
    using item = buffered_type<typename Sequence::input_type, math>;
    return math::lift(read_item<item>(in, range.index_at<Sequence::is_reverse>(position)));
  };
}

/// tree(the items from `first` up to `last`), which `item` reads.
template <class Sequence, class Item>
auto total_of_items(const Sequence& items, [[maybe_unused]] call_range range,
                    [[maybe_unused]] const Item& item, int64_t first, int64_t last) {
  using math = typename Sequence::math_type;
  using input = typename Sequence::input_type;
  using stored = stl::remove_const_t<stl::remove_pointer_t<input>>;
  if constexpr (stl::is_pointer_v<input> && !Sequence::is_reverse &&
                totals_in_vectors<math, stored>) {
    return total_of_array<math>(items.in + (first - range.begin), last - first);
  } else {
    return total_of_span(items.math, item, first, last);
  }
}

/// Writes the results from `first` up to `last`, and returns prefix(last). `state` stands at
/// `first`.
template <class Job, class Item>
[[gnu::flatten]] auto scan_span(const Job& job, call_range range, scan_state<math_of<Job>> state,
                                Item item, int64_t first, int64_t last) {
  const auto write = [out = job.out, range](int64_t position, const auto& folded) {
    write_item(out, range.index_at<Job::sequence_type::is_reverse>(position),
               math_of<Job>::template result<result_of<Job>>(folded));
  };
  using sequence = typename Job::sequence_type;
  if constexpr (!sequence::is_reverse &&
                scans_in_wide_runs<math_of<Job>, typename sequence::input_type,
                                   typename Job::output_type>) {
    const int64_t index = first - range.begin;
    first = scan_wide_runs<Job::is_inclusive>(state, job.items.in + index, job.out + index, first,
                                              last);
  }
  scan_items<Job::is_inclusive>(job.items.math, state, item, write, first, last);
  return state.reached().folded;
}

template <class Value>
struct posted_total {
  uninitialized<Value> total;
  std::atomic<bool> is_ready{false};
};

/// One thread's part in a call. It totals a tile and posts that. In a scan it then folds in the
/// totals of all lower tiles, and scans the tile while it is still in cache. As on the GPU, only
/// totals are posted: so no thread waits for one that is itself waiting, which would be slow on a
/// busy machine.
template <class Job>
struct tile_worker {
  using sequence = typename Job::sequence_type;
  using value = typename sequence::value;
  /// An iterator may compute its items, so a scan reads them once and keeps them.
  static constexpr int64_t kept_items =
      Job::is_scan && !stl::is_pointer_v<typename sequence::input_type> ? items_per_tile<sequence>()
                                                                        : 0;

  Job job;
  call_range range;
  tile_queue& queue;
  posted_total<value>* board;
  value* kept;

  template <class State>
  void run(const block_walk& tiles, [[maybe_unused]] State state) const {
    block_walk claimed = tiles;
    [[maybe_unused]] block_walk folded = tiles;
    for (int64_t tile = 0; queue.claim(tile);) {
      while (claimed.taken() < tile) claimed.take();
      const aligned_block own = claimed.take();
      const value total =
          total_of_items(job.items, range, first_reader(own.position), own.position, own.end());
      hw::copy_bytes(&board[tile].total, &total, sizeof(value));
      queue.announce(board[tile].is_ready);
      if constexpr (Job::is_scan) {
        while (folded.taken() < tile) {
          const posted_total<value>& earlier = board[folded.taken()];
          if (!queue.await(earlier.is_ready)) return;
          state.append(job.items.math, earlier.total.object, folded.take().index());
        }
        scan_span(job, range, state, second_reader(own.position), own.position, own.end());
      }
    }
  }

 private:
  auto first_reader([[maybe_unused]] int64_t first) const {
    if constexpr (kept_items == 0) {
      return reader_of(job.items, range);
    } else {
      return [read = reader_of(job.items, range), copies = kept, first](int64_t position) {
        return *::new (copies + (position - first)) value(read(position));
      };
    }
  }

  auto second_reader([[maybe_unused]] int64_t first) const {
    if constexpr (kept_items == 0) {
      return reader_of(job.items, range);
    } else {
      return [copies = kept, first](int64_t position) { return copies[position - first]; };
    }
  }
};

/// Shares the range's tiles among threads, and then calls `visit(tile, total)` for each in order.
/// `start` is a scan's state before the range. A reduction ignores it.
template <class Job, class State, class Visit>
status fold_tiles(team& workers, int members, const Job& job, call_range range, const State& start,
                  const Visit& visit) {
  using worker = tile_worker<Job>;
  using value = typename worker::value;
  int top_level = highest_bit_of(items_per_tile<typename Job::sequence_type>());
  // A reduction reads nothing twice, so a few large tiles for each thread will do.
  while (!Job::is_scan && range.n >> top_level >= 2 * min_tiles_per_thread * members) ++top_level;
  const block_walk tiles(range.begin, range.begin + range.n, top_level);
  const int64_t count = tiles.count();

  const size_t kept_bytes = size_t(members * worker::kept_items) * sizeof(value);
  WF_DETAIL_TRY(workers.prepare(members, kept_bytes + size_t(count) * sizeof(posted_total<value>)));
  auto* const board = workers.scratch<posted_total<value>>(kept_bytes);
  for (int64_t tile = 0; tile < count; ++tile) ::new (board + tile) posted_total<value>;
  tile_queue queue(count, workers.watched_by());
  workers.share(members, queue, [&](int member) {
    value* const kept = workers.scratch<value>() + member * worker::kept_items;
    worker{job, range, queue, board, kept}.run(tiles, start);
  });

  for (block_walk walk = tiles; !walk.is_done();) {
    const value& total = board[walk.taken()].total.object;
    visit(walk.take(), total);
  }
  return {};
}

/// A flat scan or reduction.
template <class Job>
status fold(team& workers, const Job& job) {
  const auto& math = job.items.math;
  const call_range range{0, job.items.length()};
  if (range.n == 0) {
    job.write_for_no_items();
    return {};
  }
  const int members = members_for(workers, job, range.n);
  const auto start = job.items.start();
  if constexpr (Job::is_scan) {
    scan_state<math_of<Job>> state(start);
    if (members == 1) {
      job.write_total(scan_span(job, range, state, reader_of(job.items, range), 0, range.n));
      return {};
    }
    WF_DETAIL_TRY(fold_tiles(workers, members, job, range, state,
                             [&](const aligned_block& tile, const auto& total) {
                               if (Job::has_total) state.append(math, total, tile.index());
                             }));
    job.write_total(state.reached().folded);
  } else if (members == 1) {
    job.write_result(
        start.then(math, total_of_items(job.items, range, reader_of(job.items, range), 0, range.n))
            .folded);
  } else {
    block_totals<math_of<Job>> blocks;
    WF_DETAIL_TRY(fold_tiles(workers, members, job, range, none{},
                             [&](const aligned_block& tile, const auto& total) {
                               blocks.append(math, total, tile.index());
                             }));
    job.write_result(start.then(math, blocks.take_tree(math)).folded);
  }
  return {};
}

}  // namespace warpfold::detail::on_cpu
