// Host arrays through the GPU, beside copies of them over the same link.
#include <cstring>

#include "shards/shard.cuh"

namespace bench::shards {
namespace {

namespace detail = wf::detail;

constexpr std::int64_t streamed_items = std::int64_t{1} << 27;

enum class memory { pinned, pageable };

/// An input and then an output. Every trial reuses them, since they take a second to allocate.
float* host_arrays(memory kind) {
  if (kind == memory::pageable) {
    static std::vector<float> pageable(2 * streamed_items);
    return pageable.data();
  }
  static detail::erased_owner pinned;
  if (pinned.get() == nullptr) {
    detail::report(detail::allocate_pinned(2 * streamed_items * sizeof(float), pinned));
  }
  return static_cast<float*>(pinned.get());
}

void copy(float* to, const float* from, std::int64_t items, cudaStream_t stream) {
  require(cudaMemcpyAsync(to, from, items * sizeof(float), cudaMemcpyDefault, stream), "copying");
}

/// Has the shard's items on the host, and checks the results that end up there.
class host_trial : public trial {
 public:
  host_trial(job what, memory kind, std::int64_t n, void* stream)
      : items_(what, 0, n, stream), in_(host_arrays(kind)), out_(in_ + n) {
    copy(in_, items_.in(), n, items_.on.stream());
    items_.on.synchronize();
  }

  void check() override {
    items_.on.synchronize();
    std::memset(out_, 0xFF, items_.outputs() * sizeof(float));
    launch();
    items_.poison();
    copy(items_.out(), out_, items_.outputs(), items_.on.stream());
    items_.compare();
  }

 protected:
  shard items_;
  float* in_;
  float* out_;
};

class staged_trial final : public host_trial {
 public:
  using host_trial::host_trial;

  void launch() override { items_.call(in_, out_, staging_); }

 private:
  wf::host_staging staging_;
};

/// Uploads the input while it downloads results that are ready.
class link_trial final : public host_trial {
 public:
  link_trial(job what, std::int64_t n, void* stream) : host_trial(what, memory::pinned, n, stream) {
    for (const wf::status& opened : {back_.open(), started_.open(), finished_.open()}) {
      detail::report(opened);
    }
    items_.call(items_.in(), items_.out());
  }

  void launch() override {
    cudaStream_t stream = items_.on.stream();
    detail::report(started_.mark(stream));
    detail::report(started_.hold_back(back_.get()));
    copy(items_.in(), in_, items_.n, stream);
    copy(out_, items_.out(), items_.outputs(), back_.get());
    detail::report(finished_.mark(back_.get()));
    detail::report(finished_.hold_back(stream));
  }

 private:
  detail::side_stream back_;
  detail::milestone started_, finished_;
};

void declare(job what, memory kind) {
  const std::string name =
      "staged_" + name_of(what) + (kind == memory::pinned ? "_pinned" : "_pageable");
  declare_case({"Host arrays through the GPU",
                name,
                "f32",
                {streamed_items},
                clock::gpu_and_host,
                4,
                what == job::scan ? 4 : 0});
  add_contender(name, "f32", ours(), [=](std::int64_t n, void* stream) {
    return std::make_unique<staged_trial>(what, kind, n, stream);
  });
  add_contender(
      name, "f32", {"copy", "Pinned copy", role::copy},
      [=](std::int64_t n, void* stream) { return std::make_unique<link_trial>(what, n, stream); });
}

const at_load declared{[] {
  declare(job::scan, memory::pinned);
  declare(job::reduce, memory::pinned);
  declare(job::scan, memory::pageable);
}};

}  // namespace
}  // namespace bench::shards
