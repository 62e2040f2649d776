// Takes faults from a log, and turns them into messages.
#pragma once

#include <cinttypes>
#include <warpfold/runtime/status.hpp>
#include <warpfold/tile/offset_check.hpp>

namespace warpfold::detail {

/// `when` starts the message.
__attribute__((cold)) inline status describe(device_fault fault, const char* when = "") {
  const auto of_offset = [&](const char* what) {
    return failure(errc::invalid_argument, "%soffsets[%" PRId64 "] %s", when, fault.position(),
                   what);
  };
  const auto of_row = [&](const char* argument, const char* what) {
    return failure(errc::invalid_argument, "%s%s: row %" PRId64 " %s", when, argument,
                   fault.position(), what);
  };
  switch (fault.kind()) {
    case fault_kind::none:
      return {};
    case fault_kind::graph_overlap:
      return failure(errc::device_error,
                     "two instances of one CUDA graph ran at the same time, and they share its "
                     "scratch; capture a graph for each");
    case fault_kind::offset_outside:
      return of_offset("is negative or past the length");
    case fault_kind::offset_decreases:
      return of_offset("is less than the one before it");
    case fault_kind::first_offset_not_zero:
      return of_offset("is not 0");
    case fault_kind::last_offset_not_length:
      return of_offset("is the last, and is not the length");
    case fault_kind::index_outside:
      return failure(errc::invalid_argument,
                     "%sindex[%" PRId64 "] is negative, or not less than the number of bins", when,
                     fault.position());
    case fault_kind::order_outside:
      return failure(errc::invalid_argument,
                     "%sorder[%" PRId64 "] is negative, or not less than the length", when,
                     fault.position());
    case fault_kind::target_outside:
      return of_row("targets", "is outside the vocabulary, and is not ignore_index");
    case fault_kind::bad_temperature:
      return of_row("temperature", "is negative or not finite");
    case fault_kind::logits_not_finite:
      return of_row("logits", "has a NaN or +inf");
    case fault_kind::logits_all_masked:
      return of_row("logits", "has no token, since all are -inf");
    case fault_kind::ranks_disagree:
      return of_row("targets or temperature", "is not the same on all ranks");
    case fault_kind::bad_uniform:
      return of_row("uniform", "must be at least 0 and below 1");
    case fault_kind::bad_top_k:
      return of_row("top_k", "must be at least 1");
    case fault_kind::bad_top_p:
      return of_row("top_p", "must be above 0 and at most 1");
    case fault_kind::bad_min_p:
      return of_row("min_p", "must be from 0 to 1");
  }
  return {};
}

/// For offsets in the host's memory.
inline status check_offsets_now(const offset_list& offsets, bool must_span) {
  return describe(first_offset_fault(offsets, must_span, 0, offsets.segments + 1, 1));
}

/// Starts the message of a fault that is reported after its call has returned.
inline constexpr const char* in_earlier_call = "in an earlier call, ";

/// The host's side of a log, to which a GPU may be writing.
class fault_reader {
 public:
  explicit fault_reader(fault_log& log) : entries_(log.entries) {}

  /// Quick enough for every call.
  bool is_empty() const {
    uint64_t faults = 0;
    for (int i = 0; i < fault_log::size; ++i) faults |= entries_[i].fault;
    return faults == 0;
  }

  bool has_entry_for(uint64_t stream) const {
    for (int i = 1; i < fault_log::size; ++i) {
      if (entries_[i].stream == stream && stream != fault_log::any_stream) return true;
    }
    return false;
  }

  /// The stream's first fault, or else one of any stream's. The stream's work must have finished if
  /// it has an entry.
  status take(uint64_t stream, const char* when) const {
    device_fault first{0};
    for (int i = 1; i < fault_log::size && stream != fault_log::any_stream; ++i) {
      if (entries_[i].stream != stream) continue;
      const uint64_t word = entries_[i].fault;
      if (first.word == 0 || (word != 0 && word < first.word)) first.word = word;
      entries_[i].fault = 0;
      entries_[i].stream = 0;
    }
    if (first.word == 0 && entries_[0].fault != 0) {
      first.word = entries_[0].fault;
      entries_[0].fault = 0;
    }
    return describe(first, when);
  }

  /// For the end of the program, when no call is left to report them.
  void print_unreported() const {
    for (int i = 0; i < fault_log::size; ++i) {
      const status fault = describe({entries_[i].fault}, in_earlier_call);
      if (!fault.ok()) std::fprintf(stderr, "%s\n", fault.message().c_str());
    }
  }

 private:
  volatile fault_log::entry* entries_;
};

}  // namespace warpfold::detail
