// Scratch from the caller's stream-ordered allocator. It is recognised by its members, so that
// neither libcu++ nor RMM need be included.
#pragma once

#include <new>
#include <warpfold/op/type_name.hpp>
#include <warpfold/runtime/erased_owner.hpp>
#include <warpfold/runtime/gpu/cuda_status.hpp>

#pragma GCC visibility push(hidden)
namespace warpfold::detail {

/// A request for memory or, with `at`, the return of it.
struct resource_request {
  cudaStream_t stream;
  size_t bytes;
  void* at;
  size_t alignment = 256;
};

/// Of two overloads that fit, the one with the higher number is called.
template <int Number>
struct preference : preference<Number - 1> {};
template <>
struct preference<0> {};

// cuda::mr from CCCL 3.1, and RMM since it took that up.
template <class Resource>
auto serve(Resource& from, resource_request& it, preference<3> /*order*/)
    -> decltype(void(it.at = from.allocate(it.stream, it.bytes, it.alignment))) {
  if (it.at != nullptr) return from.deallocate(it.stream, it.at, it.bytes, it.alignment);
  it.at = from.allocate(it.stream, it.bytes, it.alignment);
}

// cuda::mr up to CCCL 3.0, and RMM of those years.
template <class Resource>
auto serve(Resource& from, resource_request& it, preference<2> /*order*/)
    -> decltype(void(it.at = from.allocate_async(it.bytes, it.alignment, it.stream))) {
  if (it.at != nullptr) return from.deallocate_async(it.at, it.bytes, it.alignment, it.stream);
  it.at = from.allocate_async(it.bytes, it.alignment, it.stream);
}

// RMM's own first spelling.
template <class Resource>
auto serve(Resource& from, resource_request& it, preference<1> /*order*/)
    -> decltype(void(it.at = from.allocate(it.bytes, it.stream))) {
  if (it.at != nullptr) return from.deallocate(it.at, it.bytes, it.stream);
  it.at = from.allocate(it.bytes, it.stream);
}

// A pointer to any of those, plain or smart.
template <class Pointer>
auto serve(Pointer& from, resource_request& it, preference<0> /*order*/)
    -> decltype(serve(*from, it, preference<3>{})) {
  if (from != nullptr) serve(*from, it, preference<3>{});
}

template <class Resource, class = void>
inline constexpr bool is_resource = false;
template <class Resource>
inline constexpr bool
    is_resource<Resource, decltype(serve(stl::declval<Resource&>(),
                                         stl::declval<resource_request&>(), preference<3>{}))> =
        true;

/// Whether an object only refers to an allocator, and so may be gone before the allocator is.
template <class T>
inline constexpr bool refers_to_resource =
    stl::is_pointer_v<T> || is_named<T>("std::", "shared_ptr<") ||
    is_named<T>("cuda::", "resource_ref<") || is_named<T>("cuda::", "basic_resource_ref<") ||
    is_named<T>("cuda::", "device_memory_pool_ref") ||
    is_named<T>("rmm::", "cccl_async_resource_ref<");

/// The caller's allocator without its type, or none.
class scratch_resource {
 public:
  scratch_resource() = default;

  /// Keeps a temporary or a reference to an allocator, and borrows any other.
  template <class Given>
  static scratch_resource of(Given&& given) {
    using value = stl::decay_t<Given>;
    constexpr bool is_kept = !stl::is_lvalue_reference_v<Given> || refers_to_resource<value>;
    using resource = stl::conditional_t<is_kept, value, stl::remove_reference_t<Given>>;
    static_assert(is_resource<resource>,
                  "warpfold: a memory resource has allocate(stream, bytes, alignment) and "
                  "deallocate(stream, pointer, bytes, alignment), or RMM's or libcu++'s older "
                  "members");
    scratch_resource made;
    if constexpr (is_resource<resource>) {
      made.serve_ = serve_erased<resource>;
      if constexpr (is_kept) {
        made.resource_ = {static_cast<void*>(new value(stl::forward<Given>(given))),
                          [](void* kept) { delete static_cast<value*>(kept); }};
      } else {
        made.resource_ = {const_cast<value*>(&given), [](void* /*borrowed*/) {}};
      }
    }
    return made;
  }

  bool exists() const { return resource_.get() != nullptr; }

  __attribute__((cold)) status allocate(size_t bytes, cudaStream_t stream, void*& at) const {
    resource_request request{stream, bytes, nullptr};
    WF_DETAIL_TRY(serve_(resource_.get(), request));
    if (request.at == nullptr) return refusal(errc::out_of_memory, bytes, "it gave a null pointer");
    if (reinterpret_cast<uintptr_t>(request.at) % hw::chunk_bytes != 0) {
      deallocate(request.at, bytes, stream);
      return refusal(errc::invalid_argument, bytes, "it gave memory not aligned to 16 bytes");
    }
    at = request.at;
    return {};
  }

  void deallocate(void* at, size_t bytes, cudaStream_t stream) const {
    resource_request request{stream, bytes, at};
    serve_(resource_.get(), request);
  }

 private:
  static status refusal(errc code, size_t bytes, const char* cause) {
    return failure(code, "cannot allocate %zu bytes of scratch from the memory resource: %s", bytes,
                   cause);
  }

  template <class Resource>
  static status serve_erased(void* resource, resource_request& request) {
#if defined(__cpp_exceptions)
    try {
#endif
      serve(*static_cast<Resource*>(resource), request, preference<3>{});
#if defined(__cpp_exceptions)
    } catch (const std::bad_alloc& cause) {
      return refusal(errc::out_of_memory, request.bytes, cause.what());
    } catch (const std::exception& cause) {
      return refusal(errc::device_error, request.bytes, cause.what());
    }
#endif
    return {};
  }

  erased_owner resource_;
  status (*serve_)(void* resource, resource_request& request) = nullptr;
};

}  // namespace warpfold::detail
#pragma GCC visibility pop
