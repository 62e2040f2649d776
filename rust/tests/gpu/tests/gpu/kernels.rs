//! Indices, syncs, panics, the hard cases and the example's solver.

use crate::numbers::random;
use crate::{kernel, order, volume};
use minimal_cuda::{Buffer, synchronize};
use std::process::Command;
use warpfold_launch::{AS_MANY_AS_FIT, DEFAULT_STREAM, Shape, launch_cooperative};

/// Launches a kernel whose one argument is `items`, and returns them.
fn run_on<T>(name: &str, shape: Shape, items: &[T]) -> Vec<T>
where
    T: warpfold_device::Plain + Default,
{
    let (function, items) = (kernel(name), Buffer::new(items).unwrap());
    unsafe { launch_cooperative!(function, shape, DEFAULT_STREAM, (items.view())) }.unwrap();
    items.to_vec().unwrap()
}

/// The example's kernel on the host, for a grid with a thread for each row.
fn conjugate_gradient(b: &[f32], block: usize, steps: u32) -> Vec<f32> {
    let combine = |u: &[f32], v: &[f32], f: &dyn Fn(f32, f32) -> f32| -> Vec<f32> {
        u.iter().zip(v).map(|(&u, &v)| f(u, v)).collect()
    };
    let dot =
        |u: &[f32], v: &[f32]| order::reduce(&combine(u, v, &|u, v| u * v), block, |a, b| a + b);
    let (mut x, mut residual, mut direction) = (vec![0.0; b.len()], b.to_vec(), b.to_vec());
    for _ in 0..steps {
        let padded = [&[0.0], &direction[..], &[0.0]].concat();
        let image: Vec<_> = padded.windows(3).map(|v| 2.015625 * v[1] - v[0] - v[2]).collect();
        let norm = dot(&residual, &residual);
        let step = norm / dot(&direction, &image);
        x = combine(&x, &direction, &|x, d| x + step * d);
        residual = combine(&residual, &image, &|r, q| r - step * q);
        let kept = dot(&residual, &residual) / norm;
        direction = combine(&residual, &direction, &|r, d| r + kept * d);
    }
    x
}

#[test]
fn threads_know_their_places() {
    let rows = run_on("places", Shape::new((2, 3, 4), (8, 4, 3)), &[[0_u32; 20]; 24 * 96]);
    for (rank, row) in (0..).zip(rows) {
        let (t, b) = (rank % 96, rank / 96);
        let wanted = [
            [t % 8, t / 8 % 4, t / 32, t % 4, 4],
            [b % 2, b / 2 % 3, b / 6, t % 32, 32],
            [8, 4, 3, t, 96],
            [2, 3, 4, rank, 24 * 96],
        ];
        assert_eq!(row, wanted.as_flattened());
    }
}

#[test]
fn syncs_order_memory() {
    let mut items: Vec<u32> = (0..20 * 256).collect();
    let rotated = run_on("rotate", Shape::new(20, 256), &items);
    for size in [32, 256, items.len()] {
        items.chunks_mut(size).for_each(|group| group.rotate_left(1));
    }
    assert_eq!(rotated, items);
}

#[test]
fn the_bridge_calls_an_operator_written_in_rust() {
    let heads: Vec<u32> = (0..128).map(|i| if i % 10 == 0 { i } else { 0 }).collect();
    let wanted: Vec<_> =
        (0..128).map(|i| if (64..70).contains(&i) { 0 } else { i / 10 * 10 }).collect();
    assert_eq!(run_on("own_operator", Shape::new(1, 128), &heads), wanted);
}

#[test]
fn batches_of_any_width_reach_an_inlined_collective() {
    let items: Vec<_> = (0..32_i64).map(|i| [-3, i, 5, 2000 * i, 7 + i, i << 40, -i]).collect();
    let wanted = [-96, -16, -96, 62000, 38, 496 << 40, -496];
    assert_eq!(run_on("batches", Shape::new(1, 32), &items), [wanted; 32]);
}

#[test]
fn hand_written_ptx_gets_the_same_bits() {
    let x = random::<f32>(32);
    assert_eq!(run_on("warp_sum", Shape::new(1, 32), &x), [order::tree(&x, |a, b| a + b); 32]);
}

#[test]
fn threads_past_the_end_meet_the_others_at_one_barrier() {
    for n in [1, 45, 200, 256] {
        let x = random::<f32>(n);
        let total = order::tree(&x, |a, b| a + b);
        assert_eq!(run_on("sum_between_branches", Shape::new(1, 256), &x), vec![total; n]);
    }
}

#[test]
fn a_read_after_a_grid_sync_sees_another_blocks_write() {
    let function = kernel("read_across_syncs");
    let (word, changes) = (Buffer::new(&[5_u32]).unwrap(), Buffer::new(&[0; 1 << 20]).unwrap());
    let shape = Shape::new(AS_MANY_AS_FIT, 128);
    let grid = unsafe {
        launch_cooperative!(function, shape, DEFAULT_STREAM, (word.view(), changes.view()))
    };
    let threads = 128 * volume(grid.unwrap());
    assert_eq!(changes.to_vec().unwrap()[..threads], vec![7_u32; threads]);
}

#[test]
fn the_solver_has_the_bits_of_the_order() {
    let (function, given) = (kernel("conjugate_gradient"), random::<f32>(11 * 256));
    let [b, x, work] = [1, 1, 3].map(|vectors| Buffer::new(&given.repeat(vectors)).unwrap());
    let shape = Shape::new(11, 256);
    unsafe {
        launch_cooperative!(function, shape, DEFAULT_STREAM, (b.view(), x.view(), work.view(), 30))
    }
    .unwrap();
    assert_eq!(x.to_vec().unwrap(), conjugate_gradient(&given, 256, 30));
}

/// A panic ends the context, so it gets a process of its own.
#[test]
fn an_index_out_of_bounds_stops_the_kernel_and_names_the_line() {
    if std::env::var_os("IS_PANICKING_CHILD").is_some() {
        let (function, items) = (kernel("rotate"), Buffer::new(&[0_u32; 31]).unwrap());
        unsafe { launch_cooperative!(function, Shape::new(1, 32), DEFAULT_STREAM, (items.view())) }
            .unwrap();
        return println!("{}", synchronize().unwrap_err());
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--nocapture", "an_index_out_of_bounds"]).env("IS_PANICKING_CHILD", "1");
    let output = child.output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let source = include_str!("../../kernels/src/lib.rs");
    let line = 1 + source.lines().position(|line| line.contains("let next = items[")).unwrap();
    assert!(said.contains(&format!("kernels/src/lib.rs:{line}")), "{said}");
    assert!(said.contains("CUDA_ERROR_ASSERT"), "{said}");
}
