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
    const CUBINS: [&[u8]; 2] = [
        include_bytes!(concat!(env!("OUT_DIR"), "/whole.cubin")),
        include_bytes!(concat!(env!("OUT_DIR"), "/linked.cubin")),
    ];
    thread_local!(static MODULES: [Module; 2] = CUBINS.map(|cubin| Module::load(cubin).unwrap()));
    MODULES.with(|modules| modules.iter().find_map(|module| module.function(name).ok()).unwrap())
}

fn volume(Dim3 { x, y, z }: Dim3) -> usize {
    (x * y * z) as usize
}
