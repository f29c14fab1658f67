//! Fuzz targets for mini-redis. Each is a function that takes any bytes, and panics at a fault.

mod client;
mod generator;
#[cfg(test)]
mod replay;
mod server;
pub mod targets;

// The server's tests lend their reader of replies, and of all that a server holds.
#[expect(dead_code, reason = "only the server's tests use the rest")]
#[path = "../../tests/support/dataset.rs"]
mod dataset;
#[path = "../../tests/support/value.rs"]
mod value;

use client::{Client, encode};
use dataset::Dataset;
use value::Value;

/// Under cargo-fuzz, a fuzzer. In any other build, a program that runs the files it is given.
#[macro_export]
macro_rules! program {
    ($target:ident) => {
        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_target!(|input: &[u8]| $crate::targets::$target::run(input));

        #[cfg(not(fuzzing))]
        fn main() -> std::io::Result<()> {
            for path in std::env::args_os().skip(1) {
                $crate::targets::$target::run(&std::fs::read(path)?);
            }
            Ok(())
        }
    };
}
