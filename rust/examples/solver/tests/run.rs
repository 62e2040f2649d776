use std::process::Command;

#[test]
fn with_no_gpu_the_example_says_so_and_fails() {
    let mut solver = Command::new(env!("CARGO_BIN_EXE_solver"));
    let output = solver.env("CUDA_VISIBLE_DEVICES", "").output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(
        said.starts_with("The kernel is built and linked, but running it needs a GPU"),
        "{said}"
    );
    assert_eq!(output.status.code(), Some(1));
}
