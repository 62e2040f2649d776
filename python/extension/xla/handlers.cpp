// The functions that XLA calls. They take the GIL only for a kernel's or a stream's first use.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <cstdio>
#include <functional>
#include <mutex>
#include <numeric>
#include <unordered_map>

#include "cpu/dispatch.hpp"
#include "without_gil.hpp"
#include "xla/ffi.hpp"
#include "xla/recording.hpp"

namespace warpfold::python {
namespace {

namespace nb = nanobind;

/// It lasts as long as the process.
struct published_recording : recording {
  std::string description;
  std::vector<int64_t> buffer_items;
  std::atomic<uint64_t> loaded_on{0};  ///< a bit for each GPU that has its kernels
};

/// The recordings, by the description that a compiled program has of its call.
class archive {
 public:
  /// Never destroyed, since XLA may be running while the program ends.
  static archive& only() {
    static auto& kept = *new archive;
    return kept;
  }

  void publish(std::unique_ptr<published_recording> added) {
    const std::lock_guard lock(mutex_);
    const std::string_view description = added->description;
    recordings_.try_emplace(description, std::move(added));
  }

  /// A program that was loaded, and not traced, has yet to have its calls recorded.
  published_recording& find(std::string_view description) {
    if (published_recording* const known = look_up(description)) return *known;
    const with_gil held;
    nb::module_::import_("warpfold._adapters.jax.recording")
        .attr("record")(nb::str(description.data(), description.size()));
    return *look_up(description);
  }

 private:
  published_recording* look_up(std::string_view description) {
    const std::lock_guard lock(mutex_);
    const auto found = recordings_.find(description);
    return found != recordings_.end() ? found->second.get() : nullptr;
  }

  std::mutex mutex_;
  std::unordered_map<std::string_view, std::unique_ptr<published_recording>> recordings_;
};

/// One call from XLA, whose allocator gives the scratch.
class xla_call final : public native_allocator {
 public:
  explicit xla_call(const xla::call_frame& frame)
      : frame_(frame), recorded_(archive::only().find(description())) {
    buffers_.reserve(recorded_.buffer_items.size());
    read(frame.arguments);
    read(frame.results);
    if (buffers_.size() != recorded_.buffer_items.size()) refuse();
  }

  void run_on_cpu() const {
    const std::vector<int64_t>& items = recorded_.buffer_items;
    const whole_range_of_reals subnormals_kept;
    cpu_turn turn(threads_for(*std::max_element(items.begin(), items.end())), nullptr);
    for (const auto& call : recorded_.calls) require(call->run(turn.backend(), buffers_));
  }

  /// XLA first initializes every call of a program. Kernels are loaded then, since later a load
  /// could wait for a collective, which itself waits for another GPU's thread.
  void run_on_gpu() {
    const int device = ask(frame_.api->device);
    const uint64_t bit = uint64_t{1} << device % 64;
    if (only_loads() && (recorded_.loaded_on & bit) != 0) return;
    auto* const stream = static_cast<CUstream>(ask(frame_.api->stream));
    const auto tables = tables_in_use();
    for (const auto& call : recorded_.calls) {
      gpu_turn on(device, stream, allocator(*this));
      if (tables != nullptr) on.follow(*tables);
      require(call->run(on, buffers_));
      if (!only_loads()) on.finish();
    }
    if (only_loads()) recorded_.loaded_on |= bit;
  }

  void* take(size_t bytes) override {
    if (only_loads()) return buffers_.back();  // which nothing will touch
    xla::new_memory memory;
    memory.of = frame_.of;
    memory.bytes = bytes;
    memory.alignment = detail::hw::chunk_bytes;  // XLA refuses any more
    if (xla::error* const failure = frame_.api->allocate(&memory)) {
      throw out_of_memory("cannot allocate " + std::to_string(bytes) +
                          " bytes of scratch: " + message_of(failure));
    }
    return memory.data;
  }

  void give_back(void* at, size_t bytes) override {
    if (only_loads()) return;
    xla::freed_memory memory;
    memory.of = frame_.of;
    memory.bytes = bytes;
    memory.data = at;
    if (xla::error* const failure = frame_.api->free(&memory)) {
      std::fprintf(stderr, "warpfold: cannot give back scratch: %s\n", message_of(failure).c_str());
    }
  }

 private:
  /// XLA's threads flush subnormal numbers to zero, and any that they start would too.
  class whole_range_of_reals {
   public:
    whole_range_of_reals() {
      std::fegetenv(&xlas_);
      std::fesetenv(FE_DFL_ENV);
    }
    whole_range_of_reals(const whole_range_of_reals&) = delete;
    whole_range_of_reals& operator=(const whole_range_of_reals&) = delete;
    ~whole_range_of_reals() { std::fesetenv(&xlas_); }

   private:
    std::fenv_t xlas_{};
  };

  [[noreturn]] static void refuse() {
    throw std::invalid_argument("the program's call does not fit its description");
  }

  std::string_view description() const {
    const xla::attribute_list& attributes = frame_.attributes;
    if (attributes.count != 1 || attributes.kinds[0] != xla::string_attribute) refuse();
    const auto& text = *static_cast<const xla::text*>(attributes.values[0]);
    return {text.data, text.size};
  }

  void read(const xla::buffer_list& list) {
    const std::vector<int64_t>& expected = recorded_.buffer_items;
    for (int64_t i = 0; i < list.count; ++i) {
      const xla::buffer& buffer = *list.buffers[i];
      const int64_t items = std::accumulate(buffer.extents, buffer.extents + buffer.rank,
                                            int64_t{1}, std::multiplies{});
      if (buffers_.size() == expected.size() || items != expected[buffers_.size()]) refuse();
      buffers_.push_back(buffer.data);
    }
  }

  /// Destroys the error.
  std::string message_of(xla::error* failure) const {
    xla::described_error described;
    described.which = failure;
    frame_.api->describe_error(&described);
    std::string message = described.message;
    xla::destroyed_error destroyed;
    destroyed.which = failure;
    frame_.api->destroy_error(&destroyed);
    return message;
  }

  template <class Answer>
  Answer ask(xla::error* (*function)(xla::question<Answer>*)) const {
    xla::question<Answer> question;
    question.of = frame_.of;
    if (xla::error* const failure = function(&question)) {
      throw std::runtime_error("cannot find the call's GPU and stream: " + message_of(failure));
    }
    return question.answer;
  }

  bool only_loads() const { return frame_.stage == xla::stage::initialize; }

  const xla::call_frame& frame_;
  published_recording& recorded_;
  buffer_addresses buffers_;
};

xla::error* error_for(const xla::call_frame& frame, xla::error_code code, const char* cause) {
  const std::string message = std::string("warpfold: ") + cause;
  xla::new_error error;
  error.message = message.c_str();
  error.code = code;
  return frame.api->make_error(&error);
}

template <auto Run>
xla::error* handle(const xla::call_frame* frame) {
  if (frame->extension != nullptr && frame->extension->kind == xla::metadata_extension) {
    xla::metadata& answer = *frame->extension->answer;
    answer.of_handler = {sizeof(xla::version), nullptr, xla::major_version, xla::minor_version};
    answer.traits = 0;
    return nullptr;
  }
  const foreign_thread outside_python;
  try {
    xla_call call(*frame);
    (call.*Run)();
    return nullptr;
  } catch (const std::invalid_argument& error) {
    return error_for(*frame, xla::error_code::invalid_argument, error.what());
  } catch (const std::bad_alloc& error) {
    return error_for(*frame, xla::error_code::resource_exhausted, error.what());
  } catch (const std::exception& error) {
    return error_for(*frame, xla::error_code::internal, error.what());
  }
}

template <auto Run>
nb::capsule handler_for() {
  xla::error* (*const handler)(const xla::call_frame*) = handle<Run>;
  void* const address = reinterpret_cast<void*>(handler);
  return {address};
}

void publish(const recording& recorded, std::string description,
             std::vector<int64_t> buffer_items) {
  tables_in_use();  // whose first call needs Python
  auto added = std::make_unique<published_recording>();
  added->calls = recorded.calls;
  added->description = std::move(description);
  added->buffer_items = std::move(buffer_items);
  archive::only().publish(std::move(added));
}

}  // namespace

void bind_xla(nb::module_& module) {
  nb::class_<recording>(module, "Recording").def(nb::init<>()).def("publish", publish);
  module.attr("placeholder_bits") = placeholder_bits;
  module.attr("placeholder_device") = placeholder_device;
  module.attr("xla_cpu_handler") = handler_for<&xla_call::run_on_cpu>();
  module.attr("xla_gpu_handler") = handler_for<&xla_call::run_on_gpu>();
}

}  // namespace warpfold::python
