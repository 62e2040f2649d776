//! Inlines calls in PTX, which ptxas does not do. rustc's LLVM is too new for NVIDIA's link-time
//! optimiser, so PTX is the first form that a crate and the bridge have in common.
//!
//! PTX has nested scopes, so a body keeps its registers' names.

use crate::passed::{PassedWords, sizes_declared_in};
use crate::prologue::split_prologue;
use std::collections::BTreeMap;

/// LLVM puts each call in a scope of its own, with the variables that it passes.
const CALL_STARTS: &str = "{ // callseq";
const CALL_ENDS: &str = "} // callseq";

pub struct Function<'a> {
    declaration: &'a str,
    prologue: String,
    /// With its braces.
    body: String,
}

pub type Functions<'a> = BTreeMap<&'a str, Function<'a>>;

/// The collectives or the operators that a module exports.
pub fn functions_in(ptx: &str) -> Functions<'_> {
    let definitions = ptx.split("\n.visible .func").skip(1).filter_map(|function| {
        let (declaration, rest) = function.split_at(function.find(['{', ';'])?);
        let name = Some(name_in(declaration)).filter(|name| name.starts_with("wf_"))?;
        let (prologue, body) = split_prologue(name, leading_scope(rest)?);
        Some((name, Function { declaration, prologue, body }))
    });
    definitions.collect()
}

/// The name in a function's declaration, which goes as far as its parameters.
pub fn name_in(declaration: &str) -> &str {
    let before_parameters = declaration.rsplit_once('(').map_or("", |(before, _)| before);
    before_parameters.split_whitespace().last().unwrap_or("")
}

fn leading_scope(text: &str) -> Option<&str> {
    let mut depth = 0;
    let end = text.bytes().position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0
    })?;
    text.starts_with('{').then(|| &text[..=end])
}

/// Replaces the direct calls of the bridge's functions with their bodies, and then those of the
/// crate's own operators.
pub fn inline_into(kernels: &str, bridge: &str) -> String {
    // What an operator calls might not be declared yet where it would be inlined.
    let mut operators = functions_in(kernels);
    operators.retain(|_, operator| !operator.body.contains(CALL_STARTS));
    inline_in_module(&inline_in_module(kernels, &functions_in(bridge)), &operators)
}

fn inline_in_module(mut ptx: &str, callees: &Functions) -> String {
    let mut inlined = String::new();
    while let Some(start) = ptx.find("\n{").map(|at| at + 1)
        && let Some(body) = leading_scope(&ptx[start..])
    {
        inlined += &(ptx[..start].to_owned() + &inline_in_body(body, callees));
        ptx = &ptx[start + body.len()..];
    }
    inlined + ptx
}

fn inline_in_body(body: &str, callees: &Functions) -> String {
    let mut parts = body[1..].split(CALL_STARTS);
    let mut inlined = parts.next().unwrap_or_default().to_owned();
    let mut prologues = BTreeMap::new();
    for (site, part) in parts.enumerate() {
        inlined += CALL_STARTS;
        if let Some((name, text)) = inline_call(part, callees, site) {
            prologues.insert(name, callees[name].prologue.as_str());
            inlined += &text;
        } else {
            inlined += part;
        }
    }
    format!("{{\n{}{inlined}", prologues.into_values().collect::<String>())
}

/// `text` starts inside a call's scope. A call that does not match its function stays, for ptxas to
/// refuse. So does one of a function that takes a parameter's address.
fn inline_call<'a>(text: &str, callees: &Functions<'a>, site: usize) -> Option<(&'a str, String)> {
    let (scope, following) = text.split_once(CALL_ENDS)?;
    let (before, rest) = scope.split_once('\n')?.1.split_once("\tcall.uni")?;
    let (operands, after) = rest.split_once(';')?;
    let (name, callee) =
        operands.split([',', ' ', '\t', '\n']).find_map(|word| callees.get_key_value(word))?;

    let inner_argument = format!("{name}_param_");
    let (outer, inner) = (["param", "retval"], [inner_argument.as_str(), "func_retval"]);
    if sizes_declared_in(before, outer) != sizes_declared_in(callee.declaration, inner) {
        return None;
    }
    let own = format!("{name}_at{site}");
    let mut words = PassedWords::new(&own);
    let [before, after] = [before, after].map(|ptx| words.replace_accesses(ptx, outer));
    let body = words.replace_accesses(&callee.body, inner);
    if inner.iter().any(|variable| body.contains(variable)) {
        return None;
    }
    let body =
        body.replace("$L__", &format!("$L__{own}_")).replace("\tret;", &format!("\tbra {own};"));
    let registers = words.declarations();
    Some((name, format!("\n{registers}{before}{body}{own}:{after}{CALL_ENDS}{following}")))
}
