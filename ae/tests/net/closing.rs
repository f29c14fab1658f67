//! The ways in which a connection ends.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use crate::support::{Event, LARGE, Transport, everywhere, over};

#[test]
fn close_sends_what_is_queued_and_takes_no_more() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        rig.server.table.write(id, &LARGE);
        rig.server.table.close(id);
        rig.server.table.write(id, b"too late");
        assert!(!rig.server.table.is_open(id));
        rig.until_asleep();
        assert_eq!(rig.server.table.len(), 1);
        rig.expect(&mut peer, &LARGE);
        rig.expect_eof(&mut peer);
        assert_eq!(rig.until_closed(id), "closed");
    });
}

#[test]
fn a_peer_that_half_closes_and_reads_slowly_gets_the_whole_reply() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        rig.server.table.write(id, &LARGE);
        peer.half_close();
        rig.until(|server| server.events == [Event::Eof(id)]);
        for _ in 0..3 {
            rig.until_asleep();
            peer.read();
        }
        rig.expect(&mut peer, &LARGE);
        rig.expect_eof(&mut peer);
        assert_eq!(rig.probe.watched_fds.get(), 1, "only the listener is left");
    });
}

#[test]
fn a_handler_can_reply_after_eof() {
    everywhere(|rig| {
        rig.server.closes_at_eof = false;
        let (id, mut peer) = rig.connect();
        peer.half_close();
        rig.until(|server| !server.events.is_empty());
        rig.until_asleep();
        rig.server.table.write(id, b"late");
        rig.expect(&mut peer, b"late");
        assert_eq!(rig.server.events, [Event::Eof(id)]);
    });
}

#[test]
fn a_peer_that_writes_everything_before_it_reads_does_not_deadlock_a_close() {
    everywhere(|rig| {
        rig.server.only_look();
        let (id, mut peer) = rig.connect();
        rig.server.table.pause_reading(id);
        rig.server.table.write(id, &LARGE);
        rig.server.table.close(id);
        for _ in 0..4 {
            rig.send(&mut peer, &LARGE);
        }
        rig.expect(&mut peer, &LARGE);
        assert!(rig.server.seen.is_empty());
    });
}

#[test]
fn input_around_a_close_does_not_destroy_output_that_is_still_in_the_kernel() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        // Fill the peer's buffer and then ours, and queue no more than the kernel takes.
        let mut total = 0;
        while !rig.interest(id).is_writable() {
            rig.server.table.write(id, &LARGE[total..][..4096]);
            rig.flush();
            total += 4096;
        }
        let socket = socket2::SockRef::from(rig.stream(id));
        socket.set_send_buffer_size(1 << 20).unwrap();
        rig.server.table.close(id);
        rig.send(&mut peer, b"unread at the close");
        assert_eq!(rig.until_closed(id), "closed");
        rig.send(&mut peer, b"sent after the close");
        rig.until_asleep();
        rig.expect(&mut peer, &LARGE[..total]);
        rig.expect_eof(&mut peer);
    });
}

#[test]
fn lingering_ends_when_the_peer_closes_or_time_is_up() {
    everywhere(|rig| {
        let ((first, leaves), (second, _stays)) = (rig.connect(), rig.connect());
        rig.server
            .table
            .set_linger_timeout(Duration::from_secs(3600));
        rig.server.table.close(first);
        rig.server.table.close(second);
        rig.until_asleep();
        let probe = rig.probe.clone();
        assert_eq!((rig.server.table.len(), probe.watched_fds.get()), (0, 3));
        drop(leaves);
        rig.until(|_| probe.watched_fds.get() == 2);
        probe.skip(Duration::from_secs(3600));
        assert_eq!(rig.turn(), 1, "the first socket's timer went with it");
        assert_eq!(probe.watched_fds.get(), 1);
    });
}

#[test]
fn lingering_can_be_turned_off() {
    over(&[Transport::Ipv4], |rig| {
        let (id, mut peer) = rig.connect();
        rig.server.table.set_linger_timeout(Duration::ZERO);
        rig.server.table.close(id);
        rig.expect_eof(&mut peer);
        assert_eq!(rig.probe.watched_fds.get(), 1);
    });
}

#[test]
fn abort_drops_the_output_and_the_first_reason_stands() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        rig.server.table.write(id, b"never sent");
        rig.server.table.abort(id);
        rig.server.table.close(id);
        assert_eq!(rig.server.table.data(id), Some(&"inbound"));
        rig.flush();
        assert_eq!(rig.server.reason(id), Some("aborted"));
        rig.until(|_| peer.read() > 0 || peer.end.is_some());
        assert_eq!((peer.received.len(), rig.probe.watched_fds.get()), (0, 1));
    });
}

#[test]
fn a_peer_that_vanishes_under_a_reply_is_an_error() {
    everywhere(|rig| {
        let (id, peer) = rig.connect();
        rig.server.table.pause_reading(id);
        rig.server.table.write(id, &LARGE);
        rig.flush();
        peer.reset();
        assert!(rig.until_closed(id).contains("os error"));
        rig.until_asleep();
    });
}

#[test]
fn the_id_of_a_closed_connection_does_not_reach_its_successor() {
    everywhere(|rig| {
        let (old, _gone) = rig.connect();
        rig.server.table.abort(old);
        rig.flush();
        let (new, mut peer) = rig.connect();
        let table = &mut rig.server.table;
        table.write(old, b"stale");
        table.pause_reading(old);
        table.detach(old, |_, _| panic!("detached a stranger"));
        table.abort(old);
        assert_eq!(table.data_mut(old), None);
        assert_eq!(table.iter().collect::<Vec<_>>(), [(new, &"inbound")]);
        rig.send(&mut peer, b"ping");
        rig.expect(&mut peer, b"ping");
    });
}

#[test]
fn a_panic_in_on_close_leaves_the_other_closes_for_the_next_flush() {
    everywhere(|rig| {
        let clients = [rig.connect(), rig.connect(), rig.connect()];
        rig.server
            .handle_events(|_, server, _| assert!(server.events.len() > 1));
        for (id, _) in &clients {
            rig.server.table.abort(*id);
        }
        assert!(catch_unwind(AssertUnwindSafe(|| rig.flush())).is_err());
        assert_eq!(rig.server.table.len(), 2);
        rig.flush();
        assert_eq!((rig.server.table.len(), rig.server.events.len()), (0, 3));
    });
}
