//! Moving a connection to another loop.

use std::sync::mpsc;
use std::thread;

use ae::net::{self, ConnectionId, Detached};
use ae::{BackendKind, EventLoop};

use crate::support::{Event, LARGE, Rig, Server, Transport, everywhere};

fn detach(rig: &mut Rig, id: ConnectionId) -> Detached {
    let (sender, receiver) = mpsc::channel();
    rig.server.table.detach(id, move |detached, data| {
        sender.send((detached, data)).unwrap()
    });
    rig.flush();
    let (detached, data) = receiver.try_recv().unwrap();
    assert_eq!((data, rig.server.table.len()), ("inbound", 0));
    detached
}

/// Echoes on a thread of its own until the connection ends.
fn serve_elsewhere(backend: BackendKind, detached: Detached) -> thread::JoinHandle<Vec<Event>> {
    thread::spawn(move || {
        let mut el = EventLoop::with_backend(backend.open().unwrap());
        let mut server = Server::new(Transport::Ipv4);
        server.table.attach(&mut el, detached, "moved").unwrap();
        el.set_before_sleep(net::flush);
        el.run(&mut server).unwrap();
        server.events
    })
}

#[test]
fn a_connection_moves_to_another_thread_with_its_input_and_output() {
    everywhere(|rig| {
        rig.server.only_look();
        let (id, mut peer) = rig.connect();
        rig.send(&mut peer, b"unconsumed");
        rig.until(|server| server.table.unconsumed(id) == 10);
        rig.server.table.write(id, &LARGE);
        let thread = serve_elsewhere(rig.backend, detach(rig, id));

        rig.expect(&mut peer, &[&LARGE[..], b"unconsumed"].concat());
        rig.send(&mut peer, b"more");
        rig.expect(&mut peer, b"more");
        peer.half_close();
        rig.expect_eof(&mut peer);
        assert!(matches!(
            thread.join().unwrap()[..],
            [Event::Eof(_), Event::Close(..)]
        ));
        assert_eq!(
            (rig.server.events.len(), rig.probe.watched_fds.get()),
            (0, 1)
        );
    });
}

#[test]
fn the_new_handler_hears_of_an_eof_that_the_old_one_heard() {
    everywhere(|rig| {
        rig.server.closes_at_eof = false;
        let (id, mut peer) = rig.connect();
        peer.half_close();
        rig.until(|server| !server.events.is_empty());
        let thread = serve_elsewhere(rig.backend, detach(rig, id));
        rig.expect_eof(&mut peer);
        assert!(matches!(
            thread.join().unwrap()[..],
            [Event::Eof(_), Event::Close(..)]
        ));
    });
}

#[test]
fn a_paused_connection_stays_paused() {
    everywhere(|rig| {
        let (id, mut peer) = rig.connect();
        rig.server.table.pause_reading(id);
        let detached = detach(rig, id);
        let id = rig
            .server
            .table
            .attach(&mut rig.el, detached, "back")
            .unwrap();
        rig.send(&mut peer, b"held");
        rig.until_asleep();
        assert_eq!(rig.server.table.bytes_read(), 0);
        rig.server.table.resume_reading(id);
        rig.expect(&mut peer, b"held");
    });
}

#[test]
fn a_connection_that_ends_first_is_closed_and_not_detached() {
    everywhere(|rig| {
        let (id, _peer) = rig.connect();
        rig.server
            .table
            .detach(id, |_, _| panic!("detached after its end"));
        rig.server.table.abort(id);
        assert_eq!(rig.until_closed(id), "aborted");
    });
}

#[test]
fn a_detach_from_on_data_waits_until_the_handler_returns_the_input() {
    everywhere(|rig| {
        let (sender, receiver) = mpsc::channel();
        rig.server.handle_data(move |el, server, id, input| {
            input.consume(1);
            let sender = sender.clone();
            server
                .table
                .detach(id, move |detached, _| sender.send(detached).unwrap());
            net::flush(el, server);
            assert_eq!(server.table.len(), 1);
        });
        let (_, mut peer) = rig.connect();
        rig.send(&mut peer, b"-rest");
        rig.until(|server| server.table.is_empty());
        let thread = serve_elsewhere(rig.backend, receiver.try_recv().unwrap());
        rig.expect(&mut peer, b"rest");
        drop(peer);
        thread.join().unwrap();
    });
}
