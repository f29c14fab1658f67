//! Finding a rare bug on the simulated network, and replaying it from its seed.
//!
//! A client asks a server to add one to a counter, ten times. It numbers its requests, and repeats
//! one if the connection breaks before the answer. The server must apply each exactly once.
//!
//! `find_bug` searches for a seed that breaks that rule, `find_bug SEED` replays one with its whole
//! trace, and `--fixed` takes the planted bug out. The exit status is 1 if the rule was broken.

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::time::Duration;

use ae::EventLoop;
use ae::net::{self, CloseReason, ConnectionId, Connections, Handler, Input, Listener, Stream};
use ae::sim::Simulation;

const REQUESTS: u8 = 10;
const SEEDS: u64 = 1000;
const RESET_INTERVAL: Duration = Duration::from_millis(35);
const MOST_RESETS: usize = 100;

/// A request is one byte, its number, and the answer is the same byte.
#[derive(Default)]
struct Server {
    clients: Connections<()>,
    counter: u8,
    last_applied: Option<u8>,
    is_fixed: bool,
}

impl Handler for Server {
    type Data = ();

    fn connections(&mut self) -> &mut Connections<()> {
        &mut self.clients
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        for number in input.take(input.len()) {
            if self.last_applied != Some(number) {
                self.counter += 1;
                self.last_applied = Some(number);
            } else if !self.is_fixed {
                // The bug: the repeat is being answered, so its record seems to be of no more use.
                // But this answer can be lost as well.
                self.last_applied = None;
            }
            self.clients.write(id, &[number]);
        }
    }
}

struct Client {
    connection: Connections<()>,
    server: SocketAddr,
    answered: u8,
}

impl Client {
    /// Connects, and sends the first request that has had no answer.
    fn connect(&mut self, el: &mut EventLoop<Self>) -> io::Result<()> {
        let id = self.connection.add(el, Stream::connect(self.server)?, ())?;
        self.connection.write(id, &[self.answered + 1]);
        Ok(())
    }
}

impl Handler for Client {
    type Data = ();

    fn connections(&mut self) -> &mut Connections<()> {
        &mut self.connection
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        self.answered = input[0];
        input.consume(1);
        if self.answered < REQUESTS {
            self.connection.write(id, &[self.answered + 1]);
        }
    }

    fn on_close(&mut self, el: &mut EventLoop<Self>, _: ConnectionId, _: (), _: CloseReason) {
        if let Err(error) = self.connect(el) {
            el.stop_with_error(error);
        }
    }
}

/// Runs both hosts until the client has all its answers. Returns how the rule was broken, if it was.
fn find_violation(sim: &mut Simulation, is_fixed: bool) -> io::Result<Option<String>> {
    let server = sim.add_host("server", move |el| {
        Listener::tcp(([0, 0, 0, 0], 7000))?.accept_on(el, |el, server: &mut Server, stream| {
            if let Err(error) = stream.and_then(|stream| server.clients.add(el, stream, ())) {
                el.stop_with_error(error);
            }
        })?;
        el.set_before_sleep(net::flush);
        Ok(Server {
            is_fixed,
            ..Server::default()
        })
    })?;
    let address = SocketAddr::new(sim.address("server"), 7000);
    let client = sim.add_host("client", move |el| {
        let mut client = Client {
            connection: Connections::new(),
            server: address,
            answered: 0,
        };
        client.connect(el)?;
        el.set_before_sleep(net::flush);
        Ok(client)
    })?;

    // The counter holds every answered request, and may hold the one that is under way.
    let violation = || {
        let (counter, answered) = (server.state().counter, client.state().answered);
        let is_right = (answered..=REQUESTS.min(answered + 1)).contains(&counter);
        (!is_right).then(|| format!("the counter is {counter} after {answered} answers"))
    };
    let is_over = || violation().is_some() || client.state().answered == REQUESTS;
    // The resets keep time. The seed sets each packet's delay, and so decides what they hit.
    for _ in 0..MOST_RESETS {
        sim.run_while(RESET_INTERVAL, || !is_over())?;
        if is_over() {
            return Ok(violation());
        }
        sim.reset("client", "server");
    }
    Ok(Some("the client never finished".into()))
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut args = std::env::args().skip(1).peekable();
    let is_fixed = args.next_if_eq("--fixed").is_some();
    let (seeds, shown_lines) = match (args.next().map(|seed| seed.parse()), args.next()) {
        (None, _) => (0..=SEEDS - 1, 12),
        (Some(Ok(seed)), None) => (seed..=seed, usize::MAX),
        _ => return Err("usage: find_bug [--fixed] [SEED]".into()),
    };
    for seed in seeds.clone() {
        let mut sim = Simulation::new(seed);
        sim.start_trace();
        if let Some(violation) = find_violation(&mut sim, is_fixed)? {
            let trace = sim.trace();
            let hidden = trace.lines().count().saturating_sub(shown_lines);
            trace.lines().skip(hidden).for_each(|it| println!("{it}"));
            println!("seed {seed} fails: {violation}");
            return Ok(ExitCode::FAILURE);
        }
    }
    println!("seeds {seeds:?} pass");
    Ok(ExitCode::SUCCESS)
}
