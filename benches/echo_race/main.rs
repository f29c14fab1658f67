//! Echo servers on `ae::net`, tokio, compio and monoio, raced over loopback TCP on Linux. The method
//! and the results are in docs/ae/comparison.md.

mod load;
mod process;
mod servers;
mod table;

use std::io;
use std::time::Duration;

use clap::{Parser, ValueEnum};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use load::Load;
use process::ServerProcess;
use servers::Server;
use table::Sample;

/// Races echo servers on 127.0.0.1, checks every reply, and prints a Markdown table.
#[derive(Parser)]
struct Arguments {
    /// Run a tiny race, whose figures mean nothing
    #[arg(long)]
    smoke: bool,
    /// Be this server, on the listener that is standard input
    #[arg(long, hide = true)]
    serve: Option<Server>,
    /// Cargo passes this to every benchmark
    #[arg(long, hide = true)]
    bench: bool,
}

struct Plan {
    connections: [usize; 2],
    rounds: usize,
    turn: Duration,
}

const FULL: Plan = Plan {
    connections: [50, 1000],
    rounds: 31,
    turn: Duration::from_millis(120),
};
const SMOKE: Plan = Plan {
    connections: [2, 10],
    rounds: 1,
    turn: Duration::from_millis(5),
};
const PIPELINE_DEPTHS: [usize; 2] = [1, 16];

fn main() -> io::Result<()> {
    let arguments = Arguments::parse();
    if let Some(server) = arguments.serve {
        return server.run(process::inherited_listener()?);
    }
    // `cargo test --all-targets` runs this too, unoptimised and without `--bench`.
    let is_smoke = arguments.smoke || !arguments.bench;
    let plan = if is_smoke { SMOKE } else { FULL };
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
    let (load_cpu, server_cpu) = process::two_cpus()?;
    process::pin_self(load_cpu)?;

    table::print_head();
    for connections in plan.connections {
        for depth in PIPELINE_DEPTHS {
            let samples = race(&plan, server_cpu, connections, depth)?;
            table::print_rows(connections, depth, &samples);
        }
    }
    Ok(())
}

/// Each server's samples, one a round.
fn race(
    plan: &Plan,
    server_cpu: usize,
    connections: usize,
    depth: usize,
) -> io::Result<Vec<(Server, Vec<Sample>)>> {
    let (mut lanes, mut samples) = (Vec::new(), Vec::new());
    for &server in Server::value_variants() {
        let process = ServerProcess::start(server, server_cpu)?;
        let mut load = Load::connect(process.address, connections, depth).map_err(blame(server))?;
        load.run(plan.turn).map_err(blame(server))?; // to warm up
        lanes.push((process, load));
        samples.push((server, Vec::new()));
    }
    let mut order = Vec::from_iter(0..lanes.len());
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..plan.rounds {
        rng.shuffle(&mut order);
        for &index in &order {
            let ((process, load), (server, samples)) = (&mut lanes[index], &mut samples[index]);
            let cpu_before = process.cpu_time()?;
            let (messages, elapsed) = load.run(plan.turn).map_err(blame(*server))?;
            let cpu = process.cpu_time()? - cpu_before;
            samples.push(Sample::new(messages, elapsed, cpu));
        }
    }
    Ok(samples)
}

fn blame(server: Server) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", server.label()))
}
