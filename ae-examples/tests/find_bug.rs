//! Runs the find_bug example's search, its replay and its fixed version.

use std::process::{Command, Output};

fn run(args: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_find_bug"));
    command.args(args).output().unwrap()
}

/// Checks the exit status, and that a second run gives the same.
fn output_of(args: &[&str], status: i32) -> String {
    let output = run(args);
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    assert_eq!(run(args), output);
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_search_finds_the_first_bad_seed_and_the_seed_replays() {
    let found = output_of(&[], 1);
    let verdict = found.lines().last().unwrap();
    let seed = verdict.split(' ').nth(1).unwrap();
    assert!(verdict.starts_with(&format!("seed {seed} fails: the counter is ")));
    // The bug takes two lost answers.
    assert!(found.matches("are reset").count() >= 2, "{found}");

    let replayed = output_of(&[seed], 1);
    assert!(replayed.lines().next().unwrap().ends_with("server boots"));
    assert!(replayed.ends_with(&found), "{replayed}");
    for earlier in 0..seed.parse().unwrap() {
        assert!(run(&[&u64::to_string(&earlier)]).status.success());
    }
    let fixed = output_of(&["--fixed", seed], 0);
    assert_eq!(fixed, format!("seeds {seed}..={seed} pass\n"));
}

#[test]
fn the_fixed_version_passes_a_thousand_seeds() {
    assert_eq!(output_of(&["--fixed"], 0), "seeds 0..=999 pass\n");
}

#[test]
fn bad_arguments_get_the_usage() {
    for args in [&["seven"][..], &["7", "8"]] {
        let output = run(args);
        assert!(!output.status.success());
        assert!(String::from_utf8_lossy(&output.stderr).contains("usage: find_bug"));
    }
}
