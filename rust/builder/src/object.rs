//! An input, made ready for the linker.

use crate::architecture::Architecture;
use crate::elf::{self, Symbols};
use crate::environment::run;
use crate::error::{Result, fail};
use crate::files::{self, with_suffix};
use crate::toolkit::Toolkit;
use std::path::{Path, PathBuf};

const FATBIN_MAGIC: &[u8] = &0xba55_ed50_u32.to_le_bytes();

pub struct Object {
    /// What the caller named.
    pub origin: PathBuf,
    /// What the linker takes.
    pub path: PathBuf,
    pub symbols: Symbols,
}

impl Object {
    /// The tools go by a file's extension, so they get a numbered copy in `folder`.
    pub fn new(
        toolkit: &Toolkit,
        origin: &Path,
        contents: &[u8],
        folder: &Path,
        number: usize,
    ) -> Result<Self> {
        let name = origin.file_name().unwrap_or_default().to_string_lossy();
        let stem = &folder.join(format!("{number}-{name}"));
        let (path, symbols) = if contents.starts_with(elf::MAGIC) {
            from_binary(toolkit, origin, contents, with_suffix(stem, ".cubin"))?
        } else if contents.starts_with(FATBIN_MAGIC) {
            from_binary(toolkit, origin, contents, with_suffix(stem, ".fatbin"))?
        } else {
            from_ptx(toolkit, origin, contents, stem)?
        };
        Ok(Self { origin: origin.into(), path, symbols })
    }
}

fn from_ptx(
    toolkit: &Toolkit,
    origin: &Path,
    contents: &[u8],
    stem: &Path,
) -> Result<(PathBuf, Symbols)> {
    let (origin, wanted) = (origin.display(), toolkit.architecture);
    let text = String::from_utf8_lossy(contents);
    let Some(target) = target_of(&text) else {
        fail!("{origin} is not a cubin, a fatbin, or PTX with a .target");
    };
    if target.number > wanted.number {
        fail!("{origin} is PTX for {target}, which is newer than the build's {wanted}");
    }
    // NVRTC ends its PTX with a NUL, and editors start it with a byte order mark.
    let (source, cubin) = (with_suffix(stem, ".ptx"), with_suffix(stem, ".cubin"));
    files::write(&source, text.trim_matches(['\0', '\u{feff}']))?;
    let mut ptxas = toolkit.ptxas();
    run(ptxas.arg("-c").arg(source).arg("-o").arg(&cubin), &format!("compile {origin}"))?;
    let symbols = Symbols::of(&files::read(&cubin)?)?;
    Ok((cubin, symbols))
}

fn target_of(ptx: &str) -> Option<Architecture> {
    let mut rest = ptx;
    let mut follows_target = false;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',' || c == '\u{feff}');
        if let Some(comment) = rest.strip_prefix("//") {
            rest = comment.split_once('\n')?.1;
        } else if let Some(comment) = rest.strip_prefix("/*") {
            rest = comment.split_once("*/")?.1;
        } else {
            let end = rest.find(|c: char| c.is_whitespace() || c == ',' || c == '/');
            let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
            match Architecture::parse(&word.replace("compute_", "sm_")) {
                Ok(target) if follows_target => return Some(target),
                _ if word.is_empty() => return None,
                _ => (follows_target, rest) = (follows_target || word == ".target", after),
            }
        }
    }
}

/// How long a cubin or a fatbin is by its header, if it has all of that.
fn stated_length(binary: &[u8]) -> Option<u128> {
    let number = |at: usize, bytes: usize| {
        Some(binary.get(at..at + bytes)?.iter().rfold(0, |high, &low| high << 8 | u128::from(low)))
    };
    if binary.starts_with(FATBIN_MAGIC) {
        return Some(number(6, 2)? + number(8, 8)?);
    }
    let segments_end = number(0x20, 8)? + number(0x36, 2)? * number(0x38, 2)?;
    let sections_end = number(0x28, 8)? + number(0x3a, 2)? * number(0x3c, 2)?;
    Some(segments_end.max(sections_end))
}

/// nvlink passes in silence over code that is not relocatable, and over a fatbin with nothing for
/// the architecture. So each input is first linked alone, to see what is taken from it.
fn from_binary(
    toolkit: &Toolkit,
    origin: &Path,
    contents: &[u8],
    copy: PathBuf,
) -> Result<(PathBuf, Symbols)> {
    let (origin, wanted) = (origin.display(), toolkit.architecture);
    // nvlink reads past the end of such a file, and may never stop.
    if stated_length(contents).is_none_or(|stated| stated > contents.len() as u128) {
        fail!("{origin} is truncated: it ends after {} bytes", contents.len());
    }
    files::write(&copy, contents)?;
    let taken = with_suffix(&copy, ".taken.cubin");
    let mut nvlink = toolkit.nvlink();
    nvlink.args(["--relocatable-link", "--suppress-arch-warning"]).arg(&copy).arg("-o").arg(&taken);
    run(&mut nvlink, &format!("use {origin} for {wanted}"))?;
    let symbols = Symbols::of(&files::read(&taken)?)?;
    if symbols.defined.is_empty() && !symbols.has_kernel {
        fail!(
            "{origin} has no relocatable code for {wanted}; compile it with -arch={wanted} -rdc=true"
        );
    }
    Ok((copy, symbols))
}
