// Small arrays in any layout, for the tests that state a result line by line.
#pragma once

#include <warpfold/axis.hpp>

#include "algorithm/axis/layout.hpp"
#include "support/fixture.hpp"

namespace wf_test {

struct line_shape {
  index_vector extents;
  int axis;
  arrangement how;

  std::int64_t length() const { return extents[axis]; }
  line_shape with_length(std::int64_t length) const {
    line_shape other = *this;
    other.extents[axis] = length;
    return other;
  }
};

/// Lines shorter than a run, lines in one box and lines that span several, in each way of moving.
inline std::vector<line_shape> shapes_of_lines() {
  std::vector<line_shape> shapes;
  for (const arrangement how :
       {arrangement::along, arrangement::backwards, arrangement::across, arrangement::scattered}) {
    for (const std::int64_t length : {1, 3, 16, 77}) shapes.push_back({{length, 2, 36}, 0, how});
    shapes.push_back({{2, 9004}, 1, how});
  }
  shapes.push_back({{700, 32}, 0, arrangement::dense});
  return shapes;
}

template <class T>
class laid_out {
 public:
  using lines = std::vector<std::vector<T>>;

  /// Poisoned.
  laid_out(const line_shape& shape, random_source& random)
      : axis_(shape.axis),
        layout_(arrange(shape.extents, axis_, shape.how, false, random)),
        memory_(layout_.span) {}

  /// Each item is `make()`.
  template <class Make>
  laid_out(const line_shape& shape, random_source& random, Make make) : laid_out(shape, random) {
    lines items = read();
    for (auto& line : items) {
      for (T& item : line) item = T(make());
    }
    write(items);
  }

  wf::view<T> view() const {
    return {memory_.data() + layout_.origin, layout_.extents, layout_.strides};
  }

  lines read() const {
    const std::vector<T> all = memory_.read();
    lines items;
    for (const std::int64_t start : layout_.line_starts(axis_)) {
      auto& line = items.emplace_back();
      for (std::int64_t i = 0; i < layout_.extents[axis_]; ++i)
        line.push_back(all[place(start, i)]);
    }
    return items;
  }

  void write(const lines& items) const {
    std::vector<T> all = memory_.read();
    auto line = items.begin();
    for (const std::int64_t start : layout_.line_starts(axis_)) {
      for (std::int64_t i = 0; i < layout_.extents[axis_]; ++i) all[place(start, i)] = (*line)[i];
      ++line;
    }
    memory_.write(all);
  }

 private:
  std::size_t place(std::int64_t start, std::int64_t i) const {
    return std::size_t(start + i * layout_.strides[axis_]);
  }

  int axis_;
  item_layout layout_;
  buffer<T> memory_;
};

}  // namespace wf_test
