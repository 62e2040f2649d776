// A carry as bytes: a header, prefix(0), the totals of its blocks in order, and a checksum of
// those.
#pragma once

#include <vector>
#include <warpfold/algorithm/carry/fingerprints.hpp>
#include <warpfold/algorithm/carry/state.hpp>

namespace warpfold::detail {

struct saved_header {
  static constexpr uint32_t this_magic = 0x79726377;  // "wcry" on a little-endian machine

  uint32_t magic;
  uint16_t version;
  uint8_t is_reverse, has_init;
  uint64_t accumulator, op;  ///< fingerprints
  int64_t first, last;
};

constexpr int newest_saved_version = 2;

/// Version 2 is for the Maths whose values have changed since version 1. Those name their
/// first_value, and convert it in from_first.
template <class Math, class = void>
struct saved_format {
  static constexpr uint16_t version = 1;
  using first_value = typename Math::value;
  static first_value from_first(const first_value& saved) { return saved; }
};
template <class Math>
struct saved_format<Math, stl::void_t<typename Math::first_value>> : Math {
  static constexpr uint16_t version = 2;
};

inline size_t saved_bytes(const saved_header& header, size_t value_bytes) {
  const auto blocks = size_t(block_walk(header.first, header.last).count());
  return sizeof header + (blocks + 1) * value_bytes + sizeof(uint64_t);
}

/// `value_bytes` has the size of a value in each version.
inline status read_saved_header(const unsigned char* bytes, size_t count, const label& accumulator,
                                const label& op, const size_t (&value_bytes)[newest_saved_version],
                                saved_header& header) {
  uint64_t checksum = 0;
  if (count < sizeof header + sizeof checksum) {
    return failure(errc::invalid_argument, "%zu bytes are too few for a saved carry", count);
  }
  std::memcpy(&header, bytes, sizeof header);
  if (header.magic != saved_header::this_magic) {
    return invalid_argument("the bytes are not a saved carry");
  }
  if (header.version == 0 || header.version > newest_saved_version) {
    return failure(errc::invalid_argument,
                   "the saved carry has version %d, and only 1 to %d can be read", header.version,
                   newest_saved_version);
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
  return has_ends && count == saved_bytes(header, value_bytes[header.version - 1])
             ? status{}
             : invalid_argument(damaged);
}

template <class Backend, class T, class Op>
status save_carry(Backend& on, const typed_carry<T, Op>& carry, std::vector<unsigned char>& bytes) {
  using value = typename typed_carry<T, Op>::value;
  WF_DETAIL_TRY(check_start(carry));
  WF_DETAIL_TRY(check_is_here(on, carry));
  auto blocks = blank<summary<value>>();
  if (carry.has_items()) {
    WF_DETAIL_TRY(
        memory_of<Backend>::download(on, &blocks, carry.memory.template as<void>(), sizeof blocks));
  }

  const saved_header header{saved_header::this_magic,
                            saved_format<typename typed_carry<T, Op>::math>::version,
                            carry.has_items() && carry.is_reverse,
                            !carry.start.is_empty,
                            type_label<T>().fingerprint,
                            operator_label<Op>().fingerprint,
                            carry.first,
                            carry.last};
  std::vector<unsigned char> saved(saved_bytes(header, sizeof(value)));
  size_t written = 0;
  const auto put = [&](const auto& object) {
    std::memcpy(&saved[written], &object, sizeof object);
    written += sizeof object;
  };
  put(header);
  put(carry.start.folded);
  for (block_walk walk(carry.first, carry.last); !walk.is_done();)
    put(walk.take().total_in(blocks));
  put(hash_of(saved.data(), written));
  bytes.swap(saved);
  return {};
}

template <class Backend, class T, class Op>
status load_carry(Backend& on, typed_carry<T, Op>& carry, const unsigned char* bytes,
                  size_t count) {
  using value = typename typed_carry<T, Op>::value;
  using format = saved_format<typename typed_carry<T, Op>::math>;
  using first_value = typename format::first_value;
  saved_header header{};
  WF_DETAIL_TRY(read_saved_header(bytes, count, type_label<T>(), operator_label<Op>(),
                                  {sizeof(first_value), sizeof(value)}, header));
  const unsigned char* next = bytes + sizeof header;
  const auto read = [&](auto& object) {
    hw::copy_bytes(&object, next, sizeof object);
    next += sizeof object;
  };
  const auto take = [&](value& total) {
    if (header.version != 1) return read(total);
    auto first = blank<first_value>();
    read(first);
    const value converted = format::from_first(first);
    hw::copy_bytes(&total, &converted, sizeof total);
  };
  prefix<value> saved_start{blank<value>(), header.has_init == 0};
  take(saved_start.folded);
  auto blocks = blank<summary<value>>();
  blocks.first = header.first;
  blocks.last = header.last;
  for (block_walk walk(header.first, header.last); !walk.is_done();) {
    take(walk.take().total_in(blocks));
  }

  WF_DETAIL_TRY(driver<Backend>::open(on));
  WF_DETAIL_TRY(carry.memory.reserve(on, sizeof blocks));
  WF_DETAIL_TRY(
      memory_of<Backend>::upload(on, carry.memory.template as<void>(), &blocks, sizeof blocks));
  carry.first = header.first;
  carry.last = header.last;
  carry.is_reverse = header.is_reverse != 0;
  carry.start = saved_start;
  return {};
}

}  // namespace warpfold::detail
