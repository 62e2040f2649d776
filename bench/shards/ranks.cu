// One rank's part of a sharded call, and the other parts of the cost model.
#include <cstring>

#include "shards/shard.cuh"

namespace bench::shards {
namespace {

namespace detail = wf::detail;
using summary = detail::summary<float>;

summary summary_of(std::int64_t first, std::int64_t last) {
  summary blocks{first, last, {}, {}};
  for (detail::block_walk walk(first, last); !walk.is_done();) {
    const detail::aligned_block block = walk.take();
    block.total_in(blocks) = level(block.end()) - level(block.position);
  }
  return blocks;
}

enum class route { on_device, through_host };

/// Stands for an engine on the last of some ranks. The others' summaries are ready, and arrive by a
/// copy: on the device as from NCCL, or through the host as from MPI.
class earlier_ranks final : public detail::shard_engine {
 public:
  earlier_ranks(std::vector<std::int64_t> lengths, route by)
      : lengths_(std::move(lengths)), by_(by) {
    for (const std::int64_t length : lengths_) {
      const std::int64_t first = on_host_.empty() ? 0 : on_host_.back().last;
      on_host_.push_back(summary_of(first, first + length));
    }
    detail::report(detail::allocate_on_device(bytes(), on_device_));
    require(cudaMemcpy(on_device_.get(), on_host_.data(), bytes(), cudaMemcpyDefault), "uploading");
  }

  std::int64_t items() const { return on_host_.back().last; }

  wf::status find_rank() {
    rank = static_cast<int>(lengths_.size());
    ranks = rank + 1;
    return {};
  }

  wf::status gather(void* all, std::size_t each) const {
    if (each == sizeof(summary)) {
      std::memcpy(all, on_host_.data(), bytes());
      return {};
    }
    auto* const headers = static_cast<detail::shard_header*>(all);
    for (std::size_t i = 0; i < lengths_.size(); ++i) {
      headers[i] = headers[lengths_.size()];
      headers[i].length = lengths_[i];
    }
    return {};
  }

  wf::status gather_summaries(detail::gpu_backend& on, void* all, std::size_t each,
                              const wf::status& own) {
    if (by_ == route::through_host) return detail::gather_through_host(*this, on, all, each, own);
    require(cudaMemcpyAsync(all, on_device_.get(), bytes(), cudaMemcpyDefault, on.stream()),
            "gathering");
    return own;
  }

 private:
  std::size_t bytes() const { return on_host_.size() * sizeof(summary); }

  std::vector<std::int64_t> lengths_;
  route by_;
  std::vector<summary> on_host_;
  detail::erased_owner on_device_;
};

struct last_rank {
  earlier_ranks state_;
};

}  // namespace
}  // namespace bench::shards

template <>
inline constexpr bool wf::detail::is_stateful<bench::shards::last_rank> = true;

namespace bench::shards {
namespace {

/// Uneven shards begin at odd indices, so the last one's tiles are not aligned in memory.
std::unique_ptr<trial> open_last_rank(job what, std::int64_t ranks, bool is_even, std::int64_t n,
                                      route by, void* stream) {
  std::vector<std::int64_t> lengths(ranks - 1, shard_items);
  for (std::size_t i = 0; i < lengths.size() && !is_even; ++i) {
    lengths[i] += static_cast<std::int64_t>(random_bits(i) >> 40 | 1) - (1 << 23);
  }
  last_rank others{{std::move(lengths), by}};
  shard items(what, others.state_.items(), n, stream);
  return std::make_unique<shard_trial<last_rank>>(std::move(items), std::move(others));
}

const at_load declared{[] {
  for (const job what : {job::scan, job::reduce}) {
    for (const bool is_even : {true, false}) {
      const std::string name = "shard_" + name_of(what) + (is_even ? "_even" : "_uneven");
      declare_beside_plain("The part of the last of 8 ranks", name, what, {shard_items},
                           clock::gpu);
      add_contender(name, "f32", ours(), [=](std::int64_t n, void* stream) {
        return open_last_rank(what, 8, is_even, n, route::on_device, stream);
      });
      add_copy(name, "f32", what == job::scan ? 8 : 4);
    }
  }
  for (const bool is_even : {true, false}) {
    const std::string name = is_even ? "shard_merge_even" : "shard_merge_uneven";
    declare_case(
        {"A sharded reduce of one item, by the number of ranks", name, "f32", {8, 64, 256, 1024}});
    add_contender(name, "f32", ours(), [=](std::int64_t ranks, void* stream) {
      return open_last_rank(job::reduce, ranks, is_even, 1, route::on_device, stream);
    });
  }
  for (const job what : {job::scan, job::reduce}) {
    const std::string name = "shard_" + name_of(what) + "_through_host";
    declare_beside_plain("The last of 8 uneven ranks, with summaries through the host as under MPI",
                         name, what, {1, shard_items}, clock::gpu_and_host);
    add_contender(name, "f32", ours(), [=](std::int64_t n, void* stream) {
      return open_last_rank(what, 8, false, n, route::through_host, stream);
    });
  }
}};

}  // namespace
}  // namespace bench::shards
