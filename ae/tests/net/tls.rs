//! What is particular to TLS. The other files run over it too.

use std::io::ErrorKind;
use std::net::Shutdown;
use std::sync::mpsc;
use std::time::Duration;

use ae::net::tls::{ClientAuth, ClientSettings, ServerSettings};
use ae::net::{ConnectionId, Stream};

use crate::support::certificates::{STRANGER, TRUSTED};
use crate::support::{Event, LARGE, PLAIN, Peer, Rig, Transport, over};

const HOUR: Duration = Duration::from_secs(3600);

fn over_tls(test: impl Fn(&mut Rig)) {
    over(&[Transport::Tls], test);
}

fn serve_with(rig: &mut Rig, settings: ServerSettings) {
    rig.server.wrap = Box::new(move |stream| stream.accept_tls(&settings));
}

fn serve_with_an_hours_patience(rig: &mut Rig) {
    let mut settings = TRUSTED.server(ClientAuth::Off);
    settings.set_handshake_timeout(HOUR);
    serve_with(rig, settings);
}

/// Sends one message from our client to our server, and returns the server's id if it arrived, or
/// else why the client and the server ended.
fn call(rig: &mut Rig, client: &ClientSettings, name: &str) -> Result<ConnectionId, [String; 2]> {
    rig.server.only_look();
    rig.server.seen.clear();
    let stream = Stream::connect(rig.address.clone()).unwrap();
    let stream = stream.connect_tls(client, name).unwrap();
    let id = rig
        .server
        .table
        .add(&mut rig.el, stream, "outbound")
        .unwrap();
    rig.server.table.write(id, b"secret");
    rig.until(|server| !server.seen.is_empty() || server.reason(id).is_some());
    let inbound = *rig.server.accepted.last().unwrap();
    if rig.server.seen == [b"secret"] {
        assert_eq!(
            rig.stream(id).peer_certificate(),
            Some(&TRUSTED.leaf.der()[..])
        );
        return Ok(inbound);
    }
    Err([id, inbound].map(|id| rig.until_closed(id)))
}

/// A peer that has connected, and has not begun a handshake.
fn silent_peer(rig: &mut Rig, transport: Transport) -> (ConnectionId, Peer) {
    let before = rig.server.accepted.len();
    let peer = Peer::connect(&rig.address, transport);
    rig.until(|server| server.accepted.len() > before);
    (rig.server.accepted[before], peer)
}

#[test]
fn tls_runs_over_every_socket_and_checks_dns_names_and_addresses() {
    over(&PLAIN, |rig| {
        serve_with(rig, TRUSTED.server(ClientAuth::Off));
        let client = TRUSTED.client(None);
        for name in ["localhost", "LocalHost", "127.0.0.1", "::1"] {
            let id = call(rig, &client, name).unwrap();
            assert!(rig.stream(id).is_tls());
        }
        for name in ["other.test", "127.0.0.2"] {
            let [reason, _] = call(rig, &client, name).unwrap_err();
            assert!(reason.contains("not valid for name"), "{reason}");
        }
    });
}

#[test]
fn a_server_from_another_authority_is_rejected_and_told_why() {
    over_tls(|rig| {
        let [client, server] = call(rig, &STRANGER.client(None), "localhost").unwrap_err();
        assert!(client.contains("UnknownIssuer"), "{client}");
        assert!(server.contains("UnknownCA"), "{server}");
        assert_eq!(rig.server.events.len(), 2, "no on_connect");
    });
}

#[test]
fn client_authentication_is_off_optional_or_required() {
    let (known, unknown) = (TRUSTED.identity(), STRANGER.identity());
    // For no certificate, a known one and an unknown one: refused, or whether it is named.
    let cases = [
        (ClientAuth::Off, [Some(false), Some(false), Some(false)]),
        (
            ClientAuth::Optional(TRUSTED.authorities()),
            [Some(false), Some(true), None],
        ),
        (
            ClientAuth::Required(TRUSTED.authorities()),
            [None, Some(true), None],
        ),
    ];
    over_tls(|rig| {
        for (auth, expected) in &cases {
            serve_with(rig, TRUSTED.server(auth.clone()));
            let outcomes = [None, Some(&known), Some(&unknown)].map(|identity| {
                let id = call(rig, &TRUSTED.client(identity), "localhost").ok()?;
                Some(rig.stream(id).peer_certificate() == Some(TRUSTED.leaf.der()))
            });
            assert_eq!(&outcomes, expected, "{auth:?}");
        }
    });
}

#[test]
fn a_stalled_handshake_holds_nobody_up_and_times_out() {
    over_tls(|rig| {
        serve_with_an_hours_patience(rig);
        let (stalled, mut peer) = silent_peer(rig, Transport::Ipv4);
        rig.send(&mut peer, &[22, 3, 1, 2, 0, 1]);
        rig.server.table.write(stalled, b"never in the clear");
        let (_, mut other) = rig.connect();

        rig.probe.skip(HOUR);
        assert_eq!(rig.until_closed(stalled), "TLS handshake timed out");
        rig.expect_eof(&mut peer);
        rig.send(&mut other, b"ping");
        rig.expect(&mut other, b"ping");
    });
}

#[test]
fn a_client_times_out_on_a_server_that_never_answers() {
    over_tls(|rig| {
        let deaf = rig.listener();
        let id = rig.dial(deaf.local_addr().unwrap()).unwrap();
        rig.until_asleep();
        rig.probe.skip(Duration::from_secs(10));
        assert_eq!(rig.until_closed(id), "TLS handshake timed out");
    });
}

#[test]
fn a_handshake_moves_with_a_detach_and_keeps_a_timeout() {
    for finishes in [true, false] {
        over_tls(|rig| {
            serve_with_an_hours_patience(rig);
            let (id, mut peer) = silent_peer(rig, Transport::Tls);
            assert!(!peer.shake_hands());
            rig.until_asleep();
            let (sender, receiver) = mpsc::channel();
            rig.server
                .table
                .detach(id, move |detached, _| sender.send(detached).unwrap());
            rig.flush();
            let detached = receiver.try_recv().unwrap();
            let id = rig
                .server
                .table
                .attach(&mut rig.el, detached, "moved")
                .unwrap();
            if finishes {
                rig.server.table.write(id, b"greeting");
                rig.until(|_| peer.shake_hands());
                rig.expect(&mut peer, b"greeting");
            }
            rig.probe.skip(HOUR);
            assert_eq!(rig.turn(), usize::from(!finishes));
            assert_eq!(rig.server.table.is_open(id), finishes);
        });
    }
}

#[test]
fn what_is_not_tls_ends_the_connection_and_reaches_no_handler() {
    over_tls(|rig| {
        rig.server.only_look();
        let (id, mut plain) = silent_peer(rig, Transport::Ipv4);
        rig.send(&mut plain, b"PING\r\n");
        assert!(rig.until_closed(id).starts_with("TLS: "));

        let (id, forger) = rig.connect();
        forger
            .socket
            .send(&[&[23, 3, 3, 0, 40], &LARGE[..40]].concat())
            .unwrap();
        assert!(rig.until_closed(id).starts_with("TLS: "));

        let (id, quitter) = silent_peer(rig, Transport::Ipv4);
        drop(quitter);
        assert!(rig.until_closed(id).ends_with("during the TLS handshake"));
        assert!(rig.server.seen.is_empty());
    });
}

#[test]
fn an_end_without_close_notify_is_an_error_after_the_text() {
    over_tls(|rig| {
        let (id, mut peer) = rig.connect();
        rig.send(&mut peer, b"cut sho");
        peer.socket.shutdown(Shutdown::Write).unwrap();
        rig.expect(&mut peer, b"cut sho");
        assert!(rig.until_closed(id).ends_with("without a TLS close_notify"));
        assert!(!rig.server.events.contains(&Event::Eof(id)));
    });
}

#[test]
fn decrypted_text_is_delivered_with_no_socket_event_and_waits_while_paused() {
    const ITEM: usize = 20_000;
    over_tls(|rig| {
        // The read that ends the item takes 100 bytes of a record, and leaves the rest decrypted.
        rig.server
            .handle_data(|_, server, id, input| match server.seen.is_empty() {
                true if input.len() < ITEM => input.need(ITEM),
                true => {
                    server.seen.push(input.take(ITEM));
                    server.table.pause_reading(id);
                }
                false => server.echo(id, input),
            });
        let (id, mut peer) = rig.connect();
        rig.send(&mut peer, &LARGE[..ITEM - 100]);
        rig.send(&mut peer, &LARGE[..16_384]);
        rig.until(|server| !server.seen.is_empty());
        rig.until_asleep();
        let in_kernel =
            socket2::SockRef::from(rig.stream(id)).peek(&mut [std::mem::MaybeUninit::uninit()]);
        assert_eq!(in_kernel.unwrap_err().kind(), ErrorKind::WouldBlock);
        assert_eq!(rig.server.table.bytes_read(), ITEM as u64);

        rig.server.table.resume_reading(id);
        rig.expect(&mut peer, &LARGE[100..16_384]);
        rig.until_asleep();
    });
}

#[test]
fn a_bad_name_or_a_second_layer_is_an_error() {
    over_tls(|rig| {
        let client = TRUSTED.client(None);
        let wrap = |name| Stream::connect(rig.address.clone())?.connect_tls(&client, name);
        let message = wrap("localhost:443").unwrap_err().to_string();
        assert_eq!(
            message,
            "\"localhost:443\" is neither a DNS name nor an IP address"
        );
        let twice = wrap("localhost").unwrap().connect_tls(&client, "localhost");
        assert_eq!(twice.unwrap_err().kind(), ErrorKind::InvalidInput);
    });
}
