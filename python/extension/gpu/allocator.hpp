// The array library's allocator. warpfold._allocator describes its methods.
#pragma once

#include <nanobind/nanobind.h>

#include "errors.hpp"
#include "gpu/device.hpp"

namespace warpfold::python {

/// One that needs no Python, for a stream that never ends and is never captured.
class native_allocator {
 public:
  virtual void* take(size_t bytes) = 0;
  virtual void give_back(void* at, size_t bytes) = 0;

 protected:
  ~native_allocator() = default;
};

/// It does not own the allocator, and needs the GIL if that is Python's.
class allocator {
 public:
  explicit allocator(nanobind::handle object) : object_(object) {}
  explicit allocator(native_allocator& native) : native_(&native) {}

  struct memory {
    nanobind::object owner;
    void* at = nullptr;
    size_t bytes = 0;
  };

  memory take(size_t bytes, const stream_place& place) const {
    if (native_ != nullptr) return {{}, native_->take(bytes), bytes};
    static const nanobind::handle method = PyUnicode_InternFromString("take");
    return owned_by(object_.attr(method)(bytes, place.device.index, address_of(place.stream)),
                    bytes);
  }

  /// After the launches that use it are queued.
  void give_back(const memory& taken) const {
    if (native_ != nullptr) {
      native_->give_back(taken.at, taken.bytes);
      return;
    }
    static const nanobind::handle method = PyUnicode_InternFromString("give_back");
    object_.attr(method)(taken.owner);
  }

  bool has_graph_pools() const { return native_ != nullptr || says("has_graph_pools"); }
  bool streams_end() const { return native_ == nullptr && says("streams_end"); }

  /// Where the library has no pools for graphs. The memory is free once its owner is dropped.
  memory take_for_graph(size_t bytes, const stream_place& place) const {
    const relaxed_capture relaxed;
    return owned_by(object_.attr("take_for_graph")(bytes, place.device.index), bytes);
  }

  /// Returns `work()`. The driver needs memory too, as for a kernel's code, and the library's cache
  /// may have taken it all. So where `work` finds none, the cache is emptied for a second try.
  template <class Work>
  auto with_room_for(const Work& work) const {
    try {
      return work();
    } catch (const out_of_memory&) {
      if (native_ != nullptr) throw;
      object_.attr("empty_cache")();
      return work();
    }
  }

 private:
  bool says(const char* what) const { return nanobind::cast<bool>(object_.attr(what)); }

  static memory owned_by(nanobind::object owner, size_t bytes) {
    void* const at = pointer_at(nanobind::cast<uintptr_t>(nanobind::int_(owner)));
    return {std::move(owner), at, bytes};
  }

  nanobind::handle object_;
  native_allocator* native_ = nullptr;
};

}  // namespace warpfold::python
