// The collectives as extern "C" device functions, for kernels in other languages.
//
// WF_BRIDGE(warp32, reduce, plus, f32) defines wf_warp32_reduce_plus_f32: the arguments are the
// symbol's fields. docs/bridge.md has the grammar and the ABI. Give these lines a file of their
// own.
#pragma once

#include <warpfold/bridge/collectives.hpp>
#include <warpfold/bridge/math.hpp>
#include <warpfold/bridge/preprocessor.hpp>

#if defined(__clang__)  // it takes a deduced result for one that C cannot have
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
#endif

#define WF_BRIDGE(...)                                                                      \
  WF_DETAIL_LOOK_UP(WF_DETAIL_FAMILY_, WF_DETAIL_FIRST(__VA_ARGS__, ~), WF_DETAIL_OF_GROUP) \
  (WF_DETAIL_SYMBOL(__VA_ARGS__), __VA_ARGS__, end)

// From here on the fields finish with `end`, so that no `...` is left empty.
#define WF_DETAIL_FAMILY_math ~, WF_DETAIL_MATH
#define WF_DETAIL_FAMILY_convert ~, WF_DETAIL_CONVERT
#define WF_DETAIL_OF_GROUP(symbol, group, call, ...) \
  WF_DETAIL_LOOK_UP(WF_DETAIL_CALL_, call, WF_DETAIL_NO_CALL)(symbol, group, call, __VA_ARGS__)

#define WF_DETAIL_CALL_rank ~, WF_DETAIL_METHOD
#define WF_DETAIL_CALL_size ~, WF_DETAIL_METHOD
#define WF_DETAIL_CALL_sync ~, WF_DETAIL_METHOD
#define WF_DETAIL_CALL_index ~, WF_DETAIL_METHOD
#define WF_DETAIL_CALL_open ~, WF_DETAIL_OPEN
#define WF_DETAIL_CALL_broadcast ~, WF_DETAIL_BROADCAST
#define WF_DETAIL_CALL_reduce ~, WF_DETAIL_FOLD
#define WF_DETAIL_CALL_inclusive ~, WF_DETAIL_FOLD
#define WF_DETAIL_CALL_exclusive ~, WF_DETAIL_FOLD
#define WF_DETAIL_CALL_each ~, WF_DETAIL_FOLD
#define WF_DETAIL_CALL_scatter ~, WF_DETAIL_FOLD
#define WF_DETAIL_NO_CALL(symbol, ...) \
  static_assert(false, "warpfold: the bridge has no such collective: " WF_DETAIL_TEXT(symbol));

#define WF_DETAIL_EXPORT extern "C" __device__
#define WF_DETAIL_TYPE(name) \
  warpfold::detail::bridge::named_type<warpfold::detail::bridge::type_code(#name)>

// The grid's functions take its handle first.
#define WF_DETAIL_IF_GRID(group) WF_DETAIL_LOOK_UP(WF_DETAIL_IS_, group, WF_DETAIL_DROP)
#define WF_DETAIL_IS_grid ~, WF_DETAIL_KEEP
#define WF_DETAIL_GROUP(group)                                                    \
  warpfold::detail::bridge::group_of<warpfold::detail::bridge::kind_of(#group),   \
                                     warpfold::detail::bridge::size_in(#group),   \
                                     warpfold::detail::bridge::block_in(#group)>( \
      WF_DETAIL_IF_GRID(group)(handle))

#define WF_DETAIL_METHOD(symbol, group, call, last)                      \
  WF_DETAIL_EXPORT auto symbol(WF_DETAIL_IF_GRID(group)(void* handle)) { \
    return WF_DETAIL_GROUP(group).call();                                \
  }

#define WF_DETAIL_OPEN(symbol, group, call, last)                                             \
  static_assert(warpfold::detail::bridge::is(#group, "grid"), "warpfold: only a grid opens"); \
  WF_DETAIL_EXPORT void* symbol(void* scratch) {                                              \
    return warpfold::detail::bridge::open_grid(scratch);                                      \
  }

#define WF_DETAIL_BROADCAST(symbol, group, call, type, last)                                 \
  WF_DETAIL_EXPORT auto symbol(                                                              \
      WF_DETAIL_IF_GRID(group)(void* handle, ) WF_DETAIL_TYPE(type)::passed x, int source) { \
    return warpfold::broadcast(WF_DETAIL_GROUP(group), x, source);                           \
  }

#define WF_DETAIL_FOLD(symbol, group, call, op, type, ...)                                      \
  WF_DETAIL_FOLD_OF(symbol, group, call, op,                                                    \
                    WF_DETAIL_LOOK_UP(WF_DETAIL_OPERATOR_, op, WF_DETAIL_USERS_OPERATOR), type, \
                    __VA_ARGS__)
#define WF_DETAIL_FOLD_OF(symbol, group, call, op, define_operator, type, ...)                 \
  namespace WF_DETAIL_JOIN(symbol, _parts) {                                                   \
  using named = WF_DETAIL_TYPE(type);                                                          \
  using collective = warpfold::detail::bridge::call;                                           \
  define_operator(op) using fold = warpfold::detail::bridge::fold<collective, functor, named>; \
  }                                                                                            \
  WF_DETAIL_EXPORT auto symbol(                                                                \
      WF_DETAIL_IF_GRID(group)(void* handle, ) WF_DETAIL_TYPE(type)::passed x WF_DETAIL_EACH(  \
          WF_DETAIL_PARAMETER_, WF_DETAIL_JOIN(symbol, _parts)::fold, __VA_ARGS__)) {          \
    using fold = WF_DETAIL_JOIN(symbol, _parts)::fold;                                         \
    return fold::run(WF_DETAIL_GROUP(group),                                                   \
                     x WF_DETAIL_EACH(WF_DETAIL_ARGUMENT_, fold, __VA_ARGS__));                \
  }

#define WF_DETAIL_PARAMETER_init(fold) , fold::passed_item init
#define WF_DETAIL_PARAMETER_valid(fold) , int count
#define WF_DETAIL_PARAMETER_reverse(fold)
#define WF_DETAIL_ARGUMENT_init(fold) , fold::item_from(init)
#define WF_DETAIL_ARGUMENT_valid(fold) , warpfold::valid(count)
#define WF_DETAIL_ARGUMENT_reverse(fold) , warpfold::reverse

#define WF_DETAIL_OPERATOR_plus ~, WF_DETAIL_OUR_OPERATOR
#define WF_DETAIL_OPERATOR_times ~, WF_DETAIL_OUR_OPERATOR
#define WF_DETAIL_OPERATOR_min ~, WF_DETAIL_OUR_OPERATOR
#define WF_DETAIL_OPERATOR_max ~, WF_DETAIL_OUR_OPERATOR
#define WF_DETAIL_OPERATOR_band ~, WF_DETAIL_OUR_OPERATOR
#define WF_DETAIL_OPERATOR_bor ~, WF_DETAIL_OUR_OPERATOR
#define WF_DETAIL_OPERATOR_bxor ~, WF_DETAIL_OUR_OPERATOR
#define WF_DETAIL_OUR_OPERATOR(op) using functor = warpfold::detail::bridge::operators::op;
#define WF_DETAIL_USERS_OPERATOR(op)                                                    \
  static_assert(warpfold::detail::after(#op, "user") != nullptr,                        \
                "warpfold: the bridge has no such operator: " #op);                     \
  using operand = warpfold::detail::bridge::users_item<collective, named>;              \
  WF_DETAIL_EXPORT operand wf_##op(operand, operand);                                   \
  struct functor {                                                                      \
    __device__ operand operator()(operand a, operand b) const { return wf_##op(a, b); } \
  };

#define WF_DETAIL_CONVERT(symbol, family, from, to, last)           \
  WF_DETAIL_EXPORT auto symbol(WF_DETAIL_TYPE(from)::passed x) {    \
    return warpfold::detail::bridge::converted<WF_DETAIL_TYPE(to)>( \
        WF_DETAIL_TYPE(from)::number_from(x));                      \
  }

#define WF_DETAIL_MATH(symbol, family, function, ...) \
  WF_DETAIL_JOIN(WF_DETAIL_MATH_, WF_DETAIL_COUNT(__VA_ARGS__))(symbol, function, __VA_ARGS__)
#define WF_DETAIL_MATH_OF(symbol, function, parameters, ...)    \
  WF_DETAIL_EXPORT auto symbol parameters {                     \
    return warpfold::detail::bridge::as_result(                 \
        warpfold::detail::bridge::math::function(__VA_ARGS__)); \
  }
#define WF_DETAIL_MATH_2(symbol, function, A, last)                  \
  WF_DETAIL_MATH_OF(symbol, function, (WF_DETAIL_TYPE(A)::passed a), \
                    WF_DETAIL_TYPE(A)::number_from(a))
#define WF_DETAIL_MATH_3(symbol, function, A, B, last)                                            \
  WF_DETAIL_MATH_OF(symbol, function, (WF_DETAIL_TYPE(A)::passed a, WF_DETAIL_TYPE(B)::passed b), \
                    WF_DETAIL_TYPE(A)::number_from(a), WF_DETAIL_TYPE(B)::number_from(b))
#define WF_DETAIL_MATH_4(symbol, function, A, B, C, last)                                      \
  WF_DETAIL_MATH_OF(                                                                           \
      symbol, function,                                                                        \
      (WF_DETAIL_TYPE(A)::passed a, WF_DETAIL_TYPE(B)::passed b, WF_DETAIL_TYPE(C)::passed c), \
      WF_DETAIL_TYPE(A)::number_from(a), WF_DETAIL_TYPE(B)::number_from(b),                    \
      WF_DETAIL_TYPE(C)::number_from(c))
