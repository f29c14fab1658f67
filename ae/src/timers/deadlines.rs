//! Deadlines in order, sorted only when their time draws near.
//!
//! Most timeouts are cancelled long before they are due, and in a large heap each change costs a
//! chain of cache misses. So a deadline that cannot be the first is parked, unsorted, in a list for
//! its second. A list moves into the heap once it might hold the first deadline.

use std::mem;

use super::TimerId;
use super::heap::{Deadline, DeadlineHeap};

/// A window is 2^30 ns, about a second.
const WINDOW_BITS: u32 = 30;
/// Windows this far apart share a list. One holds it, and the others' deadlines go to the heap.
const LISTS: usize = 256;
/// Ends a list, by being past the end of `links`.
const END: u32 = u32::MAX;
const NO_WINDOW: u64 = u64::MAX;
/// No deadline in the first window can wait, so none that is parked is zero.
const UNPARKED: Link = Link {
    at: 0,
    previous: END,
    next: END,
};

pub(super) struct Deadlines {
    /// Its first deadline is before every parked one.
    heap: DeadlineHeap,
    lists: Box<[List; LISTS]>,
    /// By the timer's slot.
    links: Vec<Link>,
    /// No parked deadline is in an earlier window.
    first_window: u64,
}

#[derive(Clone, Copy)]
struct List {
    window: u64,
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
            lists: Box::new(
                [List {
                    window: 0,
                    head: END,
                }; LISTS],
            ),
            links: Vec::new(),
            first_window: NO_WINDOW,
        }
    }

    #[inline]
    pub fn first(&self) -> Option<Deadline> {
        self.heap.first()
    }

    #[inline]
    pub fn insert(&mut self, deadline: Deadline) {
        let (Deadline { at, id }, window) = (deadline, deadline.at >> WINDOW_BITS);
        if id.slot as usize >= self.links.len() {
            self.links.resize(id.slot as usize + 1, UNPARKED);
        }
        let can_wait = self.can_wait(window);
        let list = &mut self.lists[window as usize % LISTS];
        if !can_wait || (list.head != END && list.window != window) {
            return self.heap.insert(deadline);
        }
        list.window = window;
        let next = mem::replace(&mut list.head, id.slot);
        if let Some(next) = self.links.get_mut(next as usize) {
            next.previous = id.slot;
        }
        self.links[id.slot as usize] = Link {
            at,
            previous: END,
            next,
        };
        self.first_window = self.first_window.min(window);
    }

    /// The timer must have been inserted once, and must not have ended.
    pub fn contains(&self, id: TimerId) -> bool {
        self.links[id.slot as usize].at != UNPARKED.at || self.heap.position(id).is_some()
    }

    /// Does nothing to a timer that was removed before. `id_in` names the timer that has a slot.
    #[inline]
    pub fn remove(&mut self, id: TimerId, id_in: impl Fn(u32) -> TimerId) {
        let link = mem::replace(&mut self.links[id.slot as usize], UNPARKED);
        if link.at == UNPARKED.at {
            self.heap.remove(id);
            while self.first_window != NO_WINDOW && !self.can_wait(self.first_window) {
                self.unpark_first_window(&id_in);
            }
            return;
        }
        if let Some(next) = self.links.get_mut(link.next as usize) {
            next.previous = link.previous;
        }
        match self.links.get_mut(link.previous as usize) {
            Some(previous) => previous.next = link.next,
            None => self.lists[(link.at >> WINDOW_BITS) as usize % LISTS].head = link.next,
        }
    }

    fn can_wait(&self, window: u64) -> bool {
        self.first()
            .is_some_and(|first| first.at >> WINDOW_BITS < window)
    }

    #[cold]
    fn unpark_first_window(&mut self, id_in: impl Fn(u32) -> TimerId) {
        let list = &mut self.lists[self.first_window as usize % LISTS];
        let mut slot = mem::replace(&mut list.head, END);
        while let Some(link) = self.links.get_mut(slot as usize) {
            let (Link { at, next, .. }, id) = (mem::replace(link, UNPARKED), id_in(slot));
            self.heap.insert(Deadline { at, id });
            slot = next;
        }
        let in_use = self.lists.iter().filter(|list| list.head != END);
        self.first_window = in_use.map(|list| list.window).min().unwrap_or(NO_WINDOW);
    }
}
