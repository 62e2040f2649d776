// The array library's allocator. warpfold._allocator describes its methods.
#pragma once

#include <nanobind/nanobind.h>

#include "errors.hpp"
#include "gpu/device.hpp"

namespace warpfold::python {

/// Needs the GIL, and does not own the Python object.
class allocator {
 public:
  explicit allocator(nanobind::handle object) : object_(object) {}

  struct memory {
    nanobind::object owner;
    void* at = nullptr;
    size_t bytes = 0;
  };

  memory take(size_t bytes, const stream_place& place) const {
    static const nanobind::handle method = PyUnicode_InternFromString("take");
    return owned_by(object_.attr(method)(bytes, place.device.index, address_of(place.stream)),
                    bytes);
  }

  /// After the launches that use it are queued.
  void give_back(const memory& taken) const {
    static const nanobind::handle method = PyUnicode_InternFromString("give_back");
    object_.attr(method)(taken.owner);
  }

  bool has_graph_pools() const { return nanobind::cast<bool>(object_.attr("has_graph_pools")); }
  bool streams_end() const { return nanobind::cast<bool>(object_.attr("streams_end")); }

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
      object_.attr("empty_cache")();
      return work();
    }
  }

 private:
  static memory owned_by(nanobind::object owner, size_t bytes) {
    void* const at = pointer_at(nanobind::cast<uintptr_t>(nanobind::int_(owner)));
    return {std::move(owner), at, bytes};
  }

  nanobind::handle object_;
};

}  // namespace warpfold::python
