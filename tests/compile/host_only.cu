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
#if defined(MAP_FUNCTION) || defined(EVERY_CASE)
void call(int* a, int* b, int* sum) { wf::reduce(wf::BACKEND{}, wf::map(add, a, b), sum, 1); }
#endif
#if defined(EVERY_CASE)
void call(meters* a, meters* b) {
  wf::inclusive_scan(wf::BACKEND{}, wf::map(join{}, a, b), a, 1, join{});
}
#endif

// Not even wf::cpu takes this one.
#if defined(MAP_LAMBDA)
void call(float* x) {
  wf::reduce(wf::BACKEND{}, wf::map([] __device__(float item) { return item * item; }, x), x, 1);
}
#endif
