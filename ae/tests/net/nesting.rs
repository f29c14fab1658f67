//! Handlers that turn the loop themselves, as a long-running script does.

use std::cell::RefCell;

use ae::{EventLoop, Flags, Next, net};

use crate::support::{HANG_GUARD, ITERATION, Server, everywhere};

fn turn_until(
    el: &mut EventLoop<Server>,
    server: &mut Server,
    mut done: impl FnMut(&Server) -> bool,
) {
    let guard = el.create_time_event(HANG_GUARD, |_, _, _| -> Next { panic!("stuck") });
    while !done(server) {
        el.process_events(server, ITERATION | Flags::DONT_WAIT)
            .unwrap();
    }
    el.delete_time_event(guard);
}

#[test]
fn a_nested_iteration_serves_others_and_leaves_the_outer_input_alone() {
    everywhere(|rig| {
        let ((slow, mut peer), (_, other)) = (rig.connect(), rig.connect());
        let other = RefCell::new(other);
        rig.server.handle_data(move |el, server, id, input| {
            if id == slow {
                let mut other = other.borrow_mut();
                assert!(other.write(&mut &b"inner"[..]));
                turn_until(el, server, |_| other.read() == 5);
                assert_eq!(other.received, b"inner");
            }
            server.echo(id, input);
        });
        rig.send(&mut peer, b"outer");
        rig.expect(&mut peer, b"outer");
    });
}

#[test]
fn a_handler_can_flush_its_own_reply_and_is_not_entered_again() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        assert!(peer.write(&mut &b"first"[..]));
        let peer = RefCell::new(peer);
        rig.server.handle_data(move |el, server, id, input| {
            server.seen.push(input.to_vec());
            server.echo(id, input);
            if server.seen.len() == 1 {
                let mut peer = peer.borrow_mut();
                assert!(peer.write(&mut &b"second"[..]));
                turn_until(el, server, |_| peer.read() == 5);
                // Without timers: the rig's own may come due at any moment.
                let files_only = (ITERATION | Flags::DONT_WAIT) - Flags::TIME_EVENTS;
                assert_eq!(el.process_events(server, files_only).unwrap(), 0);
                assert_eq!(server.seen.len(), 1);
            }
        });
        rig.until(|server| server.seen.len() == 2);
        assert_eq!(rig.server.seen, [&b"first"[..], b"second"]);
        assert!(rig.server.table.is_open(id));
    });
}

#[test]
fn a_connection_can_end_under_its_own_handler() {
    everywhere(|rig| {
        rig.server.handle_data(|el, server, id, input| {
            server.table.write(id, input);
            server.table.close(id);
            net::flush(el, server);
            assert_eq!(
                (server.reason(id), &input[..]),
                (Some("closed"), &b"bye"[..])
            );
        });
        let (_, mut peer) = rig.connect();
        rig.send(&mut peer, b"bye");
        rig.expect(&mut peer, b"bye");
        rig.expect_eof(&mut peer);
        drop(peer);
        let probe = rig.probe.clone();
        rig.until(|_| probe.watched_fds.get() == 1);
    });
}

#[test]
fn on_close_can_close_others_and_flush() {
    everywhere(|rig| {
        let clients = [rig.connect(), rig.connect(), rig.connect()];
        let [first, second, third] = clients.each_ref().map(|(id, _)| *id);
        rig.server.handle_events(move |el, server, _| {
            server.table.abort(second);
            server.table.abort(third);
            net::flush(el, server);
        });
        rig.server.table.abort(first);
        rig.server.table.abort(second);
        rig.flush();
        assert_eq!((rig.server.table.len(), rig.server.events.len()), (0, 3));
    });
}
