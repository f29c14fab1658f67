//! An HTTP/1.1 reverse proxy on `ae::net`. Run it with `--help` for its flags.
//!
//! | file | its job |
//! |---|---|
//! | `proxy` | the loop's state: starting, accepting and draining |
//! | `client`, `upstream` | the two protocols, each with a table of its own |
//! | `exchange` | a request's way from a client to an upstream connection, and how it ends |
//! | `pool` | the upstream connections that wait for another request |
//! | `http` | parsing and rewriting messages, with no I/O |
//! | `metrics` | a component that can be mounted on any loop |
//!
//! Only this file knows of signals and of the real world. The tests run all the rest on `ae::sim`.

mod client;
mod exchange;
mod flags;
mod http;
mod metrics;
mod pool;
mod proxy;
#[cfg(test)]
mod tests;
mod upstream;

use std::error::Error;
use std::io;
use std::net::Ipv4Addr;
use std::process::ExitCode;

use ae::net::Listener;
use ae::{EventLoop, Signal, Signals};

use flags::Flags;
use metrics::Metrics;
use proxy::Proxy;

fn main() -> ExitCode {
    if let Err(error) = run() {
        eprintln!("http_proxy: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run() -> Result<(), Box<dyn Error>> {
    let flags = Flags::parse()?;
    let mut el = EventLoop::new()?;

    let listener = listen(flags.port)?;
    let mut greeting = format!("listening on {}", listener.local_addr()?);
    let mut proxy = Proxy::start(&mut el, listener, flags.settings)?;

    let mut metrics = None;
    if let Some(port) = flags.metrics_port {
        let listener = listen(port)?;
        greeting += &format!("\nmetrics on {}", listener.local_addr()?);
        metrics = Some(Metrics::mount(&mut el, listener, Proxy::report)?);
    }

    let signals = Signals::watch(
        &mut el,
        &[Signal::TERM, Signal::INT],
        move |el, proxy, _| {
            proxy.drain(el);
            if let Some(metrics) = metrics.take() {
                metrics.unmount(el, proxy);
            }
        },
    )?;
    // In the foreground, the watch would keep `run` from returning after the drain.
    signals.set_background(&mut el, true);

    // Whoever reads this may send a signal at once, so it comes after the watch.
    println!("{greeting}");
    Ok(el.run(&mut proxy)?)
}

fn listen(port: u16) -> io::Result<Listener> {
    Listener::tcp((Ipv4Addr::LOCALHOST, port))
        .map_err(|error| io::Error::other(format!("cannot listen on port {port}: {error}")))
}
