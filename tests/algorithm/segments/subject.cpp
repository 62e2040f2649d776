// One trial of a call on segments.
#include "algorithm/segments/subject.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "support/oracle_order.hpp"

namespace wf_test {
namespace {

using std::int64_t;
using std::size_t;

/// The oracle's values, which it names by their place here.
class value_store {
 public:
  explicit value_store(const segment_subject& call) : call_(call) {}

  size_t lift(const void* item) {
    const size_t made = grow();
    call_.lift(item, &values_[made]);
    return made;
  }
  size_t join(size_t left, size_t right) {
    const size_t made = grow();
    call_.join(&values_[left], &values_[right], &values_[made]);
    return made;
  }
  void round(size_t value, void* out) const { call_.round(&values_[value], out); }

 private:
  size_t grow() {
    values_.resize(values_.size() + call_.is.value_bytes);
    return values_.size() - call_.is.value_bytes;
  }

  const segment_subject& call_;
  bytes values_;
};

/// Writes what a call should into `out`.
class segment_oracle {
 public:
  segment_oracle(const segment_subject& call, const bytes& items, const void* init, bytes& out)
      : is_(call.is), store_(call), items_(items), out_(out) {
    if (init != nullptr) init_ = store_.lift(init);
  }

  /// Each segment is a sequence of its own.
  void by_offsets(const lengths& offsets) {
    const auto join = [&](size_t left, size_t right) { return store_.join(left, right); };
    for (size_t segment = 0; segment + 1 < offsets.size(); ++segment) {
      const lengths order = visiting_order(offsets[segment], offsets[segment + 1]);
      std::vector<size_t> x;
      for (const int64_t index : order) x.push_back(lift(index));
      if (is_.kind == algorithm::reduce) {
        write(int64_t(segment), oracle::reduce(join, x, init_));
        continue;
      }
      x = oracle::scan(is_.is_float_sum, join, x, init_);
      for (size_t i = 0; i < x.size(); ++i) {
        write(order[i], is_.kind == algorithm::inclusive ? x[i] : i == 0 ? init_ : x[i - 1]);
      }
    }
  }

  /// The array's order under the segmented operator, and then init in front of each result.
  void by_labels(const lengths& labels) {
    struct marked {
      bool has_head;
      size_t value;
    };
    const auto join = [&](size_t left, size_t right) { return store_.join(left, right); };
    const auto join_marked = [&](const marked& left, const marked& right) {
      return right.has_head ? right : marked{left.has_head, join(left.value, right.value)};
    };
    const lengths order = visiting_order(0, int64_t(labels.size()));
    const auto is_head = [&](size_t i) {
      return i == 0 || i == order.size() || labels[order[i]] != labels[order[i - 1]];
    };
    std::vector<marked> x;
    x.reserve(order.size());
    for (size_t i = 0; i < order.size(); ++i) x.push_back({is_head(i), lift(order[i])});
    x = oracle::scan(is_.is_float_sum, join_marked, x, std::optional<marked>{});

    int64_t results = 0;
    for (size_t i = 0; i < order.size(); ++i) {
      if (is_.kind == algorithm::exclusive) {
        write(order[i], is_head(i) ? init_ : oracle::after(join, init_, x[i - 1].value));
      } else if (is_.kind == algorithm::inclusive || is_head(i + 1)) {
        write(is_.kind == algorithm::inclusive ? order[i] : results++,
              oracle::after(join, init_, x[i].value));
      }
    }
  }

 private:
  lengths visiting_order(int64_t begin, int64_t end) const {
    lengths order(size_t(end - begin));
    std::iota(order.begin(), order.end(), begin);
    if (is_.is_reverse) std::reverse(order.begin(), order.end());
    return order;
  }
  size_t lift(int64_t index) { return store_.lift(&items_[size_t(index) * is_.in_bytes]); }
  void write(int64_t index, const std::optional<size_t>& value) {
    store_.round(value ? *value : store_.lift(nullptr), &out_[size_t(index) * is_.out_bytes]);
  }

  const segment_subject::description& is_;
  value_store store_;
  const bytes& items_;
  bytes& out_;
  std::optional<size_t> init_;
};

/// The same segments in each of their spellings.
struct spellings {
  lengths offsets, labels;
  bytes flags;
  std::vector<int> keys, first_keys;

  spellings(const segment_trial& how, random_source& random) : offsets{how.before} {
    for (const int64_t length : how.segments) {
      offsets.push_back(offsets.back() + length);
      // Keys come back, so that only neighbours may be compared.
      const int high_bits = int(first_keys.size() % 3) << 4;
      for (int64_t i = 0; i < length; ++i) {
        labels.push_back(int64_t(offsets.size()));
        flags.push_back(i == 0 ? 1 << random.below(8) : 0);
        keys.push_back(high_bits | int(random.below(16)));
        if (i == 0) first_keys.push_back(keys.back());
      }
    }
    if (!flags.empty() && random.one_in(2)) flags[0] = 0;
  }

  bytes marks(marked_by marking, bool has_wide_offsets) const {
    if (marking != marked_by::offsets) return marking == marked_by::flags ? flags : bytes_of(keys);
    if (has_wide_offsets) return bytes_of(offsets);
    return bytes_of(std::vector<int>(offsets.begin(), offsets.end()));
  }
};

bytes random_items(const segment_subject& call, random_source& random, int64_t count) {
  bytes items(size_t(count) * call.is.in_bytes);
  for (size_t at = 0; at < items.size(); at += call.is.in_bytes) call.make_item(random, &items[at]);
  return items;
}

}  // namespace

testing::AssertionResult matches_oracle_in(const segment_subject& call, segment_trial how) {
  const segment_subject::description& is = call.is;
  const bool reduces = is.kind == algorithm::reduce;
  const bool by_offsets = is.marking == marked_by::offsets;
  if (!by_offsets) how.before = how.after = 0;
  how.in_place = how.in_place && !reduces && is.in_bytes == is.out_bytes;
  how.with_init = how.with_init || (!is.has_identity && is.kind != algorithm::inclusive);

  random_source random(how.seed);
  spellings spelt(how, random);
  const int64_t length = spelt.offsets.back() + how.after;
  const auto segments = int64_t(by_offsets ? how.segments.size() : spelt.first_keys.size());
  const bytes items = random_items(call, random, length);
  const bytes init = random_items(call, random, 1);
  const void* const given_init = how.with_init ? init.data() : nullptr;

  const bytes blank =
      how.in_place ? items : bytes(size_t(reduces ? segments : length) * is.out_bytes, poison);
  bytes expected = blank;
  segment_oracle oracle(call, items, given_init, expected);
  by_offsets ? oracle.by_offsets(spelt.offsets) : oracle.by_labels(spelt.labels);

  const raw_buffer in(items, how.in_offset * is.in_bytes % 128);
  const raw_buffer apart(blank, how.out_offset * is.out_bytes % 128);
  const raw_buffer& out = how.in_place ? in : apart;
  const raw_buffer marks(spelt.marks(is.marking, how.has_wide_offsets), how.in_offset % 2 * 8);
  const buffer<int64_t> count(1);
  const buffer<int> keys(segments);
  call.call_library({in.data(), out.data(), length, marks.data(), segments, how.has_wide_offsets,
                     given_init, count.data(), keys.data(), how.policy});

  auto same = same_bits(out.read(), expected, is.out_bytes) << " in the output";
  if (same && reduces && !by_offsets) same = count.holds({segments}) << " in the count";
  if (same && reduces && is.marking == marked_by::keys) {
    if (is.is_reverse) std::reverse(spelt.first_keys.begin(), spelt.first_keys.end());
    same = keys.holds(spelt.first_keys) << " in the keys";
  }
  return same << " (" << segments << " segments, length " << length << ", warps "
              << how.policy.warps << ", seed " << how.seed << ")";
}

}  // namespace wf_test
