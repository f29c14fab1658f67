//! What comes in on the bus's port from something that is no node.

use std::io::Write;
use std::net::TcpStream;

use crate::support::cluster::{ours, settle};
use crate::support::{Client, wait_until};

/// A frame from a master that nobody knows, with a length and counts that need not be true.
fn frame(kind: u16, len: u32, counts: [u16; 2], body: &[u8]) -> Vec<u8> {
    let mut frame = vec![0; 2256];
    let fields: [(usize, &[u8]); 7] = [
        (0, b"RCmb"),
        (4, &len.to_be_bytes()),
        (9, &[1]),
        (12, &kind.to_be_bytes()),
        (14, &counts[0].to_be_bytes()),
        (40, &[b'e'; 40]),
        (2214, &counts[1].to_be_bytes()),
    ];
    for (at, bytes) in fields {
        frame[at..at + bytes.len()].copy_from_slice(bytes);
    }
    [&frame, body].concat()
}

#[test]
fn a_bad_frame_costs_only_its_link() {
    let nodes = ours(2, 2, "");
    let mut bad_host = frame(2, 2256, [0, 0], b"");
    bad_host[2168..2171].copy_from_slice(b"a\nb");
    for bad in [
        b"GET / HTTP/1.1\r\n\r\n".to_vec(),
        frame(0, 0, [0, 0], b""),
        frame(0, u32::MAX, [0, 0], b""),
        frame(4, 1 << 30, [0, 0], b""),
        frame(0, 2256, [u16::MAX, 0], b""),
        frame(0, 2264, [0, u16::MAX], &[0; 8]),
        frame(4, 2264, [0, 0], &[0xff; 8]),
        frame(7, 2256, [0, 0], b""),
        bad_host,
    ] {
        let mut link = Client::connect(nodes[0].bus_port);
        link.send_raw(&bad);
        assert_eq!(link.read_to_end(), b"");
    }
    // A type that we do not know is passed over, and a PING is answered but makes nobody a member.
    let mut link = Client::connect(nodes[0].bus_port);
    link.send_raw(
        &[
            frame(99, 2257, [0, 0], b"?"),
            frame(0, 2256, [0, 0], b""),
            vec![0; 14],
        ]
        .concat(),
    );
    link.read_to_end();
    nodes[0].wait_for("CLUSTER INFO", "cluster_known_nodes:2");
    settle(&nodes);
}

#[test]
fn idle_links_and_unread_answers_have_limits_and_are_no_clients() {
    let nodes = ours(2, 2, "");
    let connect = || TcpStream::connect(("127.0.0.1", nodes[0].bus_port)).unwrap();
    let mut oldest = Client::connect(nodes[0].bus_port);
    let _idle = Vec::from_iter((0..200).map(|_| connect()));
    assert_eq!(oldest.read_to_end(), b"");
    let mut client = nodes[0].client();
    assert!(client.info("cluster_connections").parse::<u32>().unwrap() <= 130);
    client.wait_for_info("connected_clients", "1");

    let (mut deaf, pings) = (connect(), frame(0, 2256, [0, 0], b"").repeat(200));
    wait_until("its link is closed", || deaf.write_all(&pings).is_err());
    nodes[0].wait_for("CLUSTER INFO", "buffer_limit_exceeded:1");
    settle(&nodes);
}

#[test]
#[cfg(target_os = "linux")]
fn it_listens_only_where_bind_says() {
    let nodes = ours(1, 1, "");
    assert!(TcpStream::connect(("127.0.0.2", nodes[0].bus_port)).is_err());
}
