//! Kernels for the tests on a GPU. Each writes its results one after another, a grid's length each.
#![no_std]

use warpfold_device::{self as wf, GridScratch, Group, Number, Operator, Plain, View};
use warpfold_device::{BitAnd, BitOr, BitXor, Maximum, Minimum, Multiplies, Plus};

struct Results<T: Plain> {
    out: View<T>,
    next: usize,
    stride: usize,
}

impl<T: Number + Plain> Results<T> {
    /// And this thread's item.
    fn start(grid: wf::Grid, items: View<T>, out: View<T>) -> (Self, T) {
        (Self { out, next: grid.rank(), stride: grid.size() }, items[grid.rank()].get())
    }

    fn push(&mut self, x: T) {
        self.out[self.next].set(x);
        self.next += self.stride;
    }

    fn folds(&mut self, group: impl Group, x: T, op: impl Operator<T>) {
        self.push(wf::reduce(group, x, op));
        self.push(wf::inclusive_scan(group, x, op));
        self.push(wf::exclusive_scan(group, x, op));
    }

    fn sum_and_broadcast(&mut self, group: impl Group, x: T) {
        self.push(wf::sum(group, x));
        self.push(wf::broadcast(group, x, group.size() * 2 / 3));
    }
}

/// For each group: every collective, under each operator.
macro_rules! collectives {
    ($($name:ident: $T:ty, |$grid:ident| [$($group:expr),*], $operators:tt;)*) => {$(
        wf::kernel!(
            fn $name(scratch: GridScratch, items: View<$T>, out: View<$T>) {
                let $grid = wf::this_grid(scratch);
                let (mut results, x) = Results::start($grid, items, out);
                $(
                    results.sum_and_broadcast($group, x);
                    collectives!(@folds results, $group, x, $operators);
                )*
            }
        );
    )*};
    (@folds $results:ident, $group:expr, $x:ident, [$($op:ident)*]) => {
        $($results.folds($group, $x, $op);)*
    };
}

collectives! {
    warp_i8: i8, |grid| [wf::this_warp()], [Plus Multiplies Minimum Maximum BitAnd BitOr BitXor];
    warp_i16: i16, |grid| [wf::this_warp()], [Plus Multiplies Minimum Maximum BitAnd BitOr BitXor];
    warp_i32: i32, |grid| [wf::this_warp()], [Plus Multiplies Minimum Maximum BitAnd BitOr BitXor];
    warp_i64: i64, |grid| [wf::this_warp()], [Plus Multiplies Minimum Maximum BitAnd BitOr BitXor];
    warp_u8: u8, |grid| [wf::this_warp()], [Plus Multiplies Minimum Maximum BitAnd BitOr BitXor];
    warp_u16: u16, |grid| [wf::this_warp()], [Plus Multiplies Minimum Maximum BitAnd BitOr BitXor];
    warp_u32: u32, |grid| [wf::this_warp()], [Plus Multiplies Minimum Maximum BitAnd BitOr BitXor];
    warp_u64: u64, |grid| [wf::this_warp()], [Plus Multiplies Minimum Maximum BitAnd BitOr BitXor];
    warp_f32: f32, |grid| [wf::this_warp()], [Plus Multiplies Minimum Maximum];
    warp_f64: f64, |grid| [wf::this_warp()], [Plus Multiplies Minimum Maximum];
    sub_warps_f32: f32, |grid| [
        wf::this_sub_warp::<1>(),
        wf::this_sub_warp::<2>(),
        wf::this_sub_warp::<4>(),
        wf::this_sub_warp::<8>(),
        wf::this_sub_warp::<16>()
    ], [Plus];
    block_and_grid_i8: i8, |grid| [wf::this_block(), grid], [Plus Minimum];
    block_and_grid_u64: u64, |grid| [wf::this_block(), grid], [Plus BitXor];
    block_and_grid_f32: f32, |grid| [wf::this_block(), grid], [Plus Maximum];
    block_and_grid_f64: f64, |grid| [wf::this_block(), grid], [Plus];
}

wf::kernel!(
    fn places(scratch: GridScratch, out: View<[u32; 20]>) {
        let grid = wf::this_grid(scratch);
        let axes = [wf::thread_index(), wf::block_index(), wf::block_extent(), wf::grid_extent()];
        let (four, warp, block) = (wf::this_sub_warp::<4>(), wf::this_warp(), wf::this_block());
        let ranks = [four.rank(), warp.rank(), block.rank(), grid.rank()];
        let sizes = [four.size(), warp.size(), block.size(), grid.size()];
        let mut row = [0; 20];
        for i in 0..4 {
            let wf::Dim3 { x, y, z } = axes[i];
            row[5 * i..][..5].copy_from_slice(&[x, y, z, ranks[i] as u32, sizes[i] as u32]);
        }
        out[grid.rank()].set(row);
    }

    /// Passes each item to the rank below, in a warp, then a block, then the grid.
    fn rotate(scratch: GridScratch, items: View<u32>) {
        let grid = wf::this_grid(scratch);
        rotate_in(wf::this_warp(), grid.rank(), items);
        rotate_in(wf::this_block(), grid.rank(), items);
        rotate_in(grid, grid.rank(), items);
    }

    /// A function of the bridge that the crate does not wrap, under an operator written in Rust.
    fn own_operator(scratch: GridScratch, items: View<u32>) {
        unsafe extern "C" {
            safe fn wf_row64_inclusive_userlatest_u32(x: u32) -> u32;
        }
        let item = &items[wf::this_grid(scratch).rank()];
        item.set(wf_row64_inclusive_userlatest_u32(item.get()));
    }

    /// Structs, which rustc and nvcc pass in pieces of different sizes.
    fn batches(scratch: GridScratch, items: View<[i64; 7]>) {
        #[repr(C)]
        struct Batch<T, const N: usize>([T; N]);
        unsafe extern "C" {
            safe fn wf_warp32_each_plus_i8x3(x: Batch<i8, 3>) -> Batch<i8, 3>;
            safe fn wf_warp32_each_max_u16x2(x: Batch<u16, 2>) -> Batch<u16, 2>;
            safe fn wf_warp32_each_plus_f64x2(x: Batch<f64, 2>) -> Batch<f64, 2>;
        }
        let item = &items[wf::this_grid(scratch).rank()];
        let [a, b, c, d, e, f, g] = item.get();
        let [a, b, c] = wf_warp32_each_plus_i8x3(Batch([a as i8, b as i8, c as i8])).0;
        let [d, e] = wf_warp32_each_max_u16x2(Batch([d as u16, e as u16])).0;
        let [f, g] = wf_warp32_each_plus_f64x2(Batch([f as f64, g as f64])).0;
        item.set([a.into(), b.into(), c.into(), d.into(), e.into(), f as i64, g as i64]);
    }
);

#[unsafe(no_mangle)]
extern "C" fn wf_userlatest(earlier: u32, later: u32) -> u32 {
    if later == 0 { earlier } else { later }
}

fn rotate_in(group: impl Group, me: usize, items: View<u32>) {
    group.sync();
    let next = items[me - group.rank() + (group.rank() + 1) % group.size()].get();
    group.sync();
    items[me].set(next);
}
