// A barrier in shared memory that also waits for bytes: words from another block of the cluster, or
// a bulk copy from global memory. Unlike sync_cluster, it does not wait for stores to global
// memory.
//
// A mailbox counts deliveries. Each of its senders announces its bytes of each, before or after
// they arrive. Whoever awaits the delivery sees them, and all that the senders wrote before
// announcing.
#pragma once

#include <warpfold/hw/blocks.hpp>
#include <warpfold/hw/memory.hpp>

namespace warpfold::detail::hw {

struct alignas(8) mailbox {
  // Only the simulator uses the members. To a GPU these eight bytes are an mbarrier.
  uint32_t deliveries : 10, senders : 11, silent : 11;
  int32_t missing_bytes;
};

#if defined(__CUDA_ARCH__)
inline namespace cuda_target {

constexpr bool has_mailboxes = __CUDA_ARCH__ >= 900;

#if __CUDA_ARCH__ >= 900

// PTX 8.6, which came with CUDA 12.7.
#define WF_DETAIL_HAS_PTX_86 (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1207)

__device__ __forceinline__ uint32_t shared_address(const void* shared) {
  return uint32_t(__cvta_generic_to_shared(shared));
}

__device__ __forceinline__ void open_mailbox(mailbox* box, int senders = 1) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1; fence.mbarrier_init.release.cluster;"
               :
               : "r"(shared_address(box)), "r"(senders)
               : "memory");
}

/// Every thread of the cluster calls this, after open_mailbox and before any other use.
__device__ __forceinline__ void await_open_mailboxes() {
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

__device__ __forceinline__ void announce_delivery(mailbox* box, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
               :
               : "r"(shared_address(box)), "r"(bytes)
               : "memory");
}

/// Starts a copy whose bytes count towards the mailbox's next delivery. The fence orders it after
/// the ordinary accesses to its destination that this thread has waited for.
__device__ __forceinline__ void copy_in_bulk(chunk* shared, const chunk* global, int chunks,
                                             mailbox* box) {
  asm volatile(
      "fence.proxy.async.shared::cta;"
#if WF_DETAIL_HAS_PTX_86  // on sm_120 the older form is a call into the driver
      "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
#else
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
#endif
      :
      : "r"(shared_address(shared)), "l"(global), "r"(chunks * chunk_bytes),
        "r"(shared_address(box))
      : "memory");
}

/// Stores to `slot` in that block of the cluster, and counts the bytes in that block's `box`.
__device__ __forceinline__ void send_word(int block, void* slot, mailbox* box, uint32_t word) {
  asm volatile(
      "{.reg .b32 s, b; mapa.shared::cluster.u32 s, %1, %0; mapa.shared::cluster.u32 b, %2, %0;"
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [s], %3, [b];}"
      :
      : "r"(block), "r"(shared_address(slot)), "r"(shared_address(box)), "r"(word)
      : "memory");
}

/// The hardware may wait a while before it says no.
__device__ __forceinline__ bool is_delivered(mailbox* box, uint32_t delivery) {
  int is_complete = 0;
  asm volatile(
      "{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.s32 %0, 1, 0, p;}"
      : "=r"(is_complete)
      : "r"(shared_address(box)), "r"(delivery % 2)
      : "memory");
  return is_complete != 0;
}

/// For a delivery from this block. Deliveries count from 0, and the one before this has been
/// awaited.
__device__ __forceinline__ void await_delivery(mailbox* box, uint32_t delivery) {
  while (!is_delivered(box, delivery)) {
  }
}

/// All 32 lanes call this. The vote shows ptxas that the lanes leave together, and it then spares
/// the shuffles that follow a check for divergence.
__device__ __forceinline__ void await_delivery_as_warp(mailbox* box, uint32_t delivery) {
  while (__all_sync(all_lanes, int{is_delivered(box, delivery)}) == 0) {
  }
}

/// For a delivery of send_word's, which must be acquired at the cluster's scope. Acquiring all of
/// memory also empties the L1 cache, so where PTX allows it only shared memory is acquired.
__device__ __forceinline__ void await_words(mailbox* box, uint32_t delivery) {
  int is_complete = 0;
  while (is_complete == 0) {  // NOLINT(bugprone-infinite-loop): the PTX sets it
    asm volatile(
        "{.reg .pred p;"
#if WF_DETAIL_HAS_PTX_86
        "mbarrier.try_wait.parity.relaxed.cluster.shared::cta.b64 p, [%1], %2;"
#else
        "mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [%1], %2;"
#endif
        "selp.s32 %0, 1, 0, p;}"
        : "=r"(is_complete)
        : "r"(shared_address(box)), "r"(delivery % 2)
        : "memory");
  }
#if WF_DETAIL_HAS_PTX_86
  asm volatile("fence.acquire.sync_restrict::shared::cluster.cluster;" ::: "memory");
#endif
}

#else  // no cluster has a second block, and no scan is pipelined or has helpers

__device__ __forceinline__ void open_mailbox(mailbox* /*box*/, int /*senders*/ = 1) { __trap(); }
__device__ __forceinline__ void await_open_mailboxes() { __trap(); }
__device__ __forceinline__ void announce_delivery(mailbox* /*box*/, int /*bytes*/) { __trap(); }
__device__ __forceinline__ void copy_in_bulk(chunk* /*shared*/, const chunk* /*global*/,
                                             int /*chunks*/, mailbox* /*box*/) {
  __trap();
}
__device__ __forceinline__ void send_word(int /*block*/, void* /*slot*/, mailbox* /*box*/,
                                          uint32_t /*word*/) {
  __trap();
}
__device__ __forceinline__ void await_delivery(mailbox* /*box*/, uint32_t /*delivery*/) {
  __trap();
}
__device__ __forceinline__ void await_delivery_as_warp(mailbox* /*box*/, uint32_t /*delivery*/) {
  __trap();
}
__device__ __forceinline__ void await_words(mailbox* /*box*/, uint32_t /*delivery*/) { __trap(); }

#endif
}  // namespace cuda_target
#else
inline namespace sim_target {

constexpr bool has_mailboxes = true;

WF_INLINE void count_missing(mailbox* box, int more_bytes) {
  box->missing_bytes += more_bytes;
  if (box->silent != 0 || box->missing_bytes != 0) return;
  ++box->deliveries;
  box->silent = box->senders;
  simulator::note_write();
}

WF_INLINE void open_mailbox(mailbox* box, int senders = 1) {
  *box = {0, uint32_t(senders), uint32_t(senders), 0};
}
WF_INLINE void await_open_mailboxes(call_site site = call_site::here()) { sync_cluster(site); }

WF_INLINE void announce_delivery(mailbox* box, int bytes) {
  simulator::yield();
  if (box->silent == 0) stop("more threads announce a delivery than its mailbox has senders");
  --box->silent;
  const bool leaves_only_bytes = box->silent == 0 && box->missing_bytes + bytes != 0;
  count_missing(box, bytes);
  if (leaves_only_bytes) simulator::note_write();
}

/// The destination holds poison until the last moment: a thread awaits the delivery, and every
/// sender has announced it.
WF_INLINE void copy_in_bulk(chunk* shared, const chunk* global, int chunks, mailbox* box) {
  const size_t bytes = static_cast<size_t>(chunks) * chunk_bytes;
  simulator::require_aligned("copy_in_bulk", shared, chunk_bytes);
  simulator::require_aligned("copy_in_bulk", global, chunk_bytes);
  simulator::touch(global, bytes);
  simulator::begin_bulk_copy(shared, global, bytes, box);
}

WF_INLINE void send_word(int block, void* slot, mailbox* box, uint32_t word) {
  simulator::yield();
  copy_bytes(in_cluster_block(slot, block), &word, sizeof word);
  count_missing(in_cluster_block(box, block), -int{sizeof word});
}

WF_INLINE void await_delivery(mailbox* box, uint32_t delivery) {
  simulator::yield();
  while (box->deliveries % 2 == delivery % 2) {
    const size_t landed = box->silent == 0 ? simulator::finish_bulk_copies(box) : 0;
    if (landed == 0) {
      keep_waiting_eagerly();
    } else {
      count_missing(box, -int(landed));
    }
  }
}

WF_INLINE void await_delivery_as_warp(mailbox* box, uint32_t delivery) {
  await_delivery(box, delivery);
  sync_warp();
}

WF_INLINE void await_words(mailbox* box, uint32_t delivery) { await_delivery(box, delivery); }

}  // namespace sim_target
#endif

}  // namespace warpfold::detail::hw
