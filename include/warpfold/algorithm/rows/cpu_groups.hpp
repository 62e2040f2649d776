// Groups of values for the CPU's vector instructions, and the trees over them.
#pragma once

#include <utility>
#include <warpfold/hw/host/vectors.hpp>
#include <warpfold/order/cpu.hpp>

namespace warpfold::detail::on_cpu {

constexpr int group_items = 32;

/// A Value for each lane. The same word of every Value lies together, as a vector needs it.
template <class Value, class Word>
class value_group {
 public:
  Value get(int lane) const { return get(lane, each_word{}); }
  void set(int lane, const Value& value) { set(lane, value, each_word{}); }
  void fill(const Value value) {
    for (int lane = 0; lane < group_items; ++lane) set(lane, value);
  }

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

  // These two return groups with the tree of each row in its lane. They overwrite `groups`.

  /// Each column has `each` groups.
  [[gnu::noinline]] static value* total_across(value* groups, int columns, int each) {
    hw::with_widest_vectors([=] {
      for (int width = 1; width < columns; width *= 2) {
        for (int i = 0; i + width < columns; i += 2 * width) {
          for (int j = i * each; j < (i + 1) * each; ++j) {
            add_to(groups[j], groups[j + width * each], group_items);
          }
        }
      }
    });
    return groups;
  }

  /// Each row has `each` groups, padded. Once it has one, the rows share their last levels.
  [[gnu::noinline]] static value* total_along(value* groups, value* spare, int rows, int each) {
    hw::with_widest_vectors([&] {
      for (; each > 1; each = (each + 1) / 2, std::swap(groups, spare)) {
        halve(groups, spare, rows, each);
      }
      for (int width = 1; width < group_items; width *= 2, std::swap(groups, spare)) {
        halve(groups, spare, 1, rows);
        rows = (rows + 1) / 2;
      }
    });
    return groups;
  }

 private:
  /// Adds neighbours in pairs.
  static void halve(const value* from, value* to, int lines, int each) {
    for (int line = 0; line < lines; ++line) {
      for (int left = each; left > 0; left -= 2, ++to) {
        add_pairs(*from++, *to, 0);
        if (left > 1) {
          add_pairs(*from++, *to, group_items / 2);
        } else {
          for (int i = group_items / 2; i < group_items; ++i) to->set(i, neutral<Math>());
        }
      }
    }
  }

  static void add_pairs(const value& from, value& to, int first) {
    WF_INDEPENDENT
    for (int i = 0; i < group_items / 2; ++i) {
      to.set(first + i, Math::combine(from.get(2 * i), from.get(2 * i + 1)));
    }
  }
};

}  // namespace warpfold::detail::on_cpu
