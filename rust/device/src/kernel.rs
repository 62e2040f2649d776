//! How a kernel is declared, and what it may take.

use crate::{GridScratch, View};

/// Declares kernels, each of which is known to the driver by its name.
///
/// Every parameter must be [`Plain`]. A reference is not, since all threads would hold it at once.
///
/// ```
/// use warpfold_device::{self as wf, Group, View};
///
/// wf::kernel!(
///     fn fill(out: View<u32>, value: u32) {
///         out[wf::this_block().rank()].set(value);
///     }
/// );
/// ```
#[macro_export]
macro_rules! kernel {
    ($($(#[$attribute:meta])* $visibility:vis fn $name:ident $parameters:tt $body:block)+) => {$(
        $crate::_check_parameters! $parameters;
        $crate::_entry! { $(#[$attribute])* $visibility $name $parameters $body }
    )+};
}

#[doc(hidden)]
#[macro_export]
macro_rules! _check_parameters {
    () => {};
    (mut $($rest:tt)*) => {
        $crate::_check_parameters!($($rest)*);
    };
    ($pattern:tt: $type:ty $(, $($rest:tt)*)?) => {
        const _: () = $crate::_require_plain::<$type>();
        $crate::_check_parameters!($($($rest)*)?);
    };
}

/// What a kernel can take, and a [`View`] can hold.
///
/// # Safety
///
/// The type must hold no reference, and must have the same layout on the host and on the GPU, as a
/// `#[repr(C)]` struct of plain fields does.
#[diagnostic::on_unimplemented(
    message = "warpfold: the threads of a kernel cannot share a `{Self}`",
    note = "a reference lets the compiler drop loads across a sync, so pass a View instead",
    note = "for a #[repr(C)] struct of plain fields, write `unsafe impl Plain`"
)]
pub unsafe trait Plain: Copy {}

#[doc(hidden)]
pub const fn _require_plain<T: Plain>() {}

macro_rules! plain {
    ($($type:ty)*) => {$(unsafe impl Plain for $type {})*};
}

plain!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64 GridScratch);
unsafe impl<T> Plain for *const T {}
unsafe impl<T> Plain for *mut T {}
unsafe impl<T: Plain> Plain for View<T> {}
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}
