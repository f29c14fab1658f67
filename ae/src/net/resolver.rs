//! Looking up names on a pool, once for all who wait for the same one.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, ToSocketAddrs};
use std::rc::{Rc, Weak};
use std::time::Duration;

use super::connector::Race;
use crate::{EventLoop, Next, Pool, sim};

/// More than one, so that a name whose servers do not answer holds up no other.
const THREADS: usize = 4;
const MOST_NAMES: usize = 1024;

pub(super) struct Resolver<S>(Rc<Lookups<S>>);

struct Lookups<S> {
    pool: OnceCell<Pool<S>>,
    /// By the name that they need.
    waiting: RefCell<HashMap<String, Vec<Weak<Race<S>>>>>,
    /// The names that have no thread yet. They wait here, since a job given to the pool cannot be withdrawn.
    queue: RefCell<VecDeque<String>>,
}

impl<S: 'static> Resolver<S> {
    pub fn new() -> Self {
        Self(Rc::new(Lookups {
            pool: OnceCell::new(),
            waiting: RefCell::default(),
            queue: RefCell::default(),
        }))
    }

    /// Has the loop start `race` with the addresses of `host`, unless the race is over by then.
    pub fn look_up(&self, el: &mut EventLoop<S>, host: &str, race: Weak<Race<S>>) {
        // A URL has an IPv6 address in brackets.
        let unbracketed = host.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
        if let Ok(ip) = unbracketed.unwrap_or(host).parse() {
            return start_soon(el, [race], Ok(vec![SocketAddr::new(ip, 0)]));
        }
        let mut waiting = self.0.waiting.borrow_mut();
        if let Some(races) = waiting.get_mut(host) {
            // A look-up that hangs must not collect every race that has timed out meanwhile.
            if races.len() == races.capacity() {
                races.retain(|race| race.strong_count() > 0);
                races.reserve(races.len());
            }
            races.push(race);
        } else if waiting.len() >= MOST_NAMES {
            let cause = format!("{MOST_NAMES} other names are being looked up");
            start_soon(
                el,
                [race],
                Err(io::Error::new(ErrorKind::QuotaExceeded, cause)),
            );
        } else {
            waiting.insert(host.to_owned(), vec![race]);
            drop(waiting);
            self.0.queue.borrow_mut().push_back(host.to_owned());
            self.0.fill_threads(el);
        }
    }
}

impl<S: 'static> Lookups<S> {
    fn fill_threads(self: &Rc<Self>, el: &mut EventLoop<S>) {
        let mut queue = self.queue.borrow_mut();
        while self.pool.get().map_or(0, Pool::pending) < THREADS
            && let Some(host) = queue.pop_front()
        {
            let is_needed = self.waiting.borrow()[&host]
                .iter()
                .any(|race| race.strong_count() > 0);
            if !is_needed {
                self.waiting.borrow_mut().remove(&host);
            } else if let Err(error) = self.spawn(el, &host) {
                self.finish(el, &host, Err(error));
            }
        }
    }

    fn finish(&self, el: &mut EventLoop<S>, host: &str, found: io::Result<Vec<SocketAddr>>) {
        let races = self.waiting.borrow_mut().remove(host);
        start_soon(el, races.unwrap_or_default(), found);
    }

    fn spawn(self: &Rc<Self>, el: &mut EventLoop<S>, host: &str) -> io::Result<()> {
        let pool = match self.pool.get() {
            Some(pool) => pool,
            None => Pool::new(THREADS).map(|pool| self.pool.get_or_init(|| pool))?,
        };
        let (name, simulated) = (host.to_owned(), sim::Kernel::current());
        let job = move || {
            let found = match simulated {
                Some(kernel) => kernel.look_up(&name),
                None => (&*name, 0).to_socket_addrs().map(Vec::from_iter),
            };
            (name, found)
        };
        let this = self.clone();
        pool.spawn(el, job, move |el, _, (name, found)| {
            this.finish(el, &name, found);
            this.fill_threads(el);
        })
    }
}

/// Each race has a timer of its own, so that a panic in one's callback does not strand the rest.
fn start_soon<S: 'static>(
    el: &mut EventLoop<S>,
    races: impl IntoIterator<Item = Weak<Race<S>>>,
    found: io::Result<Vec<SocketAddr>>,
) {
    let found = Rc::new(found);
    for race in races {
        let found = found.clone();
        el.create_time_event(Duration::ZERO, move |el, state, _| {
            if let Some(race) = race.upgrade() {
                race.start(el, state, &found);
            }
            Next::Stop
        });
    }
}
