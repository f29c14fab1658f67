//! Joins each client to a connection of its own to another server: `relay HOST HOST_PORT [PORT]`.

use std::error::Error;
use std::io;
use std::time::Duration;

use ae::EventLoop;
use ae::net::{self, CloseReason, ConnectionId, Connections, Connector, Handler, Input};
use ae::net::{Listener, Stream};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MOST_UNSENT: usize = 64 << 10;

struct Relay(Connections<Side>);

#[derive(Default)]
struct Side {
    partner: Option<ConnectionId>,
    /// Its peer has ended its stream in good order.
    is_whole: bool,
}

impl Relay {
    fn join(&mut self, el: &mut EventLoop<Self>, client: Stream, server: Stream) -> io::Result<()> {
        let client = self.0.add(el, client, Side::default())?;
        let server = self.0.add(el, server, Side::default());
        let server = server.inspect_err(|_| self.0.reset(client))?;
        for (id, partner) in [(client, server), (server, client)] {
            if let Some(side) = self.0.data_mut(id) {
                side.partner = Some(partner);
            }
        }
        Ok(())
    }

    fn partner(&self, id: ConnectionId) -> Option<ConnectionId> {
        self.0.data(id)?.partner.filter(|&it| self.0.is_open(it))
    }
}

impl Handler for Relay {
    type Data = Side;

    fn connections(&mut self) -> &mut Connections<Side> {
        &mut self.0
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        if let Some(partner) = self.partner(id) {
            self.0.write(partner, input);
            if self.0.unsent(partner) > MOST_UNSENT {
                self.0.pause_reading(id);
                self.0.notify_when_drained(partner);
            }
        }
        input.consume(input.len());
    }

    fn on_drain(&mut self, _: &mut EventLoop<Self>, id: ConnectionId) {
        match self.partner(id) {
            Some(partner) => self.0.resume_reading(partner),
            None => self.0.reset(id),
        }
    }

    fn on_eof(&mut self, _: &mut EventLoop<Self>, id: ConnectionId) {
        if let Some(side) = self.0.data_mut(id) {
            side.is_whole = true;
        }
        if let Some(partner) = self.partner(id) {
            self.0.half_close(partner);
        }
    }

    fn on_close(&mut self, _: &mut EventLoop<Self>, _: ConnectionId, it: Side, why: CloseReason) {
        match (it.partner, why) {
            // Both ways have ended, and the partner ends by itself too.
            (None, _) | (_, CloseReason::Closed) => {}
            (Some(partner), _) if it.is_whole => self.0.close(partner),
            // The kernel is given what did arrive, and then `on_drain` resets the partner.
            (Some(partner), _) => self.0.notify_when_drained(partner),
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let (Some(host), Some(host_port)) = (args.next(), args.next()) else {
        return Err("usage: relay HOST HOST_PORT [PORT]".into());
    };
    let host_port = host_port.parse()?;
    let port = args.next().map_or(Ok(7000), |port| port.parse())?;
    let listener = Listener::tcp(([127, 0, 0, 1], port))?;
    println!("listening on {}", listener.local_addr()?);

    let (mut el, connector) = (EventLoop::new()?, Connector::new());
    listener.accept_on(&mut el, move |el, _, client| {
        let Ok(client) = client else { return };
        let join = |el: &mut _, relay: &mut Relay, server: io::Result<_>| {
            if let Err(error) = server.and_then(|server| relay.join(el, client, server)) {
                eprintln!("{error}");
            }
        };
        connector.connect(el, &host, host_port, CONNECT_TIMEOUT, join);
    })?;
    el.set_before_sleep(net::flush);
    Ok(el.run(&mut Relay(Connections::new()))?)
}
