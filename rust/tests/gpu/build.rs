use warpfold_build::{Builder, native_architecture};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut builder = Builder::new(native_architecture().unwrap_or("sm_90".into()));
    builder.max_registers(64);
    let (mut whole, mut linked) = (Vec::new(), Vec::new());
    if cfg!(feature = "gpu") {
        whole = builder.clone().kernel_crate("kernels").build()?;
        linked = builder
            .kernel_crate("../hard_cases")
            .kernel_crate("../../examples/solver/kernel")
            .file("../../builder/tests/builder/warp_sum.ptx")
            .build()?;
    } else {
        // Under `cargo clippy`, this also lints them as the GPU sees them.
        for folder in ["kernels", "../hard_cases", "../../../bench/languages/rust/kernels"] {
            builder.compile_to_ptx(folder)?;
        }
    }
    let out = std::env::var("OUT_DIR")?;
    std::fs::write(format!("{out}/whole.cubin"), whole)?;
    Ok(std::fs::write(format!("{out}/linked.cubin"), linked)?)
}
