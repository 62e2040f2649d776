// CUB's selections. Its partition is not stable, and stands beside both of ours.
#include <cub/device/device_partition.cuh>
#include <cub/device/device_select.cuh>

#include "groups/this_cub.cuh"
#include "harness/cub_storage.cuh"
#include "select/family.hpp"

namespace bench::selections {
namespace {

/// `algorithm` takes (storage, bytes, input, output, operands).
template <class T, class Algorithm>
void add_cub(job what, Algorithm algorithm) {
  const auto prepare = [algorithm](const operands& with) {
    return with_cub_storage([=](void* storage, std::size_t& bytes) {
      return algorithm(storage, bytes, static_cast<const T*>(with.in), static_cast<T*>(with.out),
                       with);
    });
  };
  add(what, sizeof(T), groups::this_cub(), prepare, others_lie::backwards_from_end);
}

template <class T>
void add_calls(T /*item*/) {
  using std::size_t;
  add_cub<T>(job::select,
             [](void* storage, size_t& bytes, const T* in, T* out, const operands& with) {
               return cub::DeviceSelect::If(storage, bytes, in, out, with.count, with.n, is_odd{},
                                            with.stream);
             });
  add_cub<T>(job::select_flags,
             [](void* storage, size_t& bytes, const T* in, T* out, const operands& with) {
               return cub::DeviceSelect::Flagged(storage, bytes, in, with.flags, out, with.count,
                                                 with.n, with.stream);
             });
  for (const job what : {job::partition, job::partition_one_output}) {
    add_cub<T>(what, [](void* storage, size_t& bytes, const T* in, T* out, const operands& with) {
      return cub::DevicePartition::If(storage, bytes, in, out, with.count, with.n, is_odd{},
                                      with.stream);
    });
  }
  add_cub<T>(
      job::unique, [](void* storage, size_t& bytes, const T* in, T* out, const operands& with) {
        return cub::DeviceSelect::Unique(storage, bytes, in, out, with.count, with.n, with.stream);
      });
}

const at_load added{[] { for_each_type([](auto item) { add_calls(item); }); }};

}  // namespace
}  // namespace bench::selections
