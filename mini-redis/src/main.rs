//! Reads the flags and the config file, and runs the server.

use std::process::ExitCode;

use mini_redis::allocator;
use mini_redis::config::{self, Invocation};

#[global_allocator]
static ALLOCATOR: allocator::Counting = allocator::Counting;

fn main() -> ExitCode {
    allocator::favor_this_thread();
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("mini-redis: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> anyhow::Result<()> {
    match config::parse_flags(std::env::args_os().skip(1))? {
        Invocation::Help => print!("{}", config::help()),
        Invocation::Version => println!("mini-redis {}", env!("CARGO_PKG_VERSION")),
        Invocation::Serve(config) => mini_redis::boot::run(*config)?,
    }
    Ok(())
}
