//! The numbers and operators of the collectives, and the bridge's function for each pair.

use crate::bridge::Scope;

/// No one outside the crate can name this or [`Folds`], so no one can add a number or an operator.
pub trait Item: Copy {
    fn sum(scope: Scope, x: Self) -> Self;
    fn broadcast(scope: Scope, x: Self, source: i32) -> Self;
}

pub trait Folds<T>: Copy {
    fn reduce(scope: Scope, x: T) -> T;
    fn inclusive(scope: Scope, x: T) -> T;
    fn exclusive(scope: Scope, x: T) -> T;
}

/// An integer of 8 to 64 bits, `f32` or `f64`.
#[diagnostic::on_unimplemented(
    message = "warpfold: a collective takes i8 to i64, u8 to u64, f32 or f64, and not `{Self}`"
)]
pub trait Number: Item {}

/// An operator on numbers of type `T`. The bitwise ones take only integers.
#[diagnostic::on_unimplemented(
    message = "warpfold: `{Self}` is not one of the collectives' operators on `{T}`"
)]
pub trait Operator<T>: Folds<T> {}

macro_rules! numbers {
    ($($number:ident)*) => {$(
        impl Number for $number {}
        impl Item for $number {
            #[inline(always)]
            fn sum(scope: Scope, x: $number) -> $number {
                Plus::reduce(scope, x)
            }

            #[inline(always)]
            fn broadcast(scope: Scope, x: $number, source: i32) -> $number {
                call_on!(scope, [broadcast $number] (x: $number, source: i32) -> $number)
            }
        }
    )*};
}

macro_rules! fold {
    ($fold:ident $field:ident $number:ident) => {
        #[inline(always)]
        fn $fold(scope: Scope, x: $number) -> $number {
            call_on!(scope, [$fold $field $number] (x: $number) -> $number)
        }
    };
}

macro_rules! operators {
    ($(#[$doc:meta] $operator:ident, $field:ident: $($number:ident)*;)*) => {$(
        #[$doc]
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $operator;
        $(
            impl Operator<$number> for $operator {}
            impl Folds<$number> for $operator {
                fold!(reduce $field $number);
                fold!(inclusive $field $number);
                fold!(exclusive $field $number);
            }
        )*
    )*};
}

numbers!(i8 i16 i32 i64 u8 u16 u32 u64 f32 f64);

operators! {
    /// The sum. Integers wrap.
    Plus, plus: i8 i16 i32 i64 u8 u16 u32 u64 f32 f64;
    /// The product. Integers wrap, and of real products only the result can overflow.
    Multiplies, times: i8 i16 i32 i64 u8 u16 u32 u64 f32 f64;
    /// The least. It is NaN if any item is, and takes -0 as below +0.
    Minimum, min: i8 i16 i32 i64 u8 u16 u32 u64 f32 f64;
    /// The greatest. It is NaN if any item is, and takes -0 as below +0.
    Maximum, max: i8 i16 i32 i64 u8 u16 u32 u64 f32 f64;
    /// Bitwise and.
    BitAnd, band: i8 i16 i32 i64 u8 u16 u32 u64;
    /// Bitwise or.
    BitOr, bor: i8 i16 i32 i64 u8 u16 u32 u64;
    /// Bitwise exclusive or.
    BitXor, bxor: i8 i16 i32 i64 u8 u16 u32 u64;
}
