//! Queuing, flushing, and peers that read slowly or not at all.

use std::sync::Arc;

use ae::{Interest, Next};

use crate::support::{Event, HANG_GUARD, ITERATION, LARGE, everywhere};

#[test]
fn writes_of_every_kind_wait_for_the_flush_and_keep_their_order() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        let (mut rng, mut total) = (fastrand::Rng::with_seed(2), 0);
        for kind in (0..4).cycle().take(60) {
            let size = rng.choice([0, 1, 900, 16_384, 50_000]).unwrap();
            let bytes = &LARGE[total..][..size];
            total += size;
            match kind {
                0 => rig.server.table.write(id, bytes),
                1 => rig.server.table.write_owned(id, bytes.to_vec()),
                2 => rig.server.table.write_shared(id, Arc::<[u8]>::from(bytes)),
                _ => rig.server.table.write_shared(id, Arc::new(bytes.to_vec())),
            }
        }
        assert_eq!((peer.read(), rig.server.table.unsent(id)), (0, total));
        rig.expect(&mut peer, &LARGE[..total]);
        assert_eq!(rig.server.table.bytes_written(), total as u64);
    });
}

#[test]
fn replies_that_fit_never_change_the_interest() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        rig.server.table.set_barrier(id, true);
        let changes = rig.probe.changes.get();
        for size in [1, 100, 16_384, 30_000] {
            rig.send(&mut peer, &LARGE[..size]);
            rig.expect(&mut peer, &LARGE[..size]);
        }
        assert_eq!(rig.probe.changes.get(), changes);
    });
}

#[test]
fn writable_is_watched_only_while_a_write_falls_short() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        let changes = rig.probe.changes.get();
        rig.server.table.write(id, &LARGE);
        rig.until_asleep();
        assert_eq!(rig.interest(id), Interest::READABLE | Interest::WRITABLE);
        rig.expect(&mut peer, &LARGE);
        assert_eq!(rig.interest(id), Interest::READABLE);
        assert_eq!(rig.probe.changes.get(), changes + 2);
    });
}

#[test]
fn the_write_cap_bounds_each_turn_until_it_is_lifted() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        rig.server.table.set_write_cap(Some(100));
        rig.server.table.write(id, &LARGE[..10_000]);
        rig.flush();
        assert_eq!(rig.server.table.unsent(id), 9900);
        rig.turn();
        assert_eq!(rig.server.table.unsent(id), 9800);
        rig.server.table.set_write_cap(None);
        rig.turn();
        assert_eq!(rig.server.table.unsent(id), 0);
        rig.expect(&mut peer, &LARGE[..10_000]);
    });
}

#[test]
fn one_connection_can_be_exempt_from_the_write_cap() {
    everywhere(|rig| {
        let ((capped, _peer), (exempt, _other)) = (rig.connect(), rig.connect());
        rig.server.table.set_write_cap(Some(100));
        rig.server.table.set_write_cap_exempt(exempt, true);
        rig.server.table.set_write_cap_exempt(capped, true);
        rig.server.table.set_write_cap_exempt(capped, false);
        rig.server.table.write(capped, &LARGE[..10_000]);
        rig.server.table.write(exempt, &LARGE[..10_000]);
        rig.flush();
        assert_eq!(rig.server.table.unsent(capped), 9900);
        assert_eq!(rig.server.table.unsent(exempt), 0);
    });
}

#[test]
fn a_peer_that_never_reads_ends_at_the_output_limit_while_others_are_served() {
    everywhere(|rig| {
        let ((id, _stalled), (_, mut other)) = (rig.connect(), rig.connect());
        rig.server.table.set_output_limit(id, LARGE.len());
        rig.server.table.write(id, &LARGE);
        rig.send(&mut other, b"ping");
        rig.expect(&mut other, b"ping");
        rig.until_asleep();
        assert!(rig.server.table.is_open(id));
        rig.server.table.write(id, &LARGE);
        assert_eq!(rig.server.table.unsent(id), 0);
        assert_eq!(rig.until_closed(id), "too much unsent output");
    });
}

#[test]
fn on_drain_comes_once_when_the_last_byte_has_left() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        rig.server.table.write(id, &LARGE);
        rig.server.table.notify_when_drained(id);
        rig.until_asleep();
        assert_eq!(rig.server.events, []);
        rig.expect(&mut peer, &LARGE);
        rig.until_asleep();
        rig.send(&mut peer, b"ping");
        rig.expect(&mut peer, b"ping");
        assert_eq!(rig.server.events, [Event::Drain(id)]);
    });
}

#[test]
fn the_loop_does_not_sleep_on_what_on_drain_has_queued() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        rig.server.handle_events(move |_, server, _| {
            if server.events.len() <= 5 {
                server.table.write(id, b"piece");
                server.table.notify_when_drained(id);
            }
        });
        rig.server.table.notify_when_drained(id);
        let guard = rig.el.create_time_event(HANG_GUARD, |_, _, _| Next::Stop);
        for _ in 0..5 {
            rig.el.process_events(&mut rig.server, ITERATION).unwrap();
        }
        assert!(rig.el.delete_time_event(guard));
        rig.expect(&mut peer, &b"piece".repeat(5));
    });
}
