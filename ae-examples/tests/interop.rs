//! Redis's own tools against the tiny_redis example. They must be on the PATH.

mod support;

use std::process::Command;

use support::Server;

fn run(tool: &str, server: &Server, args: &str) -> String {
    let output = Command::new(tool)
        .args(["-h", "127.0.0.1", "-p", &server.address.port().to_string()])
        .args(args.split(' '))
        .output()
        .unwrap_or_else(|error| panic!("cannot run {tool}: {error}"));
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs redis-cli"]
fn redis_cli_sets_and_gets() {
    let server = Server::start(env!("CARGO_BIN_EXE_tiny_redis"), &[]);
    let cli = |args| run("redis-cli", &server, args);
    assert_eq!(cli("SET greeting hello PX 3600000"), "OK\n");
    assert_eq!(cli("GET greeting"), "hello\n");
    assert_eq!(cli("DEL greeting"), "1\n");
    assert_eq!(cli("--no-raw GET greeting"), "(nil)\n");
}

#[test]
#[ignore = "needs redis-benchmark and redis-cli"]
fn redis_benchmark_has_every_request_run() {
    let server = Server::start(env!("CARGO_BIN_EXE_tiny_redis"), &[]);
    for depth in [1, 16] {
        let args = format!("-t ping,set,get,incr -n 1600 -c 10 -P {depth} --csv");
        let report = run("redis-benchmark", &server, &args);
        for test in ["PING_INLINE", "PING_MBULK", "SET", "GET", "INCR"] {
            assert!(report.contains(&format!("\"{test}\"")), "{report}");
        }
    }
    let count = run("redis-cli", &server, "GET counter:__rand_int__");
    assert_eq!(count, "3200\n");
}
