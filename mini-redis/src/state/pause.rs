//! CLIENT PAUSE: holding requests back, and keeping the data as it is, for a time.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ae::TimerId;

use super::{ClientId, Request, Server};
use crate::resp::OwnedArgs;

/// From the mildest to the strictest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Paused {
    Writes,
    All,
}

/// A request that waits for the pause to end. Those behind it stay unread.
pub struct Postponed {
    pub args: OwnedArgs,
    ticket: u64,
}

#[derive(Default)]
pub struct Pause {
    /// What is paused, and until when.
    current: Option<(Paused, Instant)>,
    /// Fires at that time.
    pub timer: Option<TimerId>,
    /// The clients with a postponed request, in the order in which they asked.
    queue: BTreeMap<u64, ClientId>,
    last_ticket: u64,
    /// The tickets up to this one belong to a pause that is over.
    released: u64,
}

impl Pause {
    #[inline]
    pub fn what(&self) -> Option<Paused> {
        self.current.map(|(what, _)| what)
    }

    pub fn time_left(&self) -> Option<Duration> {
        (self.current).map(|(_, until)| until.saturating_duration_since(Instant::now()))
    }

    pub fn client_count(&self) -> usize {
        self.queue.len()
    }
}

impl Server {
    /// On top of another pause, the stricter kind and the later end hold.
    pub fn start_pause(&mut self, what: Paused, length: Duration) {
        let until = Instant::now() + length;
        let (old_what, old_until) = self.pause.current.unwrap_or((what, until));
        self.pause.current = Some((what.max(old_what), until.max(old_until)));
        self.pause_has_changed();
    }

    pub fn end_pause(&mut self) {
        self.pause.current = None;
        self.pause.released = self.pause.last_ticket;
        self.pause_has_changed();
    }

    fn pause_has_changed(&mut self) {
        self.update_role();
        self.requests.push(Request::TimePause);
    }

    pub fn postpone(&mut self, client: ClientId, args: OwnedArgs) {
        self.pause.last_ticket += 1;
        let ticket = self.pause.last_ticket;
        self.pause.queue.insert(ticket, client);
        self.clients[client].postponed = Some(Box::new(Postponed { args, ticket }));
    }

    /// The oldest request whose pause is over. It passes the gate again, so a new pause holds it.
    pub fn next_released(&mut self) -> Option<(ClientId, OwnedArgs)> {
        let (_, &client) = self.pause.queue.range(..=self.pause.released).next()?;
        Some((client, self.take_postponed(client)?))
    }

    pub(super) fn take_postponed(&mut self, client: ClientId) -> Option<OwnedArgs> {
        let postponed = self.clients[client].postponed.take()?;
        self.pause.queue.remove(&postponed.ticket);
        Some(postponed.args)
    }
}
