// Under nvcc, host-only code is fine on wf::cpu. On wf::gpu it is an error: left as nvcc's usual
// warning, it would give a kernel that does nothing.
#include <warpfold/segments.hpp>
#include <warpfold/streaming.hpp>

struct meters {
  int value;
  explicit meters(int length) : value(length) {}
};

struct join {
  meters operator()(const meters& a, const meters& b) const { return meters(a.value + b.value); }
};

__host__ __device__ int add(int a, int b) { return a + b; }

using pair = std::pair<int, int>;
struct first {
  __host__ __device__ pair operator()(const pair& a, const pair& /*b*/) const { return a; }
};

__host__ __device__ bool same(int a, int b) { return a == b; }

// wf::cpu takes them all.
#if defined(METERS) || defined(EVERY_CASE)
void call(meters* items) { wf::exclusive_scan(wf::BACKEND{}, items, items, 1, join{}, meters(0)); }
#endif
#if defined(EVERY_CASE)
void call(meters* items, wf::array_carry<meters, join>& carry) {
  carry = wf::array_carry<meters, join>{meters(0)};
  wf::exclusive_scan(wf::BACKEND{}, items, items, 1, join{}, carry, wf::host_staging{});
  wf::merge(wf::BACKEND{}, carry, wf::array_carry<meters, join>{wf::starting_at(1)});
}
#endif
#if defined(FUNCTION) || defined(EVERY_CASE)
void call(int* items) { wf::inclusive_scan(wf::BACKEND{}, items, items, 1, add); }
#endif
#if defined(PAIR) || defined(EVERY_CASE)
void call(pair* items) { wf::inclusive_scan(wf::BACKEND{}, items, items, 1, first{}); }
#endif
#if defined(EQUALITY) || defined(EVERY_CASE)
void call(int* items, int* keys) {
  wf::inclusive_scan(wf::BACKEND{}, items, items, 1, wf::by_keys(keys, same));
}
#endif
