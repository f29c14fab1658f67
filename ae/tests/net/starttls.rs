//! TLS that starts on a live connection.

use std::io::ErrorKind;
use std::time::Duration;

use ae::net::Stream;
use ae::net::tls::ClientAuth;

use crate::support::certificates::TRUSTED;
use crate::support::{Event, LARGE, PLAIN, Peer, Rig, Transport, over};

/// Echoes line by line, and starts TLS when it is asked to. It never checks whether to stop.
fn with_line_server(test: impl Fn(&mut Rig)) {
    over(&PLAIN, |rig| {
        let settings = TRUSTED.server(ClientAuth::Off);
        rig.server.handle_data(move |_, server, id, input| {
            while let Some(end) = input.iter().position(|&byte| byte == b'\n') {
                let line = input.take(end + 1);
                server.table.write(id, &line);
                if line == b"STARTTLS\n" {
                    let forgetful = server.table.accept_tls(id, &settings, None);
                    assert_eq!(forgetful.unwrap_err().kind(), ErrorKind::InvalidInput);
                    server.table.accept_tls(id, &settings, Some(input)).unwrap();
                    server.table.write(id, b"secret\n");
                }
                server.seen.push(line);
            }
        });
        test(rig);
    });
}

fn upgrade(rig: &mut Rig, peer: &mut Peer) {
    peer.start_tls();
    rig.until(|_| peer.shake_hands());
}

#[test]
fn the_same_connection_goes_on_encrypted() {
    with_line_server(|rig| {
        let (id, mut peer) = rig.connect();
        rig.send(&mut peer, b"plain\nSTARTTLS\n");
        rig.expect(&mut peer, b"plain\nSTARTTLS\n");
        rig.until_asleep();
        assert_eq!((peer.read(), rig.server.handshakes.len()), (0, 0));

        upgrade(rig, &mut peer);
        rig.send(&mut peer, b"private\n");
        rig.expect(&mut peer, b"secret\nprivate\n");
        assert_eq!(
            (&rig.server.handshakes, &rig.server.events),
            (&vec![id], &vec![])
        );

        rig.probe.skip(Duration::from_hours(1));
        rig.until_asleep();
        assert!(rig.server.table.is_open(id) && rig.stream(id).is_tls());
    });
}

#[test]
fn plain_bytes_behind_the_request_never_reach_the_handler() {
    with_line_server(|rig| {
        for comes_later in [false, true] {
            let (id, mut peer) = rig.connect();
            if comes_later {
                rig.send(&mut peer, b"STARTTLS\n");
                rig.expect(&mut peer, b"STARTTLS\n");
                rig.send(&mut peer, b"injected\n");
            } else {
                rig.send(&mut peer, b"STARTTLS\ninjected\n");
            }
            assert!(rig.until_closed(id).starts_with("TLS: "));
        }
        assert_eq!(rig.server.seen, [b"STARTTLS\n"; 2]);
        assert!(rig.server.handshakes.is_empty());
    });
}

#[test]
fn plain_bytes_that_the_handler_keeps_back_end_the_connection() {
    over(&[Transport::Ipv4], |rig| {
        let settings = TRUSTED.server(ClientAuth::Off);
        rig.server.handle_data(move |_, server, id, _| {
            let decoy = &mut ae::net::Input::default();
            server.table.accept_tls(id, &settings, Some(decoy)).unwrap();
        });
        let (id, mut peer) = rig.connect();
        rig.send(&mut peer, b"injected");
        assert!(rig.until_closed(id).ends_with("another input than its own"));
    });
}

#[test]
fn output_that_was_queued_before_leaves_in_the_clear_under_the_usual_rules() {
    with_line_server(|rig| {
        let (id, mut peer) = rig.connect();
        rig.server.table.hold_output(id);
        rig.server.table.write(id, &LARGE);
        rig.send(&mut peer, b"STARTTLS\n");
        rig.until(|server| !server.seen.is_empty());
        rig.until_asleep();
        assert_eq!(peer.read(), 0);

        rig.server.table.release_output(id);
        rig.until_asleep();
        rig.expect(&mut peer, &[&LARGE[..], b"STARTTLS\n"].concat());
        upgrade(rig, &mut peer);
        rig.expect(&mut peer, b"secret\n");
    });
}

#[test]
fn a_handshake_that_never_comes_times_out() {
    with_line_server(|rig| {
        let (id, mut peer) = rig.connect();
        rig.send(&mut peer, b"STARTTLS\n");
        rig.expect(&mut peer, b"STARTTLS\n");
        rig.probe.skip(Duration::from_secs(10));
        assert_eq!(rig.until_closed(id), "TLS handshake timed out");
        rig.expect_eof(&mut peer);
    });
}

#[test]
fn a_hello_that_was_already_read_starts_the_handshake() {
    for from_on_data in [true, false] {
        over(&PLAIN, |rig| {
            let settings = TRUSTED.server(ClientAuth::Off);
            let own = settings.clone();
            rig.server.handle_data(move |_, server, id, input| {
                if server.table.stream(id).unwrap().is_tls() {
                    server.echo(id, input);
                } else if from_on_data {
                    server.table.accept_tls(id, &own, Some(input)).unwrap();
                }
            });
            let (id, mut peer) = rig.connect();
            if !from_on_data {
                peer.start_tls();
                assert!(!peer.shake_hands());
                rig.until(|server| server.table.unconsumed(id) > 0);
                rig.server.table.accept_tls(id, &settings, None).unwrap();
                rig.until(|_| peer.shake_hands());
            } else {
                upgrade(rig, &mut peer);
            }
            rig.send(&mut peer, b"ping");
            rig.expect(&mut peer, b"ping");
        });
    }
}

#[test]
fn a_client_upgrades_too_and_has_only_one_on_connect() {
    over(&PLAIN, |rig| {
        let (as_server, as_client) = (TRUSTED.server(ClientAuth::Off), TRUSTED.client(None));
        rig.server.handle_data(move |_, server, id, input| {
            let table = &mut server.table;
            match &input.take(input.len())[..] {
                b"?" => {
                    table.write(id, b"!");
                    table.accept_tls(id, &as_server, Some(input)).unwrap();
                }
                b"!" => {
                    table
                        .connect_tls(id, &as_client, "localhost", Some(input))
                        .unwrap();
                    table.write(id, b"secret");
                }
                text => server.seen.push(text.to_vec()),
            }
        });
        let id = rig.dial(rig.address.clone()).unwrap();
        rig.server.table.write(id, b"?");
        rig.until(|server| server.seen == [b"secret"]);
        assert_eq!(rig.server.handshakes, [id, rig.server.accepted[0]]);
        assert_eq!(rig.server.events, [Event::Connect(id)]);
    });
}

#[test]
fn it_is_refused_twice_and_on_a_connection_that_is_ending() {
    over(&[Transport::Ipv4], |rig| {
        let settings = TRUSTED.server(ClientAuth::Off);
        let clients = [(); 3].map(|()| rig.connect());
        let [twice, closing, half_closed] = clients.each_ref().map(|(id, _)| *id);
        let table = &mut rig.server.table;
        table.accept_tls(twice, &settings, None).unwrap();
        table.close(closing);
        table.half_close(half_closed);
        let refusal = |id| table.accept_tls(id, &settings, None).unwrap_err().kind();
        assert_eq!(
            [twice, closing, half_closed].map(refusal),
            [
                ErrorKind::InvalidInput,
                ErrorKind::NotConnected,
                ErrorKind::NotConnected
            ]
        );
    });
}

#[test]
fn a_standard_stream_that_is_wrapped_as_a_client_gets_on_connect() {
    over(&[Transport::Tls], |rig| {
        let socket = std::net::TcpStream::connect(rig.address.to_string()).unwrap();
        let stream = Stream::try_from(socket).unwrap();
        let stream = stream
            .connect_tls(&TRUSTED.client(None), "localhost")
            .unwrap();
        let id = rig
            .server
            .table
            .add(&mut rig.el, stream, "outbound")
            .unwrap();
        rig.until(|server| server.handshakes.len() == 2);
        assert_eq!(rig.server.events, [Event::Connect(id)]);
    });
}
