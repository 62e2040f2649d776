//! Every collective, bit for bit against the order.

use crate::numbers::{Number, OPERATORS, random};
use crate::{kernel, order, volume};
use minimal_cuda::Buffer;
use warpfold_launch::{DEFAULT_STREAM, Shape, launch_cooperative};

/// What the kernels write for one group of `size` threads, each with its name.
fn expected<T: Number>(x: &[T], size: usize, block: usize, ops: &[&str]) -> Vec<(String, Vec<T>)> {
    let block = if size > block { block } else { 1 }; // within a block, only threads count
    let mut all = Vec::new();
    let mut add = |name: &str, of_group: &dyn Fn(&[T]) -> Vec<T>| {
        all.push((format!("{name} of {size}"), x.chunks(size).flat_map(of_group).collect()));
    };
    add("sum", &|x| vec![order::reduce(x, block, T::operator("plus").0); size]);
    add("broadcast", &|x| vec![x[size * 2 / 3]; size]);
    for name in ops {
        let (op, identity) = T::operator(name);
        let scan = if T::IS_REAL && *name == "plus" { order::reductions } else { order::prefixes };
        let prefixes = |x: &[T]| scan(x, block, op).into_iter().map(|p| p.unwrap_or(identity));
        add(&format!("reduce {name}"), &|x| vec![order::reduce(x, block, op); size]);
        add(&format!("inclusive {name}"), &|x| prefixes(x).skip(1).collect());
        add(&format!("exclusive {name}"), &|x| prefixes(x).take(size).collect());
    }
    all
}

fn check<T: Number>(name: &str, shape: Shape, sizes: &[usize], ops: &[&str]) {
    let function = kernel(name);
    let block = volume(shape.block);
    let x = random::<T>(block * volume(shape.grid));
    let wanted: Vec<_> = sizes.iter().flat_map(|&size| expected(&x, size, block, ops)).collect();
    let (items, out) = (Buffer::new(&x).unwrap(), Buffer::new(&x.repeat(wanted.len())).unwrap());
    unsafe { launch_cooperative!(function, shape, DEFAULT_STREAM, (items.view(), out.view())) }
        .unwrap();
    for ((call, wanted), got) in wanted.iter().zip(out.to_vec().unwrap().chunks(x.len())) {
        let wrong = wanted.iter().zip(got).position(|(a, b)| a.bits() != b.bits());
        assert_eq!(wrong, None, "the first wrong thread of {call} in {name}, {shape:?}");
    }
}

#[test]
fn a_warp_folds_every_type_under_every_operator() {
    let shape = Shape::new(3, 96);
    check::<i8>("warp_i8", shape, &[32], &OPERATORS);
    check::<i16>("warp_i16", shape, &[32], &OPERATORS);
    check::<i32>("warp_i32", shape, &[32], &OPERATORS);
    check::<i64>("warp_i64", shape, &[32], &OPERATORS);
    check::<u8>("warp_u8", shape, &[32], &OPERATORS);
    check::<u16>("warp_u16", shape, &[32], &OPERATORS);
    check::<u32>("warp_u32", shape, &[32], &OPERATORS);
    check::<u64>("warp_u64", shape, &[32], &OPERATORS);
    check::<f32>("warp_f32", shape, &[32], &OPERATORS[..4]);
    check::<f64>("warp_f64", shape, &[32], &OPERATORS[..4]);
}

#[test]
fn a_sum_of_weights_never_steps_down_and_never_moves_at_a_zero() {
    let (shape, size) = (Shape::new(1, 1000), 1000);
    let function = kernel("block_and_grid_f32");
    for (lowest, highest) in [(-140, 110), (-125, -125), (0, 0), (110, 110)] {
        let scale = |i: i32| 2f64.powi(lowest + (highest - lowest) * i / 1000);
        let weigh = |(x, i): (f32, i32)| (f64::from(x.max(0.0)) * scale(i)) as f32;
        let x: Vec<f32> = random::<f32>(size).into_iter().zip(0..).map(weigh).collect();
        let calls = expected(&x, size, size, &["plus", "max"]);
        let out = Buffer::new(&x.repeat(2 * calls.len())).unwrap();
        let items = Buffer::new(&x).unwrap();
        unsafe { launch_cooperative!(function, shape, DEFAULT_STREAM, (items.view(), out.view())) }
            .unwrap();
        let place = calls.iter().position(|(name, _)| name.starts_with("inclusive plus")).unwrap();
        let sums = &out.to_vec().unwrap()[place * size..][..size];
        for (pair, item) in sums.windows(2).zip(&x[1..]) {
            assert!(pair[1] >= pair[0].max(*item) && (*item != 0.0 || pair[1] == pair[0]));
        }
    }
}

#[test]
fn sub_warps_fold_apart() {
    check::<f32>("sub_warps_f32", Shape::new(2, (16, 4)), &[1, 2, 4, 8, 16], &["plus"]);
}

#[test]
fn blocks_and_grids_of_any_shape_fold() {
    let odd_blocks = [1, 7, 33, 65, 1000].map(|threads| Shape::new(5, threads));
    let others = [Shape::new(1, 1024), Shape::new(37, 64), Shape::new((3, 2, 2), (5, 7, 3))];
    for shape in odd_blocks.into_iter().chain(others) {
        let block = volume(shape.block);
        let sizes = [block, block * volume(shape.grid)];
        check::<i8>("block_and_grid_i8", shape, &sizes, &["plus", "min"]);
        check::<u64>("block_and_grid_u64", shape, &sizes, &["plus", "xor"]);
        check::<f32>("block_and_grid_f32", shape, &sizes, &["plus", "max"]);
        check::<f64>("block_and_grid_f64", shape, &sizes, &["plus"]);
    }
}
