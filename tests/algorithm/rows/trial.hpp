// One call of a row function on arrays of any layout, checked against the oracle.
#pragma once

#include <functional>
#include <optional>
#include <warpfold/algorithm/rows/tuning.hpp>

#include "algorithm/rows/oracle.hpp"
#include "support/buffer.hpp"

namespace wf_test::rows {

using oracle::rows::format;
using oracle::rows::function;
using oracle::rows::values;
using extents = std::vector<std::int64_t>;

// NOLINTBEGIN(readability-redundant-member-init): g++ wants them where a member is left out

/// Strides count items, and are dense if left out. The lowest item lies `offset` items past a
/// 16-byte boundary.
struct layout {
  extents strides = {};
  std::size_t offset = 0;
};

/// An array in the backend's memory. What lies between its items is poison, and must stay so.
class test_array {
 public:
  test_array(format its, const extents& shape, const layout& where = {});

  /// Where items overlap the last one wins, so this returns what the array then holds.
  values write(const values& items);
  values read() const;
  wf::detail::strided described(const char* name) const;

  template <class T>
  T* data() const {
    return static_cast<T*>(described(nullptr).data);
  }

 private:
  format format_;
  extents shape_, strides_;
  std::vector<std::size_t> places_;  ///< of each item, in bytes from the lowest
  raw_buffer memory_;
};

/// What the planner is told in place of its own choices.
struct forced_plan {
  wf::detail::row_tuning wish;
  wf::detail::device_traits device = {};
};

/// One function on one type, with its backend bound.
struct subject {
  function which;
  bool is_backward;
  format item, result, weight_item;
  const wf::detail::declaration* declared;
  std::function<wf::status(const wf::detail::formula_call&, const std::optional<forced_plan>&)> run;

  bool is_norm() const { return which == function::rms_norm || which == function::layer_norm; }
  std::int64_t chunk_items() const { return 16 / std::int64_t(oracle::rows::bytes_of(item)); }
};

/// An option that the subject does not take is left out.
struct trial {
  extents shape;
  layout in = {}, gradient = {}, residual = {}, out = {}, weights = {};
  bool has_weight = true, has_bias = true, has_residual = false;
  bool wants_weight_gradient = true, wants_bias_gradient = true;
  bool is_in_place = false;  ///< over the input or its gradient, and the sum over the residual
  double epsilon = 1e-5;
  std::optional<forced_plan> plan = {};
  std::function<void(values& x)> adjust = {};
};

// NOLINTEND(readability-redundant-member-init)

values random_items(std::size_t count, format its, std::uint64_t seed, double low = -3,
                    double high = 4);

/// Bit for bit, but for the payload of a NaN, or within `tolerance` if there is one.
testing::AssertionResult agree(const values& actual, const values& expected,
                               const values& tolerance = {});

/// Returns the output.
values check(const subject& tested, const trial& asked);

}  // namespace wf_test::rows
