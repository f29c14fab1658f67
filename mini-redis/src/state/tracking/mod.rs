//! Client-side caching: telling clients when a key that they may have cached changes.

mod invalidate;
mod prefixes;
mod readers;

use std::collections::BTreeSet;
use std::mem;
use std::rc::Rc;

use ahash::AHashMap;

use self::prefixes::Prefixes;
use self::readers::Readers;
use super::description::{Description, Flags};
use super::{ClientId, Server};

/// Which keys a client hears about.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// Those that it reads.
    #[default]
    Reads,
    /// Those that it reads right after CLIENT CACHING YES.
    OptIn,
    /// Those that it reads, except right after CLIENT CACHING NO.
    OptOut,
    /// All that start with one of its prefixes.
    Broadcast,
}

/// What a client asked of CLIENT TRACKING.
#[derive(Default)]
pub struct Tracker {
    pub mode: Mode,
    pub prefixes: BTreeSet<Rc<[u8]>>,
    /// It does not hear of its own changes.
    pub is_noloop: bool,
    /// The client that gets its messages.
    pub redirect: Option<ClientId>,
    pub is_redirect_broken: bool,
    /// CLIENT CACHING has made an exception of the next command.
    pub has_exception: bool,
}

#[derive(Default)]
pub struct Tracking {
    trackers: AHashMap<ClientId, Tracker>,
    pub readers: Readers,
    pub prefixes: Prefixes,
}

impl Tracking {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.trackers.is_empty()
    }

    pub fn client_count(&self) -> usize {
        self.trackers.len()
    }

    pub fn of(&self, client: ClientId) -> Option<&Tracker> {
        self.trackers.get(&client)
    }

    pub fn set_exception(&mut self, client: ClientId, has_exception: bool) {
        if let Some(tracker) = self.trackers.get_mut(&client) {
            tracker.has_exception = has_exception;
        }
    }

    /// A client that is tracking already keeps its prefixes.
    pub fn start(&mut self, client: ClientId, mut tracker: Tracker) {
        (tracker.prefixes.iter()).for_each(|prefix| self.prefixes.add(prefix, client));
        tracker
            .prefixes
            .extend(self.trackers.remove(&client).unwrap_or_default().prefixes);
        self.trackers.insert(client, tracker);
    }
}

impl Server {
    pub fn stop_tracking(&mut self, client: ClientId) {
        let Some(tracker) = self.tracking.trackers.remove(&client) else {
            return;
        };
        (tracker.prefixes.iter()).for_each(|prefix| self.tracking.prefixes.remove(prefix, client));
        if self.tracking.is_empty() {
            self.forget_readers();
        }
    }

    /// Call it after a command, once its changes are announced.
    pub fn remember_reads(&mut self, client: ClientId, command: &Description, args: &[&[u8]]) {
        let Tracking {
            trackers, readers, ..
        } = &mut self.tracking;
        let is_caching = trackers
            .get(&client)
            .is_some_and(|tracker| match tracker.mode {
                Mode::Reads => true,
                Mode::OptIn => tracker.has_exception,
                Mode::OptOut => !tracker.has_exception,
                Mode::Broadcast => false,
            });
        if is_caching && command.is(Flags::READONLY) {
            for (key, _) in command.keys_in(args) {
                readers.add(key, client, |other| trackers.contains_key(&other));
            }
            self.trim_tracking_table(args.len());
        }
    }

    fn forget_readers(&mut self) {
        let readers = mem::take(&mut self.tracking.readers);
        if readers.key_count() > 0 {
            self.keyspace.garbage.push(Box::new(readers));
        }
    }
}
