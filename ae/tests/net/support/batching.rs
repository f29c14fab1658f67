//! Turning batched I/O on, where the system has it.

use std::env;
use std::io::{self, ErrorKind, Write};

use ae::net::Connections;

/// Returns whether it is on. A kernel's refusal is reported, and is a failure in CI.
pub fn start_batching<T>(table: &mut Connections<T>) -> bool {
    if let Err(error) = table.set_batching(true) {
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        if cfg!(all(target_os = "linux", feature = "io-uring")) {
            assert!(env::var_os("CI").is_none(), "CI must batch, but {error}");
            // Not `eprintln!`, which the harness would hide.
            let _ = writeln!(io::stderr(), "NOT RUN: {error}");
        }
    }
    table.is_batching()
}
