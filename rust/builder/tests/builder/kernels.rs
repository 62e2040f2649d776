//! Crates of kernels: the two miscompilations, and what is refused.

use crate::{Folder, HARD_CASES, assert_refused, builder, has_code, manifest};
use std::path::PathBuf;
use std::process::Command;
use warpfold_build::{Builder, Error};

/// From 1.96 on, rustc itself marks calls as convergent.
fn needed_flags() -> &'static [&'static str] {
    let version = Command::new("rustc").arg("--version").output().unwrap().stdout;
    let flags = &["JumpThreading", "force-attribute=convergent"];
    if version.starts_with(b"rustc 1.95.") { flags } else { &flags[..1] }
}

/// The lines of one kernel's PTX.
fn lines_of<'a>(kernel: &str, ptx: &'a str) -> Vec<&'a str> {
    let body = ptx.split_once(&format!(".entry {kernel}(")).unwrap().1;
    body.lines().take_while(|&line| line != "}").map(str::trim).collect()
}

fn block_sums(ptx: &str) -> usize {
    let lines = lines_of("sum_between_branches", ptx);
    lines.iter().filter(|line| line.contains("wf_block_reduce_plus_f32")).count()
}

/// The loads from memory before a kernel's first grid sync, and after its last.
fn loads_around_syncs(kernel: &str, ptx: &str) -> [usize; 2] {
    let lines = lines_of(kernel, ptx);
    let parts: Vec<_> = lines.split(|line| line.contains("wf_grid_sync")).collect();
    let is_load = |line: &&&str| line.starts_with("ld.") && !line.starts_with("ld.param");
    [parts[0], parts[parts.len() - 1]].map(|part| part.iter().filter(is_load).count())
}

/// A builder whose rustc drops the option that has `flag` in it when it compiles `source`. It works
/// apart, since Cargo does not know that the flag has gone.
fn without_flag(flag: &str, source: &str) -> Builder {
    let folder = Folder::new(&format!("no {flag} for {source}").replace(['=', '/', '.'], " "));
    let script = format!(
        r#"for word; do [[ $* == *{source}* && $word == -*{flag} ]] || kept+=("$word"); done
           exec rustc "${{kept[@]}}""#
    );
    builder("sm_90").env("RUSTC", folder.script("rustc", &script)).env("OUT_DIR", &folder.0).clone()
}

fn crate_with(name: &str, code: &str) -> PathBuf {
    let folder = Folder::new(name);
    folder.write("Cargo.toml", manifest("some-kernels", ""));
    let source = format!("#![no_std]\n#![allow(unused)]\n{code}\nuse warpfold_device::*;");
    folder.write("src/lib.rs", source);
    folder.0
}

/// Within one program, ptxas gives a kernel its own copy of each function that it still calls.
fn calls_the_bridge(cubin: &[u8], kernel: &str) -> bool {
    let copy = format!("${kernel}$wf_");
    cubin.windows(copy.len()).any(|at| at == copy.as_bytes())
}

fn compile(name: &str, code: &str) -> Result<String, Error> {
    builder("sm_90").compile_to_ptx(crate_with(name, code))
}

#[test]
fn a_sum_between_two_branches_has_one_barrier() {
    let mut builder = builder("sm_90");
    builder.env("RUSTFLAGS", "-Zmir-enable-passes=+JumpThreading");
    builder.env("CARGO_PROFILE_RELEASE_LTO", "off");
    assert_eq!(block_sums(&builder.compile_to_ptx(HARD_CASES).unwrap()), 1);
}

#[test]
fn without_either_flag_it_has_one_in_each_branch() {
    for flag in needed_flags() {
        let ptx = without_flag(flag, "hard_cases/src").compile_to_ptx(HARD_CASES).unwrap();
        assert_eq!(block_sums(&ptx), 2, "without {flag}");
    }
}

#[test]
fn a_rustc_that_ignores_either_flag_is_refused() {
    for flag in needed_flags() {
        let outcome = without_flag(flag, "probe.rs").compile_to_ptx(HARD_CASES);
        assert_refused(outcome, &["copies a barrier into both arms"]);
    }
}

#[test]
fn the_device_crate_refuses_any_other_way_of_compiling_it() {
    let outcome = without_flag("warpfold_convergent", "device/src").compile_to_ptx(HARD_CASES);
    assert_refused(outcome, &["compile kernels with warpfold_build::Builder"]);
}

#[test]
fn a_view_is_read_again_after_a_grid_sync() {
    let ptx = builder("sm_90").compile_to_ptx(HARD_CASES).unwrap();
    assert_eq!(loads_around_syncs("read_across_syncs", &ptx), [1, 1]);
    assert!(!lines_of("read_across_syncs", &ptx).iter().any(|line| line.contains(".nc.")));
}

#[test]
fn a_reference_is_not_read_again() {
    let code = "
        kernel!(fn forced(scratch: GridScratch, word: *mut u32, change: *mut u32) {
            unsafe { *change = change_in(this_grid(scratch), &mut *word) }
        });
        fn change_in(grid: Grid, word: &mut u32) -> u32 {
            let before = *word;
            grid.sync();
            *word * 3 - before
        }";
    assert_eq!(loads_around_syncs("forced", &compile("forced", code).unwrap()), [1, 0]);
}

#[test]
fn safe_code_cannot_get_a_reference_to_shared_data() {
    let takes = ["&mut f32", "&f32", "&mut [f32]", "[&f32; 2]", "View<&f32>", "Option<&f32>"];
    let kernels = takes
        .iter()
        .enumerate()
        .map(|(i, it)| format!("kernel!(fn k{i}(mut n: u8, _: {it}) {{}});"));
    let outcome = compile("references", &kernels.collect::<String>());
    let mut phrases = vec!["pass a View instead".to_owned()];
    phrases.extend(
        ["&mut f32", "&f32", "&mut [f32]", "Option<&f32>"].map(|it| format!("share a `{it}`")),
    );
    assert_refused(outcome, &phrases.iter().map(String::as_str).collect::<Vec<_>>());

    let borrow = "kernel!(fn k(mut x: View<f32>) { *x[0].get_mut() = 1.0; });";
    assert_refused(compile("borrow", borrow), &["as mutable"]);

    let bare = r#"#![feature(abi_ptx)]
        #[unsafe(no_mangle)] extern "ptx-kernel" fn bare(x: &mut [f32]) { x[0] = sum(this_warp(), x[1]) }"#;
    assert_refused(
        compile("bare", bare),
        &["declare the kernel bare with warpfold_device::kernel!"],
    );
}

#[test]
fn a_wrong_type_operator_or_width_is_refused_in_plain_words() {
    let types = "kernel!(fn k() { sum(this_warp(), 1_u128); reduce(this_warp(), 1_f32, BitOr); });";
    let phrases =
        ["f32 or f64, and not `u128`", "BitOr` is not one of the collectives' operators on `f32`"];
    assert_refused(compile("types", types), &phrases);
    let width = "kernel!(fn k() { this_sub_warp::<7>().sync() });";
    assert_refused(compile("width", width), &["a warp's width must be 1, 2, 4, 8, 16 or 32"]);
}

#[test]
fn a_crate_links_with_core_the_bridge_and_a_file() {
    let code = r#"
        unsafe extern "C" { safe fn elsewhere(x: u64) -> u64; }
        kernel!(fn mixed(x: View<u64>, mut keys: [u64; 9], divisor: u64) {
            keys.rotate_left(this_block().rank() % 9);
            let wide = (u128::from(keys[0]) << 70) / u128::from(divisor);
            x.get(3).expect("four items").set(elsewhere(sum(this_warp(), wide as u64)));
        });"#;
    let kernels = crate_with("mixed", code);
    assert_refused(
        builder("sm_90").kernel_crate(&kernels).build(),
        &["elsewhere", "files of mixed"],
    );

    let ptx = ".version 7.0\n.target sm_75\n.address_size 64\n\
        .visible .func (.param .b64 y) elsewhere(.param .b64 x) { st.param.b64 [y], 1; ret; }";
    let file = Folder::new("elsewhere").write("elsewhere.ptx", ptx);
    let cubin = builder("sm_90").kernel_crate(&kernels).file(file).build().unwrap();
    assert!(has_code(&cubin, "mixed") && has_code(&cubin, "elsewhere"));
    assert!(!has_code(&cubin, "wf_warp32_reduce_plus_u64"), "the collective was not inlined");
}

#[test]
fn a_lone_crate_is_compiled_with_the_bridge_as_one_program() {
    let code = r#"
        unsafe extern "C" { safe fn wf_warp32_reduce_userlast_u32(x: u32) -> u32; }
        #[unsafe(no_mangle)] extern "C" fn wf_userlast(_: u32, later: u32) -> u32 { later }
        kernel!(fn lone(x: View<u32>) {
            x[0].set(wf_warp32_reduce_userlast_u32(broadcast(this_warp(), x[1].get(), x.len())));
        });"#;
    let cubin = builder("sm_90").kernel_crate(crate_with("lone", code)).build().unwrap();
    assert!(has_code(&cubin, "lone") && !has_code(&cubin, "wf_warp32_broadcast_u32"));
    assert!(!calls_the_bridge(&cubin, "lone"));

    let code = r#"
        unsafe extern "C" { safe static ABSENT: u32; }
        kernel!(fn lone(x: View<u32>) { x[0].set(sum(this_warp(), ABSENT)) });"#;
    assert_refused(builder("sm_90").kernel_crate(crate_with("absent", code)).build(), &["ABSENT"]);
}

#[test]
fn a_grid_is_the_handle_of_a_function_declared_by_hand() {
    let code = r#"#![deny(improper_ctypes)]
        #[repr(C)] struct Batch([f32; 2]);
        unsafe extern "C" { fn wf_grid_each_plus_f32x2(grid: Grid, values: Batch) -> Batch; }
        kernel!(fn both(scratch: GridScratch, x: View<f32>) {
            let values = Batch([x[0].get(), x[1].get()]);
            x[2].set(unsafe { wf_grid_each_plus_f32x2(this_grid(scratch), values) }.0[1]);
        });"#;
    let cubin = builder("sm_90").kernel_crate(crate_with("handle", code)).build().unwrap();
    assert!(has_code(&cubin, "both") && !calls_the_bridge(&cubin, "both"));
}

#[test]
fn a_function_declared_with_other_parameters_is_refused() {
    let code = r#"
        unsafe extern "C" { safe fn wf_warp32_reduce_plus_u64(x: u32) -> u64; }
        kernel!(fn wrong(x: View<u64>) { x[0].set(wf_warp32_reduce_plus_u64(x.len() as u32)) });"#;
    let outcome = builder("sm_90").kernel_crate(crate_with("wrong", code)).build();
    assert_refused(outcome, &["does not match formal parameter", "wf_warp32_reduce_plus_u64"]);
}

#[test]
fn an_edited_crate_is_compiled_again() {
    for name in ["first", "second"] {
        let ptx = compile("edited", &format!("kernel!(fn {name}() {{}});")).unwrap();
        assert!(ptx.contains(&format!(".entry {name}(")), "{ptx}");
    }
}
