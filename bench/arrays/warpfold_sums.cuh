// warpfold's sums of one type.
#pragma once

#include <memory>
#include <type_traits>
#include <warpfold/reduce.hpp>
#include <warpfold/scan.hpp>

#include "arrays/family.hpp"

namespace bench::arrays {

namespace wf = warpfold;

inline contender ours() { return {"warpfold", "warpfold", role::ours}; }

/// Adds `algorithm(on, in, out, n)` on a backend that outlives the calls, so its scratch is warm.
template <class Input, class Output = Input, class Algorithm>
void add_ours(const char* name, const char* type, Algorithm algorithm,
              const contender& who = ours()) {
  add(name, type, who, [algorithm](const operands& with) -> call {
    return [algorithm, with, on = std::make_shared<wf::gpu>(with.stream)] {
      algorithm(*on, static_cast<const Input*>(with.in), static_cast<Output*>(with.out), with.n);
    };
  });
}

inline auto new_pool() {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  require(cudaGetDevice(&properties.location.id), "asking for the device");
  cudaMemPool_t pool = nullptr;
  require(cudaMemPoolCreate(&pool, &properties), "creating a pool");
  std::shared_ptr<std::remove_pointer_t<cudaMemPool_t>> owner{pool, cudaMemPoolDestroy};
  // As in an application's own pool: by default every synchronisation would empty it.
  std::uint64_t keep_everything = ~std::uint64_t{0};
  require(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_everything),
          "setting up a pool");
  return owner;
}

template <class T>
void add_single_calls(const char* type) {
  const auto scan = [](wf::gpu& on, const operands& with) {
    wf::exclusive_scan(on, static_cast<const T*>(with.in), static_cast<T*>(with.out), with.n);
  };
  for (const char* name : {"single_call", "single_call_host"}) {
    add(name, type, ours(), [scan](const operands& with) -> call {
      return [scan, with] {
        wf::gpu on{with.stream};
        scan(on, with);
      };
    });
  }
  for (const char* name : {"single_call_pool", "single_call_pool_host"}) {
    add(name, type, ours(), [scan](const operands& with) -> call {
      return [scan, with, pool = new_pool()] {
        wf::gpu on{with.stream, pool.get()};
        scan(on, with);
      };
    });
  }
}

template <class T>
void add_warpfold_sums(const char* type) {
  for (const char* name : {"exclusive_sum", "unaligned_exclusive"}) {
    add_ours<T>(name, type, [](wf::gpu& on, const T* in, T* out, std::int64_t n) {
      wf::exclusive_scan(on, in, out, n);
    });
  }
  for (const char* name : {"inclusive_sum", "unaligned_inclusive"}) {
    add_ours<T>(name, type, [](wf::gpu& on, const T* in, T* out, std::int64_t n) {
      wf::inclusive_scan(on, in, out, n);
    });
  }
  add_ours<T>("pipelined_sum", type, [](wf::gpu& on, const T* in, T* out, std::int64_t n) {
    wf::policy pipelined;
    pipelined.schedule = wf::scan_schedule::pipelined;
    wf::exclusive_scan(on, in, out, n, pipelined);
  });
  add_ours<T>("reduce", type,
              [](wf::gpu& on, const T* in, T* out, std::int64_t n) { wf::reduce(on, in, out, n); });
  if constexpr (std::is_same_v<T, float>) add_single_calls<T>(type);
}

}  // namespace bench::arrays
