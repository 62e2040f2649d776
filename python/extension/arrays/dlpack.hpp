// The part of DLPack's binary interface that is read here.
#pragma once

#include <cstdint>

namespace warpfold::python::dlpack {

// Kinds of device.
constexpr int cpu = 1;
constexpr int cuda = 2;
constexpr int cuda_host = 3;
constexpr int cuda_managed = 13;

// A kind of item.
constexpr int complex = 5;

struct tensor {
  void* data;
  std::int32_t device;
  std::int32_t device_index;
  std::int32_t rank;
  std::uint8_t type_code, type_bits;
  std::uint16_t lanes;
  const std::int64_t* extents;
  const std::int64_t* strides;  ///< in items; null for a dense array
  std::uint64_t byte_offset;
};

/// A capsule of this name starts with a tensor.
inline constexpr const char* tensor_capsule = "dltensor";

/// A table of C functions, which a type may offer to spare its arrays the capsule.
inline constexpr const char* exchange_attribute = "__dlpack_c_exchange_api__";
inline constexpr const char* exchange_capsule = "dlpack_exchange_api";

struct exchange {
  std::uint32_t major_version, minor_version;
  const exchange* older;
  void* unused[3];
  int (*describe)(void* object, tensor* description);  ///< may be null; sets a Python error
};

}  // namespace warpfold::python::dlpack
