use warpfold_build::{Builder, native_architecture};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut builder = Builder::new(native_architecture().unwrap_or("sm_90".into()));
    let mut cubin = Vec::new();
    if cfg!(feature = "gpu") {
        cubin = builder
            .kernel_crate("kernels")
            .kernel_crate("../hard_cases")
            .kernel_crate("../../examples/solver/kernel")
            .file("../../builder/tests/builder/warp_sum.ptx")
            .max_registers(64)
            .build()?;
    } else {
        // Under `cargo clippy`, this also lints them as the GPU sees them.
        for folder in ["kernels", "../hard_cases", "../../../bench/languages/rust/kernels"] {
            builder.compile_to_ptx(folder)?;
        }
    }
    Ok(std::fs::write(std::env::var("OUT_DIR")? + "/tests.cubin", cubin)?)
}
