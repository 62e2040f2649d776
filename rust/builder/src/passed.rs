//! Keeps the arguments and the result of an inlined call in registers.
//!
//! Two compilers store and load a struct in pieces of different sizes, so they meet in 32-bit words.

use std::collections::{BTreeMap, BTreeSet};

/// How one side of a call begins the names of the arguments and of the result.
pub type Prefixes<'a> = [&'a str; 2];

/// A name for a variable that is the same on both sides.
fn common_name(variable: &str, prefixes: Prefixes) -> Option<String> {
    let mut roles = prefixes.into_iter().zip(["argument", "result"]);
    roles.find_map(|(prefix, role)| Some(role.to_owned() + variable.strip_prefix(prefix)?))
}

/// Of a type such as `u16`.
fn bytes_in(kind: &str) -> Option<usize> {
    Some(kind.get(1..)?.parse::<usize>().ok()? / 8)
}

/// The bytes of each variable, declared as in `.param .align 4 .b8 param0[16]`.
pub fn sizes_declared_in(ptx: &str, prefixes: Prefixes) -> BTreeMap<String, usize> {
    let declarations = ptx.split(['\n', '(', ')', ',', ';']).filter_map(|declaration| {
        let mut words = declaration.trim().strip_prefix(".param")?.split_whitespace().rev();
        let (variable, kind) = (words.next()?, words.next()?);
        let (name, count) =
            variable.trim_end_matches(']').split_once('[').unwrap_or((variable, "1"));
        Some((common_name(name, prefixes)?, bytes_in(&kind[1..])? * count.parse::<usize>().ok()?))
    });
    declarations.collect()
}

pub struct PassedWords<'a> {
    call: &'a str,
    registers: BTreeSet<String>,
}

impl<'a> PassedWords<'a> {
    pub fn new(call: &'a str) -> Self {
        Self { call, registers: BTreeSet::new() }
    }

    /// A register that is only partly written would otherwise stay live round a loop.
    pub fn declarations(&self) -> String {
        self.registers
            .iter()
            .map(|word| format!(".reg .b32 {word}; mov.b32 {word}, 0;\n"))
            .collect()
    }

    pub fn replace_accesses(&mut self, ptx: &str, prefixes: Prefixes) -> String {
        let replace = |line| self.access(line, prefixes).unwrap_or_else(|| line.to_owned()) + "\n";
        ptx.lines().map(replace).collect()
    }

    /// For a line such as `ld.param.v2.f32 {%f1, %f2}, [param0+8];`.
    fn access(&mut self, line: &str, prefixes: Prefixes) -> Option<String> {
        let (instruction, operands) = line.trim().split_once(char::is_whitespace)?;
        let (direction, shape) = instruction.split_once(".param.")?;
        let kind = shape.rsplit('.').next()?;
        let (loaded, rest) = operands.split_once('[')?;
        let (address, stored) = rest.split_once(']')?;
        let (variable, offset) = address.split_once('+').unwrap_or((address, "0"));
        let variable = format!("%{}_{}", self.call, common_name(variable, prefixes)?);
        let (offset, bytes) = (offset.parse::<usize>().ok()?, bytes_in(kind)?);

        let values = [loaded, stored].concat();
        let values = values.split(['{', '}', ',', ';', ' ', '\t']).filter(|it| !it.is_empty());
        let mut moves = String::new();
        for (value, at) in values.zip((offset..).step_by(bytes)).filter(|(it, _)| *it != "_") {
            let words: Vec<_> =
                (at / 4..(at + bytes).div_ceil(4)).map(|i| format!("{variable}_{i}")).collect();
            let piece = Piece { words: words.join(", "), first_bit: at % 4 * 8, bits: bytes * 8 };
            moves += &match direction {
                "ld" => piece.load(value, kind.starts_with('s')),
                _ => piece.store(value),
            };
            self.registers.extend(words);
        }
        Some(moves)
    }
}

/// Part of a word, or one or two whole ones.
struct Piece {
    words: String,
    first_bit: usize,
    bits: usize,
}

/// Such a register may be wider than what is loaded or stored, and `cvt` has the same rules for it.
fn is_integer_register(value: &str) -> bool {
    value.starts_with("%r")
}

impl Piece {
    fn load(&self, value: &str, is_signed: bool) -> String {
        let Self { words, first_bit, bits } = self;
        let sign = if is_signed { 's' } else { 'u' };
        match bits {
            64 => format!("mov.b64 {value}, {{{words}}};"),
            _ if is_integer_register(value) => format!(
                "{{ .reg .b32 piece; shr.b32 piece, {words}, {first_bit}; \
                 cvt.{sign}{bits}.{sign}32 {value}, piece; }}"
            ),
            _ => format!("mov.b{bits} {value}, {words};"),
        }
    }

    fn store(&self, value: &str) -> String {
        let Self { words, first_bit, bits } = self;
        let get = match bits {
            64 => format!(".reg .b64 piece; mov.b64 piece, {value};"),
            _ if is_integer_register(value) => {
                format!(".reg .b32 piece; cvt.u32.u{bits} piece, {value};")
            }
            _ => format!(".reg .b32 piece; mov.b32 piece, {value};"),
        };
        match bits {
            64 => format!("{{ {get} mov.b64 {{{words}}}, piece; }}"),
            32 => format!("{{ {get} mov.b32 {words}, piece; }}"),
            _ => format!("{{ {get} bfi.b32 {words}, piece, {words}, {first_bit}, {bits}; }}"),
        }
    }
}
