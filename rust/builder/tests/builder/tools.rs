//! Missing tools, wrong settings, and where `core` comes from.

use crate::{Folder, HARD_CASES, assert_refused, builder, has_code};
use warpfold_build::Builder;

#[test]
fn a_missing_tool_is_named() {
    let folder = Folder::new("tools");
    let without = |variable: &str, value: &str| {
        let mut builder = builder("sm_90");
        builder.kernel_crate(HARD_CASES).env(variable, value).clone()
    };
    assert_refused(without("RUSTC", "/no/rustc").build(), &["rustc is missing"]);
    assert_refused(without("CARGO", "/no/cargo").build(), &["cargo is missing"]);
    assert_refused(without("CUDACXX", "/no/nvcc").build(), &["nvcc is missing", "/no/nvcc"]);

    let mut bare = without("CUDACXX", "");
    bare.env("CUDA_HOME", &folder.0).env("PATH", &folder.0);
    assert_refused(bare.build(), &["nvcc is missing", "install the CUDA toolkit"]);
    folder.script("nvcc", "exit 1");
    assert_refused(bare.build(), &["ptxas is neither beside"]);
    folder.script("ptxas", "exit 1");
    assert_refused(bare.build(), &["nvlink is neither beside"]);
}

#[test]
fn wrong_settings_are_named() {
    for name in ["", "90", "sm_", "sm_9.0", "sm_+90", "sm_90x", "compute_90"] {
        assert_refused(builder(name).file("x").build(), &[&format!("'{name}' is not an arch")]);
    }
    assert_refused(builder("sm_91").file("x").build(), &["cannot compile for sm_91", "sm_90"]);
    assert_refused(
        builder("sm_90").file("x").max_registers(300).build(),
        &["max_registers is 300"],
    );
    assert_refused(builder("sm_90").build(), &["nothing to build"]);
    assert_refused(builder("sm_90").kernel_crate("/no/crate").build(), &["/no/crate/Cargo.toml"]);
    assert_refused(Builder::new("sm_90").file("x").env("OUT_DIR", "").build(), &["OUT_DIR"]);
}

#[test]
fn a_work_folder_with_an_odd_name_is_used_or_named() {
    let folder = Folder::new("$odd, \"quoted `names");
    let mut builder = builder("sm_90");
    builder.env("OUT_DIR", &folder.0).file(folder.write("sum.ptx", include_str!("warp_sum.ptx")));
    assert!(has_code(&builder.build().unwrap(), "warp_sum"));
    assert_refused(builder.compile_to_ptx(HARD_CASES), &["has a comma", "CARGO_TARGET_DIR"]);
}

/// A builder with an empty cache and no RUST_SRC_PATH, whose rustc claims to live in `sysroot`.
fn installed_in(sysroot: &str, folder: &Folder) -> Builder {
    let script = format!(r#"[[ $1 == --print=sysroot ]] && echo '{sysroot}' || exec rustc "$@""#);
    let mut builder = builder("sm_90");
    builder.env("RUSTC", folder.script("rustc", &script)).env("RUST_SRC_PATH", "");
    builder.env("WARPFOLD_CACHE_DIR", folder.0.join("cache")).clone()
}

#[test]
fn with_no_target_and_no_source_the_error_has_the_cure() {
    let outcome = installed_in("/no/sysroot", &Folder::new("no core")).compile_to_ptx(HARD_CASES);
    assert_refused(outcome, &["rustup target add nvptx64-nvidia-cuda", "RUST_SRC_PATH"]);
}

#[test]
fn a_failed_build_of_core_is_not_cached() {
    let folder = Folder::new("bad core");
    folder.write("library/core/src/lib.rs", "not Rust");
    let mut builder = installed_in("/no/sysroot", &folder);
    builder.env("RUST_SRC_PATH", folder.0.join("library"));
    for _ in 0..2 {
        assert_refused(builder.compile_to_ptx(HARD_CASES), &["could not build core", "version"]);
    }
}

#[test]
fn an_installed_target_needs_no_source() {
    // Whichever sysroot the builder uses here then plays the installed one.
    let folder = Folder::new("installed");
    let log = folder.0.join("log");
    let spy = folder
        .script("spy", &format!(r#"printf '%s\n' "$@" >>'{}'; exec rustc "$@""#, log.display()));
    let usual = builder("sm_90").env("RUSTC", spy).compile_to_ptx(HARD_CASES).unwrap();
    let log = std::fs::read_to_string(log).unwrap();
    let sysroot = log.lines().rev().find_map(|word| word.strip_prefix("--sysroot=")).unwrap();

    assert_eq!(installed_in(sysroot, &folder).compile_to_ptx(HARD_CASES).unwrap(), usual);
    assert!(!folder.0.join("cache").exists());
}
