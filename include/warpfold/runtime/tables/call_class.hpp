// The classes of calls that a tuning table tells apart. They are narrow: an entry catches only
// calls like those that it was measured on. python/warpfold/_tuning_table.py has the same lists.
#pragma once

#include <warpfold/hw/memory.hpp>
#include <warpfold/op/math_traits.hpp>
#include <warpfold/tile/job.hpp>

namespace warpfold::detail {

enum class tuned_kernel : uint8_t { none, scan, reduce, axis, rows };

/// A minimum counts as a maximum.
enum class tuned_operation : uint8_t {
  none,
  cumsum,
  cummax,
  sum,
  max,
  recurrence,
  rms_norm,
  layer_norm,
  softmax,
  log_softmax,
  rms_norm_backward,
  layer_norm_backward,
  softmax_backward,
  log_softmax_backward,
};

/// An unsigned integer counts as a signed one.
enum class tuned_type : uint8_t {
  none,
  int8,
  int16,
  int32,
  int64,
  int128,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
};

enum class tuned_layout : uint8_t { none, aligned, unaligned, aligned_columns, unaligned_columns };

/// No entry has a part that is `none`.
struct call_class {
  tuned_kernel kernel = tuned_kernel::none;
  tuned_operation operation = tuned_operation::none;
  tuned_type type = tuned_type::none;
  tuned_layout layout = tuned_layout::none;

  /// Tables are sorted by it.
  constexpr uint32_t rank() const {
    return uint32_t(kernel) << 24 | uint32_t(operation) << 16 | uint32_t(type) << 8 |
           uint32_t(layout);
  }
};

template <class T>
constexpr tuned_type tuned_type_of() {
  if constexpr (is_integer<T>) {
    int type = int(tuned_type::int8);
    for (size_t bytes = 1; bytes < sizeof(T); bytes *= 2) ++type;
    return tuned_type(type);
  } else if constexpr (is_short_float<T>) {
    return stl::is_same_v<T, __half> ? tuned_type::float16 : tuned_type::bfloat16;
  } else if constexpr (is_real<T>) {
    return sizeof(T) == 4 ? tuned_type::float32 : tuned_type::float64;
  } else if constexpr (is_complex<T>) {
    return sizeof(T) == 8 ? tuned_type::complex64 : tuned_type::complex128;
  } else {
    return tuned_type::none;
  }
}

/// The items' type, if the results have it too and the accumulator is the usual one.
constexpr tuned_type type_of_fold(tuned_type item, tuned_type accumulator, tuned_type result) {
  const bool is_short_real = item == tuned_type::float16 || item == tuned_type::bfloat16;
  const bool is_short_integer = item == tuned_type::int8 || item == tuned_type::int16;
  const bool is_usual = accumulator == (is_short_real ? tuned_type::float32 : item) ||
                        (is_short_integer && accumulator == tuned_type::int32);
  return is_usual && result == item ? item : tuned_type::none;
}

template <class Math>
constexpr tuned_operation tuned_operation_of(bool is_scan) {
  if (is_operation<Math, operation::minimum> || is_operation<Math, operation::maximum>) {
    return is_scan ? tuned_operation::cummax : tuned_operation::max;
  }
  if (!is_operation<Math, operation::sum>) return tuned_operation::none;
  return is_scan ? tuned_operation::cumsum : tuned_operation::sum;
}

/// All of a fold's class but its layout.
template <class Math, class In, class Out>
constexpr call_class kind_of_fold(tuned_kernel kernel, bool is_scan) {
  return {kernel, tuned_operation_of<Math>(is_scan),
          type_of_fold(tuned_type_of<In>(), tuned_type_of<typename Math::accumulator>(),
                       tuned_type_of<Out>())};
}

/// The same for a job on a whole array: forward, between pointers, with no count and no total.
template <class Job>
inline constexpr call_class kind_of_job{};

template <class Math, class In, class Init, class Out, bool Inclusive>
inline constexpr call_class
    kind_of_job<scan_job<sequence<Math, In*, Init, none, false>, Out*, none, Inclusive>> =
        kind_of_fold<Math, stl::remove_const_t<In>, Out>(tuned_kernel::scan, true);

template <class Math, class In, class Init, class Out>
inline constexpr call_class kind_of_job<reduce_job<sequence<Math, In*, Init, none, false>, Out*>> =
    kind_of_fold<Math, stl::remove_const_t<In>, stl::remove_const_t<In>>(tuned_kernel::reduce,
                                                                         false);

/// A reduction's result may lie anywhere.
inline call_class laid_out(call_class kind, const volatile void* in, const volatile void* out) {
  auto addresses = reinterpret_cast<uintptr_t>(in);
  if (kind.kernel == tuned_kernel::scan) addresses |= reinterpret_cast<uintptr_t>(out);
  kind.layout = addresses % hw::chunk_bytes == 0 ? tuned_layout::aligned : tuned_layout::unaligned;
  return kind;
}

template <class Job>
call_class class_of([[maybe_unused]] const Job& job) {
  constexpr call_class kind = kind_of_job<Job>;
  if constexpr (kind.kernel == tuned_kernel::scan) {
    return laid_out(kind, job.items.in, job.out);
  } else if constexpr (kind.kernel == tuned_kernel::reduce) {
    return laid_out(kind, job.items.in, nullptr);
  } else {
    return {};
  }
}

}  // namespace warpfold::detail
