//! With the barrier on, no byte leaves before a flush that began after it was queued.

use ae::net::ConnectionId;
use ae::{Flags, Interest};

use crate::support::{Event, LARGE, Peer, Rig, everywhere};

/// Leaves `id` waiting for WRITABLE, has another client's request queue bytes for it, and then
/// runs iterations with no flush until it has sent all that it will.
fn queue_behind_a_backlog(rig: &mut Rig, barrier: bool) -> (ConnectionId, Peer) {
    let ((id, mut peer), (_, mut other)) = (rig.connect(), rig.connect());
    rig.server.table.set_barrier(id, barrier);
    rig.server.table.write(id, &LARGE);
    rig.flush();
    assert!(rig.interest(id).is_writable());
    assert_eq!(rig.interest(id).contains(Interest::BARRIER), barrier);

    rig.el.set_before_sleep(|_, _| {});
    rig.server
        .handle_data(move |_, server, _, input| server.echo(id, input));
    rig.send(&mut other, b"unsynced");
    rig.until(|server| server.table.bytes_read() == 8);
    rig.until(|_| peer.read() >= LARGE.len());
    rig.until_asleep();
    (id, peer)
}

#[test]
fn bytes_for_a_connection_that_waits_for_writable_stay_until_the_flush() {
    everywhere(|rig| {
        let (id, mut peer) = queue_behind_a_backlog(rig, true);
        rig.expect(&mut peer, &LARGE);
        assert_eq!(rig.server.table.unsent(id), 8);
        rig.flush();
        rig.expect(&mut peer, b"unsynced");
    });
}

#[test]
fn without_the_barrier_those_bytes_leave_with_the_backlog() {
    everywhere(|rig| {
        let (_, mut peer) = queue_behind_a_backlog(rig, false);
        rig.expect(&mut peer, &[&LARGE[..], b"unsynced"].concat());
    });
}

#[test]
fn a_connections_own_reply_and_its_close_wait_for_the_flush() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        rig.server.table.set_barrier(id, true);
        rig.server.table.write(id, &LARGE);
        rig.flush();
        rig.el.set_before_sleep(|_, _| {});
        rig.send(&mut peer, b"reply");
        peer.half_close();
        rig.until(|server| !server.events.is_empty());
        rig.expect(&mut peer, &LARGE);
        rig.until_asleep();
        assert_eq!((peer.read(), peer.end), (0, None));
        rig.flush();
        rig.expect(&mut peer, b"reply");
        rig.expect_eof(&mut peer);
    });
}

#[test]
fn what_on_close_queues_during_a_flush_waits_for_the_next() {
    everywhere(|rig| {
        let ((leaver, _gone), (id, mut peer)) = (rig.connect(), rig.connect());
        rig.server.handle_events(move |_, server, event| {
            assert!(matches!(event, Event::Close(..)));
            server.table.write(id, b"unsynced");
        });
        rig.server.table.abort(leaver);
        rig.server.table.set_barrier(id, true);
        rig.server.table.write(id, b"synced");
        rig.flush();
        (rig.el
            .process_events(&mut rig.server, Flags::ALL_EVENTS | Flags::DONT_WAIT))
        .unwrap();
        assert_eq!(rig.server.table.unsent(id), 8);
        rig.flush();
        rig.expect(&mut peer, b"syncedunsynced");
    });
}

#[test]
fn a_held_connection_sends_nothing_new_until_it_is_let_go() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        assert!(!rig.server.table.is_output_held(id));
        rig.server.table.hold_output(id);
        rig.server.table.write(id, b"later");
        rig.server.table.close(id);
        rig.flush();
        rig.until_asleep();
        assert_eq!(rig.server.table.unsent(id), 5);
        assert!(rig.server.table.is_output_held(id));
        rig.server.table.release_output(id);
        rig.flush();
        rig.expect(&mut peer, b"later");
    });
}
