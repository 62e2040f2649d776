// From the arguments of a backward call in C++ to a backend.
#pragma once

#include <warpfold/algorithm/axis/arguments.hpp>
#include <warpfold/algorithm/axis/backward/scans.hpp>
#include <warpfold/algorithm/axis/backward/spread_cpu.hpp>
#include <warpfold/algorithm/axis/backward/spread_launch.hpp>
#include <warpfold/algorithm/axis/backward/two_way_cpu.hpp>
#include <warpfold/algorithm/segment_options.hpp>

namespace warpfold::detail {

/// Named, or else the narrowest of float, double and their complex numbers that holds all three.
template <class Named, class In, class Out, class Gradient>
struct gradient_accumulator {
  template <class T>
  static constexpr bool is_inexact = is_real<item_of<T>> || is_complex<item_of<T>>;
  static_assert(is_inexact<In> && is_inexact<Out> && is_inexact<Gradient>,
                "warpfold: a backward call takes reals or complex numbers");
  using type =
      stl::conditional_t<stl::is_void_v<Named>,
                         narrowest_holder<item_of<In>, item_of<Out>, item_of<Gradient>, float>,
                         Named>;
  static_assert(
      is_one_of<part_of<type>, float, double>,
      "warpfold: a backward call accumulates in float, double or complex numbers of those");
};

template <class Named, class In, class Out, class Gradient>
using gradient_accumulator_t = typename gradient_accumulator<Named, In, Out, Gradient>::type;

/// One of the three formulas, by the operator that is among the arguments.
template <class Acc, template <class> class OfProduct, template <class> class OfLogSum,
          template <class...> class OfExtreme, class... Rest>
struct formula_for_operator {
  using op = first_positional<Rest...>;
  static constexpr bool is_product =
      stl::is_same_v<typename operator_traits<op>::twin, built_in<operation::product>>;
  static_assert(count_of<option_name::positional, Rest...> == 1 &&
                    (is_product || is_one_of<op, minimum, maximum, log_add_exp>),
                "warpfold: this call takes wf::multiplies, wf::minimum, wf::maximum or "
                "wf::log_add_exp, and no init. A sum has wf::sum_backward, and the gradient of a "
                "running sum is the same scan in the other direction");
  static_assert(is_product || !is_complex<Acc>, "warpfold: this operator takes no complex numbers");
  using type = stl::conditional_t<
      is_product, OfProduct<Acc>,
      stl::conditional_t<stl::is_same_v<op, log_add_exp>, OfLogSum<Acc>, OfExtreme<Acc>>>;
};

template <class Marks>
void give_marks(backward_call& call, const char* name, Marks given, item_marks::meaning are) {
  const auto at = detail::unwrap(given);
  using mark = stl::remove_cv_t<stl::remove_pointer_t<decltype(at)>>;
  static_assert(
      stl::is_pointer_v<decltype(at)> && (is_integer<mark> || is_bool<mark>) && sizeof(mark) <= 8,
      "warpfold: in a backward call, flags and keys are integers or bools in memory");
  call.marks = untyped(name, view(at, {0}));
  call.marks_are = are;
}

template <class Offset>
void give_segments(backward_call& call, const offsets_option<Offset>& segments) {
  call.offsets = untyped("the offsets", view(segments.at, {add(segments.segments, int64_t{1})}));
}
template <class Flags>
void give_segments(backward_call& call, const flags_option<Flags>& segments) {
  give_marks(call, "the flags", segments.at, item_marks::flags);
}
template <class Keys, class Equal>
void give_segments(backward_call& call, const keys_option<Keys, Equal>& segments) {
  static_assert(stl::is_same_v<Equal, equal_keys>, "warpfold: a backward call compares keys by ==");
  give_marks(call, "the keys", segments.at, item_marks::keys);
}
inline void give_segments(backward_call& /*call*/, none /*segments*/) {}

/// The kinds of call that launch_lines must compile for.
template <class Form, class Along, bool HasSegments>
constexpr unsigned summary_calls =
    !direct_sizes(Form::sizes, thread_work::single_part).exists() ? 0U
    : HasSegments                                                 ? by_segments
    : stl::is_same_v<Along, axis>                                 ? along_one_axis
                                                                  : joined_reductions;

template <class Form, bool HasSegments, class Backend>
status launch_spread_by(Backend& on, const spread_planner& plan) {
  if constexpr (pack_items_for(sizeof(typename Form::item), sizeof(typename Form::out)) > 1) {
    if (plan.has_packs)
      return driver<Backend>::launch(on, plan.shape,
                                     spread_kernel<Form, true, HasSegments>{plan.job});
  }
  return driver<Backend>::launch(on, plan.shape, spread_kernel<Form, false, HasSegments>{plan.job});
}

template <class Form, class Along, bool HasSegments, class Backend>
status launch_spread_form(Backend& on, const backward_call& call) {
  using formula = typename Form::formula;
  const auto spread = [&](const spread_planner& plan) {
    if constexpr (HasSegments) {
      if (plan.has_tiles)
        return driver<Backend>::launch(on, plan.shape, spread_tiles_kernel<Form>{plan.job});
    }
    return launch_spread_by<Form, HasSegments>(on, plan);
  };
  if constexpr (is_given<typename formula::summarizer>) {
    using plain = line_form<typename formula::summarizer, line_kind::reduce, typename Form::item,
                            typename formula::summary_type>;
    using form = stl::conditional_t<stl::is_same_v<Along, axis>, plain, joined_form<plain>>;
    const auto summarize = [&](auto by, const launch_shape& shape, const auto& job) {
      return driver<Backend>::launch(on, shape, typename decltype(by)::template of<form>{job});
    };
    return launch_spread<summary_calls<form, Along, HasSegments>, formula>(on, call, summarize,
                                                                           spread);
  } else {
    return launch_spread<0, formula>(on, call, none{}, spread);
  }
}

template <two_way_pass Pass>
using pass_constant = stl::integral_constant<two_way_pass, Pass>;

template <class Form, bool HasMarks, bool IsJoined, class Backend>
status launch_two_way_form(Backend& on, const backward_call& call) {
  const auto launch = [&](const launch_shape& shape, const auto& job) {
    const auto by = [&](auto pass) {
      using kernel = two_way_kernel<Form, HasMarks, IsJoined, decltype(pass)::value>;
      return driver<Backend>::launch(on, shape, kernel{job});
    };
    if constexpr (!HasMarks) {
      using walking = two_way_kernel<Form, false, false, two_way_pass::walks>;
      if (job.schedule.pass == two_way_pass::walks)
        return driver<Backend>::launch(on, shape, walking{job});
    }
    switch (job.schedule.pass) {
      case two_way_pass::totals_there:
        return by(pass_constant<two_way_pass::totals_there>{});
      case two_way_pass::totals_back:
        return by(pass_constant<two_way_pass::totals_back>{});
      case two_way_pass::gradients:
        return by(pass_constant<two_way_pass::gradients>{});
      default:
        return by(pass_constant<two_way_pass::short_lines>{});
    }
  };
  return launch_two_way<typename Form::formula, HasMarks>(on, call, launch);
}

/// For a call that has its arrays and options. index_backward.hpp has the same for wf::by_index.
template <class Form, line_kind Kind, class Backend, class Along, class Segments>
status run_backward_form(Backend& on, backward_call& call, const Along& along,
                         const Segments& segments) {
  using formula = typename Form::formula;
  constexpr bool is_scan = Kind != line_kind::reduce;
  constexpr bool has_marks = is_given<Segments> && !gives_offsets<Segments>;
  static_assert(is_scan || !has_marks,
                "warpfold: a reduction's backward call takes wf::by_offsets, or with "
                "<warpfold/index_backward.hpp> wf::by_index");
  give_segments(call, segments);
  WF_DETAIL_TRY(give_axes(call, along));
  if constexpr (has_marks) {
    WF_DETAIL_TRY(check_view(call.input()));
    WF_DETAIL_TRY(check_axis(call.input(), call.axis));
    call.marks.extents[0] = call.length();
  }
  WF_DETAIL_TRY(check_backward(call));
  WF_DETAIL_TRY(check_reachable(on, call));
  if (call.output().is_empty()) return {};
  if (has_marks)
    WF_DETAIL_TRY(driver<Backend>::check_reachable(on, call.marks.data, call.marks.name));

  if constexpr (driver<Backend>::runs_kernels && is_scan) {
    return launch_two_way_form<Form, has_marks, !stl::is_same_v<Along, axis>>(on, call);
  } else if constexpr (driver<Backend>::runs_kernels) {
    return launch_spread_form<Form, Along, is_given<Segments>>(on, call);
  } else {
    if (call.offsets.is_given()) WF_DETAIL_TRY(check_offsets_now(offsets_of(call), true));
    if constexpr (is_scan) {
      return on_cpu::go_both_ways<formula>(driver<Backend>::team(on), call,
                                           on_cpu::formats_of<Form>());
    } else {
      return on_cpu::spread<formula>(driver<Backend>::team(on), call, on_cpu::formats_of<Form>());
    }
  }
}

template <class Formula, line_kind Kind, class Backend, class Gradient, class In, class Out,
          class Along, class... Rest>
status run_backward(Backend& on, const Gradient& gradient, const In& in, const Out& out,
                    const Along& along, const Rest&... rest) {
  [[maybe_unused]] constexpr bool is_scan = Kind != line_kind::reduce;
  using segments = decltype(detail::pick<option_name::segments>(rest...));
  static_assert(((takes<Formula, Rest> || name_of<Rest> == option_name::segments ||
                  (is_scan && name_of<Rest> == option_name::reverse) ||
                  (name_of<Rest> == option_name::positional && key_in<Rest> == 0)) &&
                 ...),
                "warpfold: this call does not take that option");
  static_assert(((count_of<name_of<Rest>, Rest...> == 1) && ...),
                "warpfold: an option is given twice");
  static_assert(stl::is_same_v<Along, axis> || !is_given<segments>,
                "warpfold: segments lie along one wf::axis");

  backward_call call(Formula::declared);
  give_array<Formula, Formula::x>(call, in);
  give_array<Formula, Formula::out>(call, out);
  give_array<Formula, Formula::gradient>(call, gradient);
  (give_option<Formula>(call, rest), ...);
  if constexpr (stl::is_same_v<first_positional<Rest...>, minimum>) call.scalars[0] = -1;
  call.is_reverse = count_of<option_name::reverse, Rest...> != 0;
  call.is_exclusive = Kind == line_kind::exclusive;
  using form = backward_form<Formula, item_of<In>, item_of<Out>, item_of<Gradient>>;
  return run_backward_form<form, Kind>(on, call, along,
                                       detail::pick<option_name::segments>(rest...));
}

template <line_kind Kind, class Named, class Backend, class Gradient, class In, class Out,
          class Along, class... Rest>
status fold_backward(Backend& on, const Gradient& gradient, const In& in, const Out& out,
                     const Along& along, const Rest&... rest) {
  using acc = gradient_accumulator_t<Named, In, Out, Gradient>;
  using choice = stl::conditional_t<
      Kind == line_kind::reduce,
      formula_for_operator<acc, product_backward_formula, log_sum_backward_formula,
                           extreme_backward_formula, Rest...>,
      formula_for_operator<acc, running_product_backward_formula, running_log_sum_backward_formula,
                           running_extreme_backward_formula, Rest...>>;
  return run_backward<typename choice::type, Kind>(on, gradient, in, out, along, rest...);
}

/// For the calls that take no operator.
template <template <class> class Formula, class Named, class Backend, class Gradient, class In,
          class Out, class Along, class... Options>
status statistic_backward(Backend& on, const Gradient& gradient, const In& in, const Out& out,
                          const Along& along, const Options&... options) {
  using acc = gradient_accumulator_t<Named, In, Out, Gradient>;
  using formula = Formula<acc>;
  static_assert(((takes<formula, Options> || name_of<Options> == option_name::segments) && ...),
                "warpfold: this call does not take that option");
  static_assert(!is_complex<acc> || stl::is_same_v<formula, sum_backward_formula<acc>>,
                "warpfold: a mean or a variance takes no complex numbers");
  return run_backward<formula, line_kind::reduce>(on, gradient, in, out, along, options...);
}

}  // namespace warpfold::detail
