//! Compiles Rust kernels, and links kernels from any compiler with warpfold's collectives.
//!
//! In `build.rs`:
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let cubin = warpfold_build::Builder::new("sm_90").kernel_crate("kernels").build()?;
//! std::fs::write(std::env::var("OUT_DIR")? + "/kernels.cubin", cubin)?;
//! # Ok(()) }
//! ```
#![warn(missing_docs)]

mod architecture;
mod bridge;
mod elf;
mod environment;
mod error;
mod files;
mod inline;
mod kernel_crate;
mod object;
mod passed;
mod prologue;
mod rustc;
mod sysroot;
mod toolkit;
mod whole_program;

pub use architecture::native_architecture;
pub use error::Error;

use architecture::Architecture;
use environment::{Environment, run};
use error::{Result, fail};
use files::TemporaryFolder;
use kernel_crate::KernelCrate;
use object::Object;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use toolkit::Toolkit;

/// Inputs and an architecture, from which [`build`](Self::build) makes a cubin.
#[derive(Clone, Debug)]
pub struct Builder {
    architecture: String,
    files: Vec<PathBuf>,
    crates: Vec<PathBuf>,
    max_registers: Option<u32>,
    environment: Environment,
}

impl Builder {
    /// A builder for an architecture such as `"sm_90"`.
    pub fn new(architecture: impl Into<String>) -> Self {
        Self {
            architecture: architecture.into(),
            files: Vec::new(),
            crates: Vec::new(),
            max_registers: None,
            environment: Environment::default(),
        }
    }

    /// Adds a PTX file, or a relocatable cubin or fatbin. Its contents say which it is.
    pub fn file(&mut self, path: impl Into<PathBuf>) -> &mut Self {
        self.files.push(path.into());
        self
    }

    /// Adds a `no_std` library of kernels, by the folder that has its `Cargo.toml`.
    pub fn kernel_crate(&mut self, folder: impl Into<PathBuf>) -> &mut Self {
        self.crates.push(folder.into());
        self
    }

    /// Limits a thread's registers in all that is compiled. A block of 1024 threads can have 64.
    pub fn max_registers(&mut self, registers: u32) -> &mut Self {
        self.max_registers = Some(registers);
        self
    }

    /// Sets an environment variable, for the builder and the tools that it runs. Outside a build
    /// script, set `OUT_DIR` to a folder for its work.
    pub fn env(&mut self, name: impl Into<String>, value: impl Into<OsString>) -> &mut Self {
        self.environment.set(name.into(), value.into());
        self
    }

    /// Links the inputs with each other and with the collectives that they call.
    pub fn build(&self) -> Result<Vec<u8>> {
        let architecture = Architecture::parse(&self.architecture)?;
        if self.files.is_empty() && self.crates.is_empty() {
            fail!("there is nothing to build: add a file or a kernel crate");
        }
        let work = self.environment.work_folder()?;
        let toolkit = Toolkit::find(&self.environment, &architecture, self.max_registers)?;
        let temporary = TemporaryFolder::new_in(&work)?;
        let folder = temporary.path();

        let mut objects = Vec::new();
        for file in &self.files {
            self.environment.watch(file);
            objects.push(Object::new(&toolkit, file, &files::read(file)?, folder, objects.len())?);
        }
        let mut crates = Vec::new();
        for kernels in &self.crates {
            let ptx = self.compile_to_ptx(kernels)?;
            objects.push(Object::new(&toolkit, kernels, ptx.as_bytes(), folder, objects.len())?);
            crates.push(ptx);
        }

        let missing = missing_from(&objects);
        let bridge = bridge::compile(&self.environment, &toolkit, &missing, &work)?;
        if let Some(bridge) = &bridge {
            crates.iter_mut().for_each(|ptx| *ptx = whole_program::join(bridge, ptx));
        }
        let is_whole = self.files.is_empty()
            && crates.len() == 1
            && missing.keys().all(|symbol| whole_program::can_resolve(symbol));
        let cubin = if is_whole {
            whole_program::compile(&toolkit, &crates[0], folder)?
        } else {
            if bridge.is_some() {
                objects.truncate(self.files.len());
                for (kernels, ptx) in self.crates.iter().zip(&crates) {
                    let number = objects.len();
                    objects.push(Object::new(&toolkit, kernels, ptx.as_bytes(), folder, number)?);
                }
            }
            link(&toolkit, objects, bridge, folder)?
        };
        if !elf::Symbols::of(&cubin)?.has_kernel {
            fail!("none of the inputs has a kernel");
        }
        Ok(cubin)
    }

    /// Compiles one kernel crate as far as PTX, which needs no CUDA toolkit. It ignores the inputs.
    pub fn compile_to_ptx(&self, folder: impl AsRef<Path>) -> Result<String> {
        let architecture = Architecture::parse(&self.architecture)?;
        KernelCrate::at(folder.as_ref())?.compile(&self.environment, &architecture)
    }
}

fn link(
    toolkit: &Toolkit,
    mut objects: Vec<Object>,
    bridge: Option<String>,
    folder: &Path,
) -> Result<Vec<u8>> {
    if let Some(ptx) = bridge {
        objects.push(Object::new(
            toolkit,
            "bridge".as_ref(),
            ptx.as_bytes(),
            folder,
            objects.len(),
        )?);
    }
    let (paths, cubin) = (objects.iter().map(|object| &object.path), folder.join("linked.cubin"));
    run(toolkit.nvlink().args(paths).arg("-o").arg(&cubin), "link the kernels")?;
    files::read(&cubin)
}

/// Each symbol that no input defines, and an input that uses it.
fn missing_from(objects: &[Object]) -> BTreeMap<&str, &Path> {
    let is_defined =
        |symbol: &str| objects.iter().any(|other| other.symbols.defined.contains(symbol));
    let mut missing = BTreeMap::new();
    for object in objects {
        for symbol in object.symbols.undefined.iter().filter(|symbol| !is_defined(symbol)) {
            missing.insert(symbol.as_str(), object.origin.as_path());
        }
    }
    missing
}
