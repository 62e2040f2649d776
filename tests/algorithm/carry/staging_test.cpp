// Host arrays that go through the backend in chunks.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>

#include "algorithm/carry/split_call.hpp"
#include "support/errors.hpp"
#include "support/words.hpp"

namespace wf_test {
namespace {

using Staging = backend_test;
using Brief = backend_test;

/// Copies the arrays to the host's ordinary memory, and makes the call there: whole, or in
/// parts with a carry.
struct from_host {
  random_source random{2};

  template <class Call>
  void run(const Call& call, const subject::arguments& with) {
    const bool is_scan = call.is.kind != algorithm::reduce;
    bytes in(std::size_t(with.valid) * call.is.in.size);
    bytes out((is_scan ? std::size_t(with.valid) : 1) * call.is.out.size);
    bytes total(call.is.accumulator.size);
    memory::download(in.data(), with.in, in.size());
    bytes& written = with.in == with.out ? in : out;
    subject::arguments on_host = with;
    on_host.in = in.data();
    on_host.out = written.data();
    on_host.total = total.data();

    wf::host_staging staging(1 + in.size() / std::size_t(1 + random.below(9)));
    if (random.one_in(2)) {
      call.take_with_init(on_host, {0, with.valid}, staging);
    } else {
      auto carry = call.make_carry(with);
      for (const range& part : random_parts(random, with.valid, 3)) {
        if (part.end != 0 || with.valid == 0) call.take(on_host, part, carry, staging);
      }
    }
    memory::upload(with.out, written.data(), out.size());
    if (with.total != nullptr) memory::upload(with.total, total.data(), total.size());
  }
};

using staged_scan =
    split_call<from_host, algorithm::inclusive, wf::plus, float, float, float, with_total>;

TEST_F(Staging, FloatScan) { EXPECT_TRUE(matches_oracle(staged_scan(on))); }

TEST_F(Staging, FloatReduction) {
  EXPECT_TRUE(matches_oracle(split_call<from_host, algorithm::reduce, wf::plus, float>(on)));
}

TEST_F(Staging, ReverseScan) {
  using item = words<uint32_t, 3>;
  EXPECT_TRUE(matches_oracle(split_call < from_host, algorithm::exclusive, mix, item, item, item,
                             reversed | with_total > (on)));
}

TEST_F(Staging, WiderOutput) {
  const split_call<from_host, algorithm::exclusive, wf::plus, uint8_t, int32_t, int32_t> call(on);
  EXPECT_TRUE(matches_briefly(call));
}

TEST_F(Staging, ReadsAMappedFile) {
  constexpr int n = 300'000;
  const std::vector<float> ones(n, 1);
  std::FILE* const file = std::tmpfile();
  ASSERT_NE(file, nullptr);
  ASSERT_EQ(write(fileno(file), ones.data(), sizeof(float) * n), ssize_t{sizeof(float) * n});
  void* const mapped = mmap(nullptr, sizeof(float) * n, PROT_READ, MAP_SHARED, fileno(file), 0);
  std::fclose(file);
  ASSERT_NE(mapped, MAP_FAILED);

  std::vector<float> out(n);
  wf::inclusive_scan(on, static_cast<const float*>(mapped), out.begin(), n,
                     wf::host_staging{600'000});
  munmap(mapped, sizeof(float) * n);
  for (int i = 0; i < n; ++i) ASSERT_EQ(out[i], float(i + 1));
}

TEST_F(Staging, RefusesBadCallsAndStaysUsable) {
  std::vector<float> x{1, 2, 3};
  wf::host_staging staging;
  const auto refuses = [&](const char* phrase, float* out, std::int64_t n, wf::host_staging& with) {
    return is_refused(phrase, [&] { wf::inclusive_scan(on, x.data(), out, n, with); });
  };
  wf::host_staging no_room{0};
  EXPECT_TRUE(refuses("has 0 bytes", x.data(), 3, no_room));
  EXPECT_TRUE(refuses("the output is a null pointer", nullptr, 3, staging));
  EXPECT_TRUE(refuses("partly overlap", x.data() + 1, 2, staging));
  EXPECT_TRUE(refuses("negative", x.data(), -3, staging));
  wf::inclusive_scan(on, x.data(), x.data(), 3, staging);
  wf::inclusive_scan(on, x.data(), x.data(), 3, staging);
  EXPECT_EQ(x, (std::vector<float>{1, 4, 10}));
}

TEST_F(Brief, Staging) { EXPECT_TRUE(matches_briefly(staged_scan(on))); }

}  // namespace
}  // namespace wf_test
