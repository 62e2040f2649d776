//! Compiles those functions of the C++ bridge that the inputs call.

use crate::environment::{Environment, run};
use crate::error::{Error, Result, fail};
use crate::files::{self, TemporaryFolder};
use crate::toolkit::Toolkit;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

const FIRST_LINE: &str = "#include <warpfold/bridge.hpp>\n";
const HEADER_FOLDERS: [&str; 2] = ["include", "bridge"];
const SOURCE: &str = "bridge.cu";
const OUTPUT: &str = "bridge.ptx";

/// PTX that defines the bridge's symbols among `missing`, if there are any. Each comes with
/// an input that uses it. The rest are left to the linker, which knows what the driver defines.
pub fn compile(
    environment: &Environment,
    toolkit: &Toolkit,
    missing: &BTreeMap<&str, &Path>,
    work: &Path,
) -> Result<Option<String>> {
    let symbols: Vec<_> =
        missing.keys().copied().filter(|name| is_spelled_like_ours(name)).collect();
    if symbols.is_empty() {
        return Ok(None);
    }
    let lines = symbols.iter().map(|name| format!("WF_BRIDGE({})\n", name[3..].replace('_', ", ")));
    let source = FIRST_LINE.to_owned() + &lines.collect::<String>();

    let mut nvcc = toolkit.nvcc();
    nvcc.args(["-std=c++17", "-rdc=true", "-ptx"]);
    let (root, mut headers) = (checkout()?, BTreeMap::new());
    for name in HEADER_FOLDERS {
        environment.watch(&root.join(name));
        read_all_under(&root.join(name), &mut headers)?;
        nvcc.args(["-I", name]);
    }
    let arguments: Vec<_> = nvcc.get_args().collect();
    let key = files::key((&source, arguments, toolkit.ask_nvcc("--version")?, headers));
    let cached = work.join(format!("bridge-{key}.ptx"));
    if cached.exists() {
        return files::read_text(&cached).map(Some);
    }

    // nvcc passes paths through a shell and splits them at commas, so it gets only bare names.
    // It would make the source's absolute, and so reads that from its input.
    let folder = TemporaryFolder::new_in(work)?;
    for name in HEADER_FOLDERS {
        files::link(&root.join(name), &folder.path().join(name))?;
    }
    let input = folder.path().join(SOURCE);
    files::write(&input, format!("#line 1 \"{SOURCE}\"\n{source}"))?;
    nvcc.stdin(files::attempt(File::open(&input), "read", &input)?);
    nvcc.current_dir(folder.path()).args(["-x", "cu", "-", "-o", OUTPUT]);
    if let Err(Error(said)) = run(&mut nvcc, "compile the bridge") {
        let mut message = String::new();
        for (line, symbol) in (2..).zip(symbols) {
            if blames_line(&said, line) {
                let user = missing[symbol].display();
                message += &format!("{user} uses {symbol}, which the bridge cannot define\n");
            }
        }
        return Err(Error(message + &said));
    }
    files::publish(&folder.path().join(OUTPUT), &cached)?;
    files::read_text(&cached).map(Some)
}

fn is_spelled_like_ours(symbol: &str) -> bool {
    let is_field =
        |field: &str| !field.is_empty() && field.bytes().all(|c| c.is_ascii_alphanumeric());
    symbol.strip_prefix("wf_").is_some_and(|fields| fields.split('_').all(is_field))
}

/// In the words of nvcc's front end, of its notes on templates, or of the preprocessor.
fn blames_line(said: &str, line: u32) -> bool {
    [format!("{SOURCE}({line})"), format!("line {line} of {SOURCE}"), format!("{SOURCE}:{line}:")]
        .iter()
        .any(|place| said.contains(place))
}

fn checkout() -> Result<&'static Path> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap_or(Path::new("/"));
    if !root.join("bridge/warpfold/bridge.hpp").is_file() {
        fail!(
            "warpfold's C++ headers are not in {}; depend on warpfold-build by git, or by its path \
             in a whole checkout",
            root.display()
        );
    }
    Ok(root)
}

fn read_all_under(folder: &Path, contents: &mut BTreeMap<PathBuf, Vec<u8>>) -> Result<()> {
    for entry in files::attempt(folder.read_dir(), "list", folder)? {
        let path = files::attempt(entry, "list", folder)?.path();
        if path.is_dir() {
            read_all_under(&path, contents)?;
        } else if path.extension().is_some_and(|extension| extension == "hpp") {
            contents.insert(path.clone(), files::read(&path)?);
        }
    }
    Ok(())
}
