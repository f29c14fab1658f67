//! What nodes say to each other on the bus, and the bytes that carry it. The format is Redis's.

mod decode;
mod encode;
mod slot_set;

use std::fmt;

use arrayvec::ArrayString;
use bitflags::bitflags;

pub use decode::{PREFIX_LEN, frame_len};
pub use slot_set::{SLOTS, Slot, SlotSet};

const SIGNATURE: &[u8] = b"RCmb";
const VERSION: u16 = 1;
const HEADER_LEN: usize = 2256;
const HOST_LEN: usize = 46;

/// The longest frame, unless it carries a published message. Gossip on every node fits twice over.
pub const LONGEST_FRAME: usize = 1 << 20;
pub const LONGEST_PUBLICATION: usize = (1 << 30) + LONGEST_FRAME;

/// The types of message as CLUSTER INFO names them, in the order of their numbers.
#[rustfmt::skip]
pub const TYPE_NAMES: [&str; 11] = [
    "ping", "pong", "meet", "fail", "publish", "auth-req", "auth-ack", "update", "mfstart", "module", "publishshard",
];

/// Names a node, or a shard: a master and its replicas.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id([u8; 40]);

impl Id {
    pub fn parse(text: &[u8]) -> Option<Self> {
        let is_allowed = |byte: &u8| byte.is_ascii_digit() | byte.is_ascii_lowercase();
        let id = Self(text.try_into().ok()?);
        (id.0.iter().fold(true, |all, it| all & is_allowed(it))).then_some(id)
    }

    pub fn random(random: &mut fastrand::Rng) -> Self {
        Self([(); 40].map(|()| random.digit(16) as u8))
    }
}

impl AsRef<[u8]> for Id {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.escape_ascii().fmt(f)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An IP address, or a short name that stands for one. It is empty while it is not known.
pub type Host = ArrayString<{ HOST_LEN - 1 }>;

/// Nothing in it means anything in nodes.conf or in a reply.
pub fn parse_host(text: &[u8]) -> Option<Host> {
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b".-_:%".contains(byte);
    let text = str::from_utf8(text).ok()?;
    Host::from(text)
        .ok()
        .filter(|_| text.as_bytes().iter().all(is_allowed))
}

/// A node's host name or its name for people. The same holds for it.
pub fn parse_name(text: &[u8]) -> Option<&str> {
    let is_allowed = |byte: &u8| byte.is_ascii_graphic() && !b",=\"'\\".contains(byte);
    let is_name = text.len() <= 255 && text.iter().all(is_allowed);
    str::from_utf8(text).ok().filter(|_| is_name)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Address {
    pub host: Host,
    /// For clients. It is the TLS port if the bus has TLS, and the plain one if not.
    pub port: u16,
    /// The other of those two, or 0.
    pub second_port: u16,
    pub bus_port: u16,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u16 {
        const MASTER = 1;
        const REPLICA = 1 << 1;
        /// One node has had no answer from it for `cluster-node-timeout`.
        const SUSPECTED = 1 << 2;
        /// A majority of the masters suspects it.
        const FAILED = 1 << 3;
        const MYSELF = 1 << 4;
        /// It has not yet told its id.
        const HANDSHAKE = 1 << 5;
        const NO_ADDRESS = 1 << 6;
        /// It is greeted with MEET, since it may not know us.
        const MEET = 1 << 7;
        /// A master that has had a replica, and is given another if it is left with none.
        const WANTS_REPLICA = 1 << 8;
        const NO_FAILOVER = 1 << 9;
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Hints: u8 {
        /// The master has paused writes for a manual failover, so its offset is final.
        const PAUSED = 1;
        /// Vote for the sender, although its master has not failed.
        const FORCED = 1 << 1;
        const KNOWS_EXTENSIONS = 1 << 2;
    }
}

/// Every message starts with all that its sender says about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub sender: Id,
    /// With no host, the sender is where its connection comes from.
    pub address: Address,
    pub flags: Flags,
    pub master: Option<Id>,
    pub current_epoch: u64,
    /// A replica sends its master's epoch and slots.
    pub config_epoch: u64,
    pub slots: SlotSet,
    /// How far it is in its shard's replication stream.
    pub offset: u64,
    pub is_down: bool,
    pub hints: Hints,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body<'a> {
    Heartbeat(Beat, Vec<Gossip>, Vec<Extension<'a>>),
    Fail(Id),
    Publish(Publication<'a>),
    VoteRequest,
    Vote,
    /// The receiver's claim is out of date: these slots have this owner, at this epoch.
    Update(Id, u64, Box<SlotSet>),
    StartManualFailover,
    /// A module's, or one from a later version.
    Other(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Beat {
    Ping = 0,
    Pong = 1,
    /// A ping that also asks its receiver to take the sender in.
    Meet = 2,
}

/// What the sender thinks of a third node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gossip {
    pub id: Id,
    pub address: Address,
    pub flags: Flags,
    /// In Unix seconds.
    pub ping_sent: u32,
    pub pong_received: u32,
}

/// Redis and Valkey disagree on the types after these four, so we neither send nor read those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension<'a> {
    Hostname(&'a str),
    Name(&'a str),
    /// A node that is not to be taken back in for so many seconds.
    Forgotten(Id, u64),
    Shard(Id),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Publication<'a> {
    pub is_sharded: bool,
    pub channel: &'a [u8],
    pub message: &'a [u8],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message<'a> {
    pub header: Header,
    pub body: Body<'a>,
}

impl Body<'_> {
    pub fn type_number(&self) -> u16 {
        match *self {
            Self::Heartbeat(beat, ..) => beat as u16,
            Self::Fail(_) => 3,
            Self::Publish(Publication { is_sharded, .. }) => [4, 10][usize::from(is_sharded)],
            Self::VoteRequest => 5,
            Self::Vote => 6,
            Self::Update(..) => 7,
            Self::StartManualFailover => 8,
            Self::Other(number) => number,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples() -> Vec<Message<'static>> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut id = || Id::random(&mut random);
        let address = Address {
            host: parse_host(b"::1").unwrap(),
            port: 1,
            second_port: 2,
            bus_port: 3,
        };
        let header = Header {
            sender: id(),
            address,
            flags: Flags::REPLICA | Flags::MYSELF,
            master: Some(id()),
            current_epoch: 9,
            config_epoch: 8,
            slots: SlotSet::from_iter([0, 9, 16_383]),
            offset: 7,
            is_down: true,
            hints: Hints::KNOWS_EXTENSIONS,
        };
        let gossip = Gossip {
            id: id(),
            address,
            flags: Flags::FAILED,
            ping_sent: 4,
            pong_received: 5,
        };
        let extensions = vec![
            Extension::Hostname("8.letters"),
            Extension::Name("eight-by"),
            Extension::Forgotten(id(), 60),
            Extension::Shard(id()),
        ];
        let bodies = [
            Body::Heartbeat(Beat::Meet, vec![gossip; 2], extensions),
            Body::Fail(id()),
            Body::Publish(Publication {
                is_sharded: true,
                channel: b"c",
                message: b"\0",
            }),
            Body::VoteRequest,
            Body::Update(id(), 6, Box::new(SlotSet::from_iter(5..99))),
            Body::Other(99),
        ];
        Vec::from(bodies.map(|body| Message {
            header: header.clone(),
            body,
        }))
    }

    #[test]
    fn a_message_reads_back_and_no_part_of_one_does() {
        for message in samples() {
            let frame = message.encode();
            assert_eq!(frame_len(frame.first_chunk().unwrap()), Ok(frame.len()));
            assert_eq!(Message::decode(&frame), Ok(message));
            assert!((0..frame.len()).all(|len| Message::decode(&frame[..len]).is_err()));
        }
    }

    #[test]
    fn a_damaged_frame_is_refused_or_reads_back_the_same() {
        for frame in samples().iter().map(Message::encode) {
            for at in (0..80).chain(2128..frame.len().min(2700)) {
                for byte in [0, b'\n', b'a', 0xff] {
                    let mut damaged = frame.clone();
                    damaged[at] = byte;
                    if let Ok(message) = Message::decode(&damaged) {
                        assert_eq!(Message::decode(&message.encode()).as_ref(), Ok(&message));
                    }
                }
            }
        }
    }
}
