//! Outbound connections, and socket options.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use ae::net::{Address, Stream};
use socket2::{Domain, SockRef, Socket, Type};

use crate::support::{Event, LARGE, Transport, everywhere, over};

#[test]
fn bytes_written_while_connecting_follow_on_connect() {
    everywhere(|rig| {
        let outbound = rig.dial(rig.address.clone()).unwrap();
        rig.server.table.write(outbound, &LARGE);
        rig.server.handle_data(move |_, server, id, input| {
            assert_eq!(server.events, [Event::Connect(outbound)]);
            match id == outbound {
                true => server.seen.push(input.take(input.len())),
                false => server.echo(id, input),
            }
        });
        rig.until(|server| server.table.bytes_read() == 2 * LARGE.len() as u64);
        assert!(rig.server.seen.concat() == *LARGE);

        let (ours, theirs) = (rig.stream(outbound), rig.stream(rig.server.accepted[0]));
        assert_eq!(ours.peer_addr().unwrap(), rig.address);
        assert_eq!(ours.local_addr().unwrap(), theirs.peer_addr().unwrap());
    });
}

#[test]
fn a_close_while_connecting_sends_first() {
    everywhere(|rig| {
        rig.server.only_look();
        let id = rig.dial(rig.address.clone()).unwrap();
        rig.server.table.write(id, b"note");
        rig.server.table.close(id);
        rig.until(|server| server.accepted.len() == 1 && server.table.is_empty());
        assert_eq!(rig.server.seen, [b"note"]);
        assert_eq!(rig.server.reason(id), Some("closed"));
        assert!(!rig.server.events.contains(&Event::Connect(id)));
    });
}

#[test]
fn a_close_while_connecting_with_nothing_to_send_does_not_wait() {
    everywhere(|rig| {
        let id = rig.dial(rig.address.clone()).unwrap();
        rig.server.table.close(id);
        rig.flush();
        assert_eq!(rig.server.events, [Event::Close(id, "closed".into())]);
    });
}

#[test]
fn a_refused_connect_is_reported_once_and_does_not_spin() {
    everywhere(|rig| {
        let mut address = rig.listener().local_addr().unwrap();
        // A port that is bound and not listened on refuses, and no other test can take it.
        let _reserved = if let Address::Tcp(port) = &mut address {
            let socket = Socket::new(Domain::for_address(*port), Type::STREAM, None).unwrap();
            socket.bind(&SocketAddr::new(port.ip(), 0).into()).unwrap();
            *port = socket.local_addr().unwrap().as_socket().unwrap();
            Some(socket)
        } else {
            None
        };
        match rig.dial(address) {
            Ok(id) => {
                assert!(rig.until_closed(id).contains("refused"));
                assert_eq!(rig.server.events.len(), 1);
            }
            Err(error) => assert_eq!(error.kind(), ErrorKind::ConnectionRefused),
        }
        rig.until_asleep();
    });
}

#[test]
fn a_standard_stream_can_be_served() {
    over(&[Transport::Unix], |rig| {
        let (ours, theirs) = UnixStream::pair().unwrap();
        let [ours, theirs] = [ours, theirs].map(|end| {
            let stream = Stream::try_from(end).unwrap();
            rig.server.table.add(&mut rig.el, stream, "pair").unwrap()
        });
        rig.server.handle_data(|_, _, _, _| {});
        rig.server.table.write(ours, &LARGE);
        rig.until(|server| server.table.unconsumed(theirs) == LARGE.len());
        assert_eq!(rig.server.events, []);
    });
}

#[test]
fn nodelay_and_keepalive_reach_the_kernel() {
    over(&[Transport::Ipv4, Transport::Ipv6], |rig| {
        let (id, _peer) = rig.connect();
        let stream = rig.stream(id);
        let socket = SockRef::from(stream);
        for nodelay in [false, true] {
            stream.set_nodelay(nodelay).unwrap();
            assert_eq!(socket.tcp_nodelay().unwrap(), nodelay);
        }
        for (asked, idle, interval) in [(300, 300, 100), (0, 1, 1), (u64::MAX, 32_767, 10_922)] {
            stream
                .set_keepalive(Some(Duration::from_secs(asked)))
                .unwrap();
            assert!(socket.keepalive().unwrap());
            assert_eq!(socket.tcp_keepalive_time().unwrap().as_secs(), idle);
            assert_eq!(socket.tcp_keepalive_interval().unwrap().as_secs(), interval);
        }
        stream.set_keepalive(None).unwrap();
        assert!(!socket.keepalive().unwrap());
    });
}

#[test]
fn tcp_options_are_no_error_on_a_unix_socket() {
    let stream = Stream::try_from(UnixStream::pair().unwrap().0).unwrap();
    assert!(stream.set_nodelay(true).is_ok());
    assert!(stream.set_keepalive(Some(Duration::from_secs(1))).is_ok());
}
