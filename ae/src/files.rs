//! The table of file events, indexed by fd, and what the backend has been told about each.

use std::io::{self, ErrorKind};
use std::mem;
use std::os::fd::RawFd;

use crate::Interest;
use crate::backend::{Backend, Events};
use crate::fd_map::{FIRST_SIMULATED_FD, FdMap};

const DEFAULT_SET_SIZE: usize = 1 << 20;

pub(crate) struct FileTable<C> {
    events: FdMap<FileEvent<C>>,
    set_size: usize,
    /// How many fds the backend watches.
    watched: usize,
    /// How many of those are in the background.
    watched_in_background: usize,
    /// The fds that may have a mark.
    marked: Vec<RawFd>,
    /// Counts polls, to tell this poll's readiness from an earlier one's.
    round: u64,
    /// The fd and seat of the running callback, until a nested iteration suspends it.
    running: Option<(RawFd, usize)>,
}

struct FileEvent<C> {
    /// At most two callbacks, whose directions do not overlap.
    seats: [Seat<C>; 2],
    /// What the user asked for.
    interest: Interest,
    /// What the backend watches: `interest` less the directions of suspended callbacks.
    watched: Interest,
    /// Reported by a poll and not yet dispatched. Kept here and not in the batch, so that a
    /// deletion or a nested dispatch takes it away from every batch that lists the fd.
    ready: Interest,
    round: u64,
    marked: Interest,
    in_marked_list: bool,
    is_background: bool,
}

struct Seat<C> {
    /// Empty for a vacant seat.
    directions: Interest,
    /// `None` also while the callback runs.
    callback: Option<C>,
    /// The callback is running around a nested iteration, which its fd must not wake.
    suspended: bool,
}

/// A callback that is out of the table while it runs.
pub(crate) struct Loan<C> {
    pub callback: C,
    /// The fd is ready for no other callback.
    pub is_last: bool,
    fd: RawFd,
    seat: usize,
}

impl<C> Seat<C> {
    const VACANT: Self = Self {
        directions: Interest::empty(),
        callback: None,
        suspended: false,
    };

    fn is_running(&self) -> bool {
        self.callback.is_none() && !self.directions.is_empty()
    }
}

impl<C> FileEvent<C> {
    const VACANT: Self = Self {
        seats: [Seat::VACANT, Seat::VACANT],
        interest: Interest::empty(),
        watched: Interest::empty(),
        ready: Interest::empty(),
        round: 0,
        marked: Interest::empty(),
        in_marked_list: false,
        is_background: false,
    };

    fn is_vacant(&self) -> bool {
        self.seats.iter().all(|seat| seat.directions.is_empty())
    }

    /// A seat's own directions, or both if it is alone.
    fn served_by(&self, seat: usize) -> Interest {
        let own = self.seats[seat].directions;
        if own.is_empty() {
            own
        } else {
            Interest::BOTH - self.seats[1 - seat].directions
        }
    }

    fn suspended(&self) -> Interest {
        (0..2)
            .filter(|&seat| self.seats[seat].suspended)
            .fold(Interest::empty(), |all, seat| all | self.served_by(seat))
    }

    /// Takes `directions` from the callbacks, and drops those that are left with none.
    fn unseat(&mut self, directions: Interest) {
        for seat in &mut self.seats {
            seat.directions -= directions;
            if seat.directions.is_empty() {
                *seat = Seat::VACANT;
            }
        }
    }

    /// The seat whose turn it is, and the directions that are ready for it.
    fn next_call(&self) -> (usize, Interest) {
        if self.seats[1].directions.is_empty() {
            return (0, self.ready);
        }
        let first = match self.ready {
            Interest::BOTH if self.interest.contains(Interest::BARRIER) => Interest::WRITABLE,
            Interest::BOTH => Interest::READABLE,
            only => only,
        };
        let seat = usize::from(!self.served_by(0).contains(first));
        (seat, self.ready & self.served_by(seat))
    }

    /// Returns whether this is the round's first report of the fd.
    fn add_ready(&mut self, round: u64, ready: Interest) -> bool {
        let is_first = self.round != round;
        if is_first {
            self.round = round;
            self.ready = Interest::empty();
        }
        self.ready |= ready & self.watched;
        is_first
    }
}

impl<C> FileTable<C> {
    pub fn new(fd_limit: usize) -> Self {
        Self {
            events: FdMap::new(),
            set_size: fd_limit.min(DEFAULT_SET_SIZE),
            watched: 0,
            watched_in_background: 0,
            marked: Vec::new(),
            round: 0,
            running: None,
        }
    }

    pub fn create(
        &mut self,
        backend: &mut dyn Backend,
        fd: RawFd,
        interest: Interest,
        callback: C,
    ) -> io::Result<()> {
        let directions = interest & Interest::BOTH;
        if directions.is_empty() {
            return Err(invalid("a file event needs READABLE or WRITABLE".into()));
        }
        if fd <= FIRST_SIMULATED_FD {
            if !backend.is_simulated() {
                let reason = "a simulated socket needs the loop of its simulated host";
                return Err(invalid(reason.into()));
            }
        } else if fd as usize >= self.set_size {
            let size = self.set_size;
            return Err(invalid(format!("fd {fd} is past the set size, {size}")));
        }
        let event = self.events.entry(fd, || FileEvent::VACANT);
        // A suspended callback keeps only those of its own directions that the newcomer leaves.
        let hidden = event.seats.iter().filter(|seat| seat.suspended);
        let wanted = hidden.fold(event.interest, |rest, seat| rest - seat.directions);
        self.watch(backend, fd, wanted | directions)?;

        let event = &mut self.events[fd];
        event.interest |= interest;
        event.unseat(directions);
        let vacant = usize::from(!event.seats[0].directions.is_empty());
        event.seats[vacant].directions = directions;
        event.seats[vacant].callback = Some(callback);
        Ok(())
    }

    pub fn set_interest(
        &mut self,
        backend: &mut dyn Backend,
        fd: RawFd,
        interest: Interest,
    ) -> io::Result<()> {
        let Some(event) = self.occupied(fd) else {
            let reason = format!("fd {fd} has no file event");
            return Err(io::Error::new(ErrorKind::NotFound, reason));
        };
        let wanted = interest - event.suspended();
        self.watch(backend, fd, wanted)?;
        self.events[fd].interest = interest;
        Ok(())
    }

    pub fn delete(&mut self, backend: &mut dyn Backend, fd: RawFd, mut deleted: Interest) {
        let Some(event) = self.occupied(fd) else {
            return;
        };
        if deleted.is_writable() {
            deleted |= Interest::BARRIER;
        }
        event.interest -= deleted;
        event.marked -= deleted;
        // A direction that is still watched keeps the callback that it has been borrowing.
        for seat in 0..2 {
            let in_use = event.served_by(seat) & event.interest;
            if (event.seats[seat].directions - deleted).is_empty() {
                event.seats[seat].directions |= in_use;
            }
        }
        // The backend first: dropping a callback may close the fd.
        self.unwatch(backend, fd, deleted);
        let event = &mut self.events[fd];
        event.unseat(deleted);
        if event.is_vacant() {
            event.interest = Interest::empty();
            event.marked = Interest::empty();
            event.is_background = false;
        }
    }

    pub fn set_background(&mut self, fd: RawFd, background: bool) -> bool {
        let Some(event) = self.occupied(fd) else {
            return false;
        };
        let was_background = mem::replace(&mut event.is_background, background);
        if !event.watched.is_empty() {
            self.watched_in_background += usize::from(background);
            self.watched_in_background -= usize::from(was_background);
        }
        true
    }

    pub fn interest(&self, fd: RawFd) -> Interest {
        let event = self.events.get(fd);
        event.map_or(Interest::empty(), |event| event.interest)
    }

    pub fn ready(&self, fd: RawFd) -> Interest {
        let event = self.events.get(fd);
        event.map_or(Interest::empty(), |event| event.ready)
    }

    pub fn set_size(&self) -> usize {
        self.set_size
    }

    pub fn resize(&mut self, backend: &dyn Backend, size: usize) -> io::Result<()> {
        let (name, limit) = (backend.name(), backend.fd_limit());
        if size > limit {
            return Err(invalid(format!("{name} takes at most {limit} fds")));
        }
        let highest = self
            .events
            .real()
            .iter()
            .rposition(|event| !event.is_vacant());
        if let Some(fd) = highest.filter(|&fd| fd >= size) {
            return Err(invalid(format!("fd {fd} is in use, and not below {size}")));
        }
        self.set_size = size;
        Ok(())
    }

    pub fn any_watched(&self) -> bool {
        self.watched > 0
    }

    pub fn any_watched_in_foreground(&self) -> bool {
        self.watched > self.watched_in_background
    }

    pub fn mark(&mut self, fd: RawFd, ready: Interest) {
        let Some(event) = self.occupied(fd) else {
            return;
        };
        event.marked |= ready & Interest::BOTH;
        if !event.in_marked_list {
            event.in_marked_list = true;
            self.marked.push(fd);
        }
    }

    /// Whether a mark waits on a direction that can be dispatched.
    pub fn any_marked(&self) -> bool {
        self.marked.iter().any(|&fd| {
            let event = &self.events[fd];
            event.marked.intersects(event.watched)
        })
    }

    /// Adds the marked fds to a poll's batch, and notes in the table what each fd is ready for.
    /// The batch is left with one report for each fd.
    pub fn record_readiness(&mut self, batch: &mut Events) {
        self.marked.retain(|&fd| {
            let event = &mut self.events[fd];
            if event.marked.intersects(event.watched) {
                batch.push(fd, event.marked);
            }
            event.in_marked_list = !event.marked.is_empty();
            event.in_marked_list
        });
        self.round += 1;
        let (events, round) = (&mut self.events, self.round);
        batch.retain(|fd, ready| {
            let event = events.get_mut(fd);
            event.is_some_and(|event| event.add_ready(round, ready))
        });
    }

    /// Takes out the next callback that `fd` is still ready for, with all that is ready for it.
    #[inline]
    pub fn lend(&mut self, fd: RawFd) -> Option<(Loan<C>, Interest)> {
        let event = self.events.get_mut(fd)?;
        if event.ready.is_empty() {
            return None;
        }
        let (seat, ready) = event.next_call();
        let callback = event.seats[seat].callback.take()?;
        event.ready -= ready;
        event.marked -= ready;
        self.running = Some((fd, seat));
        let is_last = event.ready.is_empty();
        let loan = Loan {
            callback,
            is_last,
            fd,
            seat,
        };
        Some((loan, ready))
    }

    /// Puts a callback back, or drops it if it was deleted or replaced while it ran.
    #[inline(always)]
    pub fn give_back(&mut self, backend: &mut dyn Backend, loan: Loan<C>) -> io::Result<()> {
        self.running = None;
        // A successor that ran in a nested iteration has returned by now, so a seat that is still
        // waiting for its callback is waiting for this one.
        let seat = &mut self.events[loan.fd].seats[loan.seat];
        if seat.is_running() {
            seat.callback = Some(loan.callback);
            if seat.suspended {
                return self.resume(backend, loan.fd, loan.seat);
            }
        }
        Ok(())
    }

    /// Hides the running callback's fd from the backend until that callback returns. It is done
    /// when an iteration nests, so that a plain dispatch costs no system call.
    pub fn suspend_running(&mut self, backend: &mut dyn Backend) {
        let Some((fd, seat)) = self.running.take() else {
            return;
        };
        let event = &mut self.events[fd];
        if event.seats[seat].is_running() {
            event.seats[seat].suspended = true;
            let suspended = event.suspended();
            self.unwatch(backend, fd, suspended);
        }
    }

    #[cold]
    fn resume(&mut self, backend: &mut dyn Backend, fd: RawFd, seat: usize) -> io::Result<()> {
        let event = &mut self.events[fd];
        event.seats[seat].suspended = false;
        let wanted = event.interest - event.suspended();
        self.watch(backend, fd, wanted)
    }

    fn occupied(&mut self, fd: RawFd) -> Option<&mut FileEvent<C>> {
        let event = self.events.get_mut(fd);
        event.filter(|event| !event.is_vacant())
    }

    fn watch(&mut self, backend: &mut dyn Backend, fd: RawFd, new: Interest) -> io::Result<()> {
        let (old, new) = (self.events[fd].watched, new & Interest::BOTH);
        if new != old {
            backend.set_interest(fd, old, new)?;
            self.record_watched(fd, new);
        }
        Ok(())
    }

    /// Cannot fail: whatever the backend answers, these directions are no longer dispatched.
    fn unwatch(&mut self, backend: &mut dyn Backend, fd: RawFd, directions: Interest) {
        let new = self.events[fd].watched - directions;
        if self.watch(backend, fd, new).is_err() {
            self.record_watched(fd, new);
        }
    }

    fn record_watched(&mut self, fd: RawFd, new: Interest) {
        let event = &mut self.events[fd];
        let [before, after] = [event.watched, new].map(|it| usize::from(!it.is_empty()));
        self.watched = self.watched + after - before;
        if event.is_background {
            self.watched_in_background = self.watched_in_background + after - before;
        }
        event.watched = new;
        event.ready &= new;
    }
}

fn invalid(reason: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, reason)
}
