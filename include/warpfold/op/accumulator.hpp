// Which operator a function object stands for, and which type it accumulates in.
#pragma once

#include <warpfold/op/operators.hpp>
#include <warpfold/op/type_name.hpp>

namespace warpfold {
namespace detail {

template <class Op>
WF_HOST_DEVICE constexpr bool is_standard(const char* name) {
  return is_named<Op>("std::", name) || is_named<Op>("cuda::std::", name) ||
         is_named<Op>("thrust::", name) || is_named<Op>("cooperative_groups::", name);
}

template <class Op>
WF_HOST_DEVICE constexpr auto built_in_twin() {
  if constexpr (is_standard<Op>("plus<")) {
    return built_in<operation::sum>{};
  } else if constexpr (is_standard<Op>("multiplies<")) {
    return built_in<operation::product>{};
  } else if constexpr (is_standard<Op>("bit_and<")) {
    return built_in<operation::bit_and>{};
  } else if constexpr (is_standard<Op>("bit_or<")) {
    return built_in<operation::bit_or>{};
  } else if constexpr (is_standard<Op>("bit_xor<")) {
    return built_in<operation::bit_xor>{};
  } else if constexpr (is_standard<Op>("logical_and<")) {
    return built_in<operation::all>{};
  } else if constexpr (is_standard<Op>("logical_or<")) {
    return built_in<operation::any>{};
  } else {
    return none{};
  }
}

template <operation Which>
WF_HOST_DEVICE built_in<Which> base_of(const built_in<Which>&);

/// `twin` is the built_in that Op stands for, or none. `operand` is the T of a std::plus<T>.
template <class Op, class = void>
struct operator_traits {
  using twin = none;
  using operand = none;
};
template <class Op>
struct operator_traits<Op,
                       stl::enable_if_t<is_one_of<Op, plus, multiplies, minimum, maximum, bit_and,
                                                  bit_or, bit_xor, logical_and, logical_or>>> {
  using twin = decltype(base_of(Op{}));
  using operand = none;
};
template <template <class> class Op, class T>
struct operator_traits<Op<T>> {
  using twin = decltype(built_in_twin<Op<T>>());
  using operand = stl::conditional_t<is_given<twin> && !stl::is_void_v<T>, T, none>;
};

template <class Op>
inline constexpr bool is_built_in = is_given<typename operator_traits<Op>::twin>;

/// Whether Op accumulates 16-bit floats in float.
template <class Op>
inline constexpr bool widens_short_floats = is_built_in<Op>;

template <class T>
using unless_void = stl::conditional_t<stl::is_void_v<T>, none, T>;

/// The type that an init asks the accumulator to hold. An int, such as a plain 0, asks for none.
template <class Init>
using init_to_hold = stl::conditional_t<stl::is_same_v<Init, int>, none, Init>;

template <class Op, class... Types>
using default_accumulator = narrowest_holder<
    Types..., typename operator_traits<Op>::operand,
    stl::conditional_t<widens_short_floats<Op> && (is_short_float<Types> || ...), float, none>>;

/// Named, unless that is void.
template <class Named, class Op, class... Types>
using named_or_default =
    stl::conditional_t<stl::is_void_v<Named>, default_accumulator<Op, Types...>, Named>;

template <class Named, class Op, class... Types>
struct accumulator {
  using type = named_or_default<Named, Op, Types...>;
  static_assert(is_given<type>,
                "warpfold: no type holds the input, the output and init; name the accumulator, as "
                "in wf::inclusive_scan<double>(...)");
};

}  // namespace detail

/// The type that Op accumulates in when the caller names none. Pass void for what a call lacks.
template <class Op, class Input, class Output = Input, class Init = void>
using accumulator_t =
    typename detail::accumulator<void, Op, Input, detail::unless_void<Output>,
                                 detail::init_to_hold<detail::unless_void<Init>>>::type;

}  // namespace warpfold
