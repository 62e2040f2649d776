//! A conjugate-gradient solve in one cooperative kernel, with two grid sums in each step.
#![no_std]

use core::cell::Cell;
use warpfold_device::{self as wf, Grid, GridScratch, Group, View};

type Vector = [Cell<f32>];

wf::kernel!(
    /// Solves A x = b. `work` has room for three vectors.
    fn conjugate_gradient(
        scratch: GridScratch,
        b: View<f32>,
        x: View<f32>,
        work: View<f32>,
        steps: u32,
    ) {
        iterate(wf::this_grid(scratch), &b, &x, &work, steps);
    }
);

/// Row i of A times v, where A has 2 + 1/64 on its diagonal and -1 on either side.
#[inline]
fn times_matrix(v: &Vector, i: usize) -> f32 {
    let at = |j| v.get(j).map_or(0.0, Cell::get);
    2.015625 * v[i].get() - at(i.wrapping_sub(1)) - at(i + 1)
}

/// This thread's share of `n` rows. `step_by` would divide to count them.
#[inline]
fn rows(grid: Grid, n: usize) -> impl Iterator<Item = usize> {
    let mut next = grid.rank();
    core::iter::from_fn(move || {
        let row = next;
        next += grid.size();
        (row < n).then_some(row)
    })
}

#[inline]
pub fn iterate(grid: Grid, b: &Vector, x: &Vector, work: &Vector, steps: u32) {
    // With lengths that are plainly equal, no index below needs a check.
    let n = b.len();
    let x = &x[..n];
    let [residual, direction, image] = [0, n, 2 * n].map(|first| &work[first..][..n]);

    let mut mine = 0.0;
    for i in rows(grid, n) {
        let given = b[i].get();
        x[i].set(0.0);
        residual[i].set(given);
        direction[i].set(given);
        mine += given * given;
    }
    // Like every grid collective, this also shows each thread what the others have written.
    let mut norm = wf::sum(grid, mine);

    // Every thread has the same norm, so they all leave the loop together.
    for _ in 0..steps {
        if norm == 0.0 {
            break;
        }
        mine = 0.0;
        for i in rows(grid, n) {
            let product = times_matrix(direction, i);
            mine += direction[i].get() * product;
            image[i].set(product);
        }
        let step = norm / wf::sum(grid, mine);

        mine = 0.0;
        for i in rows(grid, n) {
            let left = residual[i].get() - step * image[i].get();
            x[i].set(x[i].get() + step * direction[i].get());
            residual[i].set(left);
            mine += left * left;
        }
        let next_norm = wf::sum(grid, mine);

        let kept = next_norm / norm;
        for i in rows(grid, n) {
            direction[i].set(residual[i].get() + kept * direction[i].get());
        }
        norm = next_norm;
        grid.sync();
    }
}
