//! Cooperative launches of kernels that use warpfold's grid collectives.
//!
//! The calls take the CUDA driver's raw handles and use the thread's current context, so they work
//! beside any other binding. The driver is loaded by the first call.
#![warn(missing_docs)]

mod driver;
mod error;
mod kernel;
mod scratch;
mod shape;

pub use error::Error;
pub use shape::{AS_MANY_AS_FIT, Dim3, Shape};

use kernel::Kernel;
use scratch::Scratch;
use std::ffi::c_void;

/// The stream that CUDA calls the default one.
pub const DEFAULT_STREAM: *mut c_void = std::ptr::null_mut();

/// Launches a kernel whose blocks are all resident at once, and returns the grid that it used.
///
/// `function` is a `CUfunction` and `stream` a `CUstream`, as pointers to any type. The kernel's
/// first parameter is the grid's scratch, which the launch provides; the arguments are the rest.
/// The launch is asynchronous. After an error, the kernel has not been launched.
///
/// ```no_run
/// use warpfold_launch::{AS_MANY_AS_FIT, DEFAULT_STREAM, Shape, launch_cooperative};
/// # fn main() -> Result<(), warpfold_launch::Error> {
/// # let (function, x, n) = (std::ptr::null_mut::<u8>(), 0_u64, 0_u32);
/// let shape = Shape::new(AS_MANY_AS_FIT, 256);
/// let grid = unsafe { launch_cooperative!(function, shape, DEFAULT_STREAM, (x, n)) }?;
/// # Ok(()) }
/// ```
///
/// # Safety
///
/// The handles must be live, and of the current context. The arguments must have the types of the
/// kernel's parameters: only their number and sizes are checked. Memory that they point to must be
/// the GPU's to use until the kernel ends, and the kernel must have no data race. The members of
/// each group must all exist, and make the same calls on it in the same order.
#[macro_export]
macro_rules! launch_cooperative {
    ($function:expr, $shape:expr, $stream:expr, ($($argument:expr),* $(,)?) $(,)?) => {
        $crate::_private::launch(
            $function,
            $shape,
            $stream,
            &[$($crate::_private::Argument::new(&{ $argument })),*],
        )
    };
}

/// The most blocks that [`launch_cooperative!`] takes. It ignores `shape.grid`.
///
/// # Safety
///
/// `function` must be a live `CUfunction` of the current context.
pub unsafe fn cooperative_capacity<F>(function: *mut F, shape: Shape) -> Result<u32, Error> {
    // SAFETY: the caller vouches for the handle.
    unsafe { Kernel::new(function.cast()) }?.capacity(&shape)
}

#[doc(hidden)]
pub mod _private {
    use super::*;
    pub use crate::driver::{Library, check};
    pub use crate::kernel::Argument;

    /// # Safety
    ///
    /// As for [`launch_cooperative!`].
    pub unsafe fn launch<F, S>(
        function: *mut F,
        mut shape: Shape,
        stream: *mut S,
        arguments: &[Argument],
    ) -> Result<Dim3, Error> {
        // SAFETY: the caller vouches for the handles and the arguments.
        unsafe {
            let kernel = Kernel::new(function.cast())?;
            kernel.check_arguments(arguments)?;
            shape.fit_grid(kernel.capacity(&shape)?)?;
            let scratch = Scratch::new(kernel.device(), &shape, stream.cast())?;
            kernel.launch(&shape, stream.cast(), scratch.address(), arguments)?;
        }
        Ok(shape.grid)
    }
}
