// A call that continues a summary, on a team of threads. Its tiles are aligned blocks of the whole
// sequence, and so are smaller towards its two ends.
#pragma once

#include <warpfold/algorithm/carry/merge.hpp>
#include <warpfold/algorithm/cpu_tiles.hpp>

namespace warpfold::detail::on_cpu {

struct aligned_block {
  int64_t position;
  int level;

  int64_t end() const { return position + (int64_t{1} << level); }
  int64_t index() const { return position >> level; }
};

/// Walks the largest aligned blocks of a stretch, up to a size.
class block_walk {
 public:
  block_walk(int64_t begin, int64_t end, int top_level)
      : position_(begin), end_(end), top_level_(top_level) {}

  bool is_done() const { return position_ == end_; }
  int64_t taken() const { return taken_; }
  aligned_block take() {
    const aligned_block next{position_, lesser(level_at(position_, end_), top_level_)};
    position_ = next.end();
    ++taken_;
    return next;
  }

 private:
  int64_t position_, end_, taken_ = 0;
  int top_level_;
};

/// One thread's part, as tile_scanner's. It reads each tile twice, the second time from its cache.
template <class Job>
struct carried_worker {
  using sequence = typename Job::sequence_type;
  using value = typename Job::value;

  Job job;
  tile_queue& queue;
  posted_total<value>* board;

  [[gnu::flatten]] void run(const block_walk& tiles) const {
    const auto& math = job.items.math;
    auto item = [read = reader_of(job.items, job.items.capacity),
                 begin = job.begin](int64_t position) { return read(position - begin); };
    scan_state<math_of<Job>> state(job.items.start());
    for (block_walk before(0, Job::is_scan ? job.begin : 0, summary_levels); !before.is_done();) {
      const aligned_block block = before.take();
      state.append(math, job.carried->left[block.level], block.index());
    }

    block_walk claimed = tiles;
    block_walk folded = tiles;
    for (int64_t tile = 0; queue.claim(tile);) {
      while (claimed.taken() < tile) claimed.take();
      const aligned_block own = claimed.take();
      const value total = total_of_span(math, item, own.position, own.end());
      hw::copy_bytes(&board[tile].total, &total, sizeof(value));
      queue.announce(board[tile].is_ready);
      if constexpr (Job::is_scan) {
        while (folded.taken() < tile) {
          const posted_total<value>& earlier = board[folded.taken()];
          if (!queue.await(earlier.is_ready)) return;
          state.append(math, earlier.total.object, folded.take().index());
        }
        scan_tile(state, item, own);
      }
    }
  }

 private:
  template <class Item>
  void scan_tile(scan_state<math_of<Job>> state, Item item, const aligned_block& tile) const {
    using output = buffered_type<typename Job::output_type, math_of<Job>>;
    const auto write = [out = job.out, begin = job.begin, n = job.items.capacity](
                           int64_t position, const value& folded) {
      write_item(out, sequence::index_of(position - begin, n),
                 math_of<Job>::template result<output>(folded));
    };
    scan_items<Job::is_inclusive>(job.items.math, state, item, write, tile.position, tile.end());
  }
};

/// Changes the summary last, so that an exception leaves it as it was.
template <class Job>
status continue_summary(team& workers, const Job& job) {
  using sequence = typename Job::sequence_type;
  using value = typename Job::value;
  const block_walk tiles(job.begin, job.end(), highest_bit_of(items_per_tile<sequence>()));
  block_walk counted = tiles;
  while (!counted.is_done()) counted.take();

  int members = members_for<sequence>(workers, job.items.capacity);
  if constexpr (Job::is_scan) {
    if (!has_separate_items<typename Job::output_type>) members = 1;
  }
  WF_DETAIL_TRY(workers.prepare(members, size_t(counted.taken()) * sizeof(posted_total<value>)));
  auto* const board = workers.scratch<posted_total<value>>();
  for (int64_t tile = 0; tile < counted.taken(); ++tile) ::new (board + tile) posted_total<value>;
  tile_queue queue(counted.taken());
  workers.share(members, queue,
                [&](int /*member*/) { carried_worker<Job>{job, queue, board}.run(tiles); });

  summary<value> longer = *job.carried;
  for (block_walk walk = tiles; !walk.is_done();) {
    const value& total = board[walk.taken()].total.object;
    const aligned_block tile = walk.take();
    append_block(job.items.math, longer.left, longer.right, job.first, tile.position, tile.level,
                 total);
  }
  longer.first = job.first;
  longer.last = job.end();
  job.ending.write(job.items.math, job.items.start(), longer.left, longer.last);
  *job.carried = longer;
  return {};
}

/// For a merge_job.
template <class Job>
status merge(const Job& job) {
  summary<typename Job::value>& merged = *job.carried;
  int64_t end = job.begin;
  for (int i = 0; i < job.count; ++i) {
    const auto& later = job.later[i * job.step];
    const seam at{job.first, later.first, later.last};
    if (at.middle == at.last) continue;
    auto across = blank<typename Job::value>();
    if (at.is_inside_block()) across = total_across(job.items.math, at, merged, later);
    for (int level = 0; level < summary_levels; ++level) {
      merge_level(at, level, merged, later, across);
    }
    merged.first = at.first;
    merged.last = end = at.last;
  }
  job.ending.write(job.items.math, job.items.start(), merged.left, end);
  return {};
}

}  // namespace warpfold::detail::on_cpu
