//! Compiles a crate of kernels, and all that it depends on, to one module of PTX.

use crate::architecture::Architecture;
use crate::environment::{Environment, run};
use crate::error::{Result, fail};
use crate::files::{self, with_suffix};
use crate::rustc::{Rustc, TARGET, find_rust_tool};
use crate::sysroot;
use std::path::{Path, PathBuf};

/// Our own, so that no setting meant for the host reaches a kernel. Link-time optimisation brings
/// in the parts of `core` that the kernels call.
const PROFILE: [&str; 8] = [
    "inherits='release'",
    "opt-level=3",
    "lto='fat'",
    "codegen-units=1",
    "panic='abort'",
    "debug=false",
    "debug-assertions=false",
    "overflow-checks=false",
];

/// What `kernel!` leaves on a function in LLVM's IR.
const MARK: &str = r#"section "warpfold_kernel""#;

pub struct KernelCrate {
    manifest: PathBuf,
}

impl KernelCrate {
    pub fn at(folder: &Path) -> Result<Self> {
        let manifest = folder.join("Cargo.toml");
        Ok(Self { manifest: files::attempt(manifest.canonicalize(), "find", &manifest)? })
    }

    pub fn compile(
        &self,
        environment: &Environment,
        architecture: &Architecture,
    ) -> Result<String> {
        let work = environment.work_folder()?;
        if work.to_string_lossy().contains(',') {
            fail!(
                "rustc cannot write to {}, which has a comma; name another folder in \
                 CARGO_TARGET_DIR",
                work.display()
            );
        }
        let rustc = Rustc::find(environment)?;
        let mut cargo = rustc.command(&find_rust_tool(environment, "CARGO", "cargo")?);
        let sysroot = sysroot::find_or_build(&rustc)?;
        rustc.check_that_barriers_stay(&sysroot, &work)?;
        let mut flags = Rustc::flags(&sysroot);
        flags.push(format!("-Ctarget-cpu={}", rustc.processor_for(architecture)?));

        // The outer Cargo holds a lock on its own folder.
        let target = work.join(format!("cargo-{architecture}"));
        files::create_folder(&target)?;
        cargo.env("CARGO_TARGET_DIR", &target).env("CARGO_BUILD_BUILD_DIR", &target);
        cargo.env("RUSTC", &rustc.program).env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
        // A static library is optimised as a whole and needs no linker.
        cargo.args(["rustc", "--quiet", "--lib", "--crate-type=staticlib", "--target", TARGET]);
        cargo.args(PROFILE.map(|setting| format!("--config=profile.warpfold.{setting}")));
        cargo.args(["--profile=warpfold", "--message-format=json-render-diagnostics"]);
        let stem = target.join(files::key(&self.manifest));
        let [ptx, ir] = [".ptx", ".ll"].map(|suffix| with_suffix(&stem, suffix));
        cargo.arg("--manifest-path").arg(&self.manifest).arg("--");
        cargo.arg(format!("--emit=asm={},llvm-ir={}", ptx.display(), ir.display()));
        let messages = run(&mut cargo, &format!("compile {}", self.manifest.display()))?;

        environment.watch(&self.manifest);
        let sources = format!("{TARGET}/warpfold/lib{}.d", last_crate_in(&messages)?);
        for source in paths_in(&files::read_text(&target.join(sources))?) {
            environment.watch(&source);
        }
        refuse_unchecked_kernels(&files::read_text(&ir)?)?;
        files::read_text(&ptx)
    }
}

/// Cargo reports each crate in a line of JSON, and the one that it was asked for comes last.
fn last_crate_in(messages: &str) -> Result<&str> {
    let line = messages.lines().rfind(|line| line.contains(r#""reason":"compiler-artifact""#));
    match line.and_then(|line| line.split_once(r#""name":""#)?.1.split('"').next()) {
        Some(name) => Ok(name),
        None => fail!("cargo did not say what it built:\n{messages}"),
    }
}

fn refuse_unchecked_kernels(ir: &str) -> Result<()> {
    let is_kernel = |line: &&str| line.starts_with("define") && line.contains(" ptx_kernel ");
    if let Some(line) = ir.lines().filter(is_kernel).find(|line| !line.contains(MARK)) {
        let name = line.split(['@', '(']).nth(1).unwrap_or(line);
        fail!(
            "declare the kernel {name} with warpfold_device::kernel!, which checks that it takes no \
             reference; with one, rustc drops loads across a sync"
        );
    }
    Ok(())
}

/// Cargo's files list paths with spaces between them, and a backslash before a space within one.
fn paths_in(dependencies: &str) -> Vec<PathBuf> {
    let listed =
        dependencies.split_once(": ").map_or("", |(_, listed)| listed).replace("\\ ", "\0");
    listed.split_whitespace().map(|path| path.replace('\0', " ").into()).collect()
}
