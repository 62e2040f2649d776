// Groups of values for the CPU's vector instructions, and the trees over them.
#pragma once

#include <utility>
#include <warpfold/order/cpu_log_sums.hpp>

namespace warpfold::detail::on_cpu {

constexpr int strip_bytes = 8192;

/// A Value for each lane. The same word of every Value lies together, as a vector needs it.
template <class Value, class Word>
class value_group {
 public:
  Value get(int lane) const { return get(lane, each_word{}); }
  void set(int lane, const Value& value) { set(lane, value, each_word{}); }
  void fill(const Value value) {
    for (int lane = 0; lane < group_items; ++lane) set(lane, value);
  }
  /// That word of each lane.
  Word* words(int index) { return words_[index]; }

 private:
  static constexpr size_t count = std::is_empty_v<Value> ? 0 : words_of<Value, Word>::size();
  static_assert(std::is_empty_v<Value> || sizeof(Value) % sizeof(Word) == 0);
  using each_word = std::make_index_sequence<count>;

  // With a loop over the words, the compiler would keep the Value in memory.
  template <size_t... I>
  Value get([[maybe_unused]] int lane, std::index_sequence<I...> /*words*/) const {
    Value value;
    (hw::copy_bytes(reinterpret_cast<char*>(&value) + I * sizeof(Word), &words_[I][lane],
                    sizeof(Word)),
     ...);
    return value;
  }
  template <size_t... I>
  void set([[maybe_unused]] int lane, [[maybe_unused]] const Value& value,
           std::index_sequence<I...> /*words*/) {
    ((words_[I][lane] = word_at(reinterpret_cast<const char*>(&value) + I * sizeof(Word))), ...);
  }
  static Word word_at(const char* bytes) {
    Word word;
    hw::copy_bytes(&word, bytes, sizeof word);
    return word;
  }

  Word words_[greater<size_t>(count, 1)][group_items];
};

/// A Math on the first `lanes` of groups, lane by lane.
template <class Math>
struct lanewise_math {
  using value = value_group<typename Math::value, typename Math::accumulator>;
  static constexpr bool is_plain = false;

  int lanes;

  value combine(const value& left, const value& right) const {
    value both = left;
    hw::with_vectors([to = &both, from = &right, count = lanes] { add_to(*to, *from, count); });
    return both;
  }

  static void add_to(value& left, const value& right, int count) {
    WF_INDEPENDENT
    for (int lane = 0; lane < count; ++lane) {
      left.set(lane, Math::combine(left.get(lane), right.get(lane)));
    }
  }

  /// Leaves the tree of each row in its lane of the first groups. Each column has `each` groups.
  [[gnu::noinline]] static void total_across(value* groups, int columns, int each) {
    hw::with_widest_vectors([=] {
      for (int width = 1; width < columns; width *= 2) {
        for (int i = 0; i + width < columns; i += 2 * width) {
          for (int j = i * each; j < (i + 1) * each; ++j) {
            add_to(groups[j], groups[j + width * each], group_items);
          }
        }
      }
    });
  }
};

/// The terms of some rows, one row after another, and their totals. A term is one Acc for a
/// maximum, one for a log-sum, or else one for each sum.
template <class Math>
struct row_terms {
  using acc = typename Math::accumulator;
  using value = typename Math::value;
  static constexpr bool is_log_sum = stl::is_same_v<value, log_sum<acc>>;
  static constexpr int term_bytes = is_real_sum<Math> ? sizeof(value) : sizeof(acc);
  static constexpr int planes = term_bytes / sizeof(acc);
  static constexpr int slots = strip_bytes / sizeof(acc);

  acc* first;  ///< of `planes` arrays of `slots`

  void set(int64_t index, const value& term) const {
    if constexpr (is_real_sum<Math>) {
      unrolled<planes>([&](int plane) { first[plane * slots + index] = term[plane]; });
    } else if constexpr (is_log_sum) {
      first[index] = term.top;
    } else {
      first[index] = term;
    }
  }

  /// Each row has `valid` terms, and room for whole groups. Its total goes to its lane.
  [[gnu::noinline]] void total(int rows, int valid, value_group<value, acc>& totals) const {
    const int groups = covering(valid, group_items);
    const grid_shape shape{rows, groups * group_items};
    if (valid != shape.columns) pad(shape, valid % group_items);
    if constexpr (is_real_sum<Math>) {
      alignas(64) acc spare[slots];
      for (int plane = 0; plane < planes; ++plane) {
        sum_packed_rows(first + plane * slots, shape, totals.words(plane), spare);
      }
    } else if constexpr (is_log_sum) {
      alignas(64) char fields[sizeof totals];
      const value_grid to{fields, group_items, 0, 1};
      log_sum_rows<acc>::total({reinterpret_cast<char*>(first), 0, 0, shape.columns}, to, to,
                               shape);
      hw::copy_bytes(&totals, fields, sizeof totals);
    } else {
      hw::with_widest_vectors([=, from = first, to = totals.words(0)] {
        for (int row = 0; row < rows; ++row) {
          to[row] = largest_of_groups(from + row * shape.columns, groups);
        }
      });
    }
  }

 private:
  void pad(grid_shape shape, int valid_lanes) const {
    hw::with_vectors([=, terms = first] {
      const acc filler = is_real_sum<Math> ? -acc{0} : -words::infinity<acc>();
      for (int plane = 0; plane < planes; ++plane) {
        for (int row = 1; row <= shape.rows; ++row) {
          acc* const last = terms + plane * slots + row * shape.columns - group_items;
          for (int lane = 0; lane < group_items; ++lane) {
            const acc term = last[lane];
            last[lane] = lane < valid_lanes ? term : filler;
          }
        }
      }
    });
  }
};

}  // namespace warpfold::detail::on_cpu
