// Runs a call on wf::cpu, between readers and writers that are chosen at run time.
//
// A Step has
//   math, wide      the Math, and the type that items are read as
//   outputs         the type_list of what it can write
//   has_gates       whether it is the recurrence
//   lift(item, index on the axis), or with gates lift(item, gate)
//   result<Out>(value)
#pragma once

#include <vector>
#include <warpfold/algorithm/axis/cpu.hpp>
#include <warpfold/hw/host/vectors.hpp>
#include <warpfold/op/segmented.hpp>

#include "cpu/items.hpp"
#include "folds/call.hpp"

namespace warpfold::python {

/// The library hands its readers and writers the line_set, which so brings them all the rest.
struct typed_lines : line_set {
  const fold_call* call;
};

/// Integer results are truncated from 64 bits, so only their size matters.
using integer_sizes = type_list<uint8_t, uint16_t, uint32_t, uint64_t>;

inline dtype without_sign(dtype type) {
  const bool is_signed = type >= dtype::int8 && type <= dtype::int64;
  return is_signed ? dtype(int(type) - int(dtype::int8) + int(dtype::uint8)) : type;
}

template <class Acc>
using outputs_of = stl::conditional_t<
    is_bool<Acc>, type_list<bool>,
    stl::conditional_t<
        is_integer<Acc>, integer_sizes,
        stl::conditional_t<is_complex<Acc>, complex_types,
                           stl::conditional_t<is_real<Acc>, real_types, type_list<double, Acc>>>>>;

template <class Acc>
using wide_of = stl::conditional_t<is_integer<Acc>, int64_t, Acc>;

template <class Step>
class step_folder {
 public:
  using math = typename Step::math;
  using value = typename math::value;

  static status run(cpu& on, const typed_lines& lines, const prefix<value>& start) {
    return folder(lines, lines.call->lines.kind, access_to(lines), start, {}, on.threads())
        .run(driver<cpu>::team(on));
  }

  static on_cpu::line_access<value> access_to(const typed_lines& lines) {
    using patch = on_cpu::patch_of_lines;
    using state = typename Step::wide;
    const bool reduces = lines.call->lines.kind == line_kind::reduce;
    on_cpu::line_access<value> access{gather, nullptr, nullptr, nullptr, nullptr};
    with_type(typename Step::outputs{}, without_sign(lines.call->result), [&](auto tag) {
      access.scatter = scatter<typename decltype(tag)::type>;
      if (reduces) access.write_total = write_result<typename decltype(tag)::type>;
    });
    if constexpr (Step::has_gates) {
      if (reduces) {
        access.write_total = [](const patch& to, int line, const value& whole_step) {
          write_at(to.address_of_line(main_output, line), whole_step);
        };
      } else if (lines.arrays[fold_operands::total].is_given()) {
        access.write_total = [](const patch& to, int line, const value& folded) {
          write_at(to.address_of_line(fold_operands::total, line), folded.state);
        };
      }
    }
    if (!lines.arrays[fold_operands::init].is_given()) return access;
    using inits =
        stl::conditional_t<is_integer<state>, type_list<uint32_t, uint64_t>, type_list<state>>;
    with_type(inits{}, without_sign(lines.call->accumulator), [&](auto tag) {
      access.read_init = [](const patch& from, int line) -> value {
        using stored = typename decltype(tag)::type;
        const auto init = state(read_at<stored>(from.address_of_line(fold_operands::init, line)));
        if constexpr (Step::has_gates) {
          return recurrence_formula<state>::lift_init(init);
        } else {
          return Step::lift(init, 0);
        }
      };
    });
    return access;
  }

 private:
  using folder = on_cpu::line_folder<math>;
  static constexpr int room = folder::patch_values + folder::most_lines;

  static void gather(const on_cpu::patch_of_lines& patch, value* values) {
    const auto& lines = static_cast<const typed_lines&>(*patch.set);
    typename Step::wide items[room];
    [[maybe_unused]] typename Step::wide gates[Step::has_gates ? room : 1];
    read_patch(patch, main_input, lines.call->item, items);
    if constexpr (Step::has_gates)
      read_patch(patch, recurrence_operands::a, lines.call->gate, gates);
    hw::with_vectors([&] {
      const int positions = patch.positions;
      for (int line = 0; line < patch.lines; ++line) {
        for (int i = 0, at = line * patch.pitch; i < positions; ++i, ++at) {
          if constexpr (Step::has_gates) {
            values[at] = Step::lift(items[at], gates[at]);
          } else {
            values[at] = Step::lift(items[at], lines.index_of(patch.first + i));
          }
        }
      }
    });
  }

  template <class Out>
  static void scatter(const on_cpu::patch_of_lines& patch, const value* values) {
    patch.for_each(main_output, [values, to = patch.arrays[main_output]](
                                    int64_t line, int64_t position, int64_t at) {
      write_at(to.address(line, position), Step::template result<Out>(values[at]));
    });
  }

  template <class Out>
  static void write_result(const on_cpu::patch_of_lines& patch, int line, const value& folded) {
    write_at(patch.address_of_line(main_output, line), Step::template result<Out>(folded));
  }
};

/// What most Steps share.
template <class Math, class Acc>
struct basic_step {
  using math = Math;
  using wide = wide_of<Acc>;
  using outputs = outputs_of<Acc>;
  static constexpr bool has_gates = false;
};

template <class Math>
struct plain_step : basic_step<Math, typename Math::accumulator> {
  static auto lift(const wide_of<typename Math::accumulator>& item, int64_t /*index*/) {
    return Math::lift(item);
  }
  template <class Out>
  static Out result(const typename Math::value& x) {
    return Math::template result<Out>(x);
  }
};

/// The identity of an extreme is that of the call's accumulator, which may be narrower than Math's.
template <class Op, class Math>
typename Math::value identity_for(dtype accumulator) {
  typename Math::value identity = Math::identity();
  if constexpr (is_integer<typename Math::accumulator> && is_one_of<Op, minimum, maximum>) {
    with_type(integer_types{}, accumulator, [&](auto tag) {
      identity = Math::lift(math_for<Op, typename decltype(tag)::type>::identity());
    });
  }
  return identity;
}

/// Whether a segment starts at each of these positions, for a call with flags or keys.
void find_heads(const typed_lines& lines, int64_t first, int count, bool* heads);

/// A scan by flags or keys, item by item under the segmented operator, which gives a GPU's bits.
template <class Math>
void scan_by_heads(on_cpu::pacer pace, const typed_lines& lines,
                   const on_cpu::line_access<typename Math::value>& access,
                   const typename Math::value& identity) {
  using marked = segmented_math<Math, uint32_t>;
  constexpr int room = on_cpu::line_folder<Math>::patch_values;
  const bool is_inclusive = lines.call->lines.kind == line_kind::inclusive;
  on_cpu::scan_state<marked> state({{identity, 0}, true});
  on_cpu::patch_of_lines patch{&lines, nullptr, {}, 0, {0, lines.length}, 1, 0, 0, room};
  for (const int k : {main_input, main_output}) {
    patch.arrays[k] = {lines.arrays[k].origin, lines.arrays[k].along, 0};
  }
  for (; patch.first < lines.length; patch.first += room) {
    pace.step();
    typename Math::value values[room];
    bool heads[room];
    patch.positions = int(lesser<int64_t>(room, lines.length - patch.first));
    access.gather(patch, values);
    find_heads(lines, patch.first, patch.positions, heads);
    for (int i = 0; i < patch.positions; ++i) {
      const bool is_head = heads[i];
      const auto before = is_head || is_inclusive ? identity : state.reached().folded.folded;
      state.append({}, {values[i], is_head}, patch.first + i);
      values[i] = is_inclusive ? state.reached().folded.folded : before;
    }
    access.scatter(patch, values);
  }
}

/// Integers of every width are folded in 64 bits.
inline dtype widened(dtype accumulator, bool keeps_sign) {
  if (accumulator < dtype::int8 || accumulator > dtype::uint64) return accumulator;
  return keeps_sign && accumulator == dtype::uint64 ? accumulator : dtype::int64;
}

template <class Op, class Accumulators>
status fold_among(cpu& on, const typed_lines& lines) {
  const dtype accumulator = lines.call->accumulator;
  status outcome;
  with_type(Accumulators{}, widened(accumulator, is_one_of<Op, minimum, maximum>), [&](auto tag) {
    using math = math_for<Op, typename decltype(tag)::type>;
    const auto identity = identity_for<Op, math>(accumulator);
    using folder = step_folder<plain_step<math>>;
    if (!lines.call->marks.array.is_given()) {
      outcome = folder::run(on, lines, {identity, true});
    } else {
      const on_cpu::pacer pace(driver<cpu>::team(on).watched_by());
      scan_by_heads<math>(pace, lines, folder::access_to(lines), identity);
    }
  });
  return outcome;
}

status fold_sum(cpu& on, const typed_lines& lines);
status fold_product(cpu& on, const typed_lines& lines);

}  // namespace warpfold::python
