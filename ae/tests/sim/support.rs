//! A node that listens, dials and records what it hears. It runs on a real loop too.

use std::io::{self, ErrorKind};
use std::time::Duration;

use ae::EventLoop;
use ae::net::{self, CloseReason, ConnectionId, Connections, Handler, Input, Listener, Stream};
use ae::sim::{Host, Simulation};

pub const SECOND: Duration = Duration::from_secs(1);
pub const PORT: u16 = 80;

pub type Loop = EventLoop<Node>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Accept,
    Connect,
    Eof,
    Closed,
    Aborted,
    Failed(ErrorKind),
}

#[derive(Default)]
pub struct Node {
    pub table: Connections<()>,
    pub events: Vec<Event>,
    pub heard: Vec<u8>,
    /// The size of each `on_data`.
    pub pieces: Vec<usize>,
    pub newest: Option<ConnectionId>,
    pub echoes: bool,
}

impl Node {
    pub fn listening(el: &mut Loop, listener: Listener) -> io::Result<Self> {
        listener.accept_on(el, |el, node: &mut Self, stream| {
            node.add(el, stream.unwrap());
            node.events.push(Event::Accept);
        })?;
        el.set_before_sleep(net::flush);
        Ok(Self::default())
    }

    pub fn add(&mut self, el: &mut Loop, stream: Stream) -> ConnectionId {
        *self.newest.insert(self.table.add(el, stream, ()).unwrap())
    }

    pub fn say(&mut self, bytes: &[u8]) {
        self.table.write(self.newest.unwrap(), bytes);
    }
}

impl Handler for Node {
    type Data = ();

    fn connections(&mut self) -> &mut Connections<()> {
        &mut self.table
    }

    fn on_data(&mut self, _: &mut Loop, id: ConnectionId, input: &mut Input) {
        if self.echoes {
            self.table.write(id, input);
        }
        self.pieces.push(input.len());
        self.heard.extend(input.take(input.len()));
    }

    fn on_connect(&mut self, _: &mut Loop, _: ConnectionId) {
        self.events.push(Event::Connect);
    }

    fn on_eof(&mut self, _: &mut Loop, _: ConnectionId) {
        self.events.push(Event::Eof);
    }

    fn on_close(&mut self, _: &mut Loop, _: ConnectionId, (): (), reason: CloseReason) {
        self.events.push(match reason {
            CloseReason::Closed => Event::Closed,
            CloseReason::Error(error) => Event::Failed(error.kind()),
            _ => Event::Aborted,
        });
    }
}

pub fn add_node(sim: &mut Simulation, name: &str) -> Host<Node> {
    let boot = |el: &mut Loop| Node::listening(el, Listener::tcp(([0, 0, 0, 0], PORT))?);
    sim.add_host(name, boot).unwrap()
}

pub fn dial(sim: &Simulation, from: &Host<Node>, to: &str) -> ConnectionId {
    let address = (sim.address(to), PORT);
    let add = |el: &mut Loop, node: &mut Node| node.add(el, Stream::connect(address).unwrap());
    from.call(add).unwrap()
}

/// Runs `test` under many seeds, with the hosts "client" and "server".
pub fn with_two_hosts(test: impl Fn(&mut Simulation, &Host<Node>, &Host<Node>)) {
    for seed in 0..200 {
        let mut sim = Simulation::new(seed);
        let (client, server) = (add_node(&mut sim, "client"), add_node(&mut sim, "server"));
        test(&mut sim, &client, &server);
    }
}

/// The same, once they have one connection and no events.
pub fn with_a_connection(test: impl Fn(&mut Simulation, &Host<Node>, &Host<Node>)) {
    with_two_hosts(|sim, client, server| {
        dial(sim, client, "server");
        sim.run_for(SECOND).unwrap();
        assert_eq!(
            (events(client), events(server)),
            (vec![Event::Connect], vec![Event::Accept])
        );
        test(sim, client, server);
    });
}

/// Takes the events so far.
pub fn events(host: &Host<Node>) -> Vec<Event> {
    host.call(|_, node| std::mem::take(&mut node.events))
        .unwrap()
}

pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}
