//! Connecting by name: the look-up, and a race between the addresses that it finds.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, RawFd};
use std::rc::{Rc, Weak};
use std::time::Duration;
use std::{fmt, mem};

use super::Stream;
use super::resolver::Resolver;
use crate::{EventLoop, Interest, Next, TimerId};

/// How long an attempt has to itself, as RFC 8305 recommends.
const HEAD_START: Duration = Duration::from_millis(250);

/// Connects to hosts by name, without blocking the loop.
///
/// Names are looked up by the system, on four threads that start with the first name. Connects
/// that want the same name at the same time share one look-up, and nothing is cached after it. Up
/// to 1,024 names may be waiting. A connector serves one loop, and clones share it.
///
/// ```
/// use ae::EventLoop;
/// use ae::net::{Connector, Stream};
/// use std::time::Duration;
///
/// # let server = std::net::TcpListener::bind("127.0.0.1:0")?;
/// # let port = server.local_addr()?.port();
/// let (mut el, connector) = (EventLoop::new()?, Connector::new());
/// let timeout = Duration::from_secs(60);
/// connector.connect(&mut el, "localhost", port, timeout, |el, found: &mut Vec<Stream>, outcome| {
///     match outcome {
///         Ok(stream) => found.push(stream), // A server would add it to a table.
///         Err(error) => el.stop_with_error(error),
///     }
/// });
/// let mut found = Vec::new();
/// el.run(&mut found)?;
/// assert_eq!(found.len(), 1);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Connector<S>(Rc<Resolver<S>>);

/// A [connect](Connector::connect) that is under way. Dropping this handle leaves it going.
pub struct Connecting<S>(Weak<Race<S>>);

impl<S: 'static> Connector<S> {
    /// A connector, which holds no thread or fd until it is given a name.
    pub fn new() -> Self {
        Self(Rc::new(Resolver::new()))
    }

    /// Connects to `port` on `host`, which is a name or an IP address, and has `el` call `then`
    /// with the outcome. It is called once, and never before this returns.
    ///
    /// The host's addresses are tried in the system's order, with IPv6 and IPv4 taking turns. The
    /// next attempt starts when one fails, or after 250 ms, and the first to succeed wins.
    ///
    /// The stream is like one from [`Stream::connect`]: wrap it in TLS if you will, add it to a
    /// table, and [`on_connect`](super::Handler::on_connect) follows.
    ///
    /// An error names the host and the cause, and has the kind of the last failure. It is
    /// [`TimedOut`](ErrorKind::TimedOut) if the look-up and the attempts together take longer than
    /// `timeout`. A look-up that has begun cannot be called off, and keeps the loop
    /// [alive](EventLoop::is_alive) until it returns.
    pub fn connect(
        &self,
        el: &mut EventLoop<S>,
        host: &str,
        port: u16,
        timeout: Duration,
        then: impl FnOnce(&mut EventLoop<S>, &mut S, io::Result<Stream>) + 'static,
    ) -> Connecting<S> {
        let race = Rc::new(Race {
            host: host.to_owned(),
            port,
            then: RefCell::new(Some(Box::new(then))),
            progress: RefCell::default(),
        });
        // This timer owns the race, and all else refers to it weakly.
        let owned = race.clone();
        let deadline = el.create_time_event(timeout, move |el, state, _| {
            let cause = format!("timed out after {timeout:?}");
            let error = owned.error("connect to", &io::Error::new(ErrorKind::TimedOut, cause));
            owned.finish(el, state, Err(error));
            Next::Stop
        });
        race.progress.borrow_mut().deadline = Some(deadline);

        let waiting = Rc::downgrade(&race);
        self.0.look_up(el, host, waiting.clone());
        Connecting(waiting)
    }
}

impl<S: 'static> Connecting<S> {
    /// Gives up, and drops the callback uncalled. It does nothing once the callback has been called.
    /// `el` must be the loop that the connect was started on.
    pub fn cancel(&self, el: &mut EventLoop<S>) {
        if let Some(race) = self.0.upgrade() {
            race.call_off(el);
        }
    }
}

type Then<S> = Box<dyn FnOnce(&mut EventLoop<S>, &mut S, io::Result<Stream>)>;

pub(super) struct Race<S> {
    host: String,
    port: u16,
    /// `None` once the race is over.
    then: RefCell<Option<Then<S>>>,
    progress: RefCell<Progress>,
}

#[derive(Default)]
struct Progress {
    untried: VecDeque<SocketAddr>,
    attempts: Vec<Stream>,
    last_failure: Option<io::Error>,
    deadline: Option<TimerId>,
    next_attempt: Option<TimerId>,
}

impl<S: 'static> Race<S> {
    pub fn start(
        self: Rc<Self>,
        el: &mut EventLoop<S>,
        state: &mut S,
        found: &io::Result<Vec<SocketAddr>>,
    ) {
        match found {
            // Its callback is running, around a nested iteration.
            _ if self.then.borrow().is_none() => {}
            Ok(addresses) => {
                self.progress.borrow_mut().untried = alternate_families(addresses);
                self.try_next(el, state);
            }
            Err(error) => self.finish(el, state, Err(self.error("look up", error))),
        }
    }

    /// Starts one more attempt, or fails if none is left to start or to wait for.
    fn try_next(self: Rc<Self>, el: &mut EventLoop<S>, state: &mut S) {
        let mut progress = self.progress.borrow_mut();
        if let Some(timer) = progress.next_attempt.take() {
            el.delete_time_event(timer);
        }
        while let Some(mut address) = progress.untried.pop_front() {
            address.set_port(self.port);
            match self.attempt(el, address) {
                Ok(stream) => {
                    progress.attempts.push(stream);
                    break;
                }
                Err(error) => progress.last_failure = Some(error),
            }
        }
        if progress.attempts.is_empty() {
            let no_address = || io::Error::new(ErrorKind::NotFound, "it has no address");
            let failure = progress.last_failure.take().unwrap_or_else(no_address);
            drop(progress);
            self.finish(el, state, Err(self.error("connect to", &failure)));
        } else if !progress.untried.is_empty() {
            let race = Rc::downgrade(&self);
            progress.next_attempt = Some(el.create_time_event(HEAD_START, move |el, state, _| {
                if let Some(race) = race.upgrade() {
                    race.try_next(el, state);
                }
                Next::Stop
            }));
        }
    }

    fn attempt(self: &Rc<Self>, el: &mut EventLoop<S>, address: SocketAddr) -> io::Result<Stream> {
        let (stream, race) = (Stream::connect(address)?, Rc::downgrade(self));
        el.create_file_event(
            stream.socket(),
            Interest::WRITABLE,
            move |el, state, socket, _| {
                if let Some(race) = race.upgrade() {
                    race.check_attempt(el, state, socket.as_raw_fd());
                }
            },
        )?;
        Ok(stream)
    }

    fn check_attempt(self: Rc<Self>, el: &mut EventLoop<S>, state: &mut S, fd: RawFd) {
        let mut progress = self.progress.borrow_mut();
        let Some(index) = progress.attempts.iter().position(|it| it.as_raw_fd() == fd) else {
            return;
        };
        let outcome = progress.attempts[index].check_connect();
        if matches!(outcome, Ok(false)) {
            return;
        }
        let stream = progress.attempts.remove(index);
        el.delete_file_event(&stream, Interest::WRITABLE);
        progress.last_failure = outcome.err();
        let has_won = progress.last_failure.is_none();
        drop(progress);
        if has_won {
            self.finish(el, state, Ok(stream));
        } else {
            self.try_next(el, state);
        }
    }

    fn finish(&self, el: &mut EventLoop<S>, state: &mut S, outcome: io::Result<Stream>) {
        if let Some(then) = self.call_off(el) {
            then(el, state, outcome);
        }
    }

    /// Takes all of the race off the loop.
    fn call_off(&self, el: &mut EventLoop<S>) -> Option<Then<S>> {
        let progress = self.progress.take();
        for stream in progress.attempts {
            el.delete_file_event(&stream, Interest::WRITABLE);
        }
        for timer in [progress.deadline, progress.next_attempt]
            .into_iter()
            .flatten()
        {
            el.delete_time_event(timer);
        }
        self.then.take()
    }

    fn error(&self, doing: &str, cause: &io::Error) -> io::Error {
        let host = self.host.escape_debug();
        io::Error::new(cause.kind(), format!("cannot {doing} {host}: {cause}"))
    }
}

/// If one family does not work here, it then costs one head start and not one for each address.
fn alternate_families(addresses: &[SocketAddr]) -> VecDeque<SocketAddr> {
    let is_preferred = |it: &SocketAddr| it.is_ipv6() == addresses[0].is_ipv6();
    let (mut this, mut other): (VecDeque<_>, VecDeque<_>) =
        addresses.iter().copied().partition(is_preferred);
    let mut ordered = VecDeque::new();
    while let Some(address) = this.pop_front().or_else(|| other.pop_front()) {
        ordered.push_back(address);
        mem::swap(&mut this, &mut other);
    }
    ordered
}

impl<S: 'static> Default for Connector<S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<S> Clone for Connector<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S> Clone for Connecting<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S> fmt::Debug for Connector<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connector").finish_non_exhaustive()
    }
}

impl<S> fmt::Debug for Connecting<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connecting").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn families_take_turns_and_keep_their_order() {
        let address = |ip: &str| SocketAddr::new(ip.parse().unwrap(), 0);
        let parse = |text: &str| Vec::from_iter(text.split_whitespace().map(address));
        for (found, tried) in [
            ("", ""),
            ("::1 ::2 ::3 127.0.0.1", "::1 127.0.0.1 ::2 ::3"),
            (
                "127.0.0.1 ::1 ::2 ::3 127.0.0.2",
                "127.0.0.1 ::1 127.0.0.2 ::2 ::3",
            ),
        ] {
            assert_eq!(alternate_families(&parse(found)), parse(tried));
        }
    }
}
