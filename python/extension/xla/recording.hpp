// An operation's calls of the extension, checked while JAX traces it and kept for XLA to run.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <vector>
#include <warpfold/algorithm/axis/lines.hpp>
#include <warpfold/runtime/fault_report.hpp>

#include "cpu/turn.hpp"
#include "gpu/turn.hpp"

namespace warpfold::python {

/// The memory of one run: XLA's arguments, and then its results.
using buffer_addresses = std::vector<void*>;

/// A placeholder's address has the number of its buffer, counted from 1, above this many bits.
constexpr int placeholder_bits = 48;

inline void place(detail::strided& array, const buffer_addresses& buffers) {
  if (!array.is_given()) return;
  const uintptr_t number = array.address() >> placeholder_bits;
  array.data =
      static_cast<char*>(buffers.at(number - 1)) + (array.address() - (number << placeholder_bits));
}

/// A call that has further arrays overloads this.
inline void place(detail::formula_call& call, const buffer_addresses& buffers) {
  for (detail::strided& array : call.arrays) place(array, buffers);
  place(call.offsets, buffers);
  place(call.order, buffers);
}

/// A checked call on placeholders. Any threads may run it at once, and need no GIL.
class recorded_call {
 public:
  recorded_call() = default;
  recorded_call(const recorded_call&) = delete;
  recorded_call& operator=(const recorded_call&) = delete;
  virtual ~recorded_call() = default;

  virtual status run(gpu_turn& on, const buffer_addresses& buffers) const = 0;
  virtual status run(cpu& on, const buffer_addresses& buffers) const = 0;
};

/// `Call` is a formula_call, or else a fold_call.
template <class Call, class Run>
class recorded_as final : public recorded_call {
 public:
  recorded_as(const Call& call, const Run& run) : call_(call), run_(run) {
    if constexpr (!is_formula_call) call_.expression = expression_.assign(call.expression);
  }

  status run(gpu_turn& on, const buffer_addresses& buffers) const override {
    Call call = call_;
    place(call, buffers);
    return run_(on, call);
  }

  status run(cpu& on, const buffer_addresses& buffers) const override {
    Call call = call_;
    place(call, buffers);
    const detail::formula_call& lines = formula_of(call);
    if (lines.offsets.is_given()) {  // a GPU's are checked by its kernels
      WF_DETAIL_TRY(detail::check_offsets_now(offsets_of(lines), lines.offsets_must_span));
    }
    return run_(on, call);
  }

 private:
  static constexpr bool is_formula_call = std::is_base_of_v<detail::formula_call, Call>;

  static const detail::formula_call& formula_of(Call& call) {
    if constexpr (is_formula_call) {
      return call;
    } else {
      return call.lines;
    }
  }

  Call call_;
  Run run_;
  std::string expression_;  ///< the call's own is in a string of Python's
};

/// Python's _core.Recording, which is the queue of calls on placeholders.
struct recording {
  std::vector<std::shared_ptr<const recorded_call>> calls;
};

void bind_xla(nanobind::module_& module);

}  // namespace warpfold::python
