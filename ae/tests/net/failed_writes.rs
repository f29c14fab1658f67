//! What the peer sent before a write to it failed.

use std::io::Write;
use std::net::TcpListener;
use std::time::Duration;

use ae::net::{ConnectionId, Stream};
use socket2::SockRef;

use crate::support::{Event, HANG_GUARD, LARGE, Peer, Rig, Transport, everywhere, over};

const REFUSAL: &[u8] = b"413 Too Large";

fn record_input(rig: &mut Rig) {
    rig.server.handle_data(|_, server, id, input| {
        assert!(server.table.is_open(id));
        server.seen.push(input.take(input.len()));
    });
}

/// The peer says its last words and resets, and the loop does not turn meanwhile.
fn refuse(rig: &mut Rig, id: ConnectionId, mut peer: Peer, mut words: &[u8]) {
    assert!(peer.write(&mut words));
    peer.reset();
    wait_for_hang_up(rig.stream(id));
}

fn wait_for_hang_up(stream: &Stream) {
    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
    let mut fds = [PollFd::new(
        std::os::fd::AsFd::as_fd(stream),
        PollFlags::POLLHUP,
    )];
    assert_eq!(
        poll(&mut fds, PollTimeout::try_from(HANG_GUARD).unwrap()),
        Ok(1)
    );
}

#[test]
fn a_flush_that_fails_still_delivers_the_answer() {
    everywhere(|rig| {
        record_input(rig);
        // Two, since a lone write is never batched.
        let ids = [rig.connect(), rig.connect()].map(|(id, peer)| {
            refuse(rig, id, peer, REFUSAL);
            rig.server.table.write(id, b"more of the upload");
            id
        });
        rig.flush();
        for id in ids {
            assert!(rig.until_closed(id).contains("os error"));
        }
        assert_eq!(rig.server.seen, [REFUSAL; 2]);
        rig.until_asleep();
    });
}

#[test]
fn a_write_that_waited_for_room_and_fails_still_delivers_several_reads_worth() {
    everywhere(|rig| {
        record_input(rig);
        let (id, peer) = rig.connect();
        rig.server.table.write(id, &LARGE);
        rig.until_asleep();
        refuse(rig, id, peer, &LARGE[..40_000]);
        assert!(rig.until_closed(id).contains("os error"));
        assert!(rig.server.seen.concat() == LARGE[..40_000]);
        assert!(
            !rig.server.events.contains(&Event::Eof(id)),
            "a reset is no orderly end"
        );
    });
}

#[test]
fn an_orderly_end_before_the_failure_is_reported() {
    for words in [REFUSAL, b""] {
        everywhere(|rig| {
            record_input(rig);
            let (id, mut peer) = rig.connect();
            assert!(peer.write(&mut &*words));
            peer.half_close();
            refuse(rig, id, peer, b"");
            rig.server.table.write(id, b"more");
            rig.flush();
            assert!(rig.until_closed(id).contains("os error"));
            assert_eq!(rig.server.seen.concat(), words);
            assert_eq!(rig.server.events[0], Event::Eof(id));
        });
    }
}

fn break_while_paused(rig: &mut Rig) -> ConnectionId {
    record_input(rig);
    let (id, peer) = rig.connect();
    rig.server.table.pause_reading(id);
    refuse(rig, id, peer, REFUSAL);
    rig.server.table.write(id, b"more");
    rig.until_asleep();
    assert!(rig.server.seen.is_empty() && rig.server.events.is_empty());
    id
}

#[test]
fn a_pause_holds_and_the_answer_comes_after_resuming() {
    everywhere(|rig| {
        let id = break_while_paused(rig);
        rig.server.table.resume_reading(id);
        assert!(rig.until_closed(id).contains("os error"));
        assert_eq!(rig.server.seen, [REFUSAL]);
    });
}

#[test]
fn a_pause_that_is_never_lifted_lasts_for_the_linger_timeout() {
    everywhere(|rig| {
        rig.server.table.set_linger_timeout(Duration::from_hours(1));
        let id = break_while_paused(rig);
        rig.probe.skip(Duration::from_hours(1));
        assert!(rig.until_closed(id).contains("os error"));
        assert!(rig.server.seen.is_empty());
    });
}

#[test]
fn each_pause_has_the_whole_timeout() {
    everywhere(|rig| {
        rig.server.table.set_linger_timeout(Duration::from_hours(1));
        rig.server.handle_data(|_, server, id, input| {
            server.seen.push(input.take(input.len()));
            server.table.pause_reading(id);
        });
        let (id, peer) = rig.connect();
        refuse(rig, id, peer, &LARGE[..40_000]);
        rig.server.table.write(id, b"more");
        while rig.server.reason(id).is_none() {
            rig.until_asleep();
            rig.probe.skip(Duration::from_mins(59));
            rig.until_asleep();
            rig.server.table.resume_reading(id);
            rig.turn();
        }
        assert!(rig.server.seen.concat() == LARGE[..40_000]);
    });
}

#[test]
fn a_pause_that_waits_for_the_drain_does_not_wait_for_a_dead_peer() {
    everywhere(|rig| {
        rig.server.table.set_linger_timeout(Duration::MAX);
        // One request for each drain.
        rig.server.handle_data(|_, server, id, input| {
            server.seen.push(input.take(input.len().min(5000)));
            server.table.write(id, &LARGE[..100_000]);
            server.table.pause_reading(id);
            server.table.notify_when_drained(id);
        });
        rig.server.handle_events(|_, server, event| {
            if let Event::Drain(id) = event {
                server.table.resume_reading(id);
            }
        });
        let (id, peer) = rig.connect();
        refuse(rig, id, peer, &LARGE[..40_000]);
        assert!(rig.until_closed(id).contains("os error"));
        assert!(rig.server.seen.concat() == LARGE[..40_000]);
        assert!(
            !rig.server.events.contains(&Event::Drain(id)),
            "nothing was sent"
        );
    });
}

#[test]
fn a_handler_that_pauses_and_consumes_nothing_does_not_spin() {
    everywhere(|rig| {
        let id = break_while_paused(rig);
        rig.server.handle_data(|_, server, id, input| {
            server.seen.push(input.to_vec());
            server.table.pause_reading(id);
            server.table.notify_when_drained(id);
        });
        rig.server.table.notify_when_drained(id);
        rig.until_asleep();
        assert_eq!(rig.server.seen, [REFUSAL; 2]);
        assert_eq!(rig.server.events, []);
    });
}

#[test]
fn a_handler_that_waits_for_its_output_to_leave_does_not_spin() {
    everywhere(|rig| {
        rig.server
            .handle_data(|_, server, id, input| match server.table.unsent(id) {
                0 => server.seen.push(input.take(input.len())),
                _ => server.table.redeliver(id),
            });
        let (id, peer) = rig.connect();
        refuse(rig, id, peer, REFUSAL);
        rig.server.table.write(id, b"more");
        assert!(rig.until_closed(id).contains("os error"));
        assert_eq!(rig.server.seen, [REFUSAL]);
    });
}

#[test]
fn closing_it_meanwhile_keeps_the_writes_error() {
    everywhere(|rig| {
        let id = break_while_paused(rig);
        rig.server.table.close(id);
        rig.flush();
        assert!(rig.server.reason(id).unwrap().contains("os error"));
    });
}

#[test]
fn a_greeting_and_a_reset_before_the_connect_is_noticed_are_both_heard() {
    over(&[Transport::Ipv4], |rig| {
        record_input(rig);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let id = rig.dial(listener.local_addr().unwrap().into()).unwrap();
        let (mut peer, _) = listener.accept().unwrap();
        peer.write_all(b"421 busy").unwrap();
        SockRef::from(&peer)
            .set_linger(Some(Duration::ZERO))
            .unwrap();
        drop(peer);
        wait_for_hang_up(rig.stream(id));

        assert!(rig.until_closed(id).contains("reset"));
        assert_eq!(rig.server.seen, [b"421 busy"]);
        assert_eq!(
            (&rig.server.events[0], rig.server.events.len()),
            (&Event::Connect(id), 2)
        );
    });
}

#[cfg(feature = "tls")]
#[test]
fn text_that_comes_with_the_end_of_the_handshake_and_a_reset_is_delivered() {
    over(&[Transport::Tls], |rig| {
        record_input(rig);
        let mut peer = Peer::connect(&rig.address, Transport::Tls);
        // It ends as the peer sends its last flight, which the server has then not read.
        rig.until(|_| peer.shake_hands());
        let id = rig.server.accepted[0];
        refuse(rig, id, peer, b"fire and forget");
        rig.until_closed(id);
        assert_eq!(rig.server.seen, [b"fire and forget"]);
    });
}

#[cfg(feature = "tls")]
#[test]
fn text_ahead_of_a_bad_record_is_delivered() {
    over(&[Transport::Tls], |rig| {
        record_input(rig);
        let (id, mut peer) = rig.connect();
        assert!(peer.write(&mut &*REFUSAL));
        peer.socket
            .send(&[&[23, 3, 3, 0, 40], &LARGE[..40]].concat())
            .unwrap();
        ae::wait(rig.stream(id), ae::Interest::READABLE, HANG_GUARD).unwrap();
        assert!(rig.until_closed(id).starts_with("TLS: "));
        assert_eq!(rig.server.seen, [REFUSAL]);
    });
}
