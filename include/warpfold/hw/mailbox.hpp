// Words that one block of a cluster sends to another's shared memory. Unlike sync_cluster, this
// does not wait for the sender's stores to global memory.
//
// A mailbox counts deliveries. One thread announces the bytes of each, before or after they arrive.
#pragma once

#include <warpfold/hw/blocks.hpp>

namespace warpfold::detail::hw {

struct alignas(8) mailbox {
  uint32_t deliveries, missing;  ///< on a GPU, both are the hardware's
};

#if defined(__CUDA_ARCH__)
inline namespace cuda_target {
#if __CUDA_ARCH__ >= 900

__device__ __forceinline__ uint32_t shared_address(const void* shared) {
  return uint32_t(__cvta_generic_to_shared(shared));
}

__device__ __forceinline__ void open_mailbox(mailbox* box) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;"
               :
               : "r"(shared_address(box))
               : "memory");
}

/// For every thread of the cluster, after the opening and before any other use.
__device__ __forceinline__ void await_open_mailboxes() {
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

__device__ __forceinline__ void announce_delivery(mailbox* box, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
               :
               : "r"(shared_address(box)), "r"(bytes)
               : "memory");
}

/// To that block's `slot` and `box`.
__device__ __forceinline__ void send_word(int block, void* slot, mailbox* box, uint32_t word) {
  asm volatile(
      "{.reg .b32 s, b; mapa.shared::cluster.u32 s, %1, %0; mapa.shared::cluster.u32 b, %2, %0;"
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [s], %3, [b];}"
      :
      : "r"(block), "r"(shared_address(slot)), "r"(shared_address(box)), "r"(word)
      : "memory");
}

/// Deliveries count from 0, and the one before this has been awaited.
__device__ __forceinline__ void await_delivery(mailbox* box, uint32_t delivery) {
  // NOLINTNEXTLINE(bugprone-infinite-loop): the PTX sets it
  for (int is_complete = 0; is_complete == 0;) {
    asm volatile(
        "{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.s32 %0, 1, 0, "
        "p;}"
        : "=r"(is_complete)
        : "r"(shared_address(box)), "r"(delivery % 2)
        : "memory");
  }
}

#else  // no cluster has a second block

__device__ __forceinline__ void open_mailbox(mailbox* /*box*/) { __trap(); }
__device__ __forceinline__ void await_open_mailboxes() { __trap(); }
__device__ __forceinline__ void announce_delivery(mailbox* /*box*/, int /*bytes*/) { __trap(); }
__device__ __forceinline__ void send_word(int /*block*/, void* /*slot*/, mailbox* /*box*/,
                                          uint32_t /*word*/) {
  __trap();
}
__device__ __forceinline__ void await_delivery(mailbox* /*box*/, uint32_t /*delivery*/) {
  __trap();
}

#endif
}  // namespace cuda_target
#else
inline namespace sim_target {

WF_INLINE void count_missing(mailbox* box, uint32_t more) {
  if (add_in_order(&box->missing, more) + more == 0) add_in_order(&box->deliveries, 1);
}

WF_INLINE void open_mailbox(mailbox* box) { *box = {0, 0}; }
WF_INLINE void await_open_mailboxes(call_site site = call_site::here()) { sync_cluster(site); }
WF_INLINE void announce_delivery(mailbox* box, int bytes) { count_missing(box, uint32_t(bytes)); }

WF_INLINE void send_word(int block, void* slot, mailbox* box, uint32_t word) {
  simulator::yield();
  copy_bytes(in_cluster_block(slot, block), &word, sizeof word);
  count_missing(in_cluster_block(box, block), 0 - uint32_t{sizeof word});
}

WF_INLINE void await_delivery(mailbox* box, uint32_t delivery) {
  while (load_acquire(&box->deliveries) % 2 == delivery % 2) keep_waiting_eagerly();
}

}  // namespace sim_target
#endif

}  // namespace warpfold::detail::hw
