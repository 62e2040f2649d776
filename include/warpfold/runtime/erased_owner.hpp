// Ownership of an object whose type only its maker knows.
#pragma once

#include <utility>
#include <warpfold/version.hpp>

namespace warpfold::detail {

/// Owns an object without naming its type, so that a class has one layout with and without CUDA.
class erased_owner {
 public:
  erased_owner() = default;
  erased_owner(void* object, void (*release)(void*)) : object_(object), release_(release) {}
  erased_owner(erased_owner&& other) noexcept
      : object_(std::exchange(other.object_, nullptr)), release_(other.release_) {}
  erased_owner& operator=(erased_owner&& other) noexcept {
    std::swap(object_, other.object_);
    std::swap(release_, other.release_);
    return *this;
  }
  ~erased_owner() {
    if (object_ != nullptr) release_(object_);
  }

  void* get() const { return object_; }
  void leak() { object_ = nullptr; }

 private:
  void* object_ = nullptr;
  void (*release_)(void*) = nullptr;
};

}  // namespace warpfold::detail
