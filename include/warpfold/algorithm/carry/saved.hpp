// A carry as bytes: a header, prefix(0), the totals of its blocks in order, and a checksum of
// those.
#pragma once

#include <vector>
#include <warpfold/algorithm/carry/state.hpp>
#include <warpfold/algorithm/carry/terms.hpp>

namespace warpfold::detail {

struct saved_header {
  static constexpr uint32_t this_magic = 0x79726377;  // "wcry" on a little-endian machine
  static constexpr uint16_t this_version = 1;

  uint32_t magic;
  uint16_t version;
  uint8_t is_reverse, has_init;
  uint64_t accumulator, op;  ///< fingerprints
  int64_t first, last;
};

/// Calls `visit(total)` for each block of the summary, in order.
template <class Summary, class Visit>
void for_each_total(Summary& blocks, const Visit& visit) {
  for (on_cpu::block_walk walk(blocks.first, blocks.last, summary_levels); !walk.is_done();) {
    const on_cpu::aligned_block block = walk.take();
    visit((block.index() % 2 != 0 ? blocks.right : blocks.left)[block.level]);
  }
}

inline size_t saved_bytes(const saved_header& header, size_t value_bytes) {
  on_cpu::block_walk walk(header.first, header.last, summary_levels);
  while (!walk.is_done()) walk.take();
  return sizeof header + size_t(walk.taken() + 1) * value_bytes + sizeof(uint64_t);
}

inline status read_saved_header(const unsigned char* bytes, size_t count, const term& accumulator,
                                const term& op, size_t value_bytes, saved_header& header) {
  uint64_t checksum = 0;
  if (count < sizeof header + sizeof checksum) {
    return failure(errc::invalid_argument, "%zu bytes are too few for a saved carry", count);
  }
  std::memcpy(&header, bytes, sizeof header);
  if (header.magic != saved_header::this_magic) {
    return invalid_argument("the bytes are not a saved carry");
  }
  if (header.version != saved_header::this_version) {
    return failure(errc::invalid_argument,
                   "the saved carry has version %d, and only %d can be read", header.version,
                   saved_header::this_version);
  }
  std::memcpy(&checksum, bytes + count - sizeof checksum, sizeof checksum);
  const char* const damaged = "the saved carry is damaged or cut short";
  if (checksum != hash_of(bytes, count - sizeof checksum)) return invalid_argument(damaged);
  if (header.accumulator != accumulator.fingerprint) {
    return invalid_argument("the saved carry has another accumulator than " + accumulator.text);
  }
  if (header.op != op.fingerprint) {
    return invalid_argument("the saved carry has another operator than " + op.text);
  }
  const bool has_ends =
      header.first >= 0 && header.first <= header.last && header.last <= max_position;
  return has_ends && count == saved_bytes(header, value_bytes) ? status{}
                                                               : invalid_argument(damaged);
}

template <class T, class Op, class Backend, class Value>
status save_carry(Backend& on, const carry_state& carry, const prefix<Value>& start,
                  std::vector<unsigned char>& bytes) {
  WF_DETAIL_TRY(check_start(carry));
  WF_DETAIL_TRY(check_is_here(on, carry));
  auto blocks = blank<summary<Value>>();
  if (carry.has_items()) {
    WF_DETAIL_TRY(
        memory_of<Backend>::download(on, &blocks, carry.memory.as<void>(), sizeof blocks));
  }
  blocks.first = carry.first;
  blocks.last = carry.last;

  const saved_header header{saved_header::this_magic,
                            saved_header::this_version,
                            carry.has_items() && carry.is_reverse,
                            !start.is_empty,
                            type_term<T>().fingerprint,
                            operator_term<Op>().fingerprint,
                            carry.first,
                            carry.last};
  std::vector<unsigned char> saved(saved_bytes(header, sizeof(Value)));
  size_t written = 0;
  const auto put = [&](const auto& object) {
    std::memcpy(&saved[written], &object, sizeof object);
    written += sizeof object;
  };
  put(header);
  put(start.folded);
  for_each_total(blocks, put);
  put(hash_of(saved.data(), written));
  bytes.swap(saved);
  return {};
}

template <class T, class Op, class Backend, class Value>
status load_carry(Backend& on, carry_state& carry, prefix<Value>& start, const unsigned char* bytes,
                  size_t count) {
  saved_header header{};
  WF_DETAIL_TRY(
      read_saved_header(bytes, count, type_term<T>(), operator_term<Op>(), sizeof(Value), header));
  const unsigned char* next = bytes + sizeof header;
  const auto take = [&](Value& total) {
    hw::copy_bytes(&total, next, sizeof total);
    next += sizeof total;
  };
  prefix<Value> saved_start{blank<Value>(), header.has_init == 0};
  take(saved_start.folded);
  auto blocks = blank<summary<Value>>();
  blocks.first = header.first;
  blocks.last = header.last;
  for_each_total(blocks, take);

  WF_DETAIL_TRY(driver<Backend>::open(on));
  WF_DETAIL_TRY(carry.memory.reserve(on, sizeof blocks));
  WF_DETAIL_TRY(memory_of<Backend>::upload(on, carry.memory.as<void>(), &blocks, sizeof blocks));
  carry.first = header.first;
  carry.last = header.last;
  carry.is_reverse = header.is_reverse != 0;
  start = saved_start;
  return {};
}

}  // namespace warpfold::detail
