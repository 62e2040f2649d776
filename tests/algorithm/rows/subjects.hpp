// The functions and types under test. Only subjects.cpp compiles their kernels.
#pragma once

#if defined(WF_TEST_TOOLKIT)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include <algorithm>
#include <tuple>
#include <warpfold/rows.hpp>

#include "algorithm/rows/trial.hpp"
#include "support/fixture.hpp"

namespace wf_test::rows {

template <function Which, bool Backward, class Acc, bool Logarithm = Which == function::log_softmax>
using formula_of = std::tuple_element_t<
    2 * std::min(int(Which), 2) + int{Backward},
    std::tuple<wf::detail::rms_norm_formula<Acc>, wf::detail::rms_norm_backward_formula<Acc>,
               wf::detail::layer_norm_formula<Acc>, wf::detail::layer_norm_backward_formula<Acc>,
               std::conditional_t<Logarithm, wf::detail::log_softmax_formula<Acc>,
                                  wf::detail::softmax_formula<Acc>>,
               wf::detail::softmax_backward_formula<Acc, Logarithm>>>;

}  // namespace wf_test::rows

// Every function on float, and each other type with the steps that depend on it. The types are
// those of the items, the output and the weights.
// clang-format off
#define WF_TEST_WIDE_ROW_SUBJECTS(each)            \
  each(rms_norm, false, float, float, float)       \
  each(rms_norm, true, float, float, float)        \
  each(layer_norm, false, float, float, float)     \
  each(layer_norm, true, float, float, float)      \
  each(softmax, false, float, float, float)        \
  each(softmax, true, float, float, float)         \
  each(log_softmax, false, float, float, float)    \
  each(log_softmax, true, float, float, float)     \
  each(layer_norm, true, double, double, double)   \
  each(log_softmax, false, double, double, double) \
  each(log_softmax, false, float, double, float)
#if defined(WF_TEST_TOOLKIT)
#define WF_TEST_ROW_SUBJECTS(each)                                    \
  WF_TEST_WIDE_ROW_SUBJECTS(each)                                     \
  each(rms_norm, false, __nv_bfloat16, __nv_bfloat16, __nv_bfloat16)  \
  each(layer_norm, true, __nv_bfloat16, __nv_bfloat16, __nv_bfloat16) \
  each(softmax, false, __nv_bfloat16, __nv_bfloat16, __nv_bfloat16)   \
  each(log_softmax, false, __nv_bfloat16, __nv_bfloat16, __nv_bfloat16) \
  each(softmax, false, __nv_bfloat16, float, __nv_bfloat16)           \
  each(layer_norm, false, __half, __half, float)                      \
  each(rms_norm, true, __half, __half, float)                         \
  each(rms_norm, false, __half, __half, __half)
#else
#define WF_TEST_ROW_SUBJECTS WF_TEST_WIDE_ROW_SUBJECTS
#endif
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define WF_TEST_ROW_FORMULA(name, backward, result) \
  wf_test::rows::formula_of<oracle::rows::function::name, backward, wf::detail::native_real<result>>
#define WF_TEST_ROW_CALL(name, backward, item, result, weight)                             \
  template wf::status                                                                      \
  wf::detail::run_rows<WF_TEST_ROW_FORMULA(name, backward, result), item, result, weight>( \
      wf_test::inner_backend&, formula_call&);
// NOLINTEND(bugprone-macro-parentheses)
#define WF_TEST_EXTERN_ROW_CALL(...) extern WF_TEST_ROW_CALL(__VA_ARGS__)
WF_TEST_ROW_SUBJECTS(WF_TEST_EXTERN_ROW_CALL)

namespace wf_test::rows {

std::vector<subject> subjects_on(backend& on);

class row_test : public backend_test {
 protected:
  std::vector<subject> subjects = subjects_on(on);
};

}  // namespace wf_test::rows
