//! rustc as a compiler for the GPU, and the flags that make it a correct one.

use crate::architecture::Architecture;
use crate::environment::{Environment, run};
use crate::error::{Result, fail};
use crate::files::{self, TemporaryFolder};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const TARGET: &str = "nvptx64-nvidia-cuda";

/// Threads that a branch has parted must meet again at one barrier, but rustc and LLVM each like to
/// copy the code between two tests of one condition into both arms. A flag stops each.
const KEEP_BARRIERS: [&str; 2] =
    ["-Zmir-enable-passes=-JumpThreading", "-Cllvm-args=-force-attribute=convergent"];

/// A branch on either side of a barrier.
const PROBE: &str = r#"
#![no_std]
unsafe extern "C" {
    fn barrier(x: f32) -> f32;
}
#[unsafe(no_mangle)]
unsafe extern "C" fn probe(data: *mut f32, i: usize, n: usize) {
    let total = barrier(if i < n { *data.add(i) } else { 0.0 });
    if i < n {
        *data.add(i) = total;
    }
}"#;

pub struct Rustc<'a> {
    pub environment: &'a Environment,
    pub program: PathBuf,
}

impl<'a> Rustc<'a> {
    pub fn find(environment: &'a Environment) -> Result<Self> {
        Ok(Self { environment, program: find_rust_tool(environment, "RUSTC", "rustc")? })
    }

    pub fn ask(&self, question: &[&str]) -> Result<String> {
        let purpose = format!("answer {}", question.join(" "));
        Ok(run(self.command(&self.program).args(question), &purpose)?.trim_end().into())
    }

    /// A stable toolchain takes unstable flags and features only with this variable.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = self.environment.command(program);
        command.env("RUSTC_BOOTSTRAP", "1");
        command
    }

    /// For every crate that goes into a kernel.
    pub fn flags(sysroot: &Path) -> Vec<String> {
        let mut flags = vec![format!("--sysroot={}", sysroot.display())];
        flags.extend(["-Copt-level=3", "--cfg=warpfold_convergent"].map(String::from));
        flags.extend(KEEP_BARRIERS.map(String::from));
        flags
    }

    /// Compiles a library from one file, with no Cargo.
    pub fn compile(&self, sysroot: &Path, source: &Path) -> Command {
        let mut command = self.command(&self.program);
        command.args(["--edition=2024", "--crate-type=rlib", "--cap-lints=allow"]);
        command.args(["--target", TARGET, "-Ccodegen-units=1"]);
        command.args(Self::flags(sysroot)).arg(source);
        command
    }

    /// The architecture itself or, if LLVM is too old for it, the newest before it.
    pub fn processor_for(&self, architecture: &Architecture) -> Result<String> {
        let listed = self.ask(&["--target", TARGET, "--print=target-cpus"])?;
        let known = listed.split_whitespace().filter_map(|word| Architecture::parse(word).ok());
        let fits = |it: &Architecture| {
            it.name == architecture.name
                || (it.number <= architecture.number && !it.name.ends_with(['a', 'f']))
        };
        match known.filter(fits).max_by_key(|it| (it.number, it.name.len())) {
            Some(processor) => Ok(processor.name),
            None => fail!("rustc cannot compile for {architecture}"),
        }
    }

    /// The flags are unstable, and rustc ignores a pass that it no longer has. So see them work.
    pub fn check_that_barriers_stay(&self, sysroot: &Path, work: &Path) -> Result<()> {
        let folder = TemporaryFolder::new_in(work)?;
        let source = folder.path().join("probe.rs");
        files::write(&source, PROBE)?;
        let mut command = self.compile(sysroot, &source);
        run(command.args(["--emit=asm", "--out-dir"]).arg(folder.path()), "compile for the GPU")?;
        let ptx = files::read_text(&source.with_extension("s"))?;
        let calls = ptx.lines().filter(|line| line.trim_start().starts_with("call")).count();
        if calls != 1 {
            fail!(
                "{} copies a barrier into both arms of a branch, which can hang a kernel; use the \
                 version of Rust that docs/rust.md names",
                self.ask(&["--version"])?
            );
        }
        Ok(())
    }
}

pub fn find_rust_tool(environment: &Environment, variable: &str, name: &str) -> Result<PathBuf> {
    match environment.find_program(environment.get(variable).unwrap_or(name.into())) {
        Some(program) => Ok(program),
        None => fail!("{name} is missing: install Rust, and put it on PATH or in {variable}"),
    }
}
