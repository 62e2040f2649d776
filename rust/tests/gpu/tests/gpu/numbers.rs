//! Seeded items of each type, and the operators on them with their identities.

use crate::order::Op;
use warpfold_device::Plain;

pub const OPERATORS: [&str; 7] = ["plus", "times", "min", "max", "and", "or", "xor"];

pub trait Number: Plain + Default {
    const IS_REAL: bool = false;

    fn from_random(bits: u64) -> Self;
    fn bits(self) -> u64;
    fn operator(name: &str) -> (Op<Self>, Self);
}

pub fn random<T: Number>(count: usize) -> Vec<T> {
    let mut state = count as u64;
    let next = |_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        T::from_random(state ^ (state >> 32))
    };
    (0..count).map(next).collect()
}

macro_rules! integers {
    ($($T:ident)*) => {$(
        impl Number for $T {
            /// Mostly odd, or nearly every product would be zero.
            fn from_random(bits: u64) -> Self {
                (bits | u64::from(bits >> 58 != 0)) as $T
            }

            fn bits(self) -> u64 {
                self as u64
            }

            fn operator(name: &str) -> (Op<Self>, Self) {
                match name {
                    "plus" => ($T::wrapping_add, 0),
                    "times" => ($T::wrapping_mul, 1),
                    "min" => ($T::min, $T::MAX),
                    "max" => ($T::max, $T::MIN),
                    "and" => (|a, b| a & b, !0),
                    "or" => (|a, b| a | b, 0),
                    "xor" => (|a, b| a ^ b, 0),
                    _ => panic!("no operator {name}"),
                }
            }
        }
    )*};
}

macro_rules! reals {
    ($($T:ident)*) => {$(
        impl Number for $T {
            const IS_REAL: bool = true;

            /// Of either sign, from 1/4 to 4, so a warp's product stays in range.
            fn from_random(bits: u64) -> Self {
                let size = (4.0 * (bits as f64 / u64::MAX as f64) - 2.0).exp2() as $T;
                if bits & 1 == 0 { size } else { -size }
            }

            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            fn operator(name: &str) -> (Op<Self>, Self) {
                match name {
                    "plus" => (|a, b| a + b, 0.0),
                    "times" => (|a, b| a * b, 1.0),
                    "min" => ($T::min, $T::INFINITY),
                    "max" => ($T::max, $T::NEG_INFINITY),
                    _ => panic!("no operator {name}"),
                }
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 u8 u16 u32 u64);
reals!(f32 f64);
