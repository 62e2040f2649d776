// The little of the standard library that the kernels use. It stands in for libcu++ under NVRTC,
// which would take a second to read for each kernel, and be one more thing to install.
#pragma once

namespace cuda::std {

using size_t = decltype(sizeof 0);
using uintptr_t = size_t;
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;

template <class T>
struct names {
  using type = T;
};

template <class...>
using void_t = void;

template <class T>
__host__ __device__ T&& declval() noexcept;

template <bool Condition, class Then, class Else>
struct conditional : names<Then> {};
template <class Then, class Else>
struct conditional<false, Then, Else> : names<Else> {};
template <bool Condition, class Then, class Else>
using conditional_t = typename conditional<Condition, Then, Else>::type;

template <bool Condition, class T>
struct enable_if {};
template <class T>
struct enable_if<true, T> : names<T> {};
template <bool Condition, class T = void>
using enable_if_t = typename enable_if<Condition, T>::type;

template <class T>
struct remove_const : names<T> {};
template <class T>
struct remove_const<const T> : names<T> {};
template <class T>
using remove_const_t = typename remove_const<T>::type;

template <class T>
struct remove_volatile : names<T> {};
template <class T>
struct remove_volatile<volatile T> : names<T> {};
template <class T>
using remove_cv_t = typename remove_volatile<remove_const_t<T>>::type;

template <class T>
struct remove_reference : names<T> {};
template <class T>
struct remove_reference<T&> : names<T> {};
template <class T>
struct remove_reference<T&&> : names<T> {};
template <class T>
using remove_reference_t = typename remove_reference<T>::type;

template <class T>
struct remove_pointer : names<T> {};
template <class T>
struct remove_pointer<T*> : names<T> {};
template <class T>
using remove_pointer_t = typename remove_pointer<remove_cv_t<T>>::type;

template <class T>
struct remove_extent : names<T> {};
template <class T, size_t Length>
struct remove_extent<T[Length]> : names<T> {};
template <class T>
using remove_extent_t = typename remove_extent<T>::type;

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class T>
inline constexpr bool is_same_v<T, T> = true;

template <class T, class... Choices>
inline constexpr bool is_among = (is_same_v<remove_cv_t<T>, Choices> || ...);

template <class T>
inline constexpr bool is_void_v = is_among<T, void>;
template <class T>
inline constexpr bool is_signed_v =
    is_among<T, signed char, short, int, long, long long, float, double>;
template <class T>
inline constexpr bool is_integral_v =
    is_among<T, bool, char, signed char, short, int, long, long long, unsigned char, unsigned short,
             unsigned, unsigned long, unsigned long long>;
template <class T>
inline constexpr bool is_const_v = !is_same_v<T, remove_const_t<T>>;
template <class T>
inline constexpr bool is_pointer_v = !is_same_v<remove_cv_t<T>, remove_pointer_t<T>>;
template <class T>
inline constexpr bool is_class_v = __is_class(T);
template <class T>
inline constexpr bool is_union_v = __is_union(T);
template <class T>
inline constexpr bool is_final_v = __is_final(T);
template <class T>
inline constexpr bool is_function_v = !is_const_v<const T>;  // of what a pointer can point to
template <class T>
inline constexpr bool is_empty_v = __is_empty(T);
template <class T>
inline constexpr bool is_trivially_copy_constructible_v = __is_trivially_constructible(T, const T&);
template <class T>
inline constexpr bool is_trivially_destructible_v = __has_trivial_destructor(T);

template <class T>
inline constexpr bool is_array_v = !is_same_v<T, remove_extent_t<T>>;

template <class A, class B>
using common_type_t = remove_cv_t<remove_reference_t<decltype(true ? declval<A>() : declval<B>())>>;

template <class T, T Value>
struct integral_constant {
  static constexpr T value = Value;
};

template <class T, T... Values>
struct integer_sequence {};
template <class T, int Left, T... Values>
struct counting_up : counting_up<T, Left - 1, T(Left - 1), Values...> {};
template <class T, T... Values>
struct counting_up<T, 0, Values...> : names<integer_sequence<T, Values...>> {};
template <class T, T Count>
using make_integer_sequence = typename counting_up<T, int(Count)>::type;

}  // namespace cuda::std
