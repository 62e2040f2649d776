//! Finds `core` for the GPU, or builds it from its source. Cargo's own way to do so needs a network.

use crate::environment::run;
use crate::error::{Result, fail};
use crate::files::{self, TemporaryFolder};
use crate::rustc::{Rustc, TARGET};
use std::fs::File;
use std::path::{Path, PathBuf};

/// Of the cached folder's layout.
const VERSION: u32 = 1;

/// rustc wants a crate of this name. LLVM's back end for the GPU expands what it would provide.
const EMPTY_BUILTINS: &str = "#![feature(compiler_builtins)] #![compiler_builtins] #![no_std]";

fn libraries_in(sysroot: &Path) -> PathBuf {
    sysroot.join("lib/rustlib").join(TARGET).join("lib")
}

fn has_core(sysroot: &Path) -> bool {
    let files = libraries_in(sysroot).read_dir().into_iter().flatten().flatten();
    let mut names = files.map(|file| file.file_name().to_string_lossy().into_owned());
    names.any(|name| name.starts_with("libcore") && name.ends_with(".rlib"))
}

pub fn find_or_build(rustc: &Rustc) -> Result<PathBuf> {
    let installed = PathBuf::from(rustc.ask(&["--print=sysroot"])?);
    if has_core(&installed) {
        return Ok(installed);
    }
    let cache = rustc.environment.cache_folder()?;
    let key = files::key((rustc.ask(&["-vV"])?, Rustc::flags(Path::new(""))));
    let cached = cache.join(format!("sysroot-v{VERSION}-{key}"));

    // Cargo runs build scripts side by side, and one of them is enough to do this.
    let lock_path = files::with_suffix(&cached, ".lock");
    let lock = files::attempt(File::create(&lock_path), "create", &lock_path)?;
    files::attempt(lock.lock(), "lock", &lock_path)?;
    if !has_core(&cached) {
        let folder = TemporaryFolder::new_in(&cache)?;
        build(rustc, &find_source(rustc, &installed)?, folder.path())?;
        let _ = std::fs::remove_dir_all(&cached); // what a cleaner of caches may have left
        files::publish(folder.path(), &cached)?;
    }
    Ok(cached)
}

fn find_source(rustc: &Rustc, installed: &Path) -> Result<PathBuf> {
    let named = rustc.environment.get("RUST_SRC_PATH").map(PathBuf::from);
    let libraries = [installed.join("lib/rustlib/src/rust/library")].into_iter().chain(named);
    match libraries.map(|folder| folder.join("core/src/lib.rs")).find(|root| root.is_file()) {
        Some(root) => Ok(root),
        None => fail!(
            "{} has neither the {TARGET} target nor rust-src to build it from. Run `rustup target \
             add {TARGET}`, or install rust-src of the same version and set RUST_SRC_PATH to its \
             `library` folder. In warpfold's checkout, `./run demo rust` does one or the other.",
            rustc.ask(&["--version"])?
        ),
    }
}

fn build(rustc: &Rustc, core: &Path, sysroot: &Path) -> Result<()> {
    let libraries = libraries_in(sysroot);
    files::create_folder(&libraries)?;
    let builtins = sysroot.join("builtins.rs");
    files::write(&builtins, EMPTY_BUILTINS)?;
    for (name, source) in [("core", core), ("compiler_builtins", &builtins)] {
        let mut command = rustc.compile(sysroot, source);
        command.args(["-Zforce-unstable-if-unmarked", "--crate-name", name, "--out-dir"]);
        let purpose =
            format!("build {name} from {}, which must be of its version", source.display());
        run(command.arg(&libraries), &purpose)?;
    }
    Ok(())
}
