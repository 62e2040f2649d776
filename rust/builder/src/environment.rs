//! What the builder takes from its surroundings: variables, folders and programs.

use crate::error::{Result, fail};
use crate::files;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The process's variables, with the caller's changes.
#[derive(Clone, Debug, Default)]
pub struct Environment(BTreeMap<String, OsString>);

impl Environment {
    pub fn set(&mut self, name: String, value: OsString) {
        self.0.insert(name, value);
    }

    /// An empty variable counts as not set.
    pub fn get(&self, name: &str) -> Option<OsString> {
        self.0.get(name).cloned().or_else(|| std::env::var_os(name)).filter(|v| !v.is_empty())
    }

    /// As `get`, for a variable that changes what is built.
    pub fn watched(&self, name: &str) -> Option<OsString> {
        tell_cargo(format_args!("rerun-if-env-changed={name}"));
        self.get(name)
    }

    pub fn watch(&self, path: &Path) {
        tell_cargo(format_args!("rerun-if-changed={}", path.display()));
    }

    pub fn work_folder(&self) -> Result<PathBuf> {
        let Some(out) = self.get("OUT_DIR") else {
            fail!("outside a build script, name a folder to work in: .env(\"OUT_DIR\", folder)");
        };
        let folder = Path::new(&out).join("warpfold");
        files::create_folder(&folder)?;
        files::attempt(std::path::absolute(&folder), "find", &folder)
    }

    /// For what all of a user's projects can share. Where that cannot be written, the work folder.
    pub fn cache_folder(&self) -> Result<PathBuf> {
        let under = |name, rest| self.get(name).map(|root| Path::new(&root).join(rest));
        let chosen = under("WARPFOLD_CACHE_DIR", "rust")
            .or_else(|| under("XDG_CACHE_HOME", "warpfold/rust"))
            .or_else(|| under("HOME", ".cache/warpfold/rust"));
        match chosen.and_then(|folder| std::path::absolute(folder).ok()) {
            Some(folder) if files::TemporaryFolder::new_in(&folder).is_ok() => Ok(folder),
            _ => self.work_folder(),
        }
    }

    /// A name is looked for on the path, and anything with a slash is taken as it is. The result
    /// is absolute, since a tool may run in another folder.
    pub fn find_program(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        let name = name.as_ref();
        let places = if name.components().count() > 1 {
            vec![name.into()]
        } else {
            std::env::split_paths(&self.get("PATH")?).map(|folder| folder.join(name)).collect()
        };
        std::path::absolute(places.iter().find(|path| path.is_file())?).ok()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.envs(&self.0);
        command
    }
}

/// Only a build script's output goes to Cargo, and only a build script has both these variables.
fn tell_cargo(instruction: std::fmt::Arguments) {
    if ["OUT_DIR", "OPT_LEVEL"].iter().all(|name| std::env::var_os(name).is_some()) {
        println!("cargo::{instruction}");
    }
}

/// Runs a tool in order to `purpose`, and returns its output.
pub fn run(command: &mut Command, purpose: &str) -> Result<String> {
    let program = PathBuf::from(command.get_program());
    let done = files::attempt(command.output(), "run", &program)?;
    let [output, complaints] = [&done.stdout, &done.stderr].map(|t| String::from_utf8_lossy(t));
    if !done.status.success() {
        let (tool, status) = (program.file_name().unwrap_or_default().display(), done.status);
        let said = if complaints.is_empty() { output } else { complaints };
        fail!("{tool} could not {purpose} ({status}):\n{said}");
    }
    for line in complaints.lines() {
        tell_cargo(format_args!("warning={line}"));
    }
    Ok(output.into())
}
