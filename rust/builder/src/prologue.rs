//! Takes from a function what it works out from the thread's position alone, such as a rank or an
//! address in shared memory. ptxas would do that again in each inlined copy.

use std::collections::BTreeMap;

const PURE: [&str; 12] =
    ["add", "and", "bfe", "bfi", "mad", "max", "min", "mov", "mul", "or", "shl", "shr"];
const POSITIONS: [&str; 4] = ["%tid", "%ntid", "%ctaid", "%nctaid"];

/// Returns instructions that a caller can run once, at its start, and the body without them. They
/// come only from before the first branch, since each result holds a register from then on.
pub fn split_prologue(name: &str, body: &str) -> (String, String) {
    let mut writes = BTreeMap::new();
    for register in body.split(';').flat_map(registers_written_by) {
        *writes.entry(register).or_insert(0) += 1;
    }
    let (mut prologue, mut rest, mut moved) = (String::new(), String::new(), Vec::new());
    let mut has_branched = false;
    for line in body.split_inclusive('\n') {
        has_branched |= line.contains("$L__");
        let is_known = |source: &str| moved.contains(&source) || POSITIONS.contains(&source);
        let result =
            result_of(line, is_known).filter(|it| !has_branched && writes.get(it) == Some(&1));
        if let Some(register) = result {
            prologue += &format!("\t.reg .b32 {register};\n{line}");
            moved.push(register);
        } else {
            rest += line;
        }
    }
    let rename = |ptx: &str| -> String {
        let mut parts = ptx.split('%');
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |renamed, part| {
            let is_moved = moved.iter().any(|register| register[1..] == *leading_word(part));
            renamed + "%" + &if is_moved { format!("{name}_{part}") } else { part.to_owned() }
        })
    };
    (rename(&prologue), rename(&rest))
}

fn leading_word(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or(text)
}

fn registers_in(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('%').map(|(at, _)| &text[at..=at + leading_word(&text[at + 1..]).len()])
}

/// Those of the first operand, unless it is an address. It may name too many.
fn registers_written_by(statement: &str) -> impl Iterator<Item = &str> {
    let first = statement.split(',').next().unwrap_or(statement);
    let is_vector = first.contains('{');
    registers_in(if is_vector { statement } else { first.split('[').next().unwrap_or(first) })
}

/// The register that a line writes, if it is pure arithmetic on known 32-bit integers.
fn result_of(line: &str, is_known: impl Fn(&str) -> bool) -> Option<&str> {
    let (instruction, operands) = line.trim().split_once(char::is_whitespace)?;
    let is_pure = PURE.contains(&leading_word(instruction))
        && [".u32", ".s32", ".b32"].iter().any(|kind| instruction.ends_with(kind))
        && !instruction.contains(".wide")
        && !instruction.contains(".cc")
        && operands.matches([';', '{', '}']).count() == 1;
    let (result, sources) = operands.split_once(',')?;
    let result = result.trim();
    (is_pure && result.starts_with("%r") && registers_in(sources).all(is_known)).then_some(result)
}
