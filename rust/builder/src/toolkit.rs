//! The CUDA toolkit's programs, set for one architecture.

use crate::architecture::Architecture;
use crate::environment::{Environment, run};
use crate::error::{Result, fail};
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Toolkit<'a> {
    environment: &'a Environment,
    pub architecture: &'a Architecture,
    max_registers: Option<u32>,
    nvcc: PathBuf,
    ptxas: PathBuf,
    nvlink: PathBuf,
}

const CURE: &str = "install the CUDA toolkit, and put its nvcc on PATH or name it in CUDACXX";

fn find_nvcc(environment: &Environment) -> Result<PathBuf> {
    if let Some(named) = environment.watched("CUDACXX") {
        let Some(nvcc) = environment.find_program(&named) else {
            fail!("nvcc is missing: CUDACXX is {}, which is not a program", named.display());
        };
        return Ok(nvcc);
    }
    let home = environment.watched("CUDA_HOME").unwrap_or("/usr/local/cuda".into());
    let places = ["nvcc".into(), Path::new(&home).join("bin/nvcc")];
    match places.iter().find_map(|place| environment.find_program(place)) {
        Some(nvcc) => Ok(nvcc),
        None => fail!("nvcc is missing: {CURE}"),
    }
}

impl<'a> Toolkit<'a> {
    pub fn find(
        environment: &'a Environment,
        architecture: &'a Architecture,
        max_registers: Option<u32>,
    ) -> Result<Self> {
        let nvcc = find_nvcc(environment)?;
        let real_nvcc = nvcc.canonicalize().unwrap_or(nvcc.clone());
        let companion = |name: &str| {
            let places = [real_nvcc.with_file_name(name), name.into()];
            match places.iter().find_map(|place| environment.find_program(place)) {
                Some(program) => Ok(program),
                None => fail!("{name} is neither beside {} nor on PATH: {CURE}", nvcc.display()),
            }
        };
        let (ptxas, nvlink) = (companion("ptxas")?, companion("nvlink")?);
        let toolkit = Self { environment, architecture, max_registers, nvcc, ptxas, nvlink };
        toolkit.check_settings()?;
        Ok(toolkit)
    }

    fn check_settings(&self) -> Result<()> {
        let known = self.ask_nvcc("--list-gpu-code")?;
        let known: Vec<_> = known.split_whitespace().collect();
        if !known.contains(&format!("sm_{}", self.architecture.number).as_str()) {
            let (nvcc, known) = (self.nvcc.display(), known.join(", "));
            fail!("{nvcc} cannot compile for {}; it knows {known}", self.architecture);
        }
        match self.max_registers {
            None | Some(24..=255) => Ok(()),
            Some(other) => fail!("max_registers is {other}, and must be from 24 to 255"),
        }
    }

    pub fn ask_nvcc(&self, question: &str) -> Result<String> {
        run(self.environment.command(&self.nvcc).arg(question), &format!("answer {question}"))
    }

    pub fn nvcc(&self) -> Command {
        self.tool(&self.nvcc)
    }

    pub fn ptxas(&self) -> Command {
        self.assembler(&self.ptxas)
    }

    /// It compiles the PTX in a fatbin.
    pub fn nvlink(&self) -> Command {
        self.assembler(&self.nvlink)
    }

    fn assembler(&self, program: &Path) -> Command {
        let mut command = self.tool(program);
        command.args(self.max_registers.map(|limit| format!("-maxrregcount={limit}")));
        command
    }

    fn tool(&self, program: &Path) -> Command {
        let mut command = self.environment.command(program);
        command.arg(format!("-arch={}", self.architecture));
        command
    }
}
