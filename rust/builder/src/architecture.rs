use crate::error::{Result, fail};
use std::fmt;
use std::process::Command;

/// A name such as `sm_90` or `sm_90a`.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Architecture {
    pub name: String,
    pub number: u32,
}

impl Architecture {
    pub fn parse(name: &str) -> Result<Self> {
        let digits = name.strip_suffix(['a', 'f']).unwrap_or(name).strip_prefix("sm_");
        match digits.filter(|digits| !digits.starts_with(['+', '0'])).map(str::parse) {
            Some(Ok(number)) => Ok(Self { name: name.into(), number }),
            _ => fail!("'{name}' is not an architecture such as sm_90"),
        }
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)
    }
}

/// The architecture of this machine's first GPU, such as `"sm_90"`, if `nvidia-smi` lists one.
pub fn native_architecture() -> Option<String> {
    let query = ["--query-gpu=compute_cap", "--format=csv,noheader"];
    let listed = Command::new("nvidia-smi").args(query).output().ok()?.stdout;
    let first = String::from_utf8(listed).ok()?.lines().next()?.trim().replace('.', "");
    Some(Architecture::parse(&format!("sm_{first}")).ok()?.name)
}
