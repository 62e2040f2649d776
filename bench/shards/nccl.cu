// Whole sharded calls over an NCCL communicator of one rank.
#include <warpfold/nccl.hpp>

#include "shards/shard.cuh"

namespace bench::shards {
namespace {

ncclComm_t communicator() {
  static const auto made = [] {
    ncclComm_t one = nullptr;
    const ncclResult_t code = ncclCommInitAll(&one, 1, nullptr);
    if (code != ncclSuccess) {
      throw std::runtime_error(std::string("starting NCCL: ") + ncclGetErrorString(code));
    }
    return one;
  }();
  return made;
}

const at_load declared{[] {
  for (const job what : {job::scan, job::reduce}) {
    const std::string name = "shard_" + name_of(what) + "_nccl";
    declare_beside_plain("A whole call over NCCL, with one rank", name, what, {1, shard_items},
                         clock::gpu_and_host);
    add_contender(name, "f32", ours(), [=](std::int64_t n, void* stream) {
      return std::make_unique<shard_trial<wf::nccl_shards>>(shard(what, 0, n, stream),
                                                            wf::nccl_shards{communicator()});
    });
  }
}};

}  // namespace
}  // namespace bench::shards
