#include "gpu/scratch.hpp"

#include "without_gil.hpp"

namespace warpfold::python {

call_scratch::~call_scratch() {
  if (desk_ != nullptr) --desk_->users;
  for (const allocator::memory& each : taken_) {
    try {
      library_.give_back(each);
    } catch (nanobind::python_error& error) {
      error.discard_as_unraisable("giving back warpfold's scratch");
    } catch (const std::exception& error) {
      PySys_WriteStderr("warpfold: cannot give back scratch: %s\n", error.what());
    }
  }
}

const stream_identity& call_scratch::identity() {
  return identity_ ? *identity_ : identity_.emplace(place_);
}

void call_scratch::find_desk() {
  if (std::exchange(has_looked_for_desk_, true)) return;
  // A foreign thread's streams never end, so their desks stay.
  desk_ = find_with_gil(identity().id, [&] { return desk_for(place_, identity(), library_); });
  if (desk_ != nullptr) ++desk_->users;
}

detail::board_memory call_scratch::board(size_t bytes, bool& needs_zeros) {
  void* const slots = memory_for(slots_, bytes);
  needs_zeros = desk_ == nullptr;
  if (needs_zeros) return detail::board_memory::all_in(slots);
  return {desk_->header->board, static_cast<detail::hw::chunk*>(slots)};
}

void* call_scratch::memory_for(span& use, size_t bytes) {
  constexpr size_t alignment = 256;
  find_desk();
  if (bytes <= use.bytes) return use.at;
  if (desk_ != nullptr && desk_->drawer != nullptr && drawer_used_ + bytes <= desk::drawer_bytes) {
    use = {desk_->drawer + drawer_used_, bytes};
    drawer_used_ += (bytes + alignment - 1) / alignment * alignment;
  } else if (identity().is_capturing() && !library_.has_graph_pools()) {
    use = from_graph(bytes, &use == &slots_ ? workspace_ : slots_);
  } else {
    use = {taken_.emplace_back(library_.take(bytes, place_)).at, bytes};
  }
  return use.at;
}

call_scratch::span call_scratch::from_graph(size_t bytes, const span& other_use) {
  if (desk_ == nullptr) {
    raise(status{errc::out_of_memory,
                 "cannot keep scratch for a graph: the GPU's memory is full, or the stream is not "
                 "in its primary context"});
  }
  for (const allocator::memory& each : desk_->kept) {
    if (each.bytes >= bytes && each.at != other_use.at) return {each.at, each.bytes};
  }
  // Earlier nodes keep the smaller ones, so twice the size bounds the waste of a growing length.
  allocator::memory added =
      library_.take_for_graph(desk_->kept.empty() ? bytes : 2 * bytes, place_);
  const span whole{added.at, added.bytes};
  desk_->kept.push_back(std::move(added));
  return whole;
}

}  // namespace warpfold::python
