// The cases of selection, their data and their checks.
#include <map>
#include <numeric>

#include "harness/copy.cuh"
#include "select/family.hpp"

namespace bench::selections {
namespace {

/// The items that one thread fills in or checks.
constexpr int strip = 128;

/// Which items are kept, and what they are.
struct pattern {
  job what;
  int percent, item_bytes, n;

  __host__ __device__ bool keeps(int index) const {
    return (random_bits(index) >> 40) * 100 >> 24 < std::uint64_t(percent) || index == 0;
  }
  __device__ std::uint64_t item(int index, int kept_so_far) const {
    const std::uint64_t bits =
        what == job::unique ? kept_so_far : random_bits(index) << 1 | int{keeps(index)};
    return bits & ~0ULL >> (64 - 8 * item_bytes);
  }

  __device__ std::uint64_t load(const void* array, int index) const {
    std::uint64_t bits = 0;
    memcpy(&bits, static_cast<const char*>(array) + std::size_t(index) * item_bytes, item_bytes);
    return bits;
  }
  __device__ void store(void* array, int index, std::uint64_t bits) const {
    memcpy(static_cast<char*>(array) + std::size_t(index) * item_bytes, &bits, item_bytes);
  }
};

/// How many items are kept before each strip, and lastly in all.
const std::vector<int>& kept_before_strips(const pattern& data) {
  static std::map<std::pair<int, int>, std::vector<int>> counted;
  std::vector<int>& kept = counted[{data.percent, data.n}];
  if (kept.empty()) {
    kept.resize(data.n / strip + 2);
    for (int i = 0; i < data.n; ++i) kept[i / strip + 1] += int{data.keeps(i)};
    std::partial_sum(kept.begin(), kept.end(), kept.begin());
  }
  return kept;
}

/// Calls `visit(index, item, how many before it are kept)` for every item.
template <class Visit>
void for_each_item(const pattern& data, const int* kept_before, cudaStream_t stream, Visit visit) {
  for_each_index(stream, data.n / strip + 1, [=] __device__(std::int64_t number) {
    int kept = kept_before[number];
    for (auto i = int(number * strip); i < (number + 1) * strip && i < data.n; ++i) {
      visit(i, data.item(i, kept + int{data.keeps(i)}), kept);
      kept += int{data.keeps(i)};
    }
  });
}

struct filling {
  pattern data;
  operands with;

  __device__ void operator()(int index, std::uint64_t item, int /*kept*/) const {
    data.store(with.in, index, item);
    with.flags[index] = std::uint8_t{data.keeps(index)};
  }
};

struct comparing {
  pattern data;
  operands with;
  others_lie others;
  int count;
  mismatches* found;

  __device__ void operator()(int index, std::uint64_t item, int kept) const {
    bool is_right = index != 0 || *with.count == count;
    if (data.keeps(index)) {
      is_right = is_right && data.load(with.out, kept) == item;
    } else if (data.what == job::partition || data.what == job::partition_one_output) {
      const int rank = index - kept;
      is_right =
          item == (others == others_lie::apart        ? data.load(with.others, rank)
                   : others == others_lie::after_kept ? data.load(with.out, count + rank)
                                                      : data.load(with.out, data.n - 1 - rank));
    }
    if (!is_right) found->record(index);
  }
};

class select_trial final : public trial {
 public:
  select_trial(const pattern& data, others_lie others, const call_factory& prepare,
               cudaStream_t stream)
      : data_(data),
        others_(others),
        kept_(kept_before_strips(data)),
        array_bytes_((std::size_t(data.n) * data.item_bytes + 255) / 256 * 256),
        buffers_(2 * array_bytes_, 2 * array_bytes_ + sizeof(int), kept_.size() * sizeof(int)),
        with_{buffers_.in,
              buffers_.out,
              buffers_.out + array_bytes_,
              reinterpret_cast<std::uint8_t*>(buffers_.in + array_bytes_),
              data.n,
              reinterpret_cast<int*>(buffers_.out + 2 * array_bytes_),
              stream},
        call_(prepare(with_)) {
    require(cudaMemcpyAsync(buffers_.nodes, kept_.data(), kept_.size() * sizeof(int),
                            cudaMemcpyHostToDevice, stream),
            "uploading the counts");
    visit_items(filling{data_, with_});
  }

  void launch() override { call_(); }

  void check() override {
    buffers_.poison(2 * array_bytes_ + sizeof(int), with_.stream);
    launch();
    visit_items(comparing{data_, with_, others_, kept_.back(), buffers_.found});
    buffers_.require_no_mismatch(with_.stream);
  }

 private:
  template <class Visit>
  void visit_items(const Visit& visit) const {
    for_each_item(data_, reinterpret_cast<const int*>(buffers_.nodes), with_.stream, visit);
  }

  pattern data_;
  others_lie others_;
  const std::vector<int>& kept_;
  std::size_t array_bytes_;
  buffers buffers_;
  operands with_;
  call call_;
};

constexpr const char* names[] = {"select", "select_flags", "partition", "partition_one_output",
                                 "unique"};
constexpr const char* tables[] = {"Selection by a predicate", "Selection by flags",
                                  "Partition into two outputs", "Stable partition into one output",
                                  "Unique"};

std::vector<int> percents_of(job what) {
  if (what == job::partition_one_output) return {50};
  return {1, 50, 99};
}

std::string name_of(job what, int percent) {
  return names[int(what)] + ("_keep_" + std::to_string(percent));
}
std::string type_of(int item_bytes) { return "i" + std::to_string(8 * item_bytes); }

void declare(job what, int percent, int item_bytes) {
  const bool writes_all = what == job::partition || what == job::partition_one_output;
  const int read = item_bytes + int{what == job::select_flags};
  const double written = item_bytes * (writes_all ? 1 : percent / 100.0);
  std::vector<std::int64_t> sizes{1 << 27};
  if (percent == 50) sizes.insert(sizes.begin(), {1 << 12, 1 << 17, 1 << 22});
  declare_case({tables[int(what)], name_of(what, percent), type_of(item_bytes), sizes, clock::gpu,
                read, int(written)});
  add_copy(name_of(what, percent), type_of(item_bytes), read + written);
}

const at_load declared{[] {
  for (const job what :
       {job::select, job::select_flags, job::partition, job::partition_one_output, job::unique}) {
    for_each_type([&](auto item) {
      for (const int percent : percents_of(what)) declare(what, percent, sizeof item);
    });
  }
}};

}  // namespace

void add(job what, int item_bytes, const contender& who, const call_factory& prepare,
         others_lie others) {
  for (const int percent : percents_of(what)) {
    add_contender(
        name_of(what, percent), type_of(item_bytes), who, [=](std::int64_t n, void* stream) {
          return std::make_unique<select_trial>(pattern{what, percent, item_bytes, int(n)}, others,
                                                prepare, static_cast<cudaStream_t>(stream));
        });
  }
}

}  // namespace bench::selections
