//! Writes the benchmark's Rust kernels as one cubin.

use warpfold_build::Builder;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [architecture, output] = arguments.as_slice() else {
        return Err("give an architecture such as 90, and the cubin's path".into());
    };
    let cubin = Builder::new(format!("sm_{architecture}"))
        .env("OUT_DIR", std::env::current_exe()?.with_extension("work"))
        .kernel_crate(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels"))
        .build()?;
    Ok(std::fs::write(output, cubin)?)
}
