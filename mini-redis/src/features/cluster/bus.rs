//! The cluster bus: a protocol of its own on ae, whose links are not clients.
//!
//! It hands frames and the time to the [`Rules`], and carries out their orders. It works for any
//! [`Host`], so the simulation runs the very code that the server does.

use std::io;
use std::net::SocketAddr;
use std::ops::DerefMut;
use std::time::{Duration, Instant};

use ae::net::tls::ClientSettings;
use ae::net::{
    self, CloseReason, Connecting, ConnectionId, Connections, Connector, Input, Protocol, Stream,
};
use ae::{EventLoop, Next};
use ahash::AHashMap;

use super::rules::{Data, LinkId, Millis, Order, Rules, Save, TICK};
use super::wire::{
    self, Address, LONGEST_FRAME, LONGEST_PUBLICATION, Message, PREFIX_LEN, Publication,
};

const MOST_UNSENT: usize = 2 * LONGEST_PUBLICATION;

/// Only answers leave by a link that was accepted.
const MOST_UNSENT_ANSWERS: usize = 16 << 20;

/// How long a change that is not urgent waits for others, to be saved with them. A save that has
/// failed is tried again after as long.
const SAVE_EVERY: Millis = 1000;

/// What the bus needs of the server around it.
pub trait Host: Sized + 'static {
    fn bus(&mut self) -> &mut Bus<Self>;

    fn data(&self) -> Data;

    /// Puts the rules' view on disk. Returns whether it is there.
    fn save(&mut self) -> bool;

    /// Brings the server into line with the rules, if it can just now.
    fn obey(&mut self);

    fn deliver(&mut self, publication: Publication<'_>);

    fn note_bad_frame(&mut self, from: &str, fault: &str);
}

pub struct Bus<S> {
    pub rules: Rules,
    /// For the links that we dial, with `tls-cluster`.
    pub tls: Option<ClientSettings>,
    /// The unsent output that closes such a link, and how often that has happened.
    most_unsent: usize,
    pub overflows: u64,
    /// The rules have something new to draw conclusions from.
    pub is_stirred: bool,
    connections: Connections<LinkId>,
    open: AHashMap<LinkId, ConnectionId>,
    connector: Connector<S>,
    dialling: AHashMap<LinkId, Connecting<S>>,
    /// A moment on the loop's clock, and on the rules'.
    origin: (Instant, Millis),
    /// When a save was last tried.
    tried_at: Millis,
}

impl<S: Host> Bus<S> {
    pub fn start(el: &mut EventLoop<S>, rules: Rules) -> Self {
        let period = Duration::from_millis(TICK as u64);
        el.create_time_event(Duration::ZERO, move |el, host: &mut S, _| {
            stir(el, host).tick();
            host.bus().connections.trim_buffers();
            Next::After(period)
        });
        let mut connections = Connections::new();
        connections.set_input_limit(LONGEST_PUBLICATION);
        connections.set_write_cap(None);
        Self {
            origin: (el.now(), rules.now),
            rules,
            tls: None,
            most_unsent: MOST_UNSENT,
            overflows: 0,
            is_stirred: true,
            connections,
            open: AHashMap::new(),
            connector: Connector::new(),
            dialling: AHashMap::new(),
            tried_at: 0,
        }
    }

    /// `None` is the default.
    pub fn set_output_limit(&mut self, bytes: Option<usize>) {
        self.most_unsent = bytes.unwrap_or(MOST_UNSENT);
        for link in self
            .rules
            .view
            .nodes
            .iter()
            .filter_map(|(_, node)| node.outbound)
        {
            self.open
                .get(&link)
                .inspect(|&&id| self.connections.set_output_limit(id, self.most_unsent));
        }
    }

    pub fn link_count(&self) -> usize {
        self.connections.len()
    }

    pub fn unsent(&self, link: LinkId) -> usize {
        self.open
            .get(&link)
            .map_or(0, |&id| self.connections.unsent(id))
    }

    /// The bytes that wait in all links' buffers.
    pub fn footprint(&self) -> usize {
        let held = |(id, _)| self.connections.unsent(id) + self.connections.unconsumed(id);
        self.connections.iter().map(held).sum()
    }

    #[cfg(test)]
    pub fn bytes_sent(&self) -> u64 {
        self.connections.bytes_written()
    }
}

/// The rules, with the time and the data up to date.
fn stir<'a, S: Host>(el: &EventLoop<S>, host: &'a mut S) -> &'a mut Rules {
    let (data, bus) = (host.data(), host.bus());
    let (instant, millis) = bus.origin;
    bus.rules.now = millis + (el.now() - instant).as_millis() as Millis;
    bus.rules.data = data;
    // The server has yet to hear of the move, and speaks of the old shard's data.
    if bus.rules.has_left_shard {
        bus.rules.data.age = None;
    }
    bus.is_stirred = true;
    &mut bus.rules
}

/// A listener's callback.
pub fn accept<S: Host>(el: &mut EventLoop<S>, host: &mut S, stream: Stream) -> io::Result<()> {
    let host_of = |address| match address {
        net::Address::Tcp(address) => host_of(address),
        _ => wire::Host::new(),
    };
    let (far, near) = (host_of(stream.peer_addr()?), host_of(stream.local_addr()?));
    let link = stir(el, host).link_accepted(far, near);
    add(el, host, link, Ok(stream), MOST_UNSENT_ANSWERS)
}

fn host_of(address: SocketAddr) -> wire::Host {
    wire::parse_host(address.ip().to_canonical().to_string().as_bytes()).unwrap_or_default()
}

fn dial<S: Host>(el: &mut EventLoop<S>, bus: &mut Bus<S>, link: LinkId, to: Address) {
    let timeout = Duration::from_millis(bus.rules.settings().timeout as u64);
    let connecting = bus.connector.connect(
        el,
        &to.host,
        to.bus_port,
        timeout,
        move |el, host, stream| {
            let bus = host.bus();
            bus.dialling.remove(&link);
            let stream = match &bus.tls {
                Some(settings) => stream.and_then(|stream| stream.connect_tls(settings, &to.host)),
                None => stream,
            };
            let most_unsent = bus.most_unsent;
            if let Err(error) = add(el, host, link, stream, most_unsent) {
                log::trace!("No link to {}:{}: {error}", to.host, to.bus_port);
            }
        },
    );
    bus.dialling.insert(link, connecting);
}

fn add<S: Host>(
    el: &mut EventLoop<S>,
    host: &mut S,
    link: LinkId,
    stream: io::Result<Stream>,
    most_unsent: usize,
) -> io::Result<()> {
    let added = stream.and_then(|stream| {
        stream.set_nodelay(true)?;
        stream.set_keepalive(Some(Duration::from_secs(60)))?;
        Frames.add(el, host, stream, link)
    });
    let id = added.inspect_err(|_| stir(el, host).link_closed(link))?;
    let bus = host.bus();
    bus.connections.set_output_limit(id, most_unsent);
    bus.open.insert(link, id);
    Ok(())
}

/// Lets the rules draw their conclusions, and the server act on them.
pub fn settle<S: Host>(el: &EventLoop<S>, host: &mut S) {
    if host.bus().is_stirred || host.bus().rules.is_failing_over() {
        host.obey();
        stir(el, host).advance();
        host.obey();
        host.bus().is_stirred = false;
    }
}

/// Saves what must be saved, and only then sends.
pub fn flush<S: Host>(el: &mut EventLoop<S>, host: &mut S) {
    let Bus {
        rules, tried_at, ..
    } = &*host.bus();
    let is_due = match rules.save {
        Save::Needless => false,
        Save::First if !rules.cannot_save => true,
        Save::First | Save::Soon => rules.now - tried_at >= SAVE_EVERY,
    };
    if is_due {
        let (is_saved, bus) = (host.save(), host.bus());
        (bus.tried_at, bus.rules.cannot_save) = (bus.rules.now, !is_saved);
        if is_saved {
            bus.rules.save = Save::Needless;
        }
    }
    let bus = host.bus();
    for order in std::mem::take(&mut bus.rules.orders) {
        match order {
            Order::Dial(link, to) => dial(el, bus, link, to),
            Order::SendVote(..) if bus.rules.save == Save::First => {}
            Order::Send(link, frame) | Order::SendVote(link, frame) => {
                if let Some(&id) = bus.open.get(&link) {
                    bus.connections.write_shared(id, frame);
                }
            }
            Order::Close(link) => {
                bus.dialling
                    .remove(&link)
                    .inspect(|connecting| connecting.cancel(el));
                bus.open
                    .remove(&link)
                    .inspect(|&id| bus.connections.abort(id));
            }
        }
    }
    Frames.flush(el, host);
}

#[derive(Clone)]
struct Frames;

impl<S: Host> Protocol<S> for Frames {
    type Data = LinkId;

    fn connections(&self, host: &mut S) -> impl DerefMut<Target = Connections<LinkId>> {
        &mut host.bus().connections
    }

    fn on_connect(&self, el: &mut EventLoop<S>, host: &mut S, id: ConnectionId) {
        if let Some(&link) = host.bus().connections.data(id) {
            stir(el, host).link_connected(link);
        }
    }

    fn on_data(&self, el: &mut EventLoop<S>, host: &mut S, id: ConnectionId, input: &mut Input) {
        let Some(&link) = host.bus().connections.data(id) else {
            return;
        };
        stir(el, host);
        if let Err(fault) = take_frames(host, link, input) {
            let bus = host.bus();
            bus.rules.close_link(link);
            let from = bus
                .connections
                .stream(id)
                .and_then(|it| it.peer_addr().ok());
            host.note_bad_frame(&from.map(|it| it.to_string()).unwrap_or_default(), fault);
        }
    }

    fn on_eof(&self, _: &mut EventLoop<S>, host: &mut S, id: ConnectionId) {
        host.bus().connections.abort(id);
    }

    fn on_close(
        &self,
        el: &mut EventLoop<S>,
        host: &mut S,
        _: ConnectionId,
        link: LinkId,
        reason: CloseReason,
    ) {
        log::trace!("A link of the bus has ended: {reason}");
        stir(el, host).link_closed(link);
        let bus = host.bus();
        bus.open.remove(&link);
        bus.overflows += u64::from(matches!(reason, CloseReason::OutputLimit));
    }
}

/// The error says what is wrong with a frame.
fn take_frames<S: Host>(host: &mut S, link: LinkId, input: &mut Input) -> Result<(), &'static str> {
    while let Some(prefix) = input.first_chunk::<PREFIX_LEN>() {
        let (len, rules) = (wire::frame_len(prefix)?, &mut host.bus().rules);
        if len > LONGEST_FRAME && rules.link(link).is_none_or(|link| link.node.is_none()) {
            return Err("it is too long, for an unknown node");
        }
        let Some(frame) = input.get(..len) else {
            input.need(len);
            break;
        };
        if let Some(publication) = rules.receive(link, &Message::decode(frame)?) {
            host.deliver(publication);
        }
        input.consume(len);
    }
    Ok(())
}
