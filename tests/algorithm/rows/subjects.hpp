// The functions and types under test. Only subjects.cpp compiles their kernels.
#pragma once

#if defined(WF_TEST_TOOLKIT)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include <warpfold/rows.hpp>

#include "algorithm/rows/trial.hpp"
#include "support/fixture.hpp"

// Every function on float, and each other type with the steps that depend on it.
#define WF_TEST_WIDE_ROW_SUBJECTS(each)                                                    \
  each(rms_norm, false, float, float) each(rms_norm, true, float, float)                   \
      each(layer_norm, false, float, float) each(layer_norm, true, float, float)           \
          each(softmax, false, float, float) each(softmax, true, float, float)             \
              each(log_softmax, false, float, float) each(log_softmax, true, float, float) \
                  each(layer_norm, true, double, double) each(log_softmax, false, double, double)
#if defined(WF_TEST_TOOLKIT)
#define WF_TEST_ROW_SUBJECTS(each)                                                       \
  WF_TEST_WIDE_ROW_SUBJECTS(each)                                                        \
  each(rms_norm, false, __nv_bfloat16, __nv_bfloat16)                                    \
      each(layer_norm, true, __nv_bfloat16, __nv_bfloat16)                               \
          each(softmax, false, __nv_bfloat16, __nv_bfloat16)                             \
              each(layer_norm, false, __half, float) each(rms_norm, true, __half, float) \
                  each(rms_norm, false, __half, __half)
#else
#define WF_TEST_ROW_SUBJECTS WF_TEST_WIDE_ROW_SUBJECTS
#endif

#define WF_TEST_ROW_CALL(name, backward, item, weight)                                         \
  template wf::status wf::detail::run_row_call<wf::detail::row_function::name, backward, item, \
                                               weight>(wf_test::inner_backend&, const row_call&);
#define WF_TEST_EXTERN_ROW_CALL(...) extern WF_TEST_ROW_CALL(__VA_ARGS__)
WF_TEST_ROW_SUBJECTS(WF_TEST_EXTERN_ROW_CALL)

namespace wf_test::rows {

std::vector<subject> subjects_on(backend& on);

class row_test : public backend_test {
 protected:
  std::vector<subject> subjects = subjects_on(on);
};

}  // namespace wf_test::rows
