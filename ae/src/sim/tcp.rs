//! TCP in memory, as a program on Linux sees it.
//!
//! Each direction is a queue of packets, which arrive in order after a delay. None is lost: a
//! partition holds them up, as retransmission would make it seem.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice, Read};
use std::mem;
use std::net::SocketAddr;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use super::world::{Event, HostIndex, Role, World, pair};
use crate::Interest;

/// When Linux gives up on a SYN.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(127);

/// What a kernel puts on the wire before it waits for an acknowledgement: ten segments.
const FIRST_FLIGHT: usize = 14_600;

/// The client's end, and the server's.
pub(super) struct Connection([End; 2]);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EndId {
    connection: usize,
    side: usize,
}

impl EndId {
    pub fn peer(self) -> Self {
        let side = 1 - self.side;
        Self { side, ..self }
    }
}

pub(super) struct End {
    host: HostIndex,
    pub address: SocketAddr,
    pub owner: Owner,
    pub state: State,
    /// The packets on their way here, each with when it arrives.
    incoming: VecDeque<(Duration, Packet)>,
    pub received: VecDeque<u8>,
    /// How much more may be written before the peer has read some.
    window: usize,
    has_sent_fin: bool,
    pub has_received_fin: bool,
    /// Reported once, by whichever call comes first.
    pub error: Option<i32>,
    pub resets_on_close: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    NotAccepted,
    Socket(usize),
    Closed,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Connecting { since: Duration },
    Established,
    Reset,
}

enum Packet {
    Syn,
    SynAck,
    Data(Vec<u8>),
    Fin,
    Rst,
}

impl End {
    pub fn readiness(&self) -> Interest {
        let is_reset = self.state == State::Reset;
        let has_input = !self.received.is_empty() || self.has_received_fin;
        let has_room = self.state == State::Established && self.window > 0;
        Interest::from_directions(has_input || is_reset, has_room || is_reset)
    }
}

impl Index<EndId> for World {
    type Output = End;

    fn index(&self, id: EndId) -> &End {
        &self.connections[id.connection].0[id.side]
    }
}

impl IndexMut<EndId> for World {
    fn index_mut(&mut self, id: EndId) -> &mut End {
        &mut self.connections[id.connection].0[id.side]
    }
}

/// The calls of a program.
impl World {
    /// Takes the client's host and address, and the server's. Returns the client's end.
    pub fn connect(&mut self, ends: [(HostIndex, SocketAddr); 2]) -> EndId {
        let ends = ends.map(|(host, address)| End {
            host,
            address,
            owner: Owner::NotAccepted,
            state: State::Connecting { since: self.now },
            incoming: VecDeque::new(),
            received: VecDeque::new(),
            window: 4096 << self.chance.u32(..=6),
            has_sent_fin: false,
            has_received_fin: false,
            error: None,
            resets_on_close: false,
        });
        let connection = self.connections.insert(Connection(ends));
        let client = EndId {
            connection,
            side: 0,
        };
        self.transmit(client, Packet::Syn);
        client
    }

    pub fn read(&mut self, id: EndId, buffer: &mut [u8]) -> io::Result<usize> {
        let end = &mut self[id];
        if end.received.is_empty() {
            return match end.state {
                _ if end.has_received_fin => Ok(0),
                State::Reset => end.error.take().map_or(Ok(0), os_error),
                _ => Err(ErrorKind::WouldBlock.into()),
            };
        }
        let count = buffer.len().min(end.received.len());
        let count = self.maybe_fewer(count);
        self[id].received.read_exact(&mut buffer[..count])?;
        // A large simulation has millions of idle connections.
        if self[id].received.is_empty() {
            self[id].received = VecDeque::new();
        }
        self[id.peer()].window += count;
        self.stir_owner(id.peer());
        Ok(count)
    }

    pub fn write(&mut self, id: EndId, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        let end = &mut self[id];
        if end.state == State::Reset || end.has_sent_fin {
            return os_error(end.error.take().unwrap_or(libc::EPIPE));
        }
        if !end.readiness().is_writable() {
            return Err(ErrorKind::WouldBlock.into());
        }
        let offered: usize = slices.iter().map(|slice| slice.len()).sum();
        let count = offered.min(end.window);
        let count = self.maybe_fewer(count);
        self[id].window -= count;

        let mut bytes = Vec::with_capacity(count);
        for slice in slices {
            bytes.extend_from_slice(&slice[..slice.len().min(count - bytes.len())]);
        }
        while !bytes.is_empty() {
            let rest = bytes.split_off(self.maybe_fewer(bytes.len()));
            self.transmit(id, Packet::Data(bytes));
            bytes = rest;
        }
        Ok(count)
    }

    pub fn shut_down(&mut self, id: EndId) -> io::Result<()> {
        if self[id].state != State::Established {
            return os_error(libc::ENOTCONN);
        }
        if !self[id].has_sent_fin {
            self[id].has_sent_fin = true;
            self.transmit(id, Packet::Fin);
        }
        Ok(())
    }

    pub fn close(&mut self, id: EndId) {
        let end = &mut self[id];
        let is_orderly = end.received.is_empty()
            && !end.resets_on_close
            && matches!(end.owner, Owner::Socket(_));
        (end.owner, end.received) = (Owner::Closed, VecDeque::new());
        if !is_orderly || self.shut_down(id).is_err() {
            self.send_reset(id);
        }
        self.forget_if_closed(id);
    }

    /// One time in four, a part of `count` that is not empty. Short parts are favoured, so that
    /// cuts fall inside headers too.
    fn maybe_fewer(&mut self, count: usize) -> usize {
        match self.chance.u8(..8) {
            0 if count > 1 => self.chance.usize(1..count),
            1 if count > 1 => self.chance.usize(1..count.min(32)),
            _ => count,
        }
    }
}

/// The wire.
impl World {
    fn transmit(&mut self, from: EndId, packet: Packet) {
        let to = from.peer();
        let behind = self[to].incoming.back().map(|(at, _)| *at);
        let at = (self.now + self.draw_latency()).max(behind.unwrap_or_default());
        self[to].incoming.push_back((at, packet));
        self.schedule(at, Event::Arrival(to));
    }

    /// A reset destroys what the kernel has taken and not yet put on the wire.
    fn send_reset(&mut self, from: EndId) {
        if self[from].state == State::Reset {
            return;
        }
        self[from].state = State::Reset;
        let is_cut_off = self.partitions.contains_key(&self.hosts_of(from));
        let mut on_the_wire = if is_cut_off { 0 } else { FIRST_FLIGHT };
        self[from.peer()].incoming.retain_mut(|(_, packet)| {
            let survives = on_the_wire > 0;
            if let Packet::Data(bytes) = packet {
                bytes.truncate(on_the_wire);
                on_the_wire -= bytes.len();
            }
            survives
        });
        self.transmit(from, Packet::Rst);
    }

    /// Takes in the packets that are due. The event may be for a connection that has gone.
    pub fn deliver(&mut self, to: EndId) {
        let now = self.now;
        while let Some(Connection(ends)) = self.connections.get(to.connection)
            && ends[to.side]
                .incoming
                .front()
                .is_some_and(|(at, _)| *at <= now)
        {
            let hosts = self.hosts_of(to);
            if let Some(held_up) = self.partitions.get_mut(&hosts) {
                held_up.insert(to);
                return self.limit_connecting(EndId { side: 0, ..to });
            }
            if let Some((_, packet)) = self[to].incoming.pop_front() {
                self.note_packet(to, &packet);
                self.receive(to, packet);
                self.stir_owner(to);
                self.forget_if_closed(to);
            }
        }
    }

    fn receive(&mut self, id: EndId, packet: Packet) {
        let end = &mut self[id];
        match packet {
            _ if end.state == State::Reset => {}
            Packet::Syn => self.offer_to_listener(id),
            Packet::SynAck => end.state = State::Established,
            Packet::Data(_) if end.owner == Owner::Closed => self.send_reset(id),
            Packet::Data(bytes) => end.received.extend(bytes),
            Packet::Fin => end.has_received_fin = true,
            Packet::Rst => {
                let is_connecting = matches!(end.state, State::Connecting { .. });
                if is_connecting && end.owner == Owner::NotAccepted {
                    // The SYN never came, so no listener knows of this end.
                    end.owner = Owner::Closed;
                }
                end.state = State::Reset;
                end.error = Some(match (is_connecting, end.has_received_fin) {
                    (true, _) => libc::ECONNREFUSED,
                    (false, true) => libc::EPIPE,
                    (false, false) => libc::ECONNRESET,
                });
            }
        }
    }

    fn offer_to_listener(&mut self, id: EndId) {
        let (host, address) = (self[id].host, self[id].address);
        let machine = &mut self.machines[host];
        if !machine.is_refusing
            && let Some(socket) = machine.listener_for(address)
            && let Role::Listener(_, waiting) = &mut machine.sockets[socket].role
        {
            waiting.push_back(id);
            self[id].state = State::Established;
            self.transmit(id, Packet::SynAck);
            self.stir(host, socket);
        } else {
            self[id].owner = Owner::Closed;
            self.send_reset(id);
        }
    }

    fn limit_connecting(&mut self, client: EndId) {
        if let State::Connecting { since } = self[client].state {
            let at = self.now.max(since + CONNECT_TIMEOUT);
            self.schedule(at, Event::ConnectTimeout(client));
        }
    }

    pub fn time_out_connecting(&mut self, client: EndId) {
        if self.connections.contains(client.connection)
            && let State::Connecting { since } = self[client].state
            && self.now >= since + CONNECT_TIMEOUT
        {
            self.send_reset(client);
            self[client].error = Some(libc::ETIMEDOUT);
            self.stir_owner(client);
        }
    }

    fn stir_owner(&mut self, id: EndId) {
        if let Owner::Socket(socket) = self[id].owner {
            self.stir(self[id].host, socket);
        }
    }

    fn forget_if_closed(&mut self, id: EndId) {
        if self[id].owner == Owner::Closed && self[id.peer()].owner == Owner::Closed {
            self.connections.remove(id.connection);
        }
    }

    fn hosts_of(&self, id: EndId) -> [HostIndex; 2] {
        pair(self[id].host, self[id.peer()].host)
    }

    fn note_packet(&mut self, to: EndId, packet: &Packet) {
        if self.trace.is_none() {
            return;
        }
        let [from, to] = [to.peer(), to].map(|id| {
            let End { host, address, .. } = &self[id];
            format!("{}:{}", self.machines[*host].name, address.port())
        });
        let what = match packet {
            Packet::Syn => "SYN",
            Packet::SynAck => "SYN-ACK",
            Packet::Data(bytes) => &format!("{} bytes", bytes.len()),
            Packet::Fin => "FIN",
            Packet::Rst => "RST",
        };
        self.note(format_args!("{from} > {to} {what}"));
    }
}

/// Faults.
impl World {
    pub fn heal(&mut self, hosts: [HostIndex; 2]) {
        for to in self.partitions.remove(&hosts).unwrap_or_default() {
            let at = self.now + self.draw_latency();
            self.schedule(at, Event::Arrival(to));
        }
    }

    /// Leaves an end with nothing to say as it closes. It still answers data with a reset.
    pub fn forget_if_cut_off(&mut self, id: EndId) {
        let is_established = [id, id.peer()].map(|id| self[id].state) == [State::Established; 2];
        if !is_established || !self.partitions.contains_key(&self.hosts_of(id)) {
            return;
        }
        let end = &mut self[id];
        (end.has_sent_fin, end.resets_on_close) = (true, false);
        let unread = mem::take(&mut end.received).len();
        self[id.peer()].incoming.clear();
        // A peer with no window left would probe for one, and be reset. Here it has to write.
        self[id.peer()].window += unread;
        self.stir_owner(id.peer());
    }

    /// As a firewall would: all that is in flight is lost, and both ends hear at once.
    pub fn reset_between(&mut self, hosts: [HostIndex; 2]) {
        let between = self.connections.iter().filter_map(|(connection, it)| {
            let Connection([client, server]) = it;
            (pair(client.host, server.host) == hosts).then_some(connection)
        });
        for connection in Vec::from_iter(between) {
            let ends = [0, 1].map(|side| EndId { connection, side });
            for id in ends {
                self[id].incoming.clear();
                self.receive(id, Packet::Rst);
                self.stir_owner(id);
            }
            self.forget_if_closed(ends[0]);
        }
    }
}

pub(super) fn os_error<T>(code: i32) -> io::Result<T> {
    Err(io::Error::from_raw_os_error(code))
}
