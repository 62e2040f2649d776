//! PTX, cubins and fatbins as inputs.

use crate::{Folder, assert_refused, builder, has_code, nvcc};
use std::path::{Path, PathBuf};
use std::process::Command;
use warpfold_build::Error;

const BY_HAND: &str = include_str!("warp_sum.ptx");
const SUM: &str = "wf_warp32_reduce_plus_f32";
const HEADER: &str = ".version 7.0\n.target sm_75\n.address_size 64\n";

fn build(file: impl Into<PathBuf>) -> Result<Vec<u8>, Error> {
    builder("sm_90").file(file).build()
}

/// The result's name has no extension, since its contents must tell what it is.
fn compile(ptx: &Path, options: &str) -> PathBuf {
    let output = ptx.with_file_name(options.replace([' ', '=', ','], "_"));
    let mut command = Command::new(nvcc());
    assert!(
        command
            .args(options.split(' '))
            .arg(ptx)
            .arg("-o")
            .arg(&output)
            .status()
            .unwrap()
            .success()
    );
    output
}

fn defining(function: &str) -> String {
    format!(
        "{HEADER}.visible .func (.param .b32 y) {function}(.param .b32 x) {{ st.param.b32 [y], 1; ret; }}"
    )
}

#[test]
fn hand_written_ptx_gets_only_the_functions_that_it_calls() {
    let folder = Folder::new("by hand");
    let cubin = build(folder.write("plain.ptx", BY_HAND)).unwrap();
    assert!(has_code(&cubin, "warp_sum") && has_code(&cubin, SUM));
    assert!(!has_code(&cubin, "wf_block_reduce_plus_f32"));

    let untidy = format!("\u{feff}{}\0", BY_HAND.replace('\n', "\r\n"));
    assert!(has_code(&build(folder.write("-ünt idy", untidy)).unwrap(), SUM));
}

#[test]
fn cubins_and_fatbins_are_linked() {
    let ptx = Folder::new("binaries").write("kernel.ptx", BY_HAND);
    for options in [
        "-cubin -rdc=true -arch=sm_90",
        "-fatbin -rdc=true -gencode=arch=compute_90,code=sm_90",
        "-fatbin -rdc=true -gencode=arch=compute_80,code=compute_80",
        "-fatbin -rdc=true -arch=compute_80 -code=sm_80,sm_90 -Xfatbin=-compress-all",
    ] {
        let cubin = build(compile(&ptx, options)).unwrap();
        assert!(has_code(&cubin, "warp_sum") && has_code(&cubin, SUM), "{options}");
    }
}

#[test]
fn inputs_of_one_name_and_several_kinds_resolve_each_other() {
    let folder = Folder::new("several");
    let caller = BY_HAND.replace("warp_sum", "second").replace(SUM, "wf_of_my_own");
    let callee = folder.write("c/kernel.ptx", defining("wf_of_my_own"));
    let cubin = builder("sm_90")
        .file(folder.write("a/kernel.ptx", BY_HAND))
        .file(folder.write("b/kernel.ptx", caller))
        .file(compile(&callee, "-fatbin -rdc=true -arch=sm_90"))
        .build()
        .unwrap();
    assert!(["warp_sum", SUM, "second", "wf_of_my_own"].iter().all(|name| has_code(&cubin, name)));
}

#[test]
fn the_limit_on_registers_reaches_ptx_alone_and_in_a_fatbin() {
    let loads = (0..60).map(|i| format!("ld.volatile.global.b32 r{i}, [x];"));
    let stores = (0..60).map(|i| format!("st.volatile.global.b32 [x], r{i};"));
    let body: String = loads.chain(stores).collect();
    let kernel = format!(".global .b32 x;\n.visible .entry many() {{ .reg .b32 r<60>; {body} }}");
    let ptx = Folder::new("registers").write("many.ptx", HEADER.to_owned() + &kernel);
    for input in [compile(&ptx, "-fatbin -rdc=true -arch=compute_80 -code=compute_80"), ptx] {
        let [spilling, free] = [24, 255]
            .map(|limit| builder("sm_90").file(&input).max_registers(limit).build().unwrap().len());
        assert!(spilling > free + 500, "{}", input.display());
    }
}

#[test]
fn ptx_for_a_newer_architecture_is_named() {
    let ptx = Folder::new("newer").write("new.ptx", BY_HAND);
    assert_refused(builder("sm_75").file(ptx).build(), &["new.ptx is PTX for sm_80", "sm_75"]);
}

/// nvlink itself would leave most of these out, and succeed.
#[test]
fn binaries_that_cannot_be_linked_are_named() {
    let folder = Folder::new("unfit");
    let ptx = folder.write("empty.ptx", format!("{HEADER}.visible .entry empty() {{ ret; }}"));
    let other = folder.write("other.ptx", BY_HAND);
    for (options, cause) in [
        ("-cubin -arch=sm_90", "-rdc=true"),
        ("-fatbin -gencode=arch=compute_90,code=sm_90", "-rdc=true"),
        ("-fatbin -rdc=true -gencode=arch=compute_80,code=sm_80", "no relocatable code for sm_90"),
        ("-cubin -rdc=true -arch=sm_80", "for sm_90"),
    ] {
        let unfit = compile(&ptx, options);
        let outcome = builder("sm_90").file(&other).file(&unfit).build();
        assert_refused(outcome, &[unfit.to_str().unwrap(), cause]);
    }
}

#[test]
fn unresolved_symbols_are_named() {
    let folder = Folder::new("unresolved");
    for symbol in ["my_helper", "wf_$odd", "wf_warp32_reduce_plus_f33", "wf_warp32_shuffle"] {
        let outcome = build(folder.write("caller.ptx", BY_HAND.replace(SUM, symbol)));
        let is_for_bridge = symbol.starts_with("wf_warp");
        let cause = format!("caller.ptx uses {symbol}, which the bridge cannot define");
        assert_refused(outcome, &[symbol, if is_for_bridge { &cause } else { "caller.ptx" }]);
    }
}

#[test]
fn a_wrong_signature_and_a_second_definition_are_named() {
    let folder = Folder::new("clashes");
    let wide = BY_HAND.replace(".param .b32 total", ".param .b64 total");
    assert_refused(build(folder.write("wide.ptx", wide)), &[SUM]);
    let ptx = folder.write("twice.ptx", BY_HAND);
    assert_refused(builder("sm_90").file(&ptx).file(&ptx).build(), &["warp_sum", "twice.ptx"]);
}

#[test]
fn missing_and_broken_files_are_named() {
    let folder = Folder::new("broken");
    assert_refused(build(folder.0.join("absent.ptx")), &["could not read", "absent.ptx"]);
    assert_refused(build(&folder.0), &["could not read"]);
    assert_refused(build(folder.write("empty", "")), &["empty is not a cubin, a fatbin, or PTX"]);
    assert_refused(build(folder.write("typo", BY_HAND.replace("mad.", "mud."))), &["typo", "mud"]);
    assert_refused(
        build(folder.write("library", defining("f"))),
        &["none of the inputs has a kernel"],
    );

    let ptx = folder.write("whole.ptx", BY_HAND);
    for options in ["-cubin -rdc=true -arch=sm_90", "-fatbin -rdc=true -arch=sm_90"] {
        let whole = std::fs::read(compile(&ptx, options)).unwrap();
        for length in [4, 20, 100, whole.len() / 2, whole.len() - 1] {
            let cut = folder.write("cut-short", &whole[..length]);
            assert_refused(build(cut), &["cut-short is truncated"]);
        }
    }
}
