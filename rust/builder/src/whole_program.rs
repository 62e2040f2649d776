//! Joins a crate with the bridge, and compiles a lone crate as one program.
//!
//! A linked call follows the ABI, and so saves registers to the stack, which is slow to read after
//! a grid's barrier has emptied the cache. Within one program ptxas fits each call to its caller.

use crate::environment::run;
use crate::error::Result;
use crate::files;
use crate::inline::{functions_in, inline_into, name_in};
use crate::toolkit::Toolkit;
use std::path::Path;

const DRIVERS_FUNCTIONS: [&str; 4] = ["__assertfail", "free", "malloc", "vprintf"];

/// ptxas would take any other missing variable for one that it should define.
pub fn can_resolve(symbol: &str) -> bool {
    // Those with a dot, and the tables of indirect calls, are ptxas's own.
    let prefixes = ["wf_", ".nv.", "__UDT", "__UFT"];
    DRIVERS_FUNCTIONS.contains(&symbol) || prefixes.iter().any(|start| symbol.starts_with(start))
}

/// One module of PTX, in which the collectives and the crate's operators are inlined.
pub fn join(bridge: &str, kernels: &str) -> String {
    let operators = functions_in(kernels);
    // The bridge comes first, and exports nothing. It must announce an operator that the kernels
    // define, and they must not declare again what it has.
    let first = with_imports(&bridge.replace("\n.visible .func", "\n.func"), |name, rest| {
        let linkage = if operators.contains_key(name) { ".visible" } else { ".extern" };
        format!("\n{linkage} .func{rest};")
    });
    let second = with_imports(&inline_into(kernels, bridge), |name, rest| {
        let is_known =
            bridge.contains(&format!(" {name}(")) || bridge.contains(&format!(" {name}\n"));
        if is_known { String::new() } else { format!("\n.extern .func{rest};") }
    });
    first + second.split_once(".address_size 64").map_or("", |(_, rest)| rest)
}

pub fn compile(toolkit: &Toolkit, ptx: &str, folder: &Path) -> Result<Vec<u8>> {
    let [source, cubin] = ["whole.ptx", "whole.cubin"].map(|name| folder.join(name));
    files::write(&source, ptx)?;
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
        edited += &edit(name_in(declaration), declaration);
        edited += after;
    }
    edited
}
