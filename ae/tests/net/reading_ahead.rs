//! Reading ahead. Every other test of connections also runs once with it on.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ae::Flags;
use ae::net::{ConnectionId, Connections};

use crate::support::*;

#[test]
fn a_read_ahead_previews_new_messages_before_any_handler_runs() {
    everywhere(|rig| {
        let (mut first, mut second) = (rig.connect().1, rig.connect().1);
        rig.el.set_after_sleep(|el, server| {
            let preview = |_, _: &_, bytes: &[u8]| server.seen.push([b"preview ", bytes].concat());
            server.table.read_ahead(el, preview);
        });
        rig.server.handle_data(|el, server, _, input| {
            assert_eq!(el.ready_fds().count(), 0);
            server.seen.push(input.to_vec());
        });
        rig.send(&mut first, b"a");
        rig.until(|server| server.seen.len() == 2);
        // The first peer is in the middle of a message now.
        rig.send(&mut first, b"b");
        rig.until(|server| server.seen.len() == 3);
        rig.send(&mut second, b"c");
        rig.until(|server| server.seen.len() == 5);
        assert_eq!(rig.server.seen.join(&b','), b"preview a,a,ab,preview c,c");
    });
}

/// Reads `id`'s next bytes ahead, and calls `then` before its handler can run.
fn after_reading_ahead(
    rig: &mut Rig,
    id: ConnectionId,
    then: fn(&mut Connections<&'static str>, ConnectionId),
) {
    rig.el.set_after_sleep(move |el, server| {
        let mut was_read = false;
        server
            .table
            .read_ahead(el, |read, _, _| was_read = read == id);
        if was_read {
            then(&mut server.table, id);
        }
    });
}

#[test]
fn bytes_that_were_read_ahead_wait_out_a_pause() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        after_reading_ahead(rig, id, Connections::pause_reading);
        rig.send(&mut peer, b"a");
        rig.until(|server| server.table.unconsumed(id) == 1);
        rig.until_asleep();
        assert_eq!(peer.read(), 0);
        rig.server.table.resume_reading(id);
        rig.expect(&mut peer, b"a");
    });
}

#[test]
fn bytes_that_were_read_ahead_are_dropped_by_a_close() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        rig.server.only_look();
        after_reading_ahead(rig, id, Connections::close);
        rig.send(&mut peer, b"a");
        rig.expect_eof(&mut peer);
        assert_eq!(rig.until_closed(id), "closed");
        assert!(rig.server.seen.is_empty());
    });
}

/// Has a panic end the first iteration that finds anything ready, just after its reads.
fn read_ahead_and_panic(rig: &mut Rig) {
    rig.el.set_after_sleep(|el, server| {
        server.table.read_ahead(el, |_, _, _| {});
        assert_eq!(el.ready_fds().count(), 0, "on purpose");
    });
    let flags = Flags::FILE_EVENTS | Flags::CALL_AFTER_SLEEP;
    let iterate = || rig.el.process_events(&mut rig.server, flags);
    assert!(catch_unwind(AssertUnwindSafe(iterate)).is_err());
    rig.el.set_after_sleep(|_, _| {});
}

#[test]
fn bytes_and_the_end_outlive_an_iteration_that_is_cut_short() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        assert!(peer.write(&mut &b"a"[..]));
        read_ahead_and_panic(rig);
        rig.expect(&mut peer, b"a");

        peer.half_close();
        read_ahead_and_panic(rig);
        rig.until_asleep();
        assert_eq!(rig.server.reason(id), Some("closed"));
    });
}

#[test]
#[cfg(feature = "tls")]
fn an_error_outlives_an_iteration_that_is_cut_short() {
    over(&[Transport::Tls], |rig| {
        let (id, peer) = rig.connect();
        let forged = [&[23, 3, 3, 0, 40], &LARGE[..40]].concat();
        peer.socket.send(&forged).unwrap();
        read_ahead_and_panic(rig);
        rig.until_asleep();
        assert!(rig.server.reason(id).expect("closed").starts_with("TLS: "));
    });
}
