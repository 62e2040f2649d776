// The cases on segments, their data and their checks.
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "harness/copy.cuh"
#include "segments/family.hpp"
#include "segments/lengths.hpp"

namespace bench::segments {
namespace {

constexpr std::int64_t items = std::int64_t{1} << 28;

const std::vector<int>& cached_offsets(const mix& lengths, std::int64_t n) {
  static std::map<std::pair<double, std::int64_t>, std::vector<int>> made;
  std::vector<int>& offsets = made[{lengths.mean, n}];
  if (offsets.empty()) offsets = offsets_of(lengths, static_cast<int>(n));
  return offsets;
}

/// Item i is level(i + 1) - level(i). So every order is exact, and any sum of neighbours is known.
__device__ float level(std::int64_t index) { return static_cast<float>(random_bits(index) >> 56); }

__device__ int segment_of(const operands& with, std::int64_t index) {
  int first = 0;
  for (int among = with.segments; among > 1; among -= among / 2) {
    if (with.offsets[first + among / 2] <= index) first += among / 2;
  }
  return first;
}

void fill(const operands& with) {
  for_each_index(with.stream, with.n, [=] __device__(std::int64_t i) {
    with.in[i] = level(i + 1) - level(i);
    with.keys[i] = segment_of(with, i);
    with.flags[i] = with.offsets[with.keys[i]] == i ? 1 : 0;
  });
}

void compare_scan(const operands& with, mismatches* found) {
  for_each_index(with.stream, with.n, [=] __device__(std::int64_t i) {
    if (with.out[i] != level(i + 1) - level(with.offsets[with.keys[i]])) found->record(i);
  });
}

void compare_reduction(const operands& with, marked_by marking, mismatches* found) {
  for_each_index(with.stream, with.segments, [=] __device__(std::int64_t i) {
    if (with.out[i] != level(with.offsets[i + 1]) - level(with.offsets[i]) ||
        (marking != marked_by::offsets && *with.count != with.segments) ||
        (marking == marked_by::keys && with.first_keys[i] != i)) {
      found->record(i);
    }
  });
}

class segments_trial final : public trial {
 public:
  segments_trial(job what, marked_by marking, const std::vector<int>& offsets,
                 const call_factory& prepare, cudaStream_t stream)
      : job_(what),
        marking_(marking),
        array_bytes_(std::size_t{4} * offsets.back() + 256),
        buffers_(4 * array_bytes_, 3 * array_bytes_, 0),
        with_{array<float>(buffers_.in, 0),
              array<float>(buffers_.out, 0),
              offsets.back(),
              static_cast<int>(offsets.size()) - 1,
              array<int>(buffers_.in, 1),
              array<std::uint8_t>(buffers_.in, 2),
              array<int>(buffers_.in, 3),
              array<int>(buffers_.out, 1),
              array<int>(buffers_.out, 2),
              stream},
        call_(prepare(with_)) {
    require(cudaMemcpyAsync(with_.offsets, offsets.data(), offsets.size() * sizeof(int),
                            cudaMemcpyHostToDevice, stream),
            "uploading the offsets");
    fill(with_);
  }

  void launch() override { call_(); }

  void check() override {
    buffers_.poison(2 * array_bytes_ + sizeof(int), with_.stream);
    launch();
    job_ == job::scan ? compare_scan(with_, buffers_.found)
                      : compare_reduction(with_, marking_, buffers_.found);
    buffers_.require_no_mismatch(with_.stream);
  }

 private:
  template <class T>
  T* array(std::byte* first, int number) const {
    return reinterpret_cast<T*>(first + number * array_bytes_);
  }

  job job_;
  marked_by marking_;
  std::size_t array_bytes_;
  buffers buffers_;
  operands with_;
  call call_;
};

/// What a job cannot avoid moving.
struct traffic {
  int read_an_item, written_an_item, moved_a_segment;

  traffic(job what, marked_by marking)
      : read_an_item(marking == marked_by::offsets ? 4
                     : marking == marked_by::flags ? 5
                                                   : 8),
        written_an_item(what == job::scan ? 4 : 0),
        moved_a_segment((marking == marked_by::offsets ? 4 : 0) + (what == job::scan ? 0
                                                                   : marking == marked_by::keys
                                                                       ? 8
                                                                       : 4)) {}
};

std::string name_of(marked_by marking) {
  return marking == marked_by::offsets ? "offsets" : marking == marked_by::flags ? "flags" : "keys";
}

std::string name_of(job what, marked_by marking, const mix& lengths) {
  return (what == job::scan ? "segment_scan_" : "segment_sums_") + name_of(marking) + "_" +
         lengths.name;
}

void declare(job what, marked_by marking, const mix& lengths) {
  const std::string name = name_of(what, marking, lengths);
  const std::string table =
      (what == job::scan ? "Sum scan of segments, by " : "Sums of segments, by ") +
      name_of(marking);
  const traffic bytes(what, marking);
  declare_case(
      {table, name, "f32", {items}, clock::gpu, bytes.read_an_item, bytes.written_an_item});
  add_contender(name, "f32", {"copy", "Copy", role::copy}, [=](std::int64_t n, void* stream) {
    const std::size_t moved = n * (bytes.read_an_item + bytes.written_an_item) +
                              cached_offsets(lengths, n).size() * bytes.moved_a_segment;
    return std::make_unique<copy_trial>(moved, static_cast<cudaStream_t>(stream));
  });
}

const at_load declared{[] {
  for (const job what : {job::scan, job::reduce}) {
    for (const marked_by marking : {marked_by::offsets, marked_by::flags, marked_by::keys}) {
      for (const mix& lengths : mixes) declare(what, marking, lengths);
    }
  }
}};

}  // namespace

void add(job what, marked_by marking, const contender& who, const call_factory& prepare) {
  for (const mix& lengths : mixes) {
    add_contender(name_of(what, marking, lengths), "f32", who, [=](std::int64_t n, void* stream) {
      return std::make_unique<segments_trial>(what, marking, cached_offsets(lengths, n), prepare,
                                              static_cast<cudaStream_t>(stream));
    });
  }
}

}  // namespace bench::segments
