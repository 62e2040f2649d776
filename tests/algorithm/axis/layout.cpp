#include "algorithm/axis/layout.hpp"

#include <algorithm>
#include <numeric>

namespace wf_test {
namespace {

using std::int64_t;

/// A multiple of this many items is a multiple of 16 bytes.
constexpr int64_t aligned_items = 16;

template <class T>
void shuffle(std::vector<T>& things, random_source& random) {
  for (std::size_t i = things.size(); i > 1; --i) {
    std::swap(things[i - 1], things[random.below(int64_t(i))]);
  }
}

/// The axes, from the smallest stride to the largest.
std::vector<int> nesting(int rank, int axis, arrangement how, random_source& random) {
  std::vector<int> order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  const auto scanned = std::find(order.begin(), order.end(), axis);
  if (how == arrangement::along || how == arrangement::backwards) {
    std::rotate(order.begin(), scanned, scanned + 1);
  } else if (how == arrangement::across) {
    std::rotate(scanned, scanned + 1, order.end());
  } else if (how == arrangement::transposed) {
    std::reverse(order.begin(), order.end());
  } else if (how == arrangement::any && random.one_in(2)) {
    shuffle(order, random);
  }
  return order;
}

int64_t random_extent(int64_t most, random_source& random) {
  int powers = 1;
  while ((most >> powers) != 0) ++powers;
  const int64_t power = int64_t{1} << random.below(powers);
  switch (random.below(4)) {
    case 0:
      return power;
    case 1:
      return std::max<int64_t>(1, power + random.below(3) - 1);
    case 2:
      return power + random.below(power) / aligned_items * aligned_items;
    default:
      return power + random.below(power);
  }
}

}  // namespace

index_vector item_layout::line_starts(int axis) const {
  index_vector starts{origin};
  for (int other = 0; other < int(extents.size()); ++other) {
    if (other == axis) continue;
    index_vector finer;
    for (const int64_t start : starts) {
      for (int64_t i = 0; i < extents[other]; ++i) finer.push_back(start + i * strides[other]);
    }
    starts = std::move(finer);
  }
  return starts;
}

item_layout arrange(const index_vector& extents, int axis, arrangement how, bool may_broadcast,
                    random_source& random) {
  const auto by_chance = [&](int one_in) {
    return how == arrangement::any && random.one_in(one_in);
  };
  const bool is_scattered = how == arrangement::scattered;
  const bool is_dense = how == arrangement::dense || how == arrangement::transposed;
  bool pads = how == arrangement::any ? random.one_in(2) : !is_dense && !is_scattered;
  const int64_t lead = is_scattered || by_chance(5) ? 1 + random.below(3) : 0;

  item_layout layout{extents, index_vector(extents.size()), lead, 0};
  int64_t step = 1;
  int64_t last = lead;
  for (const int next : nesting(int(extents.size()), axis, how, random)) {
    const int64_t extent = std::max<int64_t>(extents[next], 1);
    if (may_broadcast && by_chance(8)) continue;
    if ((is_scattered && step == 1) || by_chance(10)) step *= 2;
    const int64_t pitch = pads ? (extent + aligned_items - 1) / aligned_items * aligned_items
                               : extent + int(by_chance(8));
    const bool is_flipped = (how == arrangement::backwards && next == axis) || by_chance(5);
    // A flipped axis is aligned at its highest address or at its lowest.
    const int64_t reach = step * ((is_flipped && random.one_in(2) ? pitch : extent) - 1);
    layout.strides[next] = is_flipped ? -step : step;
    if (is_flipped) layout.origin += reach;
    last += reach;
    step *= pitch;
    pads = false;
  }
  layout.span = last + 1;
  return layout;
}

index_vector random_extents(int64_t most_items, int& axis, random_source& random) {
  const int64_t length = random_extent(most_items, random);
  index_vector extents(random.below(5));
  int64_t lines = std::max<int64_t>(1, most_items / length);
  for (int64_t& extent : extents) {
    extent = random_extent(lines, random);
    lines = std::max<int64_t>(1, lines / extent);
  }
  shuffle(extents, random);
  axis = int(random.below(int64_t(extents.size()) + 1));
  extents.insert(extents.begin() + axis, length);
  return extents;
}

index_vector random_offsets(int64_t length, random_source& random) {
  index_vector offsets(1 + random_extent(std::min<int64_t>(length + 1, 64), random));
  const int64_t grain = random.one_in(3) ? aligned_items : 1;
  for (int64_t& offset : offsets) offset = random.below(length + 1) / grain * grain;
  if (random.one_in(2)) offsets.push_back(offsets.front());
  std::sort(offsets.begin(), offsets.end());
  if (!random.one_in(3)) offsets.front() = 0;
  if (!random.one_in(3)) offsets.back() = length;
  return offsets;
}

std::string text_of(const index_vector& numbers) {
  std::string text = "(";
  for (const int64_t number : numbers) {
    text += (text.size() > 1 ? ", " : "") + std::to_string(number);
  }
  return text + ")";
}

}  // namespace wf_test
