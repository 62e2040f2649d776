//! A stand-in for the CUDA driver, which logs what a launch does. Each thread has its own GPU.
//!
//! The GPU has 10 multiprocessors of 2048 threads and 100,000 bytes of shared memory. A kernel's
//! handle points to the sizes of its parameters, which end with 0.
#![allow(non_snake_case, clippy::missing_safety_doc, clippy::too_many_arguments)]

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char};

const STATIC_SHARED_BYTES: i32 = 1000;
const SHARED_BYTES: i32 = 100_000;

thread_local! {
    static LOG: RefCell<String> = RefCell::default();
    static SETTINGS: RefCell<HashMap<String, i32>> = RefCell::default();
}

fn setting(name: &str, default: i32) -> i32 {
    SETTINGS.with_borrow(|settings| settings.get(name).copied().unwrap_or(default))
}

/// Logs a call, unless the setting of its first word gives it an error to return.
fn log(call: String) -> i32 {
    let code = setting(call.split(' ').next().unwrap_or(""), 0);
    if code == 0 {
        LOG.with_borrow_mut(|log| *log += &(call + "\n"));
    }
    code
}

fn answer<T>(out: &mut T, value: T) -> i32 {
    *out = value;
    0
}

unsafe fn sizes_of(kernel: *const u8) -> impl Iterator<Item = usize> {
    unsafe { CStr::from_ptr(kernel.cast()) }.to_bytes().iter().map(|&size| size.into())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mock_set(name: *const c_char, value: i32) {
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy().into();
    SETTINGS.with_borrow_mut(|settings| settings.insert(name, value));
}

#[unsafe(no_mangle)]
extern "C" fn mock_take_log() -> *const c_char {
    CString::new(LOG.take()).unwrap_or_default().into_raw()
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(code: i32, name: &mut *const c_char) -> i32 {
    match code {
        2 => answer(name, c"CUDA_ERROR_OUT_OF_MEMORY".as_ptr()),
        201 => answer(name, c"CUDA_ERROR_INVALID_CONTEXT".as_ptr()),
        _ => 1,
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetDevice(device: &mut i32) -> i32 {
    *device = setting("device", 0);
    setting("context", 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(value: &mut i32, which: i32, _: i32) -> i32 {
    match which {
        16 => answer(value, 10),
        95 => answer(value, setting("cooperates", 1)),
        97 => answer(value, SHARED_BYTES),
        115 => answer(value, setting("has_pools", 1)),
        _ => 1,
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetAttribute(value: &mut i32, which: i32, _: usize) -> i32 {
    match which {
        0 => answer(value, setting("most_threads", 1024)),
        1 => answer(value, STATIC_SHARED_BYTES),
        8 => answer(value, 48 * 1024 - STATIC_SHARED_BYTES),
        _ => 1,
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncSetAttribute(_: usize, which: i32, value: i32) -> i32 {
    log(format!("set attribute {which} to {value}"))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuFuncGetParamInfo(
    kernel: *const u8,
    index: usize,
    _: &mut usize,
    bytes: &mut usize,
) -> i32 {
    unsafe { sizes_of(kernel) }.nth(index).map_or(1, |size| answer(bytes, size))
}

#[unsafe(no_mangle)]
extern "C" fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: &mut i32,
    _: usize,
    threads: i32,
    shared_bytes: usize,
) -> i32 {
    let by_memory = SHARED_BYTES / (STATIC_SHARED_BYTES + shared_bytes as i32);
    answer(blocks, setting("occupancy", by_memory.min(2048 / threads)))
}

#[unsafe(no_mangle)]
extern "C" fn cuThreadExchangeStreamCaptureMode(mode: &mut i32) -> i32 {
    let before = SETTINGS.with_borrow_mut(|settings| settings.insert("mode".into(), *mode));
    answer(mode, before.unwrap_or(0))
}

/// As during a graph's capture, it works only in relaxed mode. A pool's handle counts all pools.
#[unsafe(no_mangle)]
extern "C" fn cuMemPoolCreate(pool: &mut usize, properties: &[i32; 4]) -> i32 {
    use std::sync::atomic::{AtomicUsize, Ordering};
    static POOLS: AtomicUsize = AtomicUsize::new(1);
    if setting("mode", 0) != 2 || *properties != [1, 0, 1, setting("device", 0)] {
        return 1;
    }
    answer(pool, POOLS.fetch_add(1, Ordering::Relaxed))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemPoolSetAttribute(_: usize, which: i32, _: &u64) -> i32 {
    i32::from(which != 4)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocFromPoolAsync(at: &mut u64, bytes: usize, pool: usize, on: usize) -> i32 {
    *at = 4096;
    log(format!("allocate {bytes} bytes on {on} from pool {pool}"))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeAsync(at: u64, on: usize) -> i32 {
    log(format!("free {at} on {on}"))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(at: &mut u64, bytes: usize) -> i32 {
    *at = 4096;
    log(format!("allocate {bytes} bytes now"))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(at: u64) -> i32 {
    log(format!("free {at} now"))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD8Async(at: u64, value: u8, bytes: usize, on: usize) -> i32 {
    log(format!("fill {bytes} bytes at {at} with {value} on {on}"))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(on: usize) -> i32 {
    log(format!("wait for {on}"))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchCooperativeKernel(
    kernel: *const u8,
    x: u32,
    y: u32,
    z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: u32,
    on: usize,
    arguments: *const *const u8,
) -> i32 {
    let value = |(index, size)| {
        let bytes = unsafe { std::slice::from_raw_parts(*arguments.add(index), size) };
        bytes.iter().rev().fold(0, |high: u128, &byte| high << 8 | u128::from(byte))
    };
    let values: Vec<_> = unsafe { sizes_of(kernel) }.enumerate().map(value).collect();
    let shape = ((x, y, z), (block_x, block_y, block_z), shared_bytes);
    log(format!("launch {shape:?} with {values:?} on {on}"))
}
