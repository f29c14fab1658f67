//! The timer queue. The callbacks are in a slab, and [`Deadlines`] keeps their deadlines in order.
//!
//! An iteration calls [`TimerQueue::collect_due`] once. Then it takes out each due callback with
//! [`TimerQueue::take_next_due`], calls it, and returns it with [`TimerQueue::put_back`].

mod deadlines;
mod heap;

use std::collections::{BTreeSet, VecDeque};
use std::mem;
use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use deadlines::Deadlines;
pub(crate) use heap::Deadline;
use slab::Slab;

/// Names a timer of one loop. It is never reused, so it is safe to keep after the timer has ended.
///
/// Ids compare in the order of their creation. On another loop, an id may name another timer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TimerId {
    serial: NonZeroU64,
    slot: u32,
}

/// What a timer's callback wants to happen next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[must_use = "return it from the timer's callback"]
pub enum Next {
    /// Run again this long after the callback's end, and not before the next iteration.
    After(Duration),
    /// End the timer.
    #[doc(alias = "AE_NOMORE")]
    Stop,
}

pub(crate) struct TimerQueue<C> {
    timers: Slab<Timer<C>>,
    deadlines: Deadlines,
    /// The timers that an iteration has found due, in order. A nested iteration, or the one after
    /// a panic, carries on with the same queue.
    due: VecDeque<Deadline>,
    /// The timers whose callbacks are running, outermost first.
    running: Vec<TimerId>,
    /// The timers that do not keep the loop alive. Few are, so `Timer` has no flag for it.
    background: BTreeSet<TimerId>,
    /// Deadlines are nanoseconds since this moment, which lasts for 584 years.
    origin: Instant,
    next_serial: NonZeroU64,
}

/// Kept to 40 bytes, because with many timers a change costs mostly the cache miss on this struct.
struct Timer<C> {
    /// Tells this timer from earlier ones that had the same slot in the slab.
    serial: NonZeroU64,
    state: State<C>,
}

enum State<C> {
    /// Holds the callback. The timer's deadline is in `deadlines`, or else in `due`.
    Waiting(C),
    /// The callback is out being called. Holds the new deadline if the timer is reset meanwhile.
    Running(Option<u64>),
}

impl<C> TimerQueue<C> {
    pub fn new(origin: Instant) -> Self {
        Self {
            timers: Slab::new(),
            deadlines: Deadlines::new(),
            due: VecDeque::new(),
            running: Vec::new(),
            background: BTreeSet::new(),
            origin,
            next_serial: NonZeroU64::MIN,
        }
    }

    pub fn len(&self) -> usize {
        self.timers.len()
    }

    /// Inlined, so that the callback is built in the slab instead of being copied there.
    #[inline(always)]
    pub fn create(&mut self, now: Instant, after: Duration, callback: C) -> TimerId {
        let (serial, state) = (self.next_serial, State::Waiting(callback));
        self.next_serial = serial.saturating_add(1);
        let slot = self.timers.insert(Timer { serial, state });
        let slot = u32::try_from(slot).expect("fewer than 2^32 timers");
        let (id, at) = (TimerId { serial, slot }, self.deadline(now, after));
        self.deadlines.insert(Deadline { at, id });
        id
    }

    pub fn reset(&mut self, id: TimerId, now: Instant, after: Duration) -> bool {
        let at = self.deadline(now, after);
        match self.state(id) {
            None => return false,
            Some(State::Running(reset_to)) => *reset_to = Some(at),
            Some(State::Waiting(_)) => {
                self.unschedule(id);
                self.deadlines.insert(Deadline { at, id });
            }
        }
        true
    }

    #[inline]
    pub fn delete(&mut self, id: TimerId) -> bool {
        let exists = self.state(id).is_some();
        if exists {
            self.unschedule(id);
            self.remove(id);
        }
        exists
    }

    pub fn set_background(&mut self, id: TimerId, background: bool) -> bool {
        let exists = self.exists(id);
        if exists && background {
            self.background.insert(id);
        } else {
            self.background.remove(&id);
        }
        exists
    }

    /// Whether there is a timer that is neither in the background nor running.
    pub fn any_waiting_in_foreground(&self) -> bool {
        let is_foreground = |id: &&TimerId| self.exists(**id) && !self.background.contains(id);
        let running = self.running.iter().filter(is_foreground).count();
        self.timers.len() > self.background.len() + running
    }

    /// When the first timer that is not running is due. It may be in the past.
    pub fn next_deadline(&self) -> Option<Instant> {
        if self.due.iter().any(|due| self.is_still_due(due.id)) {
            // Any moment in the past will do.
            return Some(self.origin);
        }
        Some(self.instant(self.deadlines.first()?.at))
    }

    pub fn instant(&self, at: u64) -> Instant {
        self.origin + Duration::from_nanos(at)
    }

    /// Moves the expired deadlines to `due`. Only those run in this iteration, so a timer that
    /// re-arms itself with no delay cannot starve the rest of the loop.
    pub fn collect_due(&mut self, now: Instant) {
        let mut due = mem::take(&mut self.due);
        due.retain(|due| self.is_still_due(due.id));
        let now = self.deadline(now, Duration::ZERO);
        while let Some(first) = self.deadlines.first().filter(|first| first.at <= now) {
            self.unschedule(first.id);
            due.push_back(first);
        }
        self.due = due;
    }

    /// Takes out the callback of the next collected timer that was not reset or deleted since.
    pub fn take_next_due(&mut self) -> Option<(Deadline, C)> {
        while let Some(due) = self.due.pop_front() {
            if self.is_still_due(due.id)
                && let Some(state) = self.state(due.id)
                && let State::Waiting(callback) = mem::replace(state, State::Running(None))
            {
                self.running.push(due.id);
                return Some((due, callback));
            }
        }
        None
    }

    /// Re-arms or ends a timer whose callback has returned `next`. If the timer was deleted or reset
    /// during the call, that overrides `next`.
    pub fn put_back(&mut self, id: TimerId, callback: C, next: Next, now: impl Fn() -> Instant) {
        self.running.pop();
        let at = match (self.state(id), next) {
            (None, _) => return,
            (Some(State::Running(Some(reset_to))), _) => *reset_to,
            (Some(_), Next::After(after)) => self.deadline(now(), after),
            (Some(_), Next::Stop) => return self.remove(id),
        };
        self.timers[id.slot as usize].state = State::Waiting(callback);
        self.deadlines.insert(Deadline { at, id });
    }

    #[inline]
    fn remove(&mut self, id: TimerId) {
        if !self.background.is_empty() {
            self.background.remove(&id);
        }
        self.timers.remove(id.slot as usize);
    }

    fn unschedule(&mut self, id: TimerId) {
        self.deadlines.remove(id, |slot| {
            let serial = self.timers[slot as usize].serial;
            TimerId { serial, slot }
        });
    }

    fn deadline(&self, now: Instant, after: Duration) -> u64 {
        let elapsed = now.saturating_duration_since(self.origin);
        u64::try_from(elapsed.saturating_add(after).as_nanos()).unwrap_or(u64::MAX)
    }

    fn state(&mut self, id: TimerId) -> Option<&mut State<C>> {
        let timer = self.timers.get_mut(id.slot as usize)?;
        (timer.serial == id.serial).then_some(&mut timer.state)
    }

    fn exists(&self, id: TimerId) -> bool {
        let timer = self.timers.get(id.slot as usize);
        timer.is_some_and(|timer| timer.serial == id.serial)
    }

    /// Whether a timer in `due` has been neither deleted nor reset since it was put there.
    fn is_still_due(&self, id: TimerId) -> bool {
        self.exists(id) && !self.deadlines.contains(id)
    }
}
