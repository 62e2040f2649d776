//! The builder, with the real Rust and CUDA toolchains. It needs no GPU.

mod files;
mod kernels;
mod manual;
mod tools;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use warpfold_build::{Builder, Error};

const RUST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const HARD_CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/hard_cases");

/// The tests share a folder to work in, and so share what it caches.
fn builder(architecture: &str) -> Builder {
    Builder::new(architecture).env("OUT_DIR", env!("CARGO_TARGET_TMPDIR")).clone()
}

/// A test's own files. Their paths have a space, as users' do.
struct Folder(PathBuf);

impl Folder {
    fn new(name: &str) -> Self {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("files of {name}"));
        let _ = fs::remove_dir_all(&path);
        fs::create_dir_all(&path).unwrap();
        Self(path)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Another process makes the file: one that a thread here had open could be too busy to run.
    fn script(&self, name: &str, commands: &str) -> PathBuf {
        let text = self.write(&format!("{name}.txt"), format!("#!/bin/bash\n{commands}\n"));
        let path = self.0.join(name);
        assert!(
            std::process::Command::new("/bin/cp").args([&text, &path]).status().unwrap().success()
        );
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, Error>, phrases: &[&str]) {
    let message = outcome.err().expect("it was not refused").to_string();
    for phrase in phrases {
        assert!(message.contains(phrase), "'{phrase}' is not in: {message}");
    }
}

/// Whether a cubin has a section for that function's code.
fn has_code(cubin: &[u8], function: &str) -> bool {
    let section = format!(".text.{function}\0");
    cubin.starts_with(b"\x7fELF") && cubin.windows(section.len()).any(|at| at == section.as_bytes())
}

fn manifest(name: &str, rest: &str) -> String {
    format!(
        "[package]\nname = '{name}'\nedition = '2024'\n[workspace]\n\
         [dependencies]\nwarpfold-device.path = '{RUST}/device'\n{rest}"
    )
}

fn nvcc() -> PathBuf {
    std::env::var_os("CUDACXX").unwrap_or("nvcc".into()).into()
}
