use warpfold_build::{Builder, native_architecture};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let architecture = native_architecture().unwrap_or("sm_90".into());
    let cubin = Builder::new(architecture).kernel_crate("kernel").build()?;
    Ok(std::fs::write(std::env::var("OUT_DIR")? + "/solver.cubin", cubin)?)
}
