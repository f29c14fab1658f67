//! redis-benchmark and redis-cli, on every backend.

use std::collections::BTreeSet;

use ae::BackendKind;

use crate::programs::{redis, run_tool};
use crate::support::{Server, encode};

fn on_every_backend(test: impl Fn(&Server)) {
    for backend in BackendKind::available() {
        println!("on {backend}");
        test(&Server::start(&["--backend", &backend.to_string()]));
    }
}

#[test]
#[ignore = "needs Redis"]
fn redis_benchmark_runs_its_default_list() {
    // An error reply makes it fail, and a warning would be one more line.
    let first_column = |server: &Server| -> Vec<String> {
        let args = ["-n", "200", "-c", "5", "-P", "4", "-r", "100", "--csv"];
        let table = run_tool("redis-benchmark", server, &args, b"");
        let cells = table.lines().filter_map(|line| line.split(',').next());
        cells.map(String::from).collect()
    };
    let expected = first_column(&redis(&[]));
    assert!(expected.contains(&"\"XADD\"".into()), "{expected:?}");
    on_every_backend(|server| assert_eq!(first_column(server), expected));
}

#[test]
#[ignore = "needs Redis"]
fn redis_cli_pipes_keys_in_and_scans_them_out() {
    let keys: BTreeSet<_> = (0..5_000).map(|index| format!("key:{index}")).collect();
    let input: Vec<u8> = (keys.iter())
        .flat_map(|key| encode(["SET", key, "v"]))
        .collect();
    on_every_backend(|server| {
        let report = run_tool("redis-cli", server, &["--pipe"], &input);
        assert!(report.contains("errors: 0, replies: 5000"), "{report}");
        let listed = run_tool("redis-cli", server, &["--scan"], b"");
        assert_eq!(keys, listed.lines().map(String::from).collect());
    });
}

#[test]
#[ignore = "needs Redis"]
fn redis_cli_builds_its_help_from_command_docs() {
    let help = run_tool("redis-cli", &Server::start(&[]), &[], b"help getrange\n");
    assert!(help.contains("key start end"), "{help}");
    assert!(help.contains("Returns part of a string."), "{help}");
}
