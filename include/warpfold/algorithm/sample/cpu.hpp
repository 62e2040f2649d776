// wf::sample on a team of threads, which share out the rows.
#pragma once

#include <utility>
#include <warpfold/algorithm/sample/threshold.hpp>
#include <warpfold/hw/host/vectors.hpp>
#include <warpfold/runtime/cpu/team.hpp>
#include <warpfold/runtime/fault_report.hpp>

namespace warpfold::detail::sampling {

using row_loader = void (*)(uintptr_t start, int64_t along, int width, float* logits);

template <class Item>
void load_row(uintptr_t start, int64_t along, int width, float* logits) {
  const auto load = [=](int64_t step) {
    WF_INDEPENDENT
    for (int i = 0; i < width; ++i) {
      logits[i] = convert<float>(load_item<Item>(start + uintptr_t(i * step)));
    }
  };
  hw::with_vectors([=] { along == int{sizeof(Item)} ? load(sizeof(Item)) : load(along); });
}

/// One row at a time, in a thread's scratch.
class cpu_row {
 public:
  static size_t scratch_bytes(int64_t width) { return size_t(width / 2 + 1) * 2 * token_bytes; }

  cpu_row(const call_operands& operands, row_loader load, uint64_t* scratch)
      : operands_(operands),
        load_(load),
        width_(int(operands.length)),
        weights_(scratch),
        logits_(reinterpret_cast<float*>(scratch + width_)),
        keys_(reinterpret_cast<int32_t*>(logits_ + width_)),
        candidates_(keys_ + width_) {}

  fault_kind sample(int64_t row) {
    double values[max_operands] = {};
    for (int k = formula::uniform; k <= formula::min_p; ++k) values[k] = operands_.read(k, row);
    const settings asked = settings::from(values);
    load_(operands_.address_of(formula::x, row), operands_.arrays[formula::x].along, width_,
          logits_);
    const float top = find_top();
    const fault_kind fault = asked.fault(top);
    operands_.write(row, fault == fault_kind::none ? draw(asked, top) : 0);
    return fault;
  }

  /// For find_threshold. A search's first pass reads the row, and each later one what the last
  /// kept.
  crossing find_bin(const key_range<float> range, bool by_weight, const goal& wanted) {
    const bool starts_search = std::exchange(searching_, int{by_weight}) != int{by_weight};
    const int count = starts_search ? width_ : candidate_count_;
    int found = 0;
    for (int i = 0; i < count; ++i) {
      const int token = starts_search ? i : candidates_[i];
      candidates_[found] = token;
      found += int{range.depth_of(keys_[token]) <= range.span};
    }
    candidate_count_ = found;

    // Neighbours take different copies, so that an addition need not wait for the last one.
    uint64_t copies[bins][4] = {};
    for (int i = 0; i < found; ++i) {
      const int token = candidates_[i];
      copies[range.depth_of(keys_[token]) >> range.shift][i % 4] += by_weight ? weights_[token] : 1;
    }
    const auto sum_of = [&](int bin) {
      return copies[bin][0] + copies[bin][1] + copies[bin][2] + copies[bin][3];
    };
    uint64_t total = 0;
    for (int bin = 0; bin < bins; ++bin) total += sum_of(bin);
    uint64_t needed = wanted.for_total(total);
    int bin = 0;
    for (; sum_of(bin) < needed; ++bin) needed -= sum_of(bin);
    return {needed, sum_of(bin), bin};
  }

 private:
  using keys = keys_of<float>;
  static constexpr size_t token_bytes = sizeof(uint64_t) + sizeof(float) + 2 * sizeof(int32_t);

  /// Fills in the keys, and returns the largest logit, or NaN if the row has one.
  float find_top() const {
    int32_t highest = 0;
    hw::with_vectors([&highest, logits = logits_, to = keys_, width = width_] {
      int32_t key = keys::of_masked;
      WF_INDEPENDENT
      for (int i = 0; i < width; ++i) {
        const int32_t own = to[i] = keys::of(logits[i]);
        key = greater(key, own < keys::of_masked ? -own : own);  // a NaN may have either sign
      }
      highest = key;
    });
    return keys::logit(highest);
  }

  /// Sets the weights of the other tokens to 0, and returns the total.
  uint64_t keep_only(const threshold& kept, uint64_t least_weight) const {
    const int32_t lowest = keys::of(kept.logit);
    int end_of_ties = kept.ties == threshold::all_ties ? width_ : 0;
    for (uint32_t left = kept.ties; left != 0 && end_of_ties < width_; ++end_of_ties) {
      left -= uint32_t{keys_[end_of_ties] == lowest};
    }
    uint64_t total = 0;
    hw::with_vectors([=, &total, of_token = keys_, weights = weights_, width = width_] {
      uint64_t sum = 0;
      WF_INDEPENDENT
      for (int i = 0; i < width; ++i) {
        const bool is_above = of_token[i] + int{i < end_of_ties} > lowest;
        sum += weights[i] &= -uint64_t{is_above} & -uint64_t{weights[i] >= least_weight};
      }
      total = sum;
    });
    return total;
  }

  int draw(const settings& asked, float top) {
    const weigher weigh(asked, top);
    hw::with_widest_vectors([weigh, logits = logits_, weights = weights_, width = width_] {
      WF_INDEPENDENT
      for (int i = 0; i < width; ++i) weights[i] = weigh(logits[i]);
    });
    searching_ = -1;
    const threshold kept = find_threshold<float>(*this, width_, asked, weigh, top);

    const uint64_t total = keep_only(kept, weigh.least_kept());
    int token = 0;
    for (uint64_t rest = fraction::of(asked.uniform).floor_of(total); weights_[token] <= rest;) {
      rest -= weights_[token++];
    }
    return token;
  }

  const call_operands& operands_;
  row_loader load_;
  int width_;
  uint64_t* weights_;
  float* logits_;
  int32_t* keys_;
  int32_t* candidates_;
  int candidate_count_ = 0;
  int searching_ = -1;  ///< 0 by count, and 1 by weight
};

inline status run_on_cpu(on_cpu::team& workers, const call_operands& operands, row_loader load) {
  const auto task_rows = greater<int64_t>((1 << 14) / operands.length, 1);
  const int64_t tasks = (operands.rows + task_rows - 1) / task_rows;
  const auto members = int(clamped<int64_t>(tasks, 1, workers.threads()));
  const size_t bytes = cpu_row::scratch_bytes(operands.length);
  WF_DETAIL_TRY(workers.prepare(members, size_t(members) * bytes));

  constexpr uint64_t no_fault = ~uint64_t{0};
  std::atomic<uint64_t> first_fault{no_fault};
  on_cpu::tile_queue queue(tasks, workers.watched_by());
  workers.share(members, queue, [&](int member) {
    cpu_row sampler(operands, load, workers.scratch<uint64_t>(size_t(member) * bytes));
    for (int64_t task = 0; queue.claim(task);) {
      const int64_t end = lesser(operands.rows, (task + 1) * task_rows);
      for (int64_t row = task * task_rows; row < end; ++row) {
        const fault_kind kind = sampler.sample(row);
        if (kind == fault_kind::none) continue;
        const uint64_t word = device_fault::of(kind, row).word;
        for (uint64_t seen = first_fault; word < seen;) {
          if (first_fault.compare_exchange_weak(seen, word)) break;
        }
      }
    }
  });
  return first_fault == no_fault ? status{} : describe({first_fault});
}

}  // namespace warpfold::detail::sampling
