//! The connector, with the system's look-up. The simulation's tests have its races and timeouts.

use std::io::ErrorKind;
use std::net::SocketAddr;

use ae::net::{Address, Connector};
use ae::{EventLoop, Flags};
use socket2::{Domain, Socket, Type};

use crate::support::{Event, HANG_GUARD, Server, Transport, over};

#[test]
fn a_name_or_an_address_gives_a_stream_that_announces_its_connect() {
    for (transport, host) in [
        (Transport::Ipv4, "localhost"),
        (Transport::Ipv4, "127.0.0.1"),
        (Transport::Ipv6, "::1"),
        (Transport::Ipv6, "[::1]"),
    ] {
        over(&[transport], |rig| {
            let Address::Tcp(address) = rig.address else {
                unreachable!()
            };
            rig.server.only_look();
            let adopt = |el: &mut _, server: &mut Server, stream: std::io::Result<_>| {
                let id = server.table.add(el, stream.unwrap(), "outbound").unwrap();
                server.table.write(id, b"hello");
            };
            Connector::new().connect(&mut rig.el, host, address.port(), HANG_GUARD, adopt);
            rig.until(|server| server.seen == [b"hello"]);
            assert!(matches!(rig.server.events[..], [Event::Connect(_)]));
            rig.until_asleep();
        });
    }
}

#[test]
fn a_failure_names_the_host_and_keeps_its_kind() {
    // A port that is bound and not listened on refuses, and no other test can take it.
    let reserved = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    reserved
        .bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into())
        .unwrap();
    let port = reserved.local_addr().unwrap().as_socket().unwrap().port();

    let (mut el, connector) = (EventLoop::new().unwrap(), Connector::new());
    // No server is asked about a name that holds a NUL.
    let failures = ["127.0.0.1", "bad\0\nname"].map(|host| {
        let mut failure = None;
        connector.connect(&mut el, host, port, HANG_GUARD, |_, failure, it| {
            *failure = it.err()
        });
        el.run(&mut failure).unwrap();
        failure.unwrap()
    });
    let [refused, unknown] = failures.each_ref().map(ToString::to_string);
    assert_eq!(failures[0].kind(), ErrorKind::ConnectionRefused);
    assert!(
        refused.starts_with("cannot connect to 127.0.0.1: "),
        "{refused}"
    );
    assert!(
        unknown.starts_with(r"cannot look up bad\0\nname: "),
        "{unknown}"
    );
}

#[test]
fn a_cancelled_connect_leaves_nothing_on_the_loop() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    // Before the attempt has started, and after.
    for turns in 0..2 {
        let mut el = EventLoop::new().unwrap();
        let never = |_: &mut _, _: &mut (), _| panic!("called");
        let connecting = Connector::new().connect(&mut el, "127.0.0.1", port, HANG_GUARD, never);
        for _ in 0..turns {
            el.process_events(&mut (), Flags::TIME_EVENTS).unwrap();
        }
        connecting.cancel(&mut el);
        connecting.cancel(&mut el);
        el.run(&mut ()).unwrap();
        assert_eq!(el.next_timeout(), None);
    }
}
