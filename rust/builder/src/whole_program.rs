//! Compiles a lone crate and the bridge as one program.
//!
//! A linked call follows the ABI, and so saves registers to the stack, which is slow to read after
//! a grid's barrier has emptied the cache. Within one program ptxas fits each call to its caller.

use crate::environment::run;
use crate::error::Result;
use crate::files;
use crate::toolkit::Toolkit;
use std::path::Path;

const DRIVERS_FUNCTIONS: [&str; 4] = ["__assertfail", "free", "malloc", "vprintf"];

/// ptxas would take any other missing variable for one that it should define.
pub fn can_resolve(symbol: &str) -> bool {
    // Those with a dot, and the tables of indirect calls, are ptxas's own.
    let prefixes = ["wf_", ".nv.", "__UDT", "__UFT"];
    DRIVERS_FUNCTIONS.contains(&symbol) || prefixes.iter().any(|start| symbol.starts_with(start))
}

pub fn compile(toolkit: &Toolkit, bridge: &str, kernels: &str, folder: &Path) -> Result<Vec<u8>> {
    // The bridge comes first, and exports nothing. It must announce an operator that the kernels
    // define, and they must not declare again what it has.
    let first = with_imports(&bridge.replace("\n.visible .func", "\n.func"), |name, rest| {
        let linkage = if DRIVERS_FUNCTIONS.contains(&name) { ".extern" } else { ".visible" };
        format!("\n{linkage} .func{rest};")
    });
    let second = with_imports(kernels, |name, rest| {
        let is_known =
            bridge.contains(&format!(" {name}(")) || bridge.contains(&format!(" {name}\n"));
        if is_known { String::new() } else { format!("\n.extern .func{rest};") }
    });
    let without_header = second.split_once(".address_size 64").map_or("", |(_, rest)| rest);

    let [source, cubin] = ["whole.ptx", "whole.cubin"].map(|name| folder.join(name));
    files::write(&source, first + without_header)?;
    let purpose = "compile the kernels and the bridge as one program";
    run(toolkit.ptxas().arg(source).arg("-o").arg(&cubin), purpose)?;
    files::read(&cubin)
}

/// Replaces each `.extern .func` that LLVM wrote. `edit` gets its name, and the text up to its `;`.
fn with_imports(ptx: &str, edit: impl Fn(&str, &str) -> String) -> String {
    let mut parts = ptx.split("\n.extern .func");
    let mut edited = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (declaration, after) = part.split_once(';').unwrap_or((part, ""));
        let before_parameters = declaration.rsplit_once('(').map_or("", |(before, _)| before);
        edited += &edit(before_parameters.split_whitespace().last().unwrap_or(""), declaration);
        edited += after;
    }
    edited
}
