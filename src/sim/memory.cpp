// Shared memory, asynchronous copies and the accesses at which threads give way to each other.
#include <algorithm>
#include <cstring>

#include "scheduler.hpp"

namespace warpfold::detail::simulator {
namespace {

constexpr size_t max_static_shared_bytes = size_t{48} << 10;

void* find_or_add(const thread_state& self, shared_memory& shared, const void* key, size_t bytes,
                  size_t alignment) {
  if (void* data = shared.find(key)) return data;
  const size_t dynamic_bytes = self.run->shape().shared_bytes;
  const size_t static_bytes = shared.total_bytes() - dynamic_bytes + bytes;
  const size_t max_bytes = device_traits{}.max_shared_bytes;
  if (static_bytes > max_static_shared_bytes || static_bytes + dynamic_bytes > max_bytes) {
    self.run->fail([&] {
      return "too much shared memory: " + name_of(self) + " brings it to " +
             std::to_string(static_bytes) + " static and " + std::to_string(dynamic_bytes) +
             " dynamic bytes, and a GPU allows " + std::to_string(max_static_shared_bytes) +
             " static and " + std::to_string(max_bytes) + " in all";
    });
  }
  void* data = shared.add(key, bytes, alignment);
  if (data == nullptr) {
    self.run->fail(
        [&] { return "the host has no room for the shared memory of " + name_of(self); });
  }
  return data;
}

[[noreturn]] void fail_cluster_access(const thread_state& self, int rank, call_site site,
                                      const char* problem) {
  self.run->fail([&] {
    return "bad cluster access: " + name_of(self) + " asks at " + name_of(site) + " for rank " +
           std::to_string(rank) + " of a cluster of " +
           std::to_string(self.block->cluster->blocks.size()) + ", but " + problem;
  });
}

pending_copy begun_copy(const thread_state& self, const char* call, const pending_copy& copy) {
  if (self.block->shared.holder_of(copy.to, copy.bytes) == nullptr) {
    self.run->fail([&] {
      return "bad copy: " + name_of(self) + " gives " + call +
             " a destination outside the block's shared memory";
    });
  }
  // The copy may land at any moment, so neither the old bytes nor the new can be relied on.
  std::memset(copy.to, poison_byte, copy.bytes);
  return copy;
}

}  // namespace

void* static_shared_bytes(const void* key, size_t bytes, size_t alignment) {
  const thread_state& self = calling_thread();
  return find_or_add(self, self.block->shared, key, bytes, alignment);
}

void* dynamic_shared_bytes() { return calling_thread().block->dynamic_shared; }

void* map_to_cluster_block(const volatile void* shared, int rank, call_site site) {
  thread_state& self = calling_thread();
  std::vector<block_state>& blocks = self.block->cluster->blocks;
  if (rank < 0 || rank >= current_cluster_size()) {
    fail_cluster_access(self, rank, site, "there is no such block");
  }
  self.run->yield(self);
  if (blocks[rank].finished()) fail_cluster_access(self, rank, site, "that block has exited");
  // As on a GPU, the address may itself be one in another block.
  for (const block_state& owner : blocks) {
    const shared_memory::variable* variable = owner.shared.holder_of(shared, 1);
    if (variable == nullptr) continue;
    const uintptr_t offset = variable->offset_of(shared);
    void* twin =
        find_or_add(self, blocks[rank].shared, variable->key, variable->bytes, variable->alignment);
    return static_cast<unsigned char*>(twin) + offset;
  }
  fail_cluster_access(self, rank, site, "the address is not in shared memory");
}

void begin_copy(void* shared, const void* global) { begin_copy(shared, global, hw::chunk_bytes); }

void begin_copy(void* shared, const void* global, size_t bytes) {
  thread_state& self = calling_thread();
  self.copies.push_back(begun_copy(self, "copy_async", {shared, global, bytes}));
}

void finish_copies() {
  thread_state& self = calling_thread();
  for (const pending_copy& copy : self.copies) std::memcpy(copy.to, copy.from, copy.bytes);
  self.copies.clear();
}

void begin_bulk_copy(void* shared, const void* global, size_t bytes, const void* mailbox) {
  const thread_state& self = calling_thread();
  self.block->bulk_copies.push_back(
      {begun_copy(self, "copy_in_bulk", {shared, global, bytes}), mailbox});
}

size_t finish_bulk_copies(const void* mailbox) {
  std::vector<bulk_copy>& copies = calling_thread().block->bulk_copies;
  const auto due = std::partition(copies.begin(), copies.end(),
                                  [&](const bulk_copy& each) { return each.mailbox != mailbox; });
  size_t bytes = 0;
  for (auto each = due; each != copies.end(); ++each) {
    std::memcpy(each->copy.to, each->copy.from, each->copy.bytes);
    bytes += each->copy.bytes;
  }
  copies.erase(due, copies.end());
  return bytes;
}

void yield() {
  thread_state& self = calling_thread();
  self.run->yield(self);
}

void wait_for_write() {
  thread_state& self = calling_thread();
  self.reads = {};  // the loop has declared itself, so its reads need not give it away
  self.run->poll(self, /*declared=*/true);
}

void note_write() {
  thread_state& self = calling_thread();
  self.run->note_write();
  self.run->yield(self);
}

void note_read(const void* address, uint64_t digest_of_values) {
  thread_state& self = calling_thread();
  if (self.reads.repeats(address, digest_of_values)) {
    self.run->poll(self, /*declared=*/false);
  } else {
    self.run->yield(self);
  }
}

void fail_misaligned(const char* access, const void* address, size_t alignment) {
  const thread_state& self = calling_thread();
  self.run->fail([&] {
    return "misaligned address: " + name_of(self) + " gives " + access + " an address " +
           std::to_string(reinterpret_cast<uintptr_t>(address) % alignment) +
           " bytes past a multiple of " + std::to_string(alignment);
  });
}

}  // namespace warpfold::detail::simulator
