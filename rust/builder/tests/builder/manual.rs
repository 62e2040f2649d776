//! The program of docs/rust.md, built word for word by Cargo.

use crate::{Folder, RUST, has_code, manifest};
use std::process::Command;

#[test]
fn the_manuals_program_builds_and_follows_an_edit_of_its_kernel() {
    let manual = include_str!("../../../../docs/rust.md");
    let snippets: Vec<_> =
        manual.split("```").filter_map(|part| part.strip_prefix("rust\n")).collect();
    let [kernel, build_script, launch] = snippets[..] else { panic!("a snippet is not tested") };

    let folder = Folder::new("manual");
    let tools = format!(
        "warpfold-launch.path = '{RUST}/launch'\n\
         [build-dependencies]\nwarpfold-build.path = '{RUST}/builder'"
    );
    let main = r#"fn main() {
        let cubin = include_bytes!(concat!(env!("OUT_DIR"), "/kernels.cubin"));
        std::io::Write::write_all(&mut std::io::stdout(), cubin).unwrap();
    }"#;
    folder.write("Cargo.toml", manifest("program", &tools));
    folder.write("build.rs", build_script);
    folder.write("src/main.rs", [launch, main].concat());
    folder.write("kernels/Cargo.toml", manifest("kernels", ""));

    for name in ["normalise", "renamed"] {
        folder.write("kernels/src/lib.rs", kernel.replace("normalise", name));
        let mut cargo = Command::new(env!("CARGO"));
        cargo.arg("run").current_dir(&folder.0).env("CARGO_TARGET_DIR", folder.0.join("target"));
        let ran = cargo.output().unwrap();
        assert!(has_code(&ran.stdout, name), "{}", String::from_utf8_lossy(&ran.stderr));
    }
}
