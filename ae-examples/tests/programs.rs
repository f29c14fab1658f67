//! Runs the examples that end by themselves.

use std::process::Command;

fn output_of(program: &str) -> String {
    let output = Command::new(program).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn timers() {
    let output = output_of(env!("CARGO_BIN_EXE_timers"));
    // A stalled machine can run the watchdog early, so only the beats have a fixed order.
    let (beats, rest): (Vec<_>, Vec<_>) = output.lines().partition(|line| line.starts_with("beat"));
    assert_eq!(beats, ["beat 1", "beat 2", "beat 3"]);
    assert!(matches!(rest[..], [bark, "lunch is off"] if bark.starts_with("silence after")));
}

#[test]
fn simulated_clock() {
    let output = output_of(env!("CARGO_BIN_EXE_simulated_clock"));
    assert_eq!(output, "dropped after 119 minutes\n");
}

#[test]
fn custom_backend() {
    let output = output_of(env!("CARGO_BIN_EXE_custom_backend"));
    assert_eq!(output, "hello from the napping backend\n");
}

#[test]
fn trace() {
    let output = output_of(env!("CARGO_BIN_EXE_trace"));
    let trace: serde_json::Value = serde_json::from_str(&output).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let named = |name: &'static str| events.iter().filter(move |event| event["name"] == name);
    assert_eq!((named("timer").count(), named("file").count()), (11, 11));
    assert!(named("poll").count() >= 11 && named("before-sleep").count() >= 11);
    assert!(named("file").any(|event| event["dur"].as_f64().unwrap() >= 8000.0));
    assert!(events.is_sorted_by_key(|event| event["ts"].as_f64().unwrap()));
}
