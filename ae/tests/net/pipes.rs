//! Streams that are not network sockets, and who is behind a Unix one.

use std::io::{self, ErrorKind, Seek, Write};
use std::net::UdpSocket;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::thread;

use ae::net::{ConnectionId, Stream};

use crate::support::{Event, LARGE, Rig, Transport, over};

fn with_recorder(test: impl Fn(&mut Rig)) {
    over(&[Transport::Unix], |rig| {
        rig.server
            .handle_data(|_, server, _, input| server.seen.push(input.take(input.len())));
        test(rig);
    });
}

fn add(rig: &mut Rig, fd: impl Into<OwnedFd>) -> ConnectionId {
    let stream = Stream::from_fd(fd).unwrap();
    rig.server.table.add(&mut rig.el, stream, "fd").unwrap()
}

#[test]
fn a_filter_is_fed_and_heard_through_pipes() {
    with_recorder(|rig| {
        // Two small writes at once, which batching must leave to plain calls.
        let filters = [&LARGE[..], b"!"].map(|text| {
            let ((mut from, input), (output, mut to)) = (io::pipe().unwrap(), io::pipe().unwrap());
            let filter = thread::spawn(move || io::copy(&mut from, &mut to).unwrap());
            let (input, output) = (add(rig, input), add(rig, output));
            rig.server.table.write(input, &text[..1]);
            (filter, input, output, text)
        });
        rig.until(|server| server.seen.len() == 2);
        rig.server.seen.clear();
        for (filter, input, output, text) in filters {
            rig.server.table.write(input, &text[1..]);
            rig.server.table.close(input);
            assert_eq!(
                [input, output].map(|id| rig.until_closed(id)),
                ["closed"; 2]
            );
            assert_eq!(filter.join().unwrap(), text.len() as u64);
            assert!(!rig.server.events.contains(&Event::Eof(input)));
        }
        assert!(rig.server.seen.concat() == LARGE[1..]);
    });
}

#[test]
fn a_half_close_ends_a_pipe() {
    with_recorder(|rig| {
        let (reader, writer) = io::pipe().unwrap();
        let (reader, writer) = (add(rig, reader), add(rig, writer));
        rig.server.table.write(writer, b"last");
        rig.server.table.half_close(writer);
        assert_eq!(
            [writer, reader].map(|id| rig.until_closed(id)),
            ["closed"; 2]
        );
        assert_eq!(rig.server.seen, [b"last"]);
    });
}

#[test]
fn a_pipe_with_no_reader_is_quiet_until_it_is_written_to() {
    with_recorder(|rig| {
        let id = add(rig, io::pipe().unwrap().1);
        rig.until_asleep();
        assert_eq!(rig.server.events, []);
        rig.server.table.write(id, b"anybody?");
        assert!(rig.until_closed(id).contains("Broken pipe"));
    });
}

#[test]
fn writing_to_the_reading_end_is_an_error() {
    with_recorder(|rig| {
        let (reader, _writer) = io::pipe().unwrap();
        let id = add(rig, reader);
        rig.server.table.write(id, b"upstream");
        assert!(rig.until_closed(id).contains("Bad file"));
    });
}

#[test]
fn a_regular_file_is_read_to_its_end() {
    with_recorder(|rig| {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&LARGE[..100_000]).unwrap();
        file.rewind().unwrap();
        let id = add(rig, file);
        assert_eq!(rig.until_closed(id), "closed");
        assert!(rig.server.seen.concat() == LARGE[..100_000]);
    });
}

#[test]
fn a_datagram_socket_is_refused_and_a_pipe_has_no_address() {
    let datagrams = Stream::from_fd(UdpSocket::bind("127.0.0.1:0").unwrap());
    assert_eq!(datagrams.unwrap_err().kind(), ErrorKind::InvalidInput);
    let pipe = Stream::from_fd(io::pipe().unwrap().0).unwrap();
    assert!(pipe.peer_addr().is_err() && pipe.set_nodelay(true).is_ok());
    assert_eq!(
        pipe.peer_credentials().unwrap_err().kind(),
        ErrorKind::Unsupported
    );
}

#[test]
fn a_unix_socket_names_its_peer_and_tcp_does_not() {
    let stream = Stream::from_fd(UnixStream::pair().unwrap().0).unwrap();
    let peer = stream.peer_credentials().unwrap();
    let (uid, gid) = (nix::unistd::geteuid(), nix::unistd::getegid());
    assert_eq!((peer.uid, peer.gid), (uid.as_raw(), gid.as_raw()));
    let has_pid = cfg!(any(target_os = "linux", target_os = "illumos"));
    assert_eq!(peer.pid, has_pid.then(std::process::id));

    over(&[Transport::Ipv4], |rig| {
        let (id, _peer) = rig.connect();
        let error = rig.stream(id).peer_credentials().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    });
}
