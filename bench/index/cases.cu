// The cases of wf::bucket, their data and their checks.
#include <memory>
#include <string>
#include <warpfold/index.hpp>

#include "harness/checks.cuh"
#include "harness/random.hpp"
#include "index/family.hpp"

namespace bench::index {
namespace {

struct spread {
  int bits;
  bool is_skewed;  ///< bin k is then about as likely as 1 / k

  std::string name() const {
    return "bucket_" + std::to_string(bits) + (is_skewed ? "_bits_skewed" : "_bits_uniform");
  }
};

constexpr spread spreads[] = {{8, false}, {8, true},   {16, false},
                              {16, true}, {22, false}, {22, true}};

void fill(const operands& with, bool is_skewed) {
  for_each_index(with.stream, with.n, [=] __device__(std::int64_t i) {
    const double power = static_cast<double>(random_bits(i) >> 11) * 0x1p-53 * with.bits;
    with.index[i] = is_skewed ? static_cast<std::uint32_t>(exp2(power)) - 1
                              : static_cast<std::uint32_t>(random_bits(i) >> (64 - with.bits));
    with.positions[i] = static_cast<std::uint32_t>(i);
  });
}

/// The pairs of a bin and a position must rise, which also shows that no position comes twice.
void compare_order(const operands& with, mismatches* found) {
  for_each_index(with.stream, with.n, [=] __device__(std::int64_t i) {
    const auto pair = [&](std::uint32_t at) { return std::uint64_t{with.index[at]} << 32 | at; };
    const std::uint32_t own = with.order[i];
    const std::uint32_t before = with.order[i == 0 ? 0 : i - 1];
    if (max(own, before) >= static_cast<std::uint32_t>(with.n) ||
        (i != 0 && pair(before) >= pair(own))) {
      found->record(i);
    }
  });
}

/// After the order has passed.
void compare_offsets(const operands& with, mismatches* found) {
  for_each_index(with.stream, (1 << with.bits) + 1, [=] __device__(std::int64_t bin) {
    const std::int64_t at = with.offsets[bin];
    if (at > with.n || (at != 0 && with.index[with.order[at - 1]] >= bin) ||
        (at != with.n && with.index[with.order[at]] < bin)) {
      found->record(bin);
    }
  });
}

class bucket_trial final : public trial {
 public:
  bucket_trial(spread how, int n, bool writes_offsets, const call_factory& prepare,
               cudaStream_t stream)
      : writes_offsets_(writes_offsets),
        array_bytes_(std::size_t{4} * n),
        out_bytes_(2 * array_bytes_ + (std::size_t{4} << how.bits) + 4),
        buffers_(2 * array_bytes_, out_bytes_, 0),
        with_{array(buffers_.in, 0),
              array(buffers_.in, 1),
              array(buffers_.out, 0),
              array(buffers_.out, 1),
              array(buffers_.out, 2),
              n,
              how.bits,
              stream},
        call_(prepare(with_)) {
    fill(with_, how.is_skewed);
    call_();  // which gets any scratch
  }

  void launch() override { call_(); }

  void check() override {
    buffers_.poison(out_bytes_, with_.stream);
    launch();
    compare_order(with_, buffers_.found);
    buffers_.require_no_mismatch(with_.stream);
    if (writes_offsets_) compare_offsets(with_, buffers_.found);
    buffers_.require_no_mismatch(with_.stream);
  }

 private:
  std::uint32_t* array(std::byte* first, int number) const {
    return reinterpret_cast<std::uint32_t*>(first + number * array_bytes_);
  }

  bool writes_offsets_;
  std::size_t array_bytes_, out_bytes_;
  buffers buffers_;
  operands with_;
  call call_;
};

const at_load declared{[] {
  const std::vector<std::int64_t> sizes{1 << 12, 1 << 14, 1 << 17, 1 << 20, 1 << 23, 1 << 26};
  for (const spread& how : spreads) {
    declare_case({"Positions sorted into bins", how.name(), "i32", sizes, clock::gpu, 4, 4});
  }
  add({"warpfold", "warpfold", role::ours}, [](const operands& with) -> call {
    return [with, on = std::make_shared<wf::gpu>(with.stream)] {
      wf::bucket(*on, with.index, with.n, 1 << with.bits, with.order, with.offsets);
    };
  });
}};

}  // namespace

void add(const contender& who, const call_factory& prepare) {
  for (const spread& how : spreads) {
    add_contender(how.name(), "i32", who, [=](std::int64_t n, void* stream) {
      return std::make_unique<bucket_trial>(how, static_cast<int>(n), who.plays == role::ours,
                                            prepare, static_cast<cudaStream_t>(stream));
    });
  }
}

}  // namespace bench::index
