//! A message as a frame. Numbers are big-endian, and text is padded with zeros.

use super::{
    Body, Extension, Gossip, HEADER_LEN, HOST_LEN, Header, Id, Message, SIGNATURE, VERSION,
};

impl Message<'_> {
    pub fn encode(&self) -> Vec<u8> {
        let mut frame = Vec::with_capacity(2 * HEADER_LEN);
        write_header(&mut frame, &self.header, &self.body);
        match &self.body {
            Body::Heartbeat(_, gossip, extensions) => {
                gossip.iter().for_each(|it| write_gossip(&mut frame, it));
                extensions
                    .iter()
                    .for_each(|it| write_extension(&mut frame, it));
            }
            Body::Fail(id) => frame.extend(id.0),
            Body::Publish(publication) => {
                let parts = [publication.channel, publication.message];
                frame.extend(parts.iter().flat_map(|it| (it.len() as u32).to_be_bytes()));
                parts.iter().for_each(|part| frame.extend_from_slice(part));
            }
            Body::Update(owner, epoch, slots) => {
                frame.extend(epoch.to_be_bytes());
                frame.extend(owner.0);
                slots.write_to(&mut frame);
            }
            Body::VoteRequest | Body::Vote | Body::StartManualFailover | Body::Other(_) => {}
        }
        let len = frame.len() as u32;
        frame[4..8].copy_from_slice(&len.to_be_bytes());
        frame
    }
}

fn write_header(frame: &mut Vec<u8>, header: &Header, body: &Body<'_>) {
    let (gossip_count, extension_count) = match body {
        Body::Heartbeat(_, gossip, extensions) => (gossip.len() as u16, extensions.len() as u16),
        _ => (0, 0),
    };
    let address = &header.address;
    // The length comes later.
    write_padded(frame, SIGNATURE, 8);
    write_numbers(
        frame,
        [VERSION, address.port, body.type_number(), gossip_count],
    );
    for number in [header.current_epoch, header.config_epoch, header.offset] {
        frame.extend(number.to_be_bytes());
    }
    frame.extend(header.sender.0);
    header.slots.write_to(frame);
    frame.extend(header.master.unwrap_or(Id([0; 40])).0);
    write_padded(frame, address.host.as_bytes(), HOST_LEN);
    write_padded(frame, &extension_count.to_be_bytes(), 32);
    write_numbers(
        frame,
        [address.second_port, address.bus_port, header.flags.bits()],
    );
    frame.extend([header.is_down.into(), header.hints.bits(), 0, 0]);
}

fn write_gossip(frame: &mut Vec<u8>, gossip: &Gossip) {
    let address = &gossip.address;
    frame.extend(gossip.id.0);
    frame.extend(gossip.ping_sent.to_be_bytes());
    frame.extend(gossip.pong_received.to_be_bytes());
    write_padded(frame, address.host.as_bytes(), HOST_LEN);
    write_numbers(
        frame,
        [
            address.port,
            address.bus_port,
            gossip.flags.bits(),
            address.second_port,
            0,
        ],
    );
}

fn write_extension(frame: &mut Vec<u8>, extension: &Extension<'_>) {
    let (number, data) = match extension {
        Extension::Hostname(name) => (0, [name.as_bytes(), b"\0"].concat()),
        Extension::Name(name) => (1, [name.as_bytes(), b"\0"].concat()),
        Extension::Forgotten(id, seconds) => (2, [&id.0[..], &seconds.to_be_bytes()].concat()),
        Extension::Shard(id) => (3, id.0.to_vec()),
    };
    let len = data.len().next_multiple_of(8);
    frame.extend((len as u32 + 8).to_be_bytes());
    write_numbers(frame, [number, 0]);
    write_padded(frame, &data, len);
}

fn write_numbers<const N: usize>(frame: &mut Vec<u8>, numbers: [u16; N]) {
    frame.extend_from_slice(numbers.map(u16::to_be_bytes).as_flattened());
}

fn write_padded(frame: &mut Vec<u8>, bytes: &[u8], len: usize) {
    frame.extend_from_slice(bytes);
    frame.resize(frame.len() + len - bytes.len(), 0);
}
