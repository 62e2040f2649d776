//! warpfold's collectives inside a Rust kernel, with the spelling and the bits of C++.
//!
//! ```
//! use warpfold_device::{self as wf, Group, View};
//!
//! wf::kernel!(
//!     fn center(rows: View<f32>) {
//!         let block = wf::this_block();
//!         let x = &rows[wf::block_index().x as usize * block.size() + block.rank()];
//!         x.set(x.get() - wf::sum(block, x.get()) / block.size() as f32);
//!     }
//! );
//! ```
//!
//! `warpfold-build` compiles a crate of kernels for the GPU. It also compiles for the host, where
//! it can be checked and documented, but where a group or an index panics.
#![no_std]
#![warn(missing_docs)]
#![cfg_attr(target_arch = "nvptx64", feature(allow_internal_unstable, stdarch_nvptx))]
#![cfg_attr(target_arch = "nvptx64", allow(internal_features))]

#[cfg(all(target_arch = "nvptx64", not(warpfold_convergent)))]
compile_error!(
    "warpfold: compile kernels with warpfold_build::Builder; without its flags, rustc copies a \
     barrier into both arms of a branch"
);

#[macro_use]
mod bridge;
mod collectives;
mod groups;
mod hw;
mod kernel;
mod operators;
mod view;

pub use collectives::{broadcast, exclusive_scan, inclusive_scan, reduce, sum};
pub use groups::{Block, Grid, GridScratch, Group, Warp};
pub use groups::{this_block, this_grid, this_sub_warp, this_warp};
pub use hw::{Dim3, block_extent, block_index, grid_extent, thread_index};
pub use kernel::{_require_plain, Plain};
pub use operators::{BitAnd, BitOr, BitXor, Maximum, Minimum, Multiplies, Number, Operator, Plus};
pub use view::View;
