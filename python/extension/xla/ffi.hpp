// The part of XLA's foreign function interface that is used here. The interface is a stable binary
// one, so the extension builds without JAX. tests/python/test_jax.py compares it with JAX's header.
#pragma once

#include <cstddef>
#include <cstdint>

namespace warpfold::python::xla {

constexpr int major_version = 0;
constexpr int minor_version = 3;

struct error;
struct context;

enum class error_code { none = 0, invalid_argument = 3, resource_exhausted = 8, internal = 13 };
enum class stage { initialize = 2, execute = 3 };

constexpr int metadata_extension = 1;
constexpr int string_attribute = 4;

struct version {
  std::size_t size;
  void* extension;
  int major, minor;
};

struct metadata {
  std::size_t size;
  version of_handler;
  std::uint32_t traits;
};

/// XLA asks a handler about itself by a call that has only this.
struct extension {
  std::size_t size;
  int kind;
  extension* next;
  metadata* answer;
};

struct buffer {
  std::size_t size;
  void* extension;
  int dtype;
  void* data;
  std::int64_t rank;
  const std::int64_t* extents;
};

struct text {
  const char* data;
  std::size_t size;
};

struct buffer_list {
  std::size_t size;
  void* extension;
  std::int64_t count;
  const int* kinds;
  const buffer* const* buffers;
};

struct attribute_list {
  std::size_t size;
  void* extension;
  std::int64_t count;
  const int* kinds;
  const text* const* names;
  const void* const* values;
};

// The arguments of XLA's functions.

struct new_error {
  std::size_t size = sizeof *this;
  void* extension = nullptr;
  const char* message = nullptr;
  error_code code{};
};

struct described_error {
  std::size_t size = sizeof *this;
  void* extension = nullptr;
  error* which = nullptr;
  const char* message = "";
  error_code code{};
};

struct destroyed_error {
  std::size_t size = sizeof *this;
  void* extension = nullptr;
  error* which = nullptr;
};

struct freed_memory {
  std::size_t size = sizeof *this;
  void* extension = nullptr;
  context* of = nullptr;
  std::size_t bytes = 0;
  void* data = nullptr;
};

struct new_memory {
  std::size_t size = sizeof *this;
  void* extension = nullptr;
  context* of = nullptr;
  std::size_t bytes = 0, alignment = 0;
  void* data = nullptr;
};

template <class Answer>
struct question {
  std::size_t size = sizeof *this;
  void* extension = nullptr;
  context* of = nullptr;
  Answer answer{};
};

struct functions {
  std::size_t size;
  void* extension;
  version of_xla;
  const void* internal;
  error* (*make_error)(new_error*);
  void (*describe_error)(described_error*);
  void (*destroy_error)(destroyed_error*);
  void* register_handler;
  error* (*stream)(question<void*>*);
  void* of_state[4];
  error* (*allocate)(new_memory*);
  error* (*free)(freed_memory*);
  void* of_threads[6];
  error* (*device)(question<std::int32_t>*);
};

struct call_frame {
  std::size_t size;
  xla::extension* extension;
  const functions* api;
  context* of;
  xla::stage stage;
  buffer_list arguments, results;
  attribute_list attributes;
};

}  // namespace warpfold::python::xla
