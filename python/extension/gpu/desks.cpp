#include "gpu/desks.hpp"

#include <map>
#include <random>

#include "without_gil.hpp"

namespace warpfold::python {
namespace {

constexpr size_t page_bytes = size_t{4} << 20;
constexpr size_t headers_a_page = 8192;
constexpr size_t header_bytes = headers_a_page * sizeof(desk_header);
constexpr size_t drawers_a_page = (page_bytes - header_bytes) / desk::drawer_bytes;

/// Streams that may end keep this many desks, so that a few live ones do not take each other's.
constexpr size_t undisturbed_desks = 32;

std::vector<desk_header> fresh_headers() {
  std::random_device entropy;
  std::seed_seq seed{entropy(), entropy(), entropy(), entropy()};
  std::mt19937_64 random(seed);
  std::vector<desk_header> headers(headers_a_page);
  for (desk_header& header : headers) {
    header.board[detail::epoch_chunk] =
        detail::bit_cast<detail::hw::chunk>(detail::stamped_word{0, random()});
  }
  return headers;
}

/// Null if there is no memory. The copy has a stream of its own, so that it joins no capture.
char* make_page(const gpu_device& device) {
  const without_gil released;
  const context_scope scope(device.primary);
  const relaxed_capture relaxed;
  CUdeviceptr page = 0;
  CUresult code = cuda().cuMemAlloc(&page, page_bytes);
  if (code == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  require(code, "allocate scratch");
  const std::vector<desk_header> headers = fresh_headers();
  CUstream aside = nullptr;
  code = cuda().cuStreamCreate(&aside, CU_STREAM_NON_BLOCKING);
  if (code == CUDA_SUCCESS) {
    code = cuda().cuMemcpyAsync(page, address_of(headers.data()), header_bytes, aside);
    if (code == CUDA_SUCCESS) code = cuda().cuStreamSynchronize(aside);
    cuda().cuStreamDestroy(aside);
  }
  if (code == CUDA_SUCCESS) return pointer_at<char*>(page);
  cuda().cuMemFree(page);
  if (code != CUDA_ERROR_OUT_OF_MEMORY) raise(code, "prepare scratch");
  return nullptr;
}

/// CUDA tells of a graph's end on a thread of its own, where nothing may be freed.
class graph_watch {
 public:
  static void note_end(void* ended) {
    static_cast<desk*>(ended)->has_ended = true;
    const std::lock_guard lock(mutex_);
    is_pending_ = true;
    if (!is_stopped_ && !is_scheduled_)
      is_scheduled_ = Py_AddPendingCall(on_main_thread, nullptr) == 0;
  }

  static bool take_news() { return is_pending_.exchange(false); }

  static void stop() {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
  }

 private:
  static int on_main_thread(void* /*nothing*/);

  static inline std::mutex mutex_;
  static inline bool is_stopped_ = false, is_scheduled_ = false;
  static inline std::atomic<bool> is_pending_{false};
};

/// The desks of one GPU.
class office {
 public:
  /// Never destroyed, since CUDA may end a graph while the program ends.
  static std::map<int, office>& all() {
    static auto& offices = *new std::map<int, office>;
    return offices;
  }

  static void clear_ended_graphs() {
    if (!graph_watch::take_news()) return;
    std::vector<std::vector<allocator::memory>> dropped;  // last, since that runs Python's code
    for (auto& [device, desks] : all()) {
      for (auto it = desks.of_graphs_.begin(); it != desks.of_graphs_.end();) {
        if (!it->second.has_ended) {
          ++it;
          continue;
        }
        dropped.push_back(std::move(it->second.kept));
        desks.free_headers_.push_back(it->second.header);
        it = desks.of_graphs_.erase(it);
      }
    }
  }

  desk* find(const stream_place& place, const stream_identity& identity) {
    if (identity.is_capturing()) return find_in(of_graphs_, {identity.id, place.stream});
    return find_in(of_streams_, identity.id);
  }

  /// It releases the GIL, so another thread may have added the desk meanwhile.
  bool make_room(const gpu_device& device) {
    if (!free_headers_.empty()) return true;
    char* const page = make_page(device);
    if (page == nullptr) return false;
    for (size_t i = 0; i < headers_a_page; ++i) {
      free_headers_.push_back(reinterpret_cast<desk_header*>(page) + i);
    }
    for (size_t i = 0; i < drawers_a_page; ++i) {
      free_drawers_.push_back(page + header_bytes + i * desk::drawer_bytes);
    }
    return true;
  }

  desk* add_for_graph(const stream_place& place, const stream_identity& identity) {
    desk& added = of_graphs_[{identity.id, place.stream}];
    added.header = pop(free_headers_);
    const context_scope scope(place.context);
    CUuserObject owner = nullptr;
    CUresult code = cuda().cuUserObjectCreate(&owner, &added, graph_watch::note_end, 1,
                                              CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (code == CUDA_SUCCESS) {
      code = cuda().cuGraphRetainUserObject(identity.graph, owner, 1, 0);
      cuda().cuUserObjectRelease(owner, 1);
    } else {
      graph_watch::note_end(&added);
    }
    require(code, "tie the scratch to the graph");
    return &added;
  }

  desk* add_for_stream(const stream_place& place, const stream_identity& identity, bool may_end) {
    CUevent last_use = nullptr;
    if (may_end) {
      const context_scope scope(place.context);
      const relaxed_capture relaxed;
      if (watched_streams_ >= undisturbed_desks) clear_idle_streams();
      require(cuda().cuEventCreate(&last_use, CU_EVENT_DISABLE_TIMING), "create an event");
      ++watched_streams_;
    }
    desk& added = of_streams_[identity.id];
    added.header = pop(free_headers_);
    added.drawer = free_drawers_.empty() ? nullptr : pop(free_drawers_);
    added.last_use = last_use;
    return &added;
  }

 private:
  template <class Key>
  static desk* find_in(std::map<Key, desk>& desks, const Key& key) {
    const auto found = desks.find(key);
    return found != desks.end() ? &found->second : nullptr;
  }

  template <class T>
  static T* pop(std::vector<T*>& list) {
    T* const last = list.back();
    list.pop_back();
    return last;
  }

  /// The oldest go first. A stream that is still alive gets a desk again at its next call.
  void clear_idle_streams() {
    for (auto it = of_streams_.begin();
         it != of_streams_.end() && watched_streams_ >= undisturbed_desks;) {
      const desk& each = it->second;
      if (each.last_use == nullptr || each.users != 0 ||
          cuda().cuEventQuery(each.last_use) != CUDA_SUCCESS) {
        ++it;
        continue;
      }
      cuda().cuEventDestroy(each.last_use);
      free_headers_.push_back(each.header);
      if (each.drawer != nullptr) free_drawers_.push_back(each.drawer);
      --watched_streams_;
      it = of_streams_.erase(it);
    }
  }

  std::map<unsigned long long, desk> of_streams_;
  std::map<std::pair<unsigned long long, CUstream>, desk> of_graphs_;
  std::vector<desk_header*> free_headers_;
  std::vector<char*> free_drawers_;
  size_t watched_streams_ = 0;
};

int graph_watch::on_main_thread(void* /*nothing*/) {
  {
    const std::lock_guard lock(mutex_);
    is_scheduled_ = false;
  }
  office::clear_ended_graphs();
  return 0;
}

}  // namespace

desk* desk_for(const stream_place& place, const stream_identity& identity, allocator library) {
  office& desks = office::all()[place.device.index];
  if (desk* const known = desks.find(place, identity)) return known;
  if (!place.reaches_primary_memory()) return nullptr;
  // An event would die with any other context.
  const bool may_end = place.is_in_primary_context() && library.streams_end();
  office::clear_ended_graphs();  // in case the main thread is not running Python
  if (!desks.make_room(place.device)) return nullptr;
  if (desk* const known = desks.find(place, identity)) return known;
  return identity.is_capturing() ? desks.add_for_graph(place, identity)
                                 : desks.add_for_stream(place, identity, may_end);
}

void stop_watching_graphs() { graph_watch::stop(); }

}  // namespace warpfold::python
