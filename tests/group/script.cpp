#include "group/script.hpp"

#include <algorithm>
#include <cstring>
#include <sstream>

#include "support/oracle_group_order.hpp"

namespace wf_test {
namespace {

using call::has;
using spanning = group_scope::spanning;
using value = group_arithmetic::value;
using sequence = group_arithmetic::sequence;

struct joiner {
  group_arithmetic* math;
  value operator()(value left, value right) const { return math->join(left, right); }
};
using order = oracle::nested_order<value, joiner>;

int members_of(const group_scope& scope, const wf::launch_shape& shape) {
  if (scope.span == spanning::part_of_block) return scope.members;
  if (scope.span == spanning::block) return volume(shape.block);
  return volume(shape.block) * volume(scope.span == spanning::grid ? shape.grid : shape.cluster);
}

/// Appends `count` poisoned items, and returns the index of the first.
int extend(bytes& to, int count, std::size_t item_bytes) {
  const std::size_t first = to.size() / item_bytes;
  to.resize(to.size() + count * item_bytes, poison);
  return int(first);
}

class script_writer {
 public:
  script_writer(const group_subject& subject, const wf::launch_shape& shape, std::uint64_t seed)
      : subject_(subject),
        math_(*subject.arithmetic),
        members_(members_of(subject.scope, shape)),
        block_threads_(volume(shape.block)),
        groups_(volume(shape.grid) * block_threads_ / members_),
        random_(seed) {}

  group_script write() && {
    const std::size_t requests = groups_ * group_job::max_rounds * subject_.calls.size();
    script_.members = members_;
    script_.requests.resize(requests, {0, -1, -1, -1});
    extend(script_.inits, int(requests), math_.size.accumulator);
    for (int group = 0; group < groups_; ++group) {
      script_.rounds.push_back(choose_rounds(group));
      for (std::size_t place = 0; place < subject_.calls.size(); ++place) {
        write_call(group, place);
        math_.forget_values();
      }
    }
    math_.drop_payloads(script_.results, script_.totals);
    return std::move(script_);
  }

 private:
  /// Neighbours differ, so that they diverge, unless they share the block's barrier.
  int choose_rounds(int group) {
    const bool shares_barrier = members_ == 64 && block_threads_ == 1024;
    if (shares_barrier) return 3;
    const bool carries = std::any_of(subject_.calls.begin(), subject_.calls.end(),
                                     [](unsigned what) { return has(what, call::carry); });
    const int most = carries ? group_job::max_rounds : 3;
    return group == 0 ? most : 1 + int((script_.rounds.back() + random_.below(most - 1)) % most);
  }

  void write_call(int group, std::size_t place) {
    what_ = subject_.calls[place];
    held_ = call::item_count(what_);
    std::vector<std::size_t> requests(script_.rounds[group]);
    for (std::size_t round = 0; round < requests.size(); ++round) {
      requests[round] = (group * group_job::max_rounds + round) * subject_.calls.size() + place;
    }
    if (has(what_, call::carry)) {
      write_sequence(requests);
      return;
    }
    for (const std::size_t request : requests) {
      if (has(what_, call::broadcast)) {
        write_broadcast(request);
      } else if (has(what_, call::each | call::scatter)) {
        write_batch(request);
      } else {
        write_sequence({request});
      }
    }
  }

  const group_request& place_request(std::size_t index, int count, int items) {
    return script_.requests[index] = {count, extend(script_.items, items, math_.size.item),
                                      extend(script_.results, members_ * held_, math_.size.result),
                                      extend(script_.totals, has(what_, call::total) ? members_ : 0,
                                             math_.size.accumulator)};
  }
  void* item(int index) { return script_.items.data() + index * math_.size.item; }
  void* result(int index) { return script_.results.data() + index * math_.size.result; }

  /// With powers of two a group has to give the array order, so that is what is expected.
  order order_of(std::vector<value> items, std::size_t held) const {
    std::vector<std::size_t> units;
    if (has(what_, call::carry)) units.push_back(members_ * held);
    if (subject_.scope.span >= spanning::cluster) units.push_back(block_threads_ * held);
    units.insert(units.end(), {held, 1});
    const bool is_flat = std::all_of(units.begin(), units.end(), [](std::size_t unit) {
      return unit == oracle::lowest_set_bit(unit);
    });
    if (is_flat || has(what_, call::reduce_n)) units = {1};
    return {joiner{&math_}, std::move(units), std::move(items)};
  }

  /// Mostly beside the end of a thread, a warp, a block or the group, and sometimes out of range.
  int choose_count() {
    const int capacity = members_ * held_;
    const bool is_fold = has(what_, call::reduce_n);
    if (!is_fold && !has(what_, call::valid)) return capacity;
    const int limit = is_fold ? capacity << random_.below(5) : capacity;
    const int steps[] = {1, 1, held_, 32 * held_, block_threads_ * held_, capacity};
    const int step = steps[random_.below(6)];
    const int count = step * int(random_.below(limit / step + 1)) + int(random_.below(3)) - 1;
    if (!math_.has_identity && !has(what_, call::init)) return std::max(count, 1);
    return is_fold ? std::max(count, 0) : count;
  }

  /// One reduction or scan: a single tile, or with a carry one for each round.
  void write_sequence(const std::vector<std::size_t>& tiles) {
    const int capacity = members_ * held_;
    const int last_count = choose_count();
    const bool is_fold = has(what_, call::reduce_n);
    const int last_valid = is_fold ? last_count : std::clamp(last_count, 0, capacity);
    const sequence whole{random_.bits(), int(tiles.size() - 1) * capacity + last_valid};

    std::optional<value> init;
    if (has(what_, call::init)) {
      init = math_.make_init(random_, whole, &script_.inits[tiles[0] * math_.size.accumulator]);
    }
    std::vector<value> items;
    for (const std::size_t tile : tiles) {
      // An earlier tile is told of all the items that remain, as in a caller's loop.
      const int remaining = whole.length - int(items.size());
      const int valid = tile == tiles.back() ? last_valid : capacity;
      const int stored = is_fold ? valid : capacity;
      const int first =
          place_request(tile, tile == tiles.back() ? last_count : remaining, stored).first_item;
      for (int i = 0; i < valid; ++i) {
        items.push_back(
            math_.make_item(random_, whole, int(items.size()), item(first + visited(i, valid))));
      }
      for (int i = valid; i < stored; ++i) math_.make_decoy(random_, whole, item(first + i));
    }

    const order folded = order_of(std::move(items), held_);
    const bool is_scan = has(what_, call::inclusive | call::exclusive);
    const auto bases =
        is_scan ? folded.bases(math_.is_float_sum, init) : std::vector<order::maybe>{};
    int done = 0;
    for (const std::size_t tile : tiles) {
      const int valid = tile == tiles.back() ? last_valid : capacity;
      if (is_scan) {
        expect_scan(script_.requests[tile], &bases[done], valid);
      } else {
        expect_reduction(script_.requests[tile], folded.reduce(init, done + valid));
      }
      done += valid;
    }
  }

  int visited(int step, int valid) const {
    return has(what_, call::reverse) ? valid - 1 - step : step;
  }

  void expect_scan(const group_request& request, const order::maybe* bases, int valid) {
    const int lead = has(what_, call::inclusive) ? 1 : 0;
    for (int i = 0; i < valid; ++i) {
      math_.write_result(bases[i + lead], result(request.first_result + visited(i, valid)));
    }
    if (!has(what_, call::total)) return;
    for (int rank = 0; rank < members_; ++rank) {
      math_.write_total(bases[valid],
                        &script_.totals[(request.first_total + rank) * math_.size.accumulator]);
    }
  }

  void expect_reduction(const group_request& request, const order::maybe& total) {
    for (int rank = 0; rank < (has(what_, call::leader) ? 1 : members_); ++rank) {
      math_.write_result(total, result(request.first_result + rank * held_));
    }
  }

  void write_batch(std::size_t index) {
    const group_request& request = place_request(index, 0, members_ * held_);
    for (int which = 0; which < held_; ++which) {
      const sequence whole{random_.bits(), members_};
      std::vector<value> items(members_);
      for (int rank = 0; rank < members_; ++rank) {
        items[rank] =
            math_.make_item(random_, whole, rank, item(request.first_item + rank * held_ + which));
      }
      const order::maybe total = order_of(std::move(items), 1).reduce({}, members_);
      for (int rank = 0; rank < members_; ++rank) {
        if (has(what_, call::scatter) && rank != which % members_) continue;
        math_.write_result(total, result(request.first_result + rank * held_ + which));
      }
    }
  }

  /// Only for types whose results are their items.
  void write_broadcast(std::size_t index) {
    const int source = random_.one_in(4) ? members_ - 1 : int(random_.below(members_));
    const group_request& request = place_request(index, source, members_ * held_);
    const sequence whole{random_.bits(), members_ * held_};
    for (int i = 0; i < whole.length; ++i) {
      math_.make_item(random_, whole, i, item(request.first_item + i));
    }
    for (int rank = 0; rank < members_; ++rank) {
      std::memcpy(result(request.first_result + rank * held_),
                  item(request.first_item + source * held_), held_ * math_.size.item);
    }
  }

  const group_subject& subject_;
  group_arithmetic& math_;
  const int members_, block_threads_, groups_;
  random_source random_;
  group_script script_;
  unsigned what_ = 0;  ///< the call being written
  int held_ = 1;       ///< its items a member
};

}  // namespace

group_script write_script(const group_subject& subject, const wf::launch_shape& shape,
                          std::uint64_t seed) {
  return script_writer(subject, shape, seed).write();
}

std::string describe_request(const group_subject& subject, const group_script& script,
                             int group_request::* first, int index) {
  const char* const names[] = {"reduce", "inclusive", "exclusive", "broadcast", "reduce_n",
                               "each",   "scatter",   "init",      "valid",     "reverse",
                               "total",  "carry",     "leader",    "c_array"};
  const std::size_t calls = subject.calls.size();
  std::size_t found = 0;
  int start = -1;
  for (std::size_t i = 0; i < script.requests.size(); ++i) {
    const bool has_place =
        first != &group_request::first_total || has(subject.calls[i % calls], call::total);
    const int candidate = script.requests[i].*first;
    if (has_place && start < candidate && candidate <= index) {
      found = i;
      start = candidate;
    }
  }
  const unsigned what = subject.calls[found % calls];
  std::ostringstream text;
  for (std::size_t bit = 0; bit < std::size(names); ++bit) {
    if (has(what, 1U << bit)) text << names[bit] << " | ";
  }
  text << "items(" << call::item_count(what) << ") with a count of " << script.requests[found].count
       << ", in round " << found / calls % group_job::max_rounds << " of group "
       << found / calls / group_job::max_rounds << ", at position " << index - start;
  return text.str();
}

}  // namespace wf_test
