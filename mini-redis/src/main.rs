//! Reads the flags and the config file, and runs the server.

use std::path::Path;
use std::process::ExitCode;

use mini_redis::allocator;
use mini_redis::config::{self, Invocation};
use mini_redis::resp::REDIS_VERSION;

// AddressSanitizer cannot see into mimalloc.
#[cfg(not(sanitized))]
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
        Invocation::Version => print_version(),
        Invocation::Check(path, config) => mini_redis::boot::check(&path, *config)?,
        Invocation::LocalCluster(args, config) => {
            mini_redis::boot::run_local_cluster(&args, *config)?
        }
        Invocation::Serve(config) => mini_redis::boot::run(*config)?,
    }
    Ok(())
}

/// Installers that call it through a link named `redis-server` parse Redis's form.
fn print_version() {
    let program = std::env::args_os().next().unwrap_or_default();
    if Path::new(&program).ends_with("redis-server") {
        println!("Redis server v={REDIS_VERSION} sha=00000000:0 malloc=mimalloc bits=64 build=0");
    } else {
        println!("mini-redis {}", env!("CARGO_PKG_VERSION"));
    }
}
