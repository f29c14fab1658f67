//! The timers' deadlines: a min-heap for the nearest, and a timing wheel for the rest.
//!
//! Most timeouts are cancelled long before they are due, and in a large heap each change costs a
//! chain of cache misses. So time is cut into ticks of about a second, and a deadline in a later tick
//! than the heap's first goes into the wheel's bucket for that tick. A bucket is an unsorted, doubly
//! linked list, so adding and removing take constant time. It moves into the heap once it might hold
//! the earliest deadline.

use std::mem;

use super::TimerId;
use super::heap::{Deadline, DeadlineHeap};

/// A tick is 2^30 ns, about a second.
const TICK_BITS: u32 = 30;
/// Ticks this far apart map to the same bucket. A bucket holds one tick at a time, and deadlines of
/// the other ticks go to the heap meanwhile.
const BUCKETS: usize = 256;
/// The null link. It is past the end of `links`, so looking it up gives `None`.
const END: u32 = u32::MAX;
const NO_TICK: u64 = u64::MAX;
/// The link of a timer that is not in the wheel. An `at` of zero can mean that, because tick 0 is
/// never later than the heap's first deadline, and so never goes in the wheel.
const UNLINKED: Link = Link {
    at: 0,
    previous: END,
    next: END,
};

pub(super) struct Deadlines {
    /// Its first deadline is earlier than all those in the wheel.
    heap: DeadlineHeap,
    wheel: Box<[Bucket; BUCKETS]>,
    /// The nodes of the buckets' lists, indexed by the timer's slot.
    links: Vec<Link>,
    /// No deadline in the wheel is in an earlier tick. It is `NO_TICK` only if the wheel is empty.
    first_tick: u64,
}

#[derive(Clone, Copy)]
struct Bucket {
    tick: u64,
    head: u32,
}

/// Kept small and apart from the callbacks, because a change writes to both neighbours' links.
#[derive(Clone, Copy)]
struct Link {
    at: u64,
    previous: u32,
    next: u32,
}

impl Deadlines {
    pub fn new() -> Self {
        Self {
            heap: DeadlineHeap::default(),
            wheel: Box::new([Bucket { tick: 0, head: END }; BUCKETS]),
            links: Vec::new(),
            first_tick: NO_TICK,
        }
    }

    #[inline]
    pub fn first(&self) -> Option<Deadline> {
        self.heap.first()
    }

    #[inline]
    pub fn insert(&mut self, deadline: Deadline) {
        let Deadline { at, id } = deadline;
        let tick = at >> TICK_BITS;
        if id.slot as usize >= self.links.len() {
            self.links.resize(id.slot as usize + 1, UNLINKED);
        }
        let belongs_in_wheel = self.belongs_in_wheel(tick);
        let bucket = &mut self.wheel[tick as usize % BUCKETS];
        if !belongs_in_wheel || (bucket.head != END && bucket.tick != tick) {
            return self.heap.insert(deadline);
        }
        bucket.tick = tick;
        let next = mem::replace(&mut bucket.head, id.slot);
        if let Some(next) = self.links.get_mut(next as usize) {
            next.previous = id.slot;
        }
        self.links[id.slot as usize] = Link {
            at,
            previous: END,
            next,
        };
        self.first_tick = self.first_tick.min(tick);
    }

    /// The timer must have been inserted once, and must not have ended.
    pub fn contains(&self, id: TimerId) -> bool {
        self.links[id.slot as usize].at != UNLINKED.at || self.heap.position(id).is_some()
    }

    /// Does nothing to a timer that was removed before. `id_in` gives the id of the timer in a slot.
    #[inline]
    pub fn remove(&mut self, id: TimerId, id_in: impl Fn(u32) -> TimerId) {
        let link = mem::replace(&mut self.links[id.slot as usize], UNLINKED);
        if link.at == UNLINKED.at {
            self.heap.remove(id);
            // The heap's first deadline may now be later than some in the wheel.
            while self.first_tick != NO_TICK && !self.belongs_in_wheel(self.first_tick) {
                self.move_first_bucket_to_heap(&id_in);
            }
            return;
        }
        if let Some(next) = self.links.get_mut(link.next as usize) {
            next.previous = link.previous;
        }
        match self.links.get_mut(link.previous as usize) {
            Some(previous) => previous.next = link.next,
            None => self.wheel[(link.at >> TICK_BITS) as usize % BUCKETS].head = link.next,
        }
    }

    /// Whether the heap has a deadline in an earlier tick, so that none in `tick` can be the first.
    fn belongs_in_wheel(&self, tick: u64) -> bool {
        self.first()
            .is_some_and(|first| first.at >> TICK_BITS < tick)
    }

    /// Empties the bucket of `first_tick` into the heap, and finds the next tick in use.
    #[cold]
    fn move_first_bucket_to_heap(&mut self, id_in: impl Fn(u32) -> TimerId) {
        let bucket = &mut self.wheel[self.first_tick as usize % BUCKETS];
        let mut slot = mem::replace(&mut bucket.head, END);
        while let Some(link) = self.links.get_mut(slot as usize) {
            let Link { at, next, .. } = mem::replace(link, UNLINKED);
            let id = id_in(slot);
            self.heap.insert(Deadline { at, id });
            slot = next;
        }
        let in_use = self.wheel.iter().filter(|bucket| bucket.head != END);
        self.first_tick = in_use.map(|bucket| bucket.tick).min().unwrap_or(NO_TICK);
    }
}
