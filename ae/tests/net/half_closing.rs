//! Ending one direction, and resetting both.

use std::io::ErrorKind;

use crate::support::{Event, LARGE, Transport, everywhere, over};

#[test]
fn the_end_follows_the_queued_output_and_the_answer_is_still_heard() {
    everywhere(|rig| {
        rig.server.closes_at_eof = false;
        rig.server
            .handle_data(|_, server, _, input| server.seen.push(input.take(input.len())));
        let (id, mut peer) = rig.connect();
        rig.server.table.write(id, &LARGE);
        rig.server.table.half_close(id);
        rig.server.table.write(id, b"too late");
        rig.expect(&mut peer, &LARGE);
        rig.expect_eof(&mut peer);
        rig.until_asleep();
        assert!(rig.server.table.is_open(id));

        rig.send(&mut peer, &LARGE);
        peer.half_close();
        assert_eq!(rig.until_closed(id), "closed");
        assert!(rig.server.seen.concat() == *LARGE);
        assert_eq!(rig.server.events[0], Event::Eof(id));
        assert_eq!(rig.probe.watched_fds.get(), 1, "it has no need to linger");
    });
}

#[test]
fn a_relay_passes_each_end_on_and_both_connections_end_by_themselves() {
    everywhere(|rig| {
        let ((left, mut asker), (right, mut answerer)) = (rig.connect(), rig.connect());
        let other = move |id| if id == left { right } else { left };
        rig.server.closes_at_eof = false;
        rig.server
            .handle_data(move |_, server, id, input| server.echo(other(id), input));
        rig.server.handle_events(move |_, server, event| {
            if let Event::Eof(id) = event {
                server.table.half_close(other(id));
            }
        });
        rig.send(&mut asker, b"question");
        asker.half_close();
        rig.expect(&mut answerer, b"question");
        rig.expect_eof(&mut answerer);
        rig.send(&mut answerer, &LARGE);
        answerer.half_close();
        rig.expect(&mut asker, &LARGE);
        rig.expect_eof(&mut asker);
        assert_eq!([left, right].map(|id| rig.until_closed(id)), ["closed"; 2]);
    });
}

#[test]
fn held_output_holds_the_end_back_too() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        rig.server.table.hold_output(id);
        rig.server.table.write(id, b"held");
        rig.server.table.half_close(id);
        rig.until_asleep();
        assert_eq!((peer.read(), peer.end), (0, None));
        rig.server.table.release_output(id);
        rig.expect(&mut peer, b"held");
        rig.expect_eof(&mut peer);
    });
}

#[test]
fn a_half_close_while_connecting_waits_for_the_connect() {
    everywhere(|rig| {
        let id = rig.dial(rig.address.clone()).unwrap();
        rig.server.table.half_close(id);
        assert_eq!(rig.until_closed(id), "closed");
        assert!(
            rig.server
                .events
                .contains(&Event::Eof(rig.server.accepted[0]))
        );
    });
}

#[test]
fn input_that_is_redelivered_at_the_end_is_not_dropped() {
    everywhere(|rig| {
        rig.server.closes_at_eof = false;
        rig.server.only_look();
        rig.server.handle_events(|_, server, event| {
            if let Event::Eof(id) = event {
                server.table.redeliver(id);
            }
        });
        let (id, mut peer) = rig.connect();
        rig.server.table.half_close(id);
        rig.send(&mut peer, b"no newline");
        peer.half_close();
        assert_eq!(rig.until_closed(id), "closed");
        assert_eq!(rig.server.seen, [b"no newline"; 2]);
    });
}

#[test]
fn what_was_left_unconsumed_can_be_taken_at_the_end() {
    everywhere(|rig| {
        rig.server.handle_data(|_, server, id, input| {
            assert!(server.table.take_unconsumed(id).is_empty());
            input.need(100);
        });
        rig.server.handle_events(|_, server, event| {
            if let Event::Eof(id) = event {
                server.seen = Vec::from([(); 2].map(|()| server.table.take_unconsumed(id)));
            }
        });
        let (id, mut peer) = rig.connect();
        rig.send(&mut peer, b"no newline");
        peer.half_close();
        assert_eq!(rig.until_closed(id), "closed");
        assert_eq!(rig.server.seen, [&b"no newline"[..], b""]);
    });
}

#[test]
fn a_reset_does_not_look_like_an_end_of_file() {
    let transports = [
        Transport::Ipv4,
        Transport::Ipv6,
        #[cfg(feature = "tls")]
        Transport::Tls,
    ];
    over(&transports, |rig| {
        let (id, mut peer) = rig.connect();
        rig.server.table.write(id, b"a body that is cut sho");
        rig.expect(&mut peer, b"a body that is cut sho");
        rig.server.table.write(id, b"dropped");
        rig.server.table.reset(id);
        assert_eq!(rig.until_closed(id), "aborted");
        rig.until(|_| peer.read() > 0 || peer.end.is_some());
        assert_eq!(peer.end, Some(Err(ErrorKind::ConnectionReset)));
    });
}

#[test]
fn a_reset_of_a_unix_socket_only_closes_it() {
    over(&[Transport::Unix], |rig| {
        let (id, mut peer) = rig.connect();
        rig.server.table.reset(id);
        assert_eq!(rig.until_closed(id), "aborted");
        rig.expect_eof(&mut peer);
    });
}
