//! The table of file events, indexed by fd, and what the backend has been told about each.
//!
//! A callback is given the whole loop as `&mut`, so it cannot stay in the table while it runs.
//! Dispatch takes it out with [`FileTable::take_callback`], calls it, and returns it with
//! [`FileTable::put_back`]. Meanwhile the callback may delete or replace any event, its own
//! included, or run a nested iteration of the loop.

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
    /// The fds given to `mark_ready`. Those whose marks have been cleared leave at the next poll.
    marked: Vec<RawFd>,
    /// Counts polls, to tell this poll's readiness from an earlier one's.
    poll_count: u64,
    /// The fd and slot of the running callback, until a nested iteration suspends it.
    running: Option<(RawFd, usize)>,
}

struct FileEvent<C> {
    /// One callback, or one for reading and one for writing, in either order.
    slots: [CallbackSlot<C>; 2],
    /// What the user asked for.
    interest: Interest,
    /// What the backend watches: `interest` less the directions of suspended callbacks.
    watched: Interest,
    /// Reported by a poll and not yet dispatched. Nested iterations each have a batch, and several
    /// may list this fd. Keeping its readiness here lets a deletion or a dispatch clear it for all.
    ready: Interest,
    /// The table's `poll_count` when a poll last reported this fd.
    last_poll: u64,
    /// The directions that `mark_ready` has declared ready, whatever the kernel says.
    marked: Interest,
    /// Whether the fd is in the table's `marked` list.
    in_marked_list: bool,
    is_background: bool,
}

/// The place of one of an fd's two callbacks.
struct CallbackSlot<C> {
    /// The directions that the callback is registered for. Empty if the slot is vacant.
    directions: Interest,
    /// `None` if the slot is vacant, or while the callback runs.
    callback: Option<C>,
    /// The callback has started a nested iteration. It cannot be called again until it returns, so
    /// the backend stops watching its directions, which would otherwise end every wait at once.
    suspended: bool,
}

/// A callback that is out of the table while it runs.
pub(crate) struct TakenCallback<C> {
    pub callback: C,
    /// The fd's other callback has nothing ready, so dispatch can go on to the next fd.
    pub is_last: bool,
    fd: RawFd,
    slot: usize,
}

impl<C> CallbackSlot<C> {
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
        slots: [CallbackSlot::VACANT, CallbackSlot::VACANT],
        interest: Interest::empty(),
        watched: Interest::empty(),
        ready: Interest::empty(),
        last_poll: 0,
        marked: Interest::empty(),
        in_marked_list: false,
        is_background: false,
    };

    fn is_vacant(&self) -> bool {
        self.slots.iter().all(|slot| slot.directions.is_empty())
    }

    /// The directions for which a slot's callback is called. An fd's only callback serves both,
    /// since `set_interest` can turn on a direction that has no callback of its own.
    fn directions_served_by(&self, slot: usize) -> Interest {
        let own = self.slots[slot].directions;
        if own.is_empty() {
            own
        } else {
            Interest::BOTH - self.slots[1 - slot].directions
        }
    }

    /// The directions whose callbacks are suspended.
    fn suspended(&self) -> Interest {
        (0..2)
            .filter(|&slot| self.slots[slot].suspended)
            .fold(Interest::empty(), |all, slot| {
                all | self.directions_served_by(slot)
            })
    }

    /// Takes `directions` from the callbacks, and drops those that are left with none.
    fn remove_directions(&mut self, directions: Interest) {
        for slot in &mut self.slots {
            slot.directions -= directions;
            if slot.directions.is_empty() {
                *slot = CallbackSlot::VACANT;
            }
        }
    }

    /// The slot to call next, and the directions that are ready for it. Reading comes before
    /// writing, unless the fd has `BARRIER`.
    fn next_call(&self) -> (usize, Interest) {
        if self.slots[1].directions.is_empty() {
            return (0, self.ready);
        }
        let first = match self.ready {
            Interest::BOTH if self.interest.contains(Interest::BARRIER) => Interest::WRITABLE,
            Interest::BOTH => Interest::READABLE,
            only => only,
        };
        let slot = usize::from(!self.directions_served_by(0).contains(first));
        (slot, self.ready & self.directions_served_by(slot))
    }

    /// Returns whether this is the poll's first report of the fd. There can be several: kqueue
    /// reports each direction apart, and a marked fd may also be ready in the kernel.
    fn add_ready(&mut self, poll: u64, ready: Interest) -> bool {
        let is_first = self.last_poll != poll;
        if is_first {
            self.last_poll = poll;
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
            poll_count: 0,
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
        // A suspended callback's directions stay unwatched, unless the new callback takes them over.
        let suspended = event.slots.iter().filter(|slot| slot.suspended);
        let wanted = suspended.fold(event.interest, |rest, slot| rest - slot.directions);
        self.watch(backend, fd, wanted | directions)?;

        let event = &mut self.events[fd];
        event.interest |= interest;
        event.remove_directions(directions);
        // That has left a slot vacant: the first, or else the second.
        let vacant = usize::from(!event.slots[0].directions.is_empty());
        event.slots[vacant].directions = directions;
        event.slots[vacant].callback = Some(callback);
        Ok(())
    }

    pub fn set_interest(
        &mut self,
        backend: &mut dyn Backend,
        fd: RawFd,
        interest: Interest,
    ) -> io::Result<()> {
        let Some(event) = self.registered(fd) else {
            let reason = format!("fd {fd} has no file event");
            return Err(io::Error::new(ErrorKind::NotFound, reason));
        };
        let wanted = interest - event.suspended();
        self.watch(backend, fd, wanted)?;
        self.events[fd].interest = interest;
        Ok(())
    }

    pub fn delete(&mut self, backend: &mut dyn Backend, fd: RawFd, mut deleted: Interest) {
        let Some(event) = self.registered(fd) else {
            return;
        };
        if deleted.is_writable() {
            deleted |= Interest::BARRIER;
        }
        event.interest -= deleted;
        event.marked -= deleted;
        // An fd's only callback may also be serving the direction that it was not registered for.
        // If it is about to lose its own, register it for that one, so that it is not dropped.
        for slot in 0..2 {
            let in_use = event.directions_served_by(slot) & event.interest;
            if (event.slots[slot].directions - deleted).is_empty() {
                event.slots[slot].directions |= in_use;
            }
        }
        // Tell the backend first, because dropping a callback may close the fd.
        self.unwatch(backend, fd, deleted);
        let event = &mut self.events[fd];
        event.remove_directions(deleted);
        if event.is_vacant() {
            event.interest = Interest::empty();
            event.marked = Interest::empty();
            event.is_background = false;
        }
    }

    pub fn set_background(&mut self, fd: RawFd, background: bool) -> bool {
        let Some(event) = self.registered(fd) else {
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
        let Some(event) = self.registered(fd) else {
            return;
        };
        event.marked |= ready & Interest::BOTH;
        if !event.in_marked_list {
            event.in_marked_list = true;
            self.marked.push(fd);
        }
    }

    /// Whether any fd is marked ready in a direction that is watched, so the poll must not sleep.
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
        self.poll_count += 1;
        let (events, poll) = (&mut self.events, self.poll_count);
        batch.retain(|fd, ready| {
            let event = events.get_mut(fd);
            event.is_some_and(|event| event.add_ready(poll, ready))
        });
    }

    /// Takes out `fd`'s next callback to call, and returns it with the directions that are ready
    /// for it. `None` if nothing is ready any more, as when an earlier callback deleted the event.
    #[inline]
    pub fn take_callback(&mut self, fd: RawFd) -> Option<(TakenCallback<C>, Interest)> {
        let event = self.events.get_mut(fd)?;
        if event.ready.is_empty() {
            return None;
        }
        let (slot, ready) = event.next_call();
        let callback = event.slots[slot].callback.take()?;
        event.ready -= ready;
        event.marked -= ready;
        self.running = Some((fd, slot));
        let is_last = event.ready.is_empty();
        let taken = TakenCallback {
            callback,
            is_last,
            fd,
            slot,
        };
        Some((taken, ready))
    }

    /// Puts a callback back, or drops it if it was deleted or replaced while it ran.
    #[inline(always)]
    pub fn put_back(
        &mut self,
        backend: &mut dyn Backend,
        taken: TakenCallback<C>,
    ) -> io::Result<()> {
        self.running = None;
        // If the callback was deleted, its slot is vacant. If it was replaced, the new one is in the
        // slot, since any nested call of it has returned. In neither case does the slot look running.
        let slot = &mut self.events[taken.fd].slots[taken.slot];
        if slot.is_running() {
            slot.callback = Some(taken.callback);
            if slot.suspended {
                return self.resume(backend, taken.fd, taken.slot);
            }
        }
        Ok(())
    }

    /// Stops watching the running callback's directions until it returns. This is put off until a
    /// nested iteration starts, so that an ordinary dispatch costs no system call.
    pub fn suspend_running(&mut self, backend: &mut dyn Backend) {
        let Some((fd, slot)) = self.running.take() else {
            return;
        };
        let event = &mut self.events[fd];
        if event.slots[slot].is_running() {
            event.slots[slot].suspended = true;
            let suspended = event.suspended();
            self.unwatch(backend, fd, suspended);
        }
    }

    /// Undoes `suspend_running`.
    #[cold]
    fn resume(&mut self, backend: &mut dyn Backend, fd: RawFd, slot: usize) -> io::Result<()> {
        let event = &mut self.events[fd];
        event.slots[slot].suspended = false;
        let wanted = event.interest - event.suspended();
        self.watch(backend, fd, wanted)
    }

    /// The fd's event, if it has a callback.
    fn registered(&mut self, fd: RawFd) -> Option<&mut FileEvent<C>> {
        let event = self.events.get_mut(fd);
        event.filter(|event| !event.is_vacant())
    }

    /// Has the backend watch exactly `new`. It is only told if that is a change.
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

    /// Notes what the backend now watches, and keeps the counts of watched fds in step.
    fn record_watched(&mut self, fd: RawFd, new: Interest) {
        let event = &mut self.events[fd];
        let before = usize::from(!event.watched.is_empty());
        let after = usize::from(!new.is_empty());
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
