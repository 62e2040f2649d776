// One trial: lay the arrays out, work out what they should hold, call, and compare.
#include "algorithm/axis/subject.hpp"

#include <cstring>
#include <functional>

#include "support/errors.hpp"

namespace wf_test {
namespace {

using std::int64_t;

/// An array in the backend's memory, and an image on the host of what its buffer should hold.
class staged_array {
 public:
  using acceptance = std::function<bool(const void* actual, const void* expected)>;

  staged_array(const char* name, item_layout layout, int axis, std::size_t item_bytes)
      : name_(name),
        layout_(std::move(layout)),
        axis_(axis),
        item_bytes_(item_bytes),
        starts_(layout_.line_starts(axis)),
        image_(std::size_t(layout_.span) * item_bytes, poison) {}

  int64_t lines() const { return int64_t(starts_.size()); }

  unsigned char* item(int64_t line, int64_t place) { return &image_[offset(line, place)]; }

  void put(int64_t line, int64_t first, int64_t direction, int64_t count, const bytes& items) {
    for (int64_t i = 0; i < count && item_bytes_ != 0; ++i) {
      std::memcpy(item(line, first + i * direction), &items[i * item_bytes_], item_bytes_);
    }
  }
  void get(int64_t line, int64_t first, int64_t direction, int64_t count, bytes& items) {
    for (int64_t i = 0; i < count && item_bytes_ != 0; ++i) {
      std::memcpy(&items[i * item_bytes_], item(line, first + i * direction), item_bytes_);
    }
  }

  /// Copies the image to the backend. With `drops_axis`, an axis of extent 1 is left out.
  axis_subject::array upload(bool drops_axis = false) {
    if (item_bytes_ == 0) return {};
    memory_.emplace(image_);
    axis_subject::array array{
        static_cast<unsigned char*>(memory_->data()) + layout_.origin * item_bytes_,
        layout_.extents, layout_.strides};
    if (drops_axis) {
      array.extents.erase(array.extents.begin() + axis_);
      array.strides.erase(array.strides.begin() + axis_);
    }
    return array;
  }

  /// Empty if the buffer holds its image.
  std::string fault(const acceptance& accepts) const {
    if (!memory_) return {};
    bytes actual = memory_->read();
    if (actual == image_) return {};
    const std::string about = std::string(name_) + ", with strides " + text_of(layout_.strides) +
                              " from item " + std::to_string(layout_.origin) + ": ";
    for (int64_t line = 0; line < lines(); ++line) {
      for (int64_t place = 0; place < layout_.extents[axis_]; ++place) {
        unsigned char* const found = &actual[offset(line, place)];
        const unsigned char* const wanted = &image_[offset(line, place)];
        if (std::memcmp(found, wanted, item_bytes_) != 0 && !accepts(found, wanted)) {
          return about + "at place " + std::to_string(place) + " of line " + std::to_string(line) +
                 ", " +
                 same_bits(bytes_of(found, item_bytes_), bytes_of(wanted, item_bytes_), item_bytes_)
                     .message();
        }
        std::memcpy(found, wanted, item_bytes_);
      }
    }
    const testing::AssertionResult rest = same_bits(actual, image_, item_bytes_);
    return rest ? "" : about + "between its items, " + rest.message();
  }

  const item_layout& layout() const { return layout_; }

 private:
  std::size_t offset(int64_t line, int64_t place) const {
    return std::size_t(starts_[line] + place * layout_.strides[axis_]) * item_bytes_;
  }

  const char* name_;
  item_layout layout_;
  int axis_;
  std::size_t item_bytes_;  ///< 0 if the call has no such array
  index_vector starts_;
  bytes image_;
  std::optional<raw_buffer> memory_;
};

class staged_call {
 public:
  staged_call(const axis_subject& call, const axis_trial& how) : call_(call), how_(how) {}

  testing::AssertionResult run() {
    make_inputs();
    const raw_buffer offsets(offsets_as_passed());
    const auto drops_axis = [&] { return !has(any_offsets) && random_.one_in(2); };
    const bool out_drops_axis = reduces() && drops_axis();

    axis_subject::arguments with{};
    with.form = how_.form;
    with.axis = random_.one_in(2) ? how_.axis : how_.axis - int(how_.extents.size());
    with.in = in_.upload();
    with.gates = gates_.upload();
    with.out = !in_place_ ? out_.upload(out_drops_axis) : &target_ == &in_ ? with.in : with.gates;
    with.indices = indices_.upload(out_drops_axis);
    with.total = total_.upload(drops_axis());
    with.init = init_.upload(drops_axis());
    if (has(scalar_init)) with.init_on_host = init_.item(0, 0);
    with.offsets = offsets.data();
    with.segments = segments();
    with.policy = how_.policy;
    if (how_.has_bad_offsets) {
      EXPECT_TRUE(is_refused("offsets[" + std::to_string(first_bad_offset()) + "]", [&] {
        call_.call_library(with);
        call_.finish_call();
      })) << text_of(offsets_);
    } else {
      call_.call_library(with);
    }
    expect_results();
    return verdict();
  }

 private:
  bool has(unsigned options) const { return (form_ & options) != 0; }
  bool reduces() const { return is_.kind == algorithm::reduce; }
  int64_t length() const { return how_.extents[how_.axis]; }
  int64_t segments() const { return int64_t(offsets_.size()) - 1; }

  index_vector make_offsets() {
    if (!has(any_offsets)) return {0, length()};
    return how_.offsets.empty() ? random_offsets(length(), random_) : how_.offsets;
  }

  std::size_t first_bad_offset() const {
    int64_t before = 0;
    for (std::size_t i = 0;; ++i) {
      const int64_t offset = has(long_offsets) ? offsets_.at(i) : std::int32_t(offsets_.at(i));
      if (offset < before || offset > length()) return i;
      before = offset;
    }
  }

  bytes offsets_as_passed() const {
    if (has(long_offsets)) return bytes_of(offsets_);
    return bytes_of(std::vector<std::int32_t>(offsets_.begin(), offsets_.end()));
  }

  item_layout of_input(bool is_last) {
    index_vector stored = how_.extents;
    const auto repeats = [&](std::size_t axis) {
      return is_last && (how_.broadcast >> axis & 1) != 0;
    };
    for (std::size_t axis = 0; axis < stored.size(); ++axis) {
      if (repeats(axis)) stored[axis] = 1;
    }
    item_layout layout = arrange(stored, how_.axis, how_.in, !in_place_, random_);
    layout.extents = how_.extents;
    for (std::size_t axis = 0; axis < stored.size(); ++axis) {
      if (repeats(axis)) layout.strides[axis] = 0;
    }
    return layout;
  }
  item_layout of_lines(bool may_broadcast) {
    index_vector extents = how_.extents;
    extents[how_.axis] = segments();
    const arrangement how = random_.one_in(2) ? arrangement::any : arrangement::dense;
    return arrange(extents, how_.axis, how, may_broadcast, random_);
  }
  item_layout of_results() {
    return reduces() ? of_lines(false) : arrange(how_.extents, how_.axis, how_.out, false, random_);
  }
  item_layout of_init() {
    item_layout each = of_lines(true);
    if (has(init_per_line)) return each;
    return {index_vector(each.extents.size(), 1), index_vector(each.extents.size(), 0), 0, 1};
  }

  /// Calls visit(line, segment, first place, count) for each sequence.
  template <class Visit>
  void for_each_sequence(const Visit& visit) {
    const index_vector bounds = how_.has_bad_offsets ? index_vector{0, length()} : offsets_;
    for (int64_t line = 0; line < in_.lines(); ++line) {
      for (std::size_t i = 0; i + 1 < bounds.size(); ++i) {
        visit(line, int64_t(i), has(reversed) ? bounds[i + 1] - 1 : bounds[i],
              bounds[i + 1] - bounds[i]);
      }
    }
  }

  /// Items outside every segment stay poison.
  void make_inputs() {
    if (has(scalar_init | stored_init)) call_.make_init(random_, init_.item(0, 0));
    for (int64_t line = 0; has(init_per_line) && line < init_.lines(); ++line) {
      for (int64_t i = 0; i < segments(); ++i) call_.make_init(random_, init_.item(line, i));
    }
    for_each_sequence([&](int64_t line, int64_t /*segment*/, int64_t first, int64_t count) {
      call_.make_items(random_, count, items_.data(), gate_items_.data());
      in_.put(line, first, direction_, count, items_);
      gates_.put(line, first, direction_, count, gate_items_);
    });
  }

  void expect_results() {
    if (how_.has_bad_offsets) return;
    bytes results((length() + 1) * is_.out_bytes);
    bytes places((length() + 1) * is_.index_bytes);
    for_each_sequence([&](int64_t line, int64_t segment, int64_t first, int64_t count) {
      in_.get(line, first, direction_, count, items_);
      gates_.get(line, first, direction_, count, gate_items_);
      const void* init = has(init_per_line) ? init_.item(line, segment)
                         : has(any_init)    ? init_.item(0, 0)
                                            : nullptr;
      call_.call_oracle({count, first, direction_, items_.data(), gate_items_.data(), init,
                         results.data(), places.data(),
                         has(with_total) ? total_.item(line, segment) : nullptr});
      target_.put(line, reduces() ? segment : first, direction_, reduces() ? 1 : count, results);
      indices_.put(line, reduces() ? segment : first, direction_, reduces() ? 1 : count, places);
    });
  }

  testing::AssertionResult verdict() const {
    std::string faults;
    for (const staged_array* array : {&in_, &gates_, &init_, &out_, &indices_, &total_}) {
      const bool has_values = array == &target_ || array == &total_;
      const std::string fault = array->fault([&](const void* actual, const void* expected) {
        if (how_.has_bad_offsets) return has_values || array == &indices_;
        return has_values && call_.accepts(actual, expected, array == &total_);
      });
      if (!fault.empty()) faults += "\n" + fault;
    }
    if (faults.empty()) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "shape " << text_of(how_.extents) << ", axis " << how_.axis << ", input strides "
           << text_of(in_.layout().strides) << " from item " << in_.layout().origin << ", form "
           << how_.form << ", offsets " << text_of(offsets_) << ", " << how_.policy.warps
           << " warps, fan-in " << how_.policy.fan_in << ", seed " << how_.seed << faults;
  }

  const axis_subject& call_;
  const axis_subject::description& is_ = call_.is;
  const axis_trial& how_;
  random_source random_{how_.seed};
  unsigned form_ = is_.fitted(forms[how_.form]);
  int64_t direction_ = has(reversed) ? -1 : 1;
  bool in_place_ = how_.in_place && !reduces() && is_.in_bytes == is_.out_bytes;
  index_vector offsets_ = make_offsets();
  bytes items_ = bytes(length() * is_.in_bytes), gate_items_ = items_;

  staged_array in_{"in", of_input(!is_.has_gates), how_.axis, is_.in_bytes};
  staged_array gates_{"gates", of_input(true), how_.axis, is_.has_gates ? is_.in_bytes : 0};
  staged_array out_{"out", of_results(), how_.axis, in_place_ ? 0 : is_.out_bytes};
  staged_array indices_{"indices", of_results(), how_.axis, is_.index_bytes};
  staged_array total_{"total", of_lines(false), how_.axis,
                      has(with_total) ? is_.accumulator_bytes : 0};
  staged_array init_{"init", of_init(), how_.axis, has(any_init) ? is_.accumulator_bytes : 0};
  staged_array& target_ = !in_place_ ? out_ : is_.has_gates && random_.one_in(2) ? gates_ : in_;
};

}  // namespace

testing::AssertionResult matches_oracle_in(const axis_subject& call, const axis_trial& how) {
  try {
    return staged_call(call, how).run();
  } catch (const std::runtime_error& failure) {
    return testing::AssertionFailure()
           << "shape " << text_of(how.extents) << ", axis " << how.axis << ", form " << how.form
           << ", seed " << how.seed << ": " << failure.what();
  }
}

}  // namespace wf_test
