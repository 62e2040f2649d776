// Scratch from the caller's allocator, in each spelling that wf::gpu accepts.
#include <map>
#include <memory>
#include <stdexcept>

#include "support/common_calls.hpp"
#include "support/cuda_objects.hpp"
#include "support/errors.hpp"

namespace wf_test {
namespace {

using GpuResource = backend_test;

constexpr int64_t scan_items = 100003;

/// Its memory is dirty when handed out, and is spoiled in stream order when it comes back.
class ledger : immovable {
 public:
  ~ledger() {
    EXPECT_TRUE(lent_.empty());
    for (void* at : made_) cudaFree(at);
  }

  void* lend(cudaStream_t stream, size_t bytes) {
    void* at = nullptr;
    must(cudaMalloc(&at, bytes));
    must(cudaMemsetAsync(at, 1, bytes, stream));
    made_.push_back(at);
    lent_[at] = bytes;
    return at;
  }
  void take_back(cudaStream_t stream, void* at, size_t bytes) {
    EXPECT_EQ(lent_.at(at), bytes);
    lent_.erase(at);
    must(cudaMemsetAsync(at, 0xff, bytes, stream));
  }

  size_t allocations() const { return made_.size(); }
  size_t lent_bytes() const {
    size_t all = 0;
    for (const auto& block : lent_) all += block.second;
    return all;
  }

 private:
  std::vector<void*> made_;
  std::map<void*, size_t> lent_;
};

/// As libcu++ and RMM wrap a stream.
struct stream_view {
  stream_view(cudaStream_t given) : stream(given) {}  // NOLINT(google-explicit-constructor)
  cudaStream_t stream;
};

struct newest_spelling {
  ledger* books;
  void* allocate(stream_view on, size_t bytes, size_t /*alignment*/) const {
    return books->lend(on.stream, bytes);
  }
  void deallocate(stream_view on, void* at, size_t bytes, size_t /*alignment*/) const {
    books->take_back(on.stream, at, bytes);
  }
};

struct async_spelling {
  ledger* books;
  static void* allocate(size_t /*bytes*/, size_t /*alignment*/) { return nullptr; }
  void* allocate_async(size_t bytes, size_t /*alignment*/, stream_view on) const {
    return books->lend(on.stream, bytes);
  }
  void deallocate_async(void* at, size_t bytes, size_t /*alignment*/, stream_view on) const {
    books->take_back(on.stream, at, bytes);
  }
};

/// It cannot be copied, as RMM's cannot.
struct rmm_spelling : immovable {
  explicit rmm_spelling(ledger* given) : books(given) {}
  ledger* books;
  void* allocate(size_t bytes, stream_view on) const { return books->lend(on.stream, bytes); }
  void deallocate(void* at, size_t bytes, stream_view on) const {
    books->take_back(on.stream, at, bytes);
  }
};

void expect_scratch_from(const ledger& books, wf::gpu gpu) {
  const float_scan scan(scan_items);
  const float_scan larger(10 * scan_items);
  const size_t before = books.allocations();
  for (int round = 0; round < 3; ++round) scan.run(gpu);
  EXPECT_EQ(books.allocations(), before + 1);
  larger.run(gpu, small_tiles);
  EXPECT_EQ(books.allocations(), before + 2);
  EXPECT_EQ(books.lent_bytes(), gpu.scratch_bytes());
  gpu = wf::gpu{};
  EXPECT_EQ(books.lent_bytes(), 0U);
  EXPECT_TRUE(scan.is_right());
  EXPECT_TRUE(larger.is_right());
}

TEST_F(GpuResource, GivesAllTheScratchInEverySpelling) {
  ledger books;
  const cuda_stream stream;
  rmm_spelling borrowed(&books);
  expect_scratch_from(books, wf::gpu{stream.get(), newest_spelling{&books}});
  expect_scratch_from(books, wf::gpu{stream.get(), async_spelling{&books}});
  expect_scratch_from(books, wf::gpu{stream.get(), borrowed});
  expect_scratch_from(books, wf::gpu{stream.get(), &borrowed});
  expect_scratch_from(books, wf::gpu{nullptr, std::make_shared<rmm_spelling>(&books)});
}

TEST_F(GpuResource, AGraphMayOutliveIt) {
  const cuda_stream stream;
  float_scan scan(scan_items);
  auto books = std::make_unique<ledger>();
  auto gpu = std::make_unique<wf::gpu>(stream.get(), newest_spelling{books.get()});
  scan.run(*gpu);
  const cuda_graph graph(stream, [&] {
    scan.run(*gpu);
    gpu.reset();
  });
  books.reset();
  scan.renew(1);
  graph.replay(stream);
  EXPECT_TRUE(scan.is_right());
}

struct failing {
  void* (*answer)();
  void* allocate(cudaStream_t /*stream*/, size_t /*bytes*/, size_t /*alignment*/) const {
    return answer();
  }
  static void deallocate(cudaStream_t /*stream*/, void* /*at*/, size_t /*bytes*/,
                         size_t /*alignment*/) {}
};

TEST_F(GpuResource, ItsFailureIsReportedAndNothingWritten) {
  const float_scan scan(scan_items);
  const auto run_with = [&](void* (*answer)()) {
    return [&scan, answer] {
      wf::gpu gpu{nullptr, failing{answer}};
      scan.run(gpu);
    };
  };
  EXPECT_TRUE(fails_with(wf::errc::out_of_memory, "from the memory resource",
                         run_with([]() -> void* { throw std::bad_alloc(); })));
  EXPECT_TRUE(fails_with(wf::errc::device_error, "the pool is closed", run_with([]() -> void* {
                           throw std::logic_error("the pool is closed");
                         })));
  EXPECT_TRUE(fails_with(wf::errc::out_of_memory, "null pointer",
                         run_with([]() -> void* { return nullptr; })));
  alignas(16) static char block[32];
  EXPECT_TRUE(is_refused("not aligned", run_with([]() -> void* { return block + 4; })));
  EXPECT_TRUE(scan.out.is_untouched());
}

}  // namespace
}  // namespace wf_test
