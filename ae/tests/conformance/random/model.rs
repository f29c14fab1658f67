//! The loop's rules, written as plainly as possible and with no regard for speed.

use std::collections::VecDeque;
use std::time::Duration;

use ae::{Interest, Next};

use crate::support::{BOTH, NONE, READ, WRITE};

const DIRECTIONS: [Interest; 2] = [READ, WRITE];

/// Callbacks are numbered in the order of their creation.
pub type Callback = usize;

#[derive(Default)]
pub struct File {
    /// The callbacks for reading and for writing.
    pub owners: [Option<Callback>; 2],
    pub interest: Interest,
    pub has_data: bool,
    pub marked: Interest,
    /// Found by a poll, and not dispatched or withdrawn since.
    pub owed: Interest,
}

impl File {
    pub fn is_registered(&self) -> bool {
        self.owners != [None, None]
    }

    pub fn served_by(&self, callback: Callback) -> Interest {
        let serves = |&side: &usize| self.owners[side].or(self.owners[1 - side]) == Some(callback);
        (0..2)
            .filter(serves)
            .fold(NONE, |all, side| all | DIRECTIONS[side])
    }

    pub fn create(&mut self, interest: Interest, callback: Callback) {
        self.interest |= interest;
        for side in (0..2).filter(|&side| interest.contains(DIRECTIONS[side])) {
            self.owners[side] = Some(callback);
        }
    }

    pub fn set_interest(&mut self, interest: Interest) {
        self.interest = interest;
        self.owed &= interest;
    }

    pub fn delete(&mut self, deleted: Interest) {
        let barrier = if deleted.is_writable() {
            Interest::BARRIER
        } else {
            NONE
        };
        self.set_interest(self.interest - deleted - barrier);
        self.marked -= deleted;
        for side in (0..2).filter(|&side| deleted.contains(DIRECTIONS[side])) {
            let owner = self.owners[side].take();
            if self.interest.contains(DIRECTIONS[1 - side]) {
                self.owners[1 - side] = self.owners[1 - side].or(owner);
            }
        }
        if !self.is_registered() {
            (self.interest, self.marked) = (NONE, NONE);
        }
    }

    /// What a poll can find while `running` callbacks are on the stack.
    pub fn watched(&self, running: &[Callback]) -> Interest {
        running
            .iter()
            .fold(self.interest & BOTH, |rest, &callback| {
                rest - self.served_by(callback)
            })
    }

    pub fn poll(&mut self, running: &[Callback]) {
        let ready = if self.has_data { BOTH } else { WRITE };
        self.owed = (ready | self.marked) & self.watched(running);
    }

    pub fn check_call(&mut self, callback: Callback, ready: Interest) {
        assert_eq!(ready, self.owed & self.served_by(callback));
        let barrier = self.interest.contains(Interest::BARRIER);
        let first = if barrier { WRITE } else { READ };
        assert!(!ready.is_empty() && (self.owed != BOTH || ready.contains(first)));
        self.owed -= ready;
        self.marked -= ready;
    }
}

#[derive(Default)]
pub struct Timers {
    /// With their deadlines. A running timer is here only if it was reset.
    pub waiting: Vec<(Duration, Callback)>,
    pub due: VecDeque<Callback>,
    pub alive: Vec<Callback>,
}

impl Timers {
    pub fn create(&mut self, timer: Callback, deadline: Duration) {
        self.alive.push(timer);
        self.waiting.push((deadline, timer));
    }

    pub fn delete(&mut self, timer: Callback) -> bool {
        let was_alive = self.alive.contains(&timer);
        self.alive.retain(|&other| other != timer);
        self.waiting.retain(|&(_, other)| other != timer);
        self.due.retain(|&other| other != timer);
        was_alive
    }

    pub fn reset(&mut self, timer: Callback, deadline: Duration) -> bool {
        let was_alive = self.delete(timer);
        if was_alive {
            self.create(timer, deadline);
        }
        was_alive
    }

    pub fn collect(&mut self, now: Duration, running: &[Callback]) {
        self.waiting.sort_unstable();
        let is_due = |&mut (deadline, timer): &mut _| deadline <= now && !running.contains(&timer);
        self.due
            .extend(self.waiting.extract_if(.., is_due).map(|(_, timer)| timer));
    }

    pub fn finish(&mut self, timer: Callback, next: Next, now: Duration) {
        if self.waiting.iter().all(|&(_, other)| other != timer) {
            match next {
                Next::After(delay) => self.reset(timer, now + delay),
                _ => self.delete(timer),
            };
        }
    }
}
