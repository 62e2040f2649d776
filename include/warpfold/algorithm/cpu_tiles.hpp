// Scan and reduce on a team of threads. A tile is an aligned power-of-two block of the order, so
// the number of threads cannot show in a result.
//
// Each thread works on its own copy of the job, as on a GPU, since a call may change an
// operator or an iterator.
#pragma once

#include <warpfold/order/cpu.hpp>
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

/// Gives the items of a sequence of `n` as values.
template <class Sequence>
auto reader_of(const Sequence& items, int64_t n) {
  using math = typename Sequence::math_type;
  using input = typename Sequence::input_type;
  using held = buffered_type<input, math>;
  return [in = items.in, n](int64_t position) {
    const int64_t index = Sequence::index_of(position, n);
    if constexpr (stl::is_pointer_v<input> && is_number<value_of<input>>) {
      // As bytes: in place the output may have another type, and its store must not overtake this.
      uninitialized<held> item;
      hw::copy_bytes(&item.object, in + index, sizeof(held));
      return math::lift(item.object);
    } else {
      return math::lift(read_item<held>(in, index));
    }
  };
}

template <class Job>
using math_of = typename Job::sequence_type::math_type;

/// Writes the results from `first` up to `last` of a sequence of `n`, and returns prefix(last).
/// `state` stands at `first`.
template <class Job, class Item>
[[gnu::flatten]] auto scan_span(const Job& job, int64_t n, scan_state<math_of<Job>> state,
                                Item item, int64_t first, int64_t last) {
  using math_type = math_of<Job>;
  using value = typename math_type::value;
  const math_type& math = job.items.math;
  const auto write = [out = job.out, n](int64_t position, const value& folded) {
    using output = buffered_type<typename Job::output_type, math_type>;
    write_item(out, Job::sequence_type::index_of(position, n),
               math_type::template result<output>(folded));
  };

  scan_items<Job::is_inclusive>(math, state, item, write, first, last);
  return state.reached().folded;
}

template <class Value>
struct posted_total {
  uninitialized<Value> total;
  std::atomic<bool> is_ready{false};
};

/// One thread's part in a scan. It totals a tile, posts that, folds in the totals of all lower
/// tiles, and scans the tile while it is still in cache. As on the GPU, only totals are posted: so
/// no thread waits for one that is itself waiting, which would be slow on a busy machine.
template <class Job>
struct tile_scanner {
  using sequence = typename Job::sequence_type;
  using value = typename sequence::value;
  static constexpr int64_t tile_items = items_per_tile<sequence>();
  /// An iterator may compute its items, so they are read once and kept.
  static constexpr int64_t kept_items =
      stl::is_pointer_v<typename sequence::input_type> ? 0 : tile_items;

  Job job;
  int64_t n;
  tile_queue& queue;
  posted_total<value>* board;
  value* kept;

  /// Sets `total` if the last tile falls to this thread.
  void run(const prefix<value>& start, value& total) const {
    scan_state<math_of<Job>> state(start);
    int64_t folded_tiles = 0;
    for (int64_t tile = 0; queue.claim(tile);) {
      const int64_t first = tile * tile_items;
      const int64_t last = first + lesser(tile_items, n - first);
      const value tile_total = total_of_span(job.items.math, first_reader(first), first, last);
      hw::copy_bytes(&board[tile].total, &tile_total, sizeof(value));
      queue.announce(board[tile].is_ready);

      for (; folded_tiles < tile; ++folded_tiles) {
        if (!queue.await(board[folded_tiles].is_ready)) return;
        state.append(job.items.math, board[folded_tiles].total.object, folded_tiles);
      }
      const value at_last = scan_span(job, n, state, second_reader(first), first, last);
      if (last == n) total = at_last;
    }
  }

 private:
  auto first_reader([[maybe_unused]] int64_t first) const {
    if constexpr (kept_items == 0) {
      return reader_of(job.items, n);
    } else {
      return [read = reader_of(job.items, n), copies = kept, first](int64_t position) {
        return *::new (copies + (position - first)) value(read(position));
      };
    }
  }

  auto second_reader([[maybe_unused]] int64_t first) const {
    if constexpr (kept_items == 0) {
      return reader_of(job.items, n);
    } else {
      return [copies = kept, first](int64_t position) { return copies[position - first]; };
    }
  }
};

template <class Job>
status scan_shared(team& workers, int members, const Job& job, int64_t n) {
  using scanner = tile_scanner<Job>;
  using value = typename scanner::value;
  const int64_t tiles = (n - 1) / scanner::tile_items + 1;
  const size_t kept_bytes = size_t(members * scanner::kept_items) * sizeof(value);
  WF_DETAIL_TRY(workers.prepare(members, kept_bytes + size_t(tiles) * sizeof(posted_total<value>)));
  auto* const board = workers.scratch<posted_total<value>>(kept_bytes);
  for (int64_t tile = 0; tile < tiles; ++tile) ::new (board + tile) posted_total<value>;

  const prefix<value> start = job.items.start();
  value total = start.folded;
  tile_queue queue(tiles, workers.watched_by());
  workers.share(members, queue, [&](int member) {
    value* const kept = workers.scratch<value>() + member * scanner::kept_items;
    scanner{job, n, queue, board, kept}.run(start, total);
  });
  job.write_total(total);
  return {};
}

template <class Job>
status scan(team& workers, const Job& job) {
  const int64_t n = job.items.length();
  if constexpr (has_separate_items<typename Job::output_type>) {
    const int members = members_for<typename Job::sequence_type>(workers, n);
    if (members > 1) return scan_shared(workers, members, job, n);
  }
  const scan_state<math_of<Job>> at_start(job.items.start());
  job.write_total(scan_span(job, n, at_start, reader_of(job.items, n), 0, n));
  return {};
}

/// Totals a few large tiles for each thread, which waits for no other, and then their totals.
template <class Sequence>
status total_shared(team& workers, int members, const Sequence& items, int64_t n,
                    typename Sequence::value& total) {
  using value = typename Sequence::value;
  const int64_t max_tiles = 2 * min_tiles_per_thread * members;
  int64_t tile_items = items_per_tile<Sequence>();
  while ((n - 1) / tile_items >= max_tiles) tile_items *= 2;
  const int64_t tiles = (n - 1) / tile_items + 1;

  WF_DETAIL_TRY(workers.prepare(members, size_t(max_tiles) * sizeof(value)));
  auto* const totals = workers.scratch<value>();
  tile_queue queue(tiles);
  workers.share(members, queue, [&](int /*member*/) {
    const Sequence own = items;
    for (int64_t tile = 0; queue.claim(tile);) {
      const int64_t first = tile * tile_items;
      const int64_t last = first + lesser(tile_items, n - first);
      ::new (totals + tile) value(total_of_span(own.math, reader_of(own, n), first, last));
    }
  });

  block_totals<typename Sequence::math_type> blocks;
  for (int64_t tile = 0; tile < tiles; ++tile) blocks.append(items.math, totals[tile], tile);
  total = blocks.take_tree(items.math);
  return {};
}

template <class Job>
status reduce(team& workers, const Job& job) {
  const auto& items = job.items;
  const int64_t n = items.length();
  const auto start = items.start();
  if (n == 0) {
    job.write_result(start.folded);
    return {};
  }
  auto total = start.folded;
  if (const int members = members_for<typename Job::sequence_type>(workers, n); members > 1) {
    WF_DETAIL_TRY(total_shared(workers, members, items, n, total));
  } else {
    total = total_of_span(items.math, reader_of(items, n), 0, n);
  }
  job.write_result(start.then(items.math, total).folded);
  return {};
}

}  // namespace warpfold::detail::on_cpu
