//! Files and folders, with errors that name them.

use crate::error::{Error, Result};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{fs, io};

pub fn attempt<T>(outcome: io::Result<T>, verb: &str, path: &Path) -> Result<T> {
    outcome.map_err(|cause| Error(format!("could not {verb} {}: {cause}", path.display())))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    attempt(fs::read(path), "read", path)
}

pub fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&read(path)?).into())
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    attempt(fs::write(path, contents), "write", path)
}

pub fn create_folder(path: &Path) -> Result<()> {
    attempt(fs::create_dir_all(path), "create", path)
}

pub fn link(original: &Path, path: &Path) -> Result<()> {
    attempt(std::os::unix::fs::symlink(original, path), "create", path)
}

/// Gives finished work its name, all at once.
pub fn publish(finished: &Path, path: &Path) -> Result<()> {
    attempt(fs::rename(finished, path), "create", path)
}

/// Unlike `Path::with_extension`, it keeps the extension that is there.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut text = path.as_os_str().to_owned();
    text.push(suffix);
    text.into()
}

/// A part of a file's name that stands for all that the file was made from.
pub fn key(sources: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    sources.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// A folder that is no other thread's or process's, and goes when this is dropped.
pub struct TemporaryFolder(PathBuf);

impl TemporaryFolder {
    pub fn new_in(parent: &Path) -> Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        create_folder(parent)?;
        loop {
            let number = COUNT.fetch_add(1, Ordering::Relaxed);
            let path = parent.join(format!("tmp-{}-{number}", std::process::id()));
            match fs::create_dir(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
                outcome => return attempt(outcome, "create", &path).map(|()| Self(path)),
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
