//! Several protocols on one loop.

use std::cell::RefCell;
use std::io::{Read, Write};
use std::ops::DerefMut;
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::time::Duration;

use ae::net::{self, CloseReason, ConnectionId, Connections, Handler, Input, Protocol, Stream};
use ae::{EventLoop, Flags, Next};

use crate::support::{HANG_GUARD, ITERATION};

type Loop = EventLoop<App>;

/// It echoes as a handler, and has a second table.
#[derive(Default)]
struct App {
    clients: Connections<()>,
    shouters: Connections<&'static str>,
    forgotten: Connections<()>,
}

impl Handler for App {
    type Data = ();

    fn connections(&mut self) -> &mut Connections<()> {
        &mut self.clients
    }

    fn on_data(&mut self, _: &mut Loop, id: ConnectionId, input: &mut Input) {
        self.clients.write(id, &input.take(input.len()));
    }
}

/// Answers whole lines in capitals, and tells the handler's clients who has left.
#[derive(Clone)]
struct Shout;

impl Protocol<App> for Shout {
    type Data = &'static str;

    fn connections(&self, app: &mut App) -> impl DerefMut<Target = Connections<&'static str>> {
        &mut app.shouters
    }

    fn on_data(&self, _: &mut Loop, app: &mut App, id: ConnectionId, input: &mut Input) {
        if input.ends_with(b"\n") {
            app.shouters
                .write(id, &input.take(input.len()).to_ascii_uppercase());
        }
    }

    fn on_close(&self, _: &mut Loop, app: &mut App, _: ConnectionId, name: &str, why: CloseReason) {
        for id in app.clients.ids() {
            app.clients.write(id, format!("{name}: {why}").as_bytes());
        }
    }
}

/// A component that needs nothing of the state, and uses its table in every callback.
#[derive(Clone, Default)]
struct Countdown {
    table: Rc<RefCell<Connections<u8>>>,
    closed: Rc<RefCell<Vec<u8>>>,
}

impl<S> Protocol<S> for Countdown {
    type Data = u8;

    fn connections(&self, _: &mut S) -> impl DerefMut<Target = Connections<u8>> {
        self.table.borrow_mut()
    }

    fn on_data(&self, el: &mut EventLoop<S>, state: &mut S, id: ConnectionId, input: &mut Input) {
        input.consume(input.len());
        self.on_drain(el, state, id);
        self.flush(el, state);
    }

    fn on_drain(&self, _: &mut EventLoop<S>, _: &mut S, id: ConnectionId) {
        let mut table = self.table.borrow_mut();
        let left = table.data_mut(id).unwrap();
        *left -= 1;
        let left = *left;
        table.write(id, &[b'0' + left]);
        match left {
            0 => table.close(id),
            _ => table.notify_when_drained(id),
        }
    }

    fn on_close(&self, _: &mut EventLoop<S>, _: &mut S, _: ConnectionId, left: u8, _: CloseReason) {
        assert!(self.table.borrow().is_empty());
        self.closed.borrow_mut().push(left);
    }
}

fn pair() -> (Stream, UnixStream) {
    let (ours, peer) = UnixStream::pair().unwrap();
    peer.set_nonblocking(true).unwrap();
    (ours.try_into().unwrap(), peer)
}

fn both_flushed() -> (Loop, App) {
    let mut el = Loop::new().unwrap();
    el.set_before_sleep(net::flush);
    el.add_before_sleep(|el, app| Shout.flush(el, app));
    (el, App::default())
}

/// Runs a loop that really sleeps, until the peer has something to read.
fn hear<S>(el: &mut EventLoop<S>, state: &mut S, mut peer: &UnixStream, expected: &str) {
    let guard = el.create_time_event(HANG_GUARD, |_, _, _| panic!("the loop slept on a reply"));
    let mut heard = Vec::new();
    while heard.len() < expected.len() {
        let ears = peer.try_clone().unwrap();
        el.create_file_event(ears, ae::Interest::READABLE, |el, _, ears, _| {
            el.delete_file_event(ears, ae::Interest::READABLE);
            el.stop();
        })
        .unwrap();
        el.run(state).unwrap();
        let _ = peer.read_to_end(&mut heard);
    }
    el.delete_time_event(guard);
    assert_eq!(String::from_utf8_lossy(&heard), expected);
}

#[test]
fn each_protocol_has_its_own_callbacks_data_and_limits() {
    let (mut el, mut app) = both_flushed();
    app.shouters.set_input_limit(8);
    let ((plain, mut client), (loud, mut shouter)) = (pair(), pair());
    app.clients.add(&mut el, plain, ()).unwrap();
    Shout.add(&mut el, &mut app, loud, "ann").unwrap();

    client.write_all(b"longer than eight").unwrap();
    shouter.write_all(b"hey\n").unwrap();
    hear(&mut el, &mut app, &client, "longer than eight");
    hear(&mut el, &mut app, &shouter, "HEY\n");

    // This `on_close` writes to a table that has had its flush.
    shouter.write_all(b"longer than eight").unwrap();
    hear(&mut el, &mut app, &client, "ann: too much unconsumed input");
}

#[test]
fn an_id_means_nothing_to_another_table() {
    let (mut el, mut app) = both_flushed();
    let ((plain, _client), (loud, _shouter)) = (pair(), pair());
    let client = app.clients.add(&mut el, plain, ()).unwrap();
    let shouter = Shout.add(&mut el, &mut app, loud, "ann").unwrap();
    assert_ne!(client, shouter);
    app.shouters.abort(client);
    assert_eq!(app.clients.data(shouter), None);
    assert!(app.shouters.is_open(shouter));
}

#[test]
fn a_connection_can_change_its_protocol() {
    let (mut el, mut app) = both_flushed();
    let (stream, mut peer) = pair();
    let id = app.clients.add(&mut el, stream, ()).unwrap();
    let (sender, _) = ae::channel(&mut el, |el, app, detached| {
        let id = Shout.attach(el, app, detached, "ann").unwrap();
        app.shouters.write(id, b"ready ");
    })
    .unwrap();
    app.clients.write(id, b"upgraded ");
    app.clients
        .detach(id, move |detached, ()| sender.send(detached).unwrap());
    peer.write_all(b"hey\n").unwrap();
    hear(&mut el, &mut app, &peer, "upgraded ready HEY\n");
}

#[test]
fn a_component_with_its_own_table_mounts_on_any_state() {
    fn mount_on<S>(state: &mut S) {
        let (mut el, countdown) = (EventLoop::new().unwrap(), Countdown::default());
        let flushed = countdown.clone();
        el.add_before_sleep(move |el, state| flushed.flush(el, state));
        let (stream, mut peer) = pair();
        countdown.add(&mut el, state, stream, 4).unwrap();
        peer.write_all(b"go").unwrap();
        hear(&mut el, state, &peer, "3210");
        assert_eq!(*countdown.closed.borrow(), [0]);
    }
    mount_on(&mut ());
    mount_on(&mut &mut App::default());
}

#[test]
fn nothing_leaves_before_the_applications_own_hook() {
    let (mut el, mut app) = (Loop::new().unwrap(), App::default());
    el.add_before_sleep(|el, app| Shout.flush(el, app));
    let (stream, peer) = pair();
    let id = Shout.add(&mut el, &mut app, stream, "ann").unwrap();
    el.set_before_sleep(move |_, app| assert_eq!(app.shouters.unsent(id), 5));
    app.shouters.write(id, b"saved");
    hear(&mut el, &mut app, &peer, "saved");
}

#[test]
fn data_can_be_made_from_the_id() {
    let (mut el, mut app) = both_flushed();
    let ((plain, client), (loud, _shouter)) = (pair(), pair());
    let mut given = None;
    let added = app
        .clients
        .add_with(&mut el, plain, |_, id| given = Some(id));
    assert_eq!(added.ok(), given);

    let with_a_deadline = |el: &mut Loop, id| {
        el.create_time_event(Duration::ZERO, move |_, app, _| {
            app.shouters.abort(id);
            Next::Stop
        });
        "ann"
    };
    Shout
        .add_with(&mut el, &mut app, loud, with_a_deadline)
        .unwrap();
    hear(&mut el, &mut app, &client, "ann: aborted");
}

#[test]
fn a_second_table_with_no_protocol_fails_at_once_with_the_cause() {
    let (mut el, mut app) = both_flushed();
    let ((plain, mut client), (lost, _silent)) = (pair(), pair());
    app.clients.add(&mut el, plain, ()).unwrap();
    app.forgotten.add(&mut el, lost, ()).unwrap();
    let turn = || el.process_events(&mut app, ITERATION | Flags::DONT_WAIT);
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(turn)).unwrap_err();
    let cause = panic.downcast_ref::<&str>().unwrap();
    assert!(
        cause.contains("a second table needs an `ae::net::Protocol`"),
        "{cause}"
    );

    client.write_all(b"still served").unwrap();
    hear(&mut el, &mut app, &client, "still served");
}

#[test]
fn a_table_that_is_dropped_lets_its_sockets_go_and_does_not_spin() {
    let (mut el, mut app) = both_flushed();
    let (stream, mut peer) = pair();
    app.clients.add(&mut el, stream, ()).unwrap();
    app.clients = Connections::new();
    peer.write_all(b"anybody?").unwrap();
    el.run(&mut app).unwrap();
    assert!(!el.is_alive());
}
