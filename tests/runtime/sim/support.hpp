// What the simulator's own tests share.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <warpfold/hw/memory.hpp>
#include <warpfold/hw/threads.hpp>
#include <warpfold/sim.hpp>
#include <warpfold/thread.hpp>

namespace sim_test {

namespace hw = wf::detail::hw;
using driver = wf::detail::driver<wf::sim::device>;
using wf::sim::start_order;

constexpr std::uint64_t seeds = 20;

inline unsigned thread() { return hw::thread_index().x; }
inline unsigned block() { return hw::block_index().x; }

inline void raise_flag(hw::chunk& flag) { hw::store_relaxed(&flag, {{1, 0, 0, 0}}); }
inline bool is_raised(const hw::chunk& flag) { return hw::load_relaxed(&flag).word[0] != 0; }
inline void wait_for(const hw::chunk& flag) {
  while (!is_raised(flag)) hw::keep_waiting();
}

/// The message of a launch that has to fail with `code`.
template <class Kernel>
std::string error_of(wf::errc code, const wf::launch_shape& shape, Kernel kernel,
                     wf::sim::config settings = {}) {
  try {
    wf::sim::device(settings).launch(shape, kernel);
  } catch (const wf::error& failure) {
    EXPECT_EQ(failure.code(), code) << failure.what();
    return failure.what();
  }
  ADD_FAILURE() << "the launch succeeded";
  return {};
}

template <class Kernel>
std::string fault_of(const wf::launch_shape& shape, Kernel kernel, wf::sim::config settings = {}) {
  return error_of(wf::errc::kernel_fault, shape, kernel, settings);
}

inline testing::AssertionResult says(const std::string& report,
                                     std::initializer_list<std::string> phrases) {
  for (const std::string& phrase : phrases) {
    if (report.find(phrase) == std::string::npos) {
      return testing::AssertionFailure() << '"' << phrase << "\" is not in \"" << report << '"';
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace sim_test
