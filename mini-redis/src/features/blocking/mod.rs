//! Commands such as BLPOP that wait for a key: who waits for which, and in what order.
//!
//! A change to such a key signals it. After the request that changed it, `serve` runs the waiting
//! commands again.

mod commands;
mod serve;

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use ahash::AHashMap;

use crate::client::{self, ClientId, WaitKind};
use crate::commands::Wait;
use crate::commands::description::CommandId;
use crate::commands::table::{self, Command};
use crate::server::Server;
use crate::store::{Event, Map};

pub use commands::rows;
pub use serve::serve;

static FOR_KEYS: WaitKind = WaitKind {
    answer_timeout: Some(|_, _, reply| reply.null_array()),
    forget,
};

pub struct Blocking {
    /// For each database.
    queues: Vec<Map<Rc<[u8]>, Queue>>,
    /// Keys that somebody waits for, and that have changed.
    signalled: VecDeque<(usize, Rc<[u8]>)>,
    /// The command that each client is blocked in.
    clients: AHashMap<ClientId, (CommandId, Wait)>,
}

#[derive(Default)]
struct Queue {
    /// By their tickets, so the one that has waited longest comes first.
    clients: BTreeMap<u64, ClientId>,
    /// How many of them wake on any change.
    wakeful: usize,
    is_signalled: bool,
}

impl Blocking {
    pub fn new(databases: usize) -> Self {
        Self {
            queues: (0..databases).map(|_| Map::default()).collect(),
            signalled: VecDeque::new(),
            clients: AHashMap::new(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.clients.is_empty()
    }

    /// Each blocked client, with its command and the first of its keys.
    pub fn blocked(&self) -> impl Iterator<Item = (ClientId, &'static Command, &[u8])> {
        let clients = self.clients.iter();
        clients.filter_map(|(&id, (command, wait))| {
            Some((id, table::get(*command), wait.keys.iter().next()?))
        })
    }

    /// How many keys are waited for, and how many of them by a client that wakes if they go.
    pub fn key_counts(&self) -> (usize, usize) {
        let queues = self.queues.iter().flat_map(Map::iter);
        queues.fold((0, 0), |(all, wakeful), (_, queue)| {
            (all + 1, wakeful + usize::from(queue.wakeful > 0))
        })
    }

    pub fn key_changed(&mut self, db: usize, key: &[u8], event: Event) {
        // A client that reads for a group must hear that the group has gone.
        let changes_value = event.modifies() && event != Event::EXPIRE && event != Event::PERSIST;
        if changes_value || event == Event::GROUP_DESTROYED {
            self.signal_key(db, key);
        }
    }

    fn signal_key(&mut self, db: usize, key: &[u8]) {
        if let Some(queue) = self.queues[db].get_mut(key)
            && !queue.is_signalled
        {
            queue.is_signalled = true;
            self.signalled.push_back((db, key.into()));
        }
    }

    pub fn database_changed(&mut self, db: usize) {
        let keys: Vec<_> = self.queues[db].keys().cloned().collect();
        keys.iter().for_each(|key| self.signal_key(db, key));
    }

    fn next_signal(&mut self) -> Option<(usize, Rc<[u8]>)> {
        let (db, key) = self.signalled.pop_front()?;
        if let Some(queue) = self.queues[db].get_mut(&key) {
            queue.is_signalled = false;
        }
        Some((db, key))
    }

    /// The first client behind `ticket` that a key in this state might interest.
    fn next_waiter(
        &self,
        db: usize,
        key: &[u8],
        exists: bool,
        ticket: u64,
    ) -> Option<(u64, ClientId)> {
        let queue = self.queues[db]
            .get(key)
            .filter(|queue| exists || queue.wakeful > 0)?;
        let (&ticket, &client) = queue.clients.range(ticket + 1..).next()?;
        Some((ticket, client))
    }
}

/// Makes a client wait in the queue of each of the keys.
pub fn block(server: &mut Server, id: ClientId, command: CommandId, wait: Wait) {
    let ticket = client::wait(server, id, &FOR_KEYS, wait.timeout).ticket;
    let queues = &mut server.blocking.queues[server.clients[id].db];
    for key in wait.keys.iter() {
        let queue = queues.get_or_insert_with(key, || (key.into(), Queue::default()));
        if queue.clients.insert(ticket, id).is_none() {
            queue.wakeful += usize::from(wait.wakes_on_any_change);
        }
    }
    server.blocking.clients.insert(id, (command, wait));
}

fn forget(server: &mut Server, id: ClientId, ticket: u64) {
    let Some((_, wait)) = server.blocking.clients.remove(&id) else {
        return;
    };
    let queues = &mut server.blocking.queues[server.clients[id].db];
    for key in wait.keys.iter() {
        if let Some(queue) = queues.get_mut(key)
            && queue.clients.remove(&ticket).is_some()
        {
            queue.wakeful -= usize::from(wait.wakes_on_any_change);
            if queue.clients.is_empty() {
                queues.remove(key);
            }
        }
    }
}
