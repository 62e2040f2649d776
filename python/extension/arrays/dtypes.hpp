// The types of items, known at run time.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace warpfold::python {

enum class dtype {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
  dbldbl,  ///< only ever an accumulator
  int128,  ///< only the tuner's, whose tables serve C++ too
};

struct dtype_facts {
  std::string_view name;      ///< in NumPy
  std::string_view spelling;  ///< in a kernel
  std::size_t bytes;
};

inline constexpr dtype_facts all_dtypes[] = {
    {"bool", "bool", 1},
    {"int8", "int8_t", 1},
    {"int16", "int16_t", 2},
    {"int32", "int32_t", 4},
    {"int64", "int64_t", 8},
    {"uint8", "uint8_t", 1},
    {"uint16", "uint16_t", 2},
    {"uint32", "uint32_t", 4},
    {"uint64", "uint64_t", 8},
    {"float16", "__half", 2},
    {"bfloat16", "__nv_bfloat16", 2},
    {"float32", "float", 4},
    {"float64", "double", 8},
    {"complex64", "complex<float>", 8},
    {"complex128", "complex<double>", 16},
    {"dbldbl", "dbldbl", 16},
    {"int128", "__int128", 16},
};

constexpr std::size_t bytes_of(dtype type) { return all_dtypes[int(type)].bytes; }
constexpr std::string_view spelling_of(dtype type) { return all_dtypes[int(type)].spelling; }

constexpr bool is_complex_dtype(dtype type) {
  return type == dtype::complex64 || type == dtype::complex128;
}

[[noreturn]] __attribute__((cold, noinline)) inline void refuse_dtype(dtype type) {
  throw std::invalid_argument("this call cannot use " + std::string(all_dtypes[int(type)].name));
}

inline dtype dtype_named(std::string_view name) {
  for (const dtype_facts& facts : all_dtypes) {
    if (facts.name == name) return dtype(&facts - all_dtypes);
  }
  throw std::invalid_argument("there is no dtype " + std::string(name));
}

}  // namespace warpfold::python
