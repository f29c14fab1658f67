//! What the scenarios share.

use std::cell::Cell;
use std::io::Write;
use std::mem;
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::time::Duration;

use ae::{EventLoop, Flags, Interest, Next, TimerId};

pub const NONE: Interest = Interest::empty();
pub const READ: Interest = Interest::READABLE;
pub const WRITE: Interest = Interest::WRITABLE;
pub const BOTH: Interest = READ.union(WRITE);

/// What `run` does in each iteration.
pub const WAIT: Flags = Flags::ALL_EVENTS
    .union(Flags::CALL_BEFORE_SLEEP)
    .union(Flags::CALL_AFTER_SLEEP);
pub const NO_WAIT: Flags = WAIT.union(Flags::DONT_WAIT);

pub const NOW: Duration = Duration::ZERO;

/// The names of the callbacks that ran, in order.
pub type Log = Vec<&'static str>;
pub type Loop = EventLoop<Log>;

pub fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// A writable socket with nothing to read, and its peer.
pub fn pair() -> (Rc<UnixStream>, UnixStream) {
    let (socket, peer) = UnixStream::pair().unwrap();
    socket.set_nonblocking(true).unwrap();
    (Rc::new(socket), peer)
}

/// A writable socket with one byte to read, and its peer.
pub fn readable() -> (Rc<UnixStream>, UnixStream) {
    let (socket, mut peer) = pair();
    peer.write_all(b"x").unwrap();
    (socket, peer)
}

/// Registers a callback that only logs `name`.
pub fn watch(el: &mut Loop, socket: &Rc<UnixStream>, interest: Interest, name: &'static str) {
    el.create_file_event(socket.clone(), interest, move |_, log, _, _| log.push(name))
        .unwrap();
}

/// Creates a timer that logs `name` once.
pub fn once(el: &mut Loop, after: Duration, name: &'static str) -> TimerId {
    el.create_time_event(after, move |_, log, _| {
        log.push(name);
        Next::Stop
    })
}

/// The log of one iteration with these flags.
pub fn turn_with(el: &mut Loop, flags: Flags) -> Log {
    let mut log = Log::new();
    el.process_events(&mut log, flags).unwrap();
    log
}

/// The log of one iteration that does not wait.
pub fn turn(el: &mut Loop) -> Log {
    turn_with(el, NO_WAIT)
}

/// The log of a whole run.
pub fn run(el: &mut Loop) -> Log {
    let mut log = Log::new();
    el.run(&mut log).unwrap();
    log
}

/// Checks that the loop waits out a timer in a few iterations, and calls nothing else.
#[track_caller]
pub fn assert_sleeps<S: Default>(el: &mut EventLoop<S>) {
    let fired = Rc::new(Cell::new(false));
    let flag = fired.clone();
    el.create_time_event(ms(15), move |_, _, _| {
        flag.set(true);
        Next::Stop
    });
    let (mut state, mut called) = (S::default(), 0);
    for _ in 0..3 {
        called += el.process_events(&mut state, Flags::ALL_EVENTS).unwrap();
        if fired.get() {
            return assert_eq!(called, 1, "another callback ran");
        }
    }
    panic!("the loop spins");
}

/// A closure that is true the first time only.
pub fn first_time() -> impl FnMut() -> bool {
    let mut first = true;
    move || mem::take(&mut first)
}
