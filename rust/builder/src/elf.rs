//! The symbols of a cubin, which is a little-endian ELF64 file.

use crate::error::{Error, Result};
use std::collections::BTreeSet;
use std::ffi::CStr;

pub const MAGIC: &[u8] = b"\x7fELF";

/// Those that other objects can see.
#[derive(Default)]
pub struct Symbols {
    pub defined: BTreeSet<String>,
    pub undefined: BTreeSet<String>,
    pub has_kernel: bool,
}

impl Symbols {
    pub fn of(cubin: &[u8]) -> Result<Self> {
        read(cubin).ok_or(Error("the CUDA toolkit wrote a cubin that cannot be read".into()))
    }
}

/// The number in `size` bytes from `at`.
fn field(bytes: &[u8], at: usize, size: usize) -> Option<usize> {
    let digits = bytes.get(at..)?.get(..size)?;
    Some(digits.iter().rev().fold(0, |high, &digit| high << 8 | usize::from(digit)))
}

fn read(cubin: &[u8]) -> Option<Symbols> {
    const SYMBOL_TABLE: usize = 2;
    const LOCAL: u8 = 0;
    const IS_KERNEL: u8 = 0x10;
    let headers = cubin.get(field(cubin, 0x28, 8)?..)?;
    let sections: Vec<_> = headers.chunks_exact(64).take(field(cubin, 0x3c, 2)?).collect();
    let contents = |header| cubin.get(field(header, 0x18, 8)?..)?.get(..field(header, 0x20, 8)?);
    let table = sections.iter().find(|header| field(header, 4, 4) == Some(SYMBOL_TABLE))?;
    let names = contents(sections.get(field(table, 0x28, 4)?)?)?;

    let mut symbols = Symbols::default();
    for entry in contents(table)?.chunks_exact(24) {
        let (binding, flags, section) = (entry[4] >> 4, entry[5], field(entry, 6, 2)?);
        symbols.has_kernel |= section != 0 && flags & IS_KERNEL != 0;
        if binding == LOCAL {
            continue;
        }
        let name = CStr::from_bytes_until_nul(names.get(field(entry, 0, 4)?..)?).ok()?;
        let set = if section == 0 { &mut symbols.undefined } else { &mut symbols.defined };
        set.insert(name.to_string_lossy().into());
    }
    Some(symbols)
}
