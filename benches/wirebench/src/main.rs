//! The race's load generator and null server. Both stay on 127.0.0.1.

mod floor;
mod load;
mod poller;

use std::io;

use clap::Parser;

use load::{Command, Plan};

/// Loads a server on 127.0.0.1, checks every reply, and prints one JSON object.
#[derive(Parser)]
enum Verb {
    /// SET every key once, in order
    Fill(Plan),
    /// SET random keys
    Set(Plan),
    /// GET random keys, which must have been filled
    Get(Plan),
    /// Be the null server, which answers +OK to everything
    Floor { port: u16 },
}

fn main() -> io::Result<()> {
    let outcome = match Verb::parse() {
        Verb::Fill(plan) => load::run(Command::Fill, &plan),
        Verb::Set(plan) => load::run(Command::Set, &plan),
        Verb::Get(plan) => load::run(Command::Get, &plan),
        Verb::Floor { port } => return floor::serve(port),
    }?;
    let Some(last) = outcome.round_trips.len().checked_sub(1) else {
        return Err(io::Error::other("the time was up before the first request"));
    };
    let percentile = |percent: usize| outcome.round_trips[last * percent / 100];
    println!(
        r#"{{"requests":{},"per_second":{:.0},"p50_us":{},"p99_us":{},"max_us":{}}}"#,
        outcome.requests,
        outcome.requests as f64 / outcome.elapsed.as_secs_f64(),
        percentile(50),
        percentile(99),
        percentile(100),
    );
    Ok(())
}
