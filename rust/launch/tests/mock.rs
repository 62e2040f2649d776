//! The launcher against tests/mock_driver. Each test is a thread, and so has a mock GPU of its own.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::process::Command;
use std::sync::Once;
use warpfold_launch::_private::Library;
use warpfold_launch::{AS_MANY_AS_FIT, Dim3, Error, Shape};
use warpfold_launch::{cooperative_capacity, launch_cooperative};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// As other bindings do, these have handles that point to types of their own.
enum Stream {}
const STREAM: *mut Stream = std::ptr::without_provenance_mut(77);

/// Once a library with the driver's name is loaded, the launcher's request for that name finds it.
fn mock() -> Library {
    unsafe extern "C" {
        fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    }
    static LOADED: Once = Once::new();
    LOADED.call_once(|| {
        let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/mock_driver.so");
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2024", "--crate-type=cdylib", "-o", path]);
        rustc.arg("-Clink-arg=-Wl,-soname,libcuda.so.1");
        rustc.arg(format!("{ROOT}/rust/tests/mock_driver/src/lib.rs"));
        assert!(rustc.status().unwrap().success());
        assert!(!unsafe { dlopen(CString::new(path).unwrap().as_ptr(), 2) }.is_null());
    });
    Library::open().unwrap()
}

fn set(name: &CStr, value: i32) {
    type Set = extern "C" fn(*const c_char, i32);
    unsafe { mock().function::<Set>("mock_set") }.unwrap()(name.as_ptr(), value);
}

/// The calls since the last time.
fn calls() -> Vec<String> {
    type Take = extern "C" fn() -> *const c_char;
    let log = unsafe { CStr::from_ptr(mock().function::<Take>("mock_take_log").unwrap()()) };
    log.to_str().unwrap().lines().map(String::from).collect()
}

/// A kernel whose parameters have these sizes.
fn kernel(sizes: &[u8]) -> *mut c_char {
    mock();
    CString::new(sizes).unwrap().into_raw()
}

fn launch(shape: Shape) -> Result<Dim3, Error> {
    unsafe { launch_cooperative!(kernel(&[8]), shape, STREAM, ()) }
}

#[track_caller]
fn assert_refused(outcome: Result<Dim3, Error>, cause: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
    assert_eq!(calls(), [""; 0]);
}

#[test]
fn a_launch_zeroes_scratch_passes_it_first_and_frees_it_in_stream_order() {
    let shape = Shape::new((2, 3, 4), (8, 4, 2)).with_shared_bytes(100);
    let (kernel, count) = (kernel(&[8, 1, 4, 16]), 20_u32);
    let grid = unsafe { launch_cooperative!(kernel, shape, STREAM, (9_u8, count + 1, [5_u64, 0])) };
    assert_eq!(grid, Ok((2, 3, 4).into()));
    let calls = calls();
    assert!(calls[0].starts_with("allocate 18560 bytes on 77"), "{calls:?}");
    let launch = "launch ((2, 3, 4), (8, 4, 2), 100) with [4096, 9, 21, 5] on 77";
    assert_eq!(calls[1..], ["fill 128 bytes at 4096 with 0 on 77", launch, "free 4096 on 77"]);
}

#[test]
fn the_scratch_has_the_size_that_cpp_expects() {
    let mut source = "#include <warpfold/group/grid_scratch.hpp>\n".to_owned();
    for (blocks, threads) in [(1, 1), (7, 33), (20, 1024)] {
        launch(Shape::new(blocks, threads)).unwrap();
        let bytes = calls()[0].split(' ').nth(1).unwrap().to_owned();
        let wanted = format!("warpfold::detail::grid_memory::bytes_for({blocks}, {threads})");
        source += &format!("static_assert({wanted} == {bytes});\n");
    }
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/scratch.cpp");
    std::fs::write(path, source).unwrap();
    let mut compiler = Command::new(std::env::var("CXX").unwrap_or("g++".into()));
    compiler.args(["-std=c++17", "-fsyntax-only", &format!("-I{ROOT}/include"), path]);
    assert!(compiler.status().unwrap().success());
}

#[test]
fn one_block_more_than_fits_is_an_error_that_names_the_largest_grid() {
    assert_eq!(unsafe { cooperative_capacity(kernel(&[8]), Shape::new(0, 256)) }, Ok(80));
    assert_eq!(launch(Shape::new(81, 256)), Err(Error::GridTooLarge { blocks: 81, largest: 80 }));
    let cause = "a cooperative grid of 81 blocks does not fit; the largest that fits has 80";
    assert_refused(launch(Shape::new((3, 3, 9), 256)), cause);
    assert_refused(launch(Shape::new((0x7fff_ffff, 65535, 65535), 256)), "fits has 80");
    assert_refused(launch(Shape::new((AS_MANY_AS_FIT, 81), 256)), "fits has 80");
    assert_eq!(launch(Shape::new(80, 256)), Ok(80.into()));
}

#[test]
fn as_many_as_fit_fills_x() {
    assert_eq!(launch(Shape::new(AS_MANY_AS_FIT, 1024)), Ok(20.into()));
    assert_eq!(launch(Shape::new((AS_MANY_AS_FIT, 3, 2), 256)), Ok((13, 3, 2).into()));
    assert!(calls()[6].starts_with("launch ((13, 3, 2), (256, 1, 1), 0)"));
}

#[test]
fn shared_memory_is_opted_into_and_counts_against_the_grid() {
    let shape = |bytes| Shape::new(AS_MANY_AS_FIT, 32).with_shared_bytes(bytes);
    assert_refused(
        launch(shape(99_001)),
        "99001 bytes of shared memory besides the kernel's own 1000",
    );
    assert_eq!(launch(shape(99_000)), Ok(10.into()));
    assert_eq!(calls()[0], "set attribute 8 to 99000");
    assert_eq!(launch(shape(24_000)), Ok(40.into()));
    assert!(calls()[0].starts_with("allocate"));
}

#[test]
fn a_shape_that_cannot_work_is_refused() {
    assert_refused(launch(Shape::new(0, 32)), "grid.x is 0");
    assert_refused(launch(Shape::new((1, AS_MANY_AS_FIT), 32)), "grid.y is 4294967295");
    assert_refused(launch(Shape::new(1, (1, 0))), "block.y is 0");
    assert_refused(launch(Shape::new(1, (1, 1, 65))), "block.z is 65, and must be from 1 to 64");
    assert_refused(launch(Shape::new(1, (64, 32))), "2048 threads");
    set(c"most_threads", 512);
    assert_refused(launch(Shape::new(1, 513)), "this kernel can have at most 512");
    set(c"occupancy", 0);
    assert_refused(launch(Shape::new(AS_MANY_AS_FIT, 32)), "no cooperative grid fits");
    set(c"cooperates", 0);
    assert_refused(launch(Shape::new(1, 32)), "no cooperative launch");
}

#[test]
fn arguments_that_do_not_match_the_kernel_are_refused() {
    let launch =
        |kernel| unsafe { launch_cooperative!(kernel, Shape::new(1, 1), STREAM, (1_u32, 2.0)) };
    assert_refused(launch(std::ptr::null_mut()), "the kernel is null");
    assert_refused(launch(kernel(&[])), "first parameter must be a GridScratch");
    assert_refused(launch(kernel(&[4, 4, 8])), "first parameter must be a GridScratch");
    assert_refused(
        launch(kernel(&[8, 4])),
        "takes 1 arguments after its GridScratch, and was given 2",
    );
    assert_refused(launch(kernel(&[8, 4, 8, 8])), "takes 3 arguments");
    assert_refused(
        launch(kernel(&[8, 4, 4])),
        "argument 2 has 8 bytes, and the kernel's parameter has 4",
    );
}

#[test]
fn the_drivers_errors_are_named_and_leak_nothing() {
    let shape = Shape::new(1, 32);
    for (call, cause) in
        [(c"launch", "launch the kernel cooperatively"), (c"fill", "zero the grid's scratch")]
    {
        set(call, 999);
        let message = format!("could not {cause}: error 999");
        assert_eq!(launch(shape), Err(Error::Cuda { code: 999, message }));
        assert_eq!(calls().last().unwrap(), "free 4096 on 77");
    }
    set(c"allocate", 2);
    assert_refused(launch(shape), "allocate the grid's scratch: CUDA_ERROR_OUT_OF_MEMORY");
    set(c"context", 201);
    assert_refused(launch(shape), "current CUDA context: CUDA_ERROR_INVALID_CONTEXT");
    let absent = unsafe { mock().function::<extern "C" fn()>("cuAbsent") }.unwrap_err();
    assert!(absent.to_string().contains("driver has no cuAbsent; update it"), "{absent}");
}

#[test]
fn each_device_has_one_pool() {
    let allocations = [1, 2, 1].map(|device| {
        set(c"device", device);
        launch(Shape::new(1, 32)).unwrap();
        calls().remove(0)
    });
    assert_ne!(allocations[0], allocations[1]);
    assert_eq!(allocations[0], allocations[2]);
}

#[test]
fn with_no_pools_the_scratch_outlives_the_kernel() {
    set(c"has_pools", 0);
    launch(Shape::new(1, 32)).unwrap();
    let calls = calls();
    assert_eq!(calls[0], "allocate 768 bytes now");
    assert_eq!(calls[3..], ["wait for 77", "free 4096 now"]);
}
