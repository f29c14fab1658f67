//! Each public item of `ae::sim`, called as generally as it can be.

use std::cell::Ref;
use std::io;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use ae::EventLoop;
use ae::sim::{Host, Simulation as Sim};

fn simulations<S: 'static, R>(
    (sim, name): (&mut Sim, &str),
    boot: impl FnMut(&mut EventLoop<S>) -> io::Result<S> + 'static,
    callback: impl FnOnce(&mut EventLoop<S>, &mut S) -> R,
    (go_on, done): (impl FnMut() -> bool, impl FnMut() -> bool),
) -> io::Result<()> {
    let _: fn(u64) -> Sim = Sim::new;
    let host: Host<S> = sim.add_host(name, boot)?;
    let _: Ref<'_, S> = host.state();
    let _: bool = host.is_running();
    let _: Option<R> = host.call(callback);

    let _: fn(&Sim, &str) -> IpAddr = Sim::address;
    let _: fn(&mut Sim, &str, &[IpAddr]) = Sim::set_addresses;
    let _: fn(&mut Sim, RangeInclusive<Duration>) = Sim::set_latency;
    let _: fn(&mut Sim) = Sim::start_trace;
    let _: fn(&Sim) -> String = Sim::trace;
    let _: fn(&Sim) -> Duration = Sim::elapsed;
    let _: fn(&Sim, &str) -> bool = Sim::is_running;

    let _: [fn(&mut Sim, &str, &str); 3] = [Sim::partition, Sim::heal, Sim::reset];
    let _: fn(&mut Sim, &str, bool) = Sim::set_refusing;
    let _: fn(&mut Sim, &str) = Sim::crash;
    let _: fn(&mut Sim, &str) -> io::Result<()> = Sim::restart;
    let _: fn(&mut Sim, Duration) -> io::Result<()> = Sim::run_for;
    let () = sim.run_while(Duration::ZERO, go_on)?;
    sim.run_until(Duration::ZERO, done)
}
