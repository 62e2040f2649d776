//! Kernels that rustc gets wrong without the builder's flags, or with a `&mut` in place of a view.
#![no_std]

use warpfold_device::{self as wf, GridScratch, Group, View};

wf::kernel!(
    fn sum_between_branches(_: GridScratch, data: View<f32>) {
        let (block, n) = (wf::this_block(), data.len());
        let i = block.rank();
        let total = wf::sum(block, if i < n { data[i].get() } else { 0.0 });
        if i < n {
            data[i].set(total);
        }
    }

    /// Each thread reads a word, and again after the grid's last thread has changed it.
    fn read_across_syncs(scratch: GridScratch, word: View<u32>, changes: View<u32>) {
        let grid = wf::this_grid(scratch);
        let before = word[0].get();
        grid.sync();
        if grid.rank() == grid.size() - 1 {
            word[0].set(before + 7);
        }
        grid.sync();
        changes[grid.rank()].set(word[0].get() - before);
    }
);
