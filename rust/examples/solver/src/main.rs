//! Solves a system of a million equations in one launch, and checks the answer.

use minimal_cuda::{Buffer, Module};
use std::process::ExitCode;
use warpfold_launch::{AS_MANY_AS_FIT, DEFAULT_STREAM, Error, Shape, launch_cooperative};

const CUBIN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/solver.cubin"));
const STEPS: u32 = 120;

fn solve(module: &Module, b: &[f32]) -> Result<Vec<f32>, Error> {
    let kernel = module.function("conjugate_gradient")?;
    let (x, work) = (Buffer::new(b)?, Buffer::new(&b.repeat(3))?);
    let b = Buffer::new(b)?;
    let shape = Shape::new(AS_MANY_AS_FIT, 256);
    // SAFETY: these are the kernel's parameters, and to_vec waits for it.
    let grid = unsafe {
        launch_cooperative!(kernel, shape, DEFAULT_STREAM, (b.view(), x.view(), work.view(), STEPS))
    }?;
    println!("{STEPS} steps of conjugate gradients on {} blocks", grid.x);
    x.to_vec()
}

fn residuals(b: &[f32], x: &[f32]) -> impl Iterator<Item = f64> {
    let at = |i| x.get(i).copied().map_or(0.0, f64::from);
    let row = move |i: usize| 2.015625 * at(i) - at(i.wrapping_sub(1)) - at(i + 1);
    b.iter().enumerate().map(move |(i, &given)| (f64::from(given) - row(i)).abs())
}

fn check(holds: bool, claim: &str) -> bool {
    println!("{}: {claim}", if holds { "ok" } else { "FAILED" });
    holds
}

fn solve_and_check() -> Result<bool, Error> {
    let module = Module::load(CUBIN)?;
    let b: Vec<_> = (0..1_000_000).map(|i| (f64::from(i).powf(1.5).fract()) as f32).collect();
    let (x, again) = (solve(&module, &b)?, solve(&module, &b)?);
    let is_close = residuals(&b, &x).all(|residual| residual < 1e-3);
    let is_same = x.iter().zip(again).all(|(first, second)| first.to_bits() == second.to_bits());
    Ok(check(is_close, "A x is within 1e-3 of b") & check(is_same, "both runs gave the same bits"))
}

fn main() -> ExitCode {
    const NO_DEVICE: i32 = 100;
    const STUB_LIBRARY: i32 = 34;
    match solve_and_check() {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error @ (Error::NoDriver(_) | Error::Cuda { code: NO_DEVICE | STUB_LIBRARY, .. })) => {
            eprintln!("The kernel is built and linked, but running it needs a GPU.\n{error}");
        }
        Err(error) => eprintln!("{error}"),
    }
    ExitCode::FAILURE
}
