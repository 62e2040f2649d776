//! The device crate, the builder and the launcher together, on a GPU.
//!
//! Run them with `--test gpu --features gpu -- --test-threads=1`: while one captures a graph, no
//! other may wait for the GPU.

mod collectives;
mod kernels;
mod launches;
mod numbers;
mod order;

use minimal_cuda::{Handle, Module};
use warpfold_launch::Dim3;

fn kernel(name: &str) -> Handle {
    const CUBIN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/tests.cubin"));
    thread_local!(static MODULE: Module = Module::load(CUBIN).unwrap());
    MODULE.with(|module| module.function(name).unwrap())
}

fn volume(Dim3 { x, y, z }: Dim3) -> usize {
    (x * y * z) as usize
}
