//! The Rust twins of chains.cu and solver.cu.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(core_float_math))]

use warpfold_device::{self as wf, GridScratch, Group, Number, View};

/// One instruction. The compiler cannot know the gain, so it can fold nothing across steps.
trait Mix: Number + Default {
    fn mix(self, gain: Self, seed: Self) -> Self;
}

macro_rules! mix_integers {
    ($($integer:ty)*) => {$(
        impl Mix for $integer {
            fn mix(self, gain: Self, seed: Self) -> Self {
                (self & gain) ^ seed
            }
        }
    )*};
}

macro_rules! mix_reals {
    ($($real:ident)*) => {$(
        impl Mix for $real {
            fn mix(self, gain: Self, seed: Self) -> Self {
                #[cfg(target_arch = "nvptx64")]
                return core::$real::math::mul_add(self, gain, seed);
                #[cfg(not(target_arch = "nvptx64"))]
                return self * gain + seed;
            }
        }
    )*};
}

mix_integers!(i8 i16 i32 i64);
mix_reals!(f32 f64);

/// # Safety
///
/// Each array has an item for each thread.
#[inline(always)]
unsafe fn chain<T: Mix>(
    group: impl Group,
    gains: *const T,
    seeds: *const T,
    results: *mut T,
    rounds: i32,
) {
    let thread = (wf::block_index().x * wf::block_extent().x + wf::thread_index().x) as usize;
    let (gain, seed) = unsafe { (*gains.add(thread), *seeds.add(thread)) };
    let mut result = T::default();
    for _ in 0..rounds {
        for _ in 0..8 {
            result = wf::sum(group, result.mix(gain, seed));
        }
    }
    unsafe { *results.add(thread) = result };
}

macro_rules! chains {
    ($($name:ident: $group:ident, $T:ty;)*) => {$(
        wf::kernel!(
            fn $name(gains: *const $T, seeds: *const $T, results: *mut $T, rounds: i32) {
                unsafe { chain(wf::$group(), gains, seeds, results, rounds) }
            }
        );
    )*};
}

chains! {
    warp_sum_i8: this_warp, i8;
    warp_sum_i16: this_warp, i16;
    warp_sum_i32: this_warp, i32;
    warp_sum_i64: this_warp, i64;
    warp_sum_f32: this_warp, f32;
    warp_sum_f64: this_warp, f64;
    block_sum_f32: this_block, f32;
}

wf::kernel!(
    fn grid_sum_f32(
        scratch: GridScratch,
        gains: *const f32,
        seeds: *const f32,
        results: *mut f32,
        rounds: i32,
    ) {
        unsafe { chain(wf::this_grid(scratch), gains, seeds, results, rounds) }
    }

    /// The example's solver, with the parameters of the C++ one.
    fn solve(scratch: GridScratch, b: *mut f32, x: *mut f32, work: *mut f32, n: u32, steps: u32) {
        let view = |first, vectors| unsafe { View::from_raw_parts(first, vectors * n as usize) };
        let grid = wf::this_grid(scratch);
        solver_kernel::iterate(grid, &view(b, 1), &view(x, 1), &view(work, 3), steps);
    }
);
