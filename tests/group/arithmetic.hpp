// The oracle's arithmetic for a group_subject, and the items that it is tried on.
#pragma once

#include <new>

#include "group/subject.hpp"
#include "support/items.hpp"

namespace wf_test {

/// A struct with `static T at_position(random_source&, int position)` makes its own items. They are
/// numbered in the order of the call, after the init, from an origin that differs between
/// sequences.
template <class T, class = void>
inline constexpr bool knows_position = false;
template <class T>
inline constexpr bool knows_position<T, std::void_t<decltype(T::at_position)>> = true;

/// One sequence of reals in four is of zeros, and one has a few values that are not finite or, in a
/// product, many that overflow a partial result.
template <operation Which>
double random_real_in(random_source& random, const group_arithmetic::sequence& in, int position) {
  const bool is_rare = random.one_in(in.length + 1);
  const std::uint64_t kind = in.character >> 8 & 7;
  if (kind < 2) return is_rare == (kind == 0) ? 0.0 : -0.0;
  if (kind == 2 && is_rare) return random.one_in(2) ? NAN : -NAN;
  if (kind == 3 && is_rare) return random.one_in(2) ? HUGE_VAL : -HUGE_VAL;
  const double plain = random_real<Which>(random, double(position) / double(in.length + 1));
  if (kind < 6 || Which != operation::product) return plain;
  return std::ldexp(plain, position % 4 < 2 ? 100 : -100);
}

template <operation Which, class Item, class Acc>
Item random_item_in(random_source& random, const group_arithmetic::sequence& in, int position) {
  if constexpr (knows_position<Item>) {
    return Item::at_position(random, int(in.character % 1000) + position);
  } else {
    // Extremes that drift keep a scan changing; scattered ones can be anywhere in a reduction.
    const bool is_scattered =
        (Which == operation::min || Which == operation::max) && (in.character >> 16 & 1) != 0;
    const int place = is_scattered ? int(random.below(in.length + 1)) : std::max(position, 0);
    if constexpr (oracle::is_real<Item>) {
      return oracle::convert<Item>(random_real_in<Which>(random, in, place));
    } else {
      return random_item<Which, Item, Acc>(random, place, in.length);
    }
  }
}

/// `Twin` is the oracle's operator where Which is operation::callers.
template <operation Which, class Twin, class Item, class Acc, class Result>
class typed_arithmetic final : public group_arithmetic {
  static constexpr bool is_built_in = Which != operation::callers;
  using plain =
      std::conditional_t<is_built_in, oracle::built_in<Which, Acc>, oracle::callers<Twin, Acc>>;

 public:
  typed_arithmetic()
      : group_arithmetic({sizeof(Item), sizeof(Acc), sizeof(Result)}, is_built_in,
                         oracle::is_float_sum<plain>) {}

  value make_item(random_source& random, const sequence& in, int position, void* at) override {
    return keep_new(random_item_in<Which, Item, Acc>(random, in, position), at);
  }
  value make_init(random_source& random, const sequence& in, void* at) override {
    return keep_new(random_item_in<Which, Acc, Acc>(random, in, -1), at);
  }
  void make_decoy([[maybe_unused]] random_source& random, [[maybe_unused]] const sequence& in,
                  [[maybe_unused]] void* at) override {
    // A struct stays poison. A number is drawn as the last of a short sequence, to stand out.
    if constexpr (oracle::is_number<Item>)
      new (at) Item(random_item<Which, Item, Acc>(random, 2, 1));
  }
  value join(value left, value right) override {
    return keep(plain::join(values_[left], values_[right]));
  }
  void write_result(std::optional<value> x, void* at) const override { write<Result>(x, at); }
  void write_total(std::optional<value> x, void* at) const override { write<Acc>(x, at); }
  void drop_payloads(bytes& results, bytes& totals) const override {
    drop_payloads_of<Result>(results);
    drop_payloads_of<Acc>(totals);
  }
  void forget_values() override { values_.clear(); }

 private:
  value keep(const typename plain::value& x) {
    values_.push_back(x);
    return value(values_.size() - 1);
  }
  template <class T>
  value keep_new(const T& x, void* at) {
    new (at) T(x);
    return keep(plain::lift(oracle::convert<Acc>(x)));
  }
  template <class Out>
  void write(std::optional<value> x, void* at) const {
    if (x) {
      new (at) Out(plain::template result<Out>(values_[*x]));
    } else if constexpr (is_built_in) {
      new (at) Out(plain::template result<Out>(plain::identity()));
    }
  }
  template <class T>
  static void drop_payloads_of([[maybe_unused]] bytes& stored) {
    if constexpr (oracle::is_real<T> || oracle::is_complex<T>) {
      for (std::size_t at = 0; at < stored.size(); at += sizeof(T)) {
        T& x = *reinterpret_cast<T*>(&stored[at]);
        x = oracle::without_payload(x);
      }
    }
  }

  std::vector<typename plain::value> values_;
};

}  // namespace wf_test
