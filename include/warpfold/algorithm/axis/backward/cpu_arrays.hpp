// What the backward calls share on the CPU: threads, and items in the accumulator's type.
#pragma once

#include <warpfold/algorithm/axis/backward/call.hpp>
#include <warpfold/algorithm/axis/cpu.hpp>
#include <warpfold/runtime/cpu/call_memory.hpp>

namespace warpfold::detail::on_cpu {

/// The most items that a thread stages at a time.
constexpr int backward_patch_items = 1024;

/// How each of the three arrays that have a caller's type becomes the accumulator's, or the
/// reverse.
using backward_formats = array<item_format, backward_operands::summary>;

template <class From, class To>
void convert_items(item_rows from, item_rows to, grid_shape shape) {
  for (int row = 0; row < shape.rows; ++row) {
    const char* const source = from.at + row * from.pitch;
    char* const target = to.at + row * to.pitch;
    for (int i = 0; i < shape.columns; ++i) {
      const auto item = load_item<From>(reinterpret_cast<uintptr_t>(source + i * sizeof(From)));
      detail::store_item<To>(reinterpret_cast<uintptr_t>(target + i * sizeof(To)),
                             detail::convert<To>(item));
    }
  }
}

template <class Form>
backward_formats formats_of() {
  using acc = typename Form::formula::accumulator;
  const auto format = [](size_t stored_bytes, bool is_same, item_converter convert) {
    return item_format{sizeof(acc), alignof(acc), 0, int(stored_bytes),
                       is_same ? nullptr : convert};
  };
  using item = typename Form::item;
  using out = typename Form::out;
  using gradient = typename Form::gradient;
  return {{format(sizeof(item), stl::is_same_v<item, acc>, convert_items<item, acc>),
           format(sizeof(out), stl::is_same_v<out, acc>, convert_items<acc, out>),
           format(sizeof(gradient), stl::is_same_v<gradient, acc>, convert_items<gradient, acc>)}};
}

/// One thread's room for a patch of several arrays.
struct backward_patch {
  static constexpr int widest = 32;  // the summary of a product of complex doubles
  enum { positions = backward_operands::arrays, lengths, as_stored, buffers };

  alignas(64) char memory[buffers][backward_patch_items * widest + 64];

  /// `fill(to)` copies the items as they are stored.
  template <class Fill>
  void read(int k, const item_format& format, int count, const Fill& fill) {
    fill(memory[format.convert == nullptr ? k : as_stored]);
    if (format.convert != nullptr)
      format.convert({memory[as_stored], 0}, {memory[k], 0}, {1, count});
  }

  /// The results as they are to be stored.
  char* results(const item_format& format, int count) {
    char* const found = memory[backward_operands::out];
    if (format.convert == nullptr) return found;
    format.convert({found, 0}, {memory[as_stored], 0}, {1, count});
    return memory[as_stored];
  }

  template <class T>
  T get(int k, int64_t i) const {
    uninitialized<T> copy;
    hw::copy_bytes(&copy.object, memory[k] + i * sizeof(T), sizeof(T));
    return copy.object;
  }
  template <class T>
  void set(int k, int64_t i, const T& x) {
    hw::copy_bytes(memory[k] + i * sizeof(T), &x, sizeof(T));
  }
};

/// Complex products take neither vectors nor fused steps, so they are compiled only once.
template <class Acc, class Loops>
void with_vectors_if_real(Loops loops) {
  if constexpr (is_complex<Acc>) {
    hw::run_loops(loops);
  } else {
    hw::with_vectors(loops);
  }
}

/// Calls `work(patch, task)` for each task, on as many threads as that many items are worth.
template <class Work>
status share_tasks(team& workers, int64_t tasks, int64_t items, const Work& work) {
  const int members = int(clamped<int64_t>(items >> 16, 1, workers.threads()));
  WF_DETAIL_TRY(workers.prepare(members, size_t(members) * sizeof(backward_patch)));
  const auto batch = greater<int64_t>(tasks / 16 / members, 1);
  tile_queue queue(ceiling_of(tasks, batch));
  workers.share(members, queue, [&](int member) {
    pacer pace(workers.watched_by());
    for (int64_t claimed = 0; queue.claim(claimed);) {
      for (int64_t task = claimed * batch; task < lesser(tasks, (claimed + 1) * batch); ++task) {
        pace.step();
        work(workers.scratch<backward_patch>()[member], task);
      }
    }
  });
  return {};
}

}  // namespace warpfold::detail::on_cpu
