//! The only intrinsics, and all that differs between the GPU and the host.

/// An index or an extent along the three axes of a block or a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Dim3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

macro_rules! registers {
    ($(#[$doc:meta] $name:ident: $x:ident, $y:ident, $z:ident;)*) => {$(
        #[$doc]
        #[inline(always)]
        pub fn $name() -> Dim3 {
            #[cfg(target_arch = "nvptx64")]
            // SAFETY: any thread may read these registers.
            unsafe {
                use core::arch::nvptx;
                Dim3 { x: nvptx::$x(), y: nvptx::$y(), z: nvptx::$z() }
            }
            #[cfg(not(target_arch = "nvptx64"))]
            not_on_a_gpu()
        }
    )*};
}

registers! {
    /// This thread's place in its block: CUDA's `threadIdx`.
    thread_index: _thread_idx_x, _thread_idx_y, _thread_idx_z;
    /// This block's place in the grid: CUDA's `blockIdx`.
    block_index: _block_idx_x, _block_idx_y, _block_idx_z;
    /// The threads of a block along each axis: CUDA's `blockDim`.
    block_extent: _block_dim_x, _block_dim_y, _block_dim_z;
    /// The blocks of the grid along each axis: CUDA's `gridDim`.
    grid_extent: _grid_dim_x, _grid_dim_y, _grid_dim_z;
}

#[cfg(not(target_arch = "nvptx64"))]
pub(crate) fn not_on_a_gpu<T>() -> T {
    panic!("warpfold: this can be called only in a kernel, on a GPU")
}

/// Stops the kernel as a failed `assert` does. Formatting the message would put much of `core::fmt`
/// in every kernel, so only the place is printed.
#[cfg(target_arch = "nvptx64")]
#[panic_handler]
fn stop(panic: &core::panic::PanicInfo) -> ! {
    use core::arch::nvptx;
    // SAFETY: the three texts are C strings.
    unsafe {
        if let Some(place) = panic.location() {
            let [cause, file, function] = [c"no panic", place.file_as_c_str(), c"a Rust kernel"]
                .map(|text| text.as_ptr().cast());
            nvptx::__assert_fail(cause, file, place.line(), function);
        }
        nvptx::trap()
    }
}

/// The section is a mark, by which the builder knows that `kernel!` checked the parameters.
#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(abi_ptx)]
macro_rules! _entry {
    ($(#[$attribute:meta])* $visibility:vis $name:ident $parameters:tt $body:block) => {
        $(#[$attribute])*
        #[unsafe(no_mangle)]
        #[unsafe(link_section = "warpfold_kernel")]
        $visibility extern "ptx-kernel" fn $name $parameters $body
    };
}

#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
#[macro_export]
macro_rules! _entry {
    ($(#[$attribute:meta])* $visibility:vis $name:ident $parameters:tt $body:block) => {
        $(#[$attribute])*
        #[allow(dead_code)]
        $visibility fn $name $parameters $body
    };
}
