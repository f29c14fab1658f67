//! A frame as a message. No count or length in it is believed until its bytes are there.

use super::{
    Address, Beat, Body, Extension, Flags, Gossip, HEADER_LEN, HOST_LEN, Header, Hints, Host, Id,
    LONGEST_FRAME, LONGEST_PUBLICATION, Message, Publication, SIGNATURE, SlotSet, VERSION,
    parse_host, parse_name,
};

/// The error says what is wrong with the frame.
type Result<T> = std::result::Result<T, &'static str>;

const TOO_SHORT: &str = "it is shorter than its contents";

/// How much of a frame tells its length and its type.
pub const PREFIX_LEN: usize = 14;

pub fn frame_len(prefix: &[u8; PREFIX_LEN]) -> Result<usize> {
    let mut reader = Reader(prefix);
    if reader.bytes(4)? != SIGNATURE {
        return Err("it is not Redis Cluster's protocol");
    }
    let (len, version, _port) = (reader.u32()? as usize, reader.u16()?, reader.u16()?);
    let longest = match reader.u16()? {
        4 | 10 => LONGEST_PUBLICATION,
        _ => LONGEST_FRAME,
    };
    match len {
        _ if version != VERSION => Err("it has an unknown version"),
        ..HEADER_LEN => Err(TOO_SHORT),
        _ if len > longest => Err("it is too long"),
        _ => Ok(len),
    }
}

impl<'a> Message<'a> {
    pub fn decode(frame: &'a [u8]) -> Result<Self> {
        if frame_len(frame.first_chunk().ok_or(TOO_SHORT)?)? != frame.len() {
            return Err("its length is wrong");
        }
        let mut reader = Reader(&frame[10..]);
        let (port, type_number, gossip_count) = (reader.u16()?, reader.u16()?, reader.u16()?);
        let (current_epoch, config_epoch, offset) =
            (reader.epoch()?, reader.epoch()?, reader.u64()?);
        let (sender, slots) = (reader.id()?, SlotSet::from_bytes(reader.array()?));
        let master = match reader.array::<40>()? {
            [0, ..] => None,
            id => Some(Reader(id).id()?),
        };
        let (host, extension_count, _unused) = (reader.host()?, reader.u16()?, reader.bytes(30)?);
        let (second_port, bus_port, flags) = (reader.u16()?, reader.u16()?, reader.flags()?);
        let &[state, hints, _, _] = reader.array()?;
        let header = Header {
            sender,
            address: Address {
                host,
                port,
                second_port,
                bus_port,
            },
            flags,
            master,
            current_epoch,
            config_epoch,
            slots,
            offset,
            is_down: state != 0,
            hints: Hints::from_bits_truncate(hints),
        };
        let body = reader.body(type_number, gossip_count, extension_count)?;
        match reader.0 {
            [] => Ok(Self { header, body }),
            _ => Err("it is longer than its contents"),
        }
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn body(
        &mut self,
        type_number: u16,
        gossip_count: u16,
        extension_count: u16,
    ) -> Result<Body<'a>> {
        Ok(match type_number {
            0..=2 => {
                let beat = [Beat::Ping, Beat::Pong, Beat::Meet][usize::from(type_number)];
                let gossip = (0..gossip_count)
                    .map(|_| self.gossip())
                    .collect::<Result<_>>()?;
                let extensions = (0..extension_count).filter_map(|_| self.extension().transpose());
                Body::Heartbeat(beat, gossip, extensions.collect::<Result<_>>()?)
            }
            3 => Body::Fail(self.id()?),
            4 | 10 => {
                let (channel_len, message_len) = (self.u32()?, self.u32()?);
                Body::Publish(Publication {
                    is_sharded: type_number == 10,
                    channel: self.bytes(channel_len as usize)?,
                    message: self.bytes(message_len as usize)?,
                })
            }
            5 => Body::VoteRequest,
            6 => Body::Vote,
            7 => {
                let (epoch, owner) = (self.epoch()?, self.id()?);
                Body::Update(owner, epoch, Box::new(SlotSet::from_bytes(self.array()?)))
            }
            8 => Body::StartManualFailover,
            _ => {
                self.0 = &[];
                Body::Other(type_number)
            }
        })
    }

    fn gossip(&mut self) -> Result<Gossip> {
        let (id, ping_sent, pong_received) = (self.id()?, self.u32()?, self.u32()?);
        let (host, port, bus_port) = (self.host()?, self.u16()?, self.u16()?);
        let (flags, second_port, _unused) = (self.flags()?, self.u16()?, self.u16()?);
        let address = Address {
            host,
            port,
            second_port,
            bus_port,
        };
        Ok(Gossip {
            id,
            address,
            flags,
            ping_sent,
            pong_received,
        })
    }

    /// `None` for one that we pass over.
    fn extension(&mut self) -> Result<Option<Extension<'a>>> {
        let (len, number, _unused) = (self.u32()? as usize, self.u16()?, self.u16()?);
        if len == 0 || !len.is_multiple_of(8) {
            return Err("an extension's length is no multiple of 8");
        }
        let mut data = Reader(self.bytes(len - 8)?);
        Ok(match number {
            0 => parse_name(before_zero(data.0)).map(Extension::Hostname),
            1 => parse_name(before_zero(data.0)).map(Extension::Name),
            2 => Some(Extension::Forgotten(data.id()?, data.u64()?)),
            3 => Some(Extension::Shard(data.id()?)),
            _ => None,
        })
    }

    fn id(&mut self) -> Result<Id> {
        Id::parse(self.bytes(40)?).ok_or("it has a malformed id")
    }

    fn host(&mut self) -> Result<Host> {
        parse_host(before_zero(self.bytes(HOST_LEN)?)).ok_or("it has a malformed address")
    }

    /// Valkey's further flags ask for things that we do not do.
    fn flags(&mut self) -> Result<Flags> {
        self.u16().map(Flags::from_bits_truncate)
    }

    /// It leaves room to count on from there.
    fn epoch(&mut self) -> Result<u64> {
        match self.u64()? {
            epoch if epoch <= i64::MAX as u64 => Ok(epoch),
            _ => Err("it has an epoch of 2^63 or more"),
        }
    }

    fn u16(&mut self) -> Result<u16> {
        Ok(u16::from_be_bytes(*self.array()?))
    }

    fn u32(&mut self) -> Result<u32> {
        Ok(u32::from_be_bytes(*self.array()?))
    }

    fn u64(&mut self) -> Result<u64> {
        Ok(u64::from_be_bytes(*self.array()?))
    }

    fn array<const N: usize>(&mut self) -> Result<&'a [u8; N]> {
        self.bytes(N)?.first_chunk().ok_or(TOO_SHORT)
    }

    fn bytes(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or(TOO_SHORT)
    }
}

fn before_zero(padded: &[u8]) -> &[u8] {
    padded.split(|&byte| byte == 0).next().unwrap_or_default()
}
