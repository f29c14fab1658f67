//! Blocked clients: who waits for which key, and in what order.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use ae::TimerId;
use ahash::AHashMap;

use super::description::CommandId;
use super::{ClientId, Request, Server};
use crate::resp::{OwnedArgs, Reply};
use crate::store::Kind;

/// What a command that found nothing asks to wait for.
pub struct Wait {
    pub keys: OwnedArgs,
    /// The command runs again when one of the keys changes and holds this type.
    pub kind: Kind,
    /// Or when one changes at all, for a command to which a missing key is an error.
    pub wakes_on_any_change: bool,
    pub timeout: Option<Duration>,
    /// The arguments to run it with.
    pub retry: OwnedArgs,
}

pub struct Blocked {
    pub command: CommandId,
    pub wait: Wait,
    /// Its place in the queues. Lower tickets are served first.
    pub ticket: u64,
    pub timer: Option<TimerId>,
    /// CLIENT REPLY has turned its reply off.
    pub is_silent: bool,
}

pub struct Blocking {
    /// For each database.
    queues: Vec<AHashMap<Rc<[u8]>, Queue>>,
    /// Keys that somebody waits for, and that have changed.
    signalled: VecDeque<(usize, Rc<[u8]>)>,
    waiting: usize,
    last_ticket: u64,
}

#[derive(Default)]
struct Queue {
    clients: BTreeMap<u64, ClientId>,
    /// How many of them wake on any change.
    wakeful: usize,
    is_signalled: bool,
}

impl Blocking {
    pub fn new(databases: usize) -> Self {
        Self {
            queues: (0..databases).map(|_| AHashMap::new()).collect(),
            signalled: VecDeque::new(),
            waiting: 0,
            last_ticket: 0,
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.waiting == 0
    }

    pub fn client_count(&self) -> usize {
        self.waiting
    }

    /// How many keys are waited for, and how many of them by a client that wakes if they go.
    pub fn key_counts(&self) -> (usize, usize) {
        let queues = self.queues.iter().flat_map(|queues| queues.values());
        queues.fold((0, 0), |(all, wakeful), queue| {
            (all + 1, wakeful + usize::from(queue.wakeful > 0))
        })
    }

    #[inline]
    pub fn has_signals(&self) -> bool {
        !self.signalled.is_empty()
    }

    pub(super) fn signal_key(&mut self, db: usize, key: &[u8]) {
        if let Some(queue) = self.queues[db].get_mut(key)
            && !queue.is_signalled
        {
            queue.is_signalled = true;
            self.signalled.push_back((db, key.into()));
        }
    }

    pub(super) fn signal_database(&mut self, db: usize) {
        let keys: Vec<_> = self.queues[db].keys().cloned().collect();
        keys.iter().for_each(|key| self.signal_key(db, key));
    }

    pub fn next_signal(&mut self) -> Option<(usize, Rc<[u8]>)> {
        let (db, key) = self.signalled.pop_front()?;
        if let Some(queue) = self.queues[db].get_mut(&key) {
            queue.is_signalled = false;
        }
        Some((db, key))
    }

    /// The first client behind `ticket` that a key in this state might interest.
    pub fn next_waiter(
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

impl Server {
    /// Parks a client. Its further requests stay unread until it is [released](Self::release).
    pub fn block(&mut self, client: ClientId, command: CommandId, wait: Wait, is_silent: bool) {
        self.blocking.waiting += 1;
        self.blocking.last_ticket += 1;
        let ticket = self.blocking.last_ticket;
        let queues = &mut self.blocking.queues[self.clients[client].db];
        for key in wait.keys.iter() {
            let queue = queues.entry(key.into()).or_default();
            if queue.clients.insert(ticket, client).is_none() {
                queue.wakeful += usize::from(wait.wakes_on_any_change);
            }
        }
        if let Some(after) = wait.timeout {
            (self.requests).push(Request::StartTimeout {
                client,
                ticket,
                after,
            });
        }
        self.clients[client].blocked = Some(Box::new(Blocked {
            command,
            wait,
            ticket,
            timer: None,
            is_silent,
        }));
    }

    /// Ends a client's wait with `reply`, and resumes its pipeline. Returns whether it was waiting.
    pub fn release(&mut self, id: ClientId, reply: &mut Reply) -> bool {
        let Some(blocked) = self.stop_waiting(id) else {
            return false;
        };
        self.tracking.set_exception(id, false);
        if !blocked.is_silent {
            self.queue_replies(id, reply);
        }
        let client = &mut self.clients[id];
        client.active_at = self.keyspace.now;
        if let Some(connection) = client.connection {
            self.connections.redeliver(connection);
        }
        true
    }

    /// Ends a client's wait as its timeout does.
    pub fn time_out(&mut self, client: ClientId) -> bool {
        let mut reply = Reply::new(self.clients[client].protocol);
        match self.replication.count_for(client) {
            Some(replicas) => reply.count(replicas),
            None => reply.null_array(),
        }
        self.release(client, &mut reply)
    }

    pub(super) fn stop_waiting(&mut self, id: ClientId) -> Option<Box<Blocked>> {
        let client = &mut self.clients[id];
        let blocked = client.blocked.take()?;
        self.replication.forget_waiter(id);
        self.blocking.waiting -= 1;
        let queues = &mut self.blocking.queues[client.db];
        for key in blocked.wait.keys.iter() {
            if let Some(queue) = queues.get_mut(key)
                && queue.clients.remove(&blocked.ticket).is_some()
            {
                queue.wakeful -= usize::from(blocked.wait.wakes_on_any_change);
                if queue.clients.is_empty() {
                    queues.remove(key);
                }
            }
        }
        self.requests
            .extend(blocked.timer.map(Request::CancelTimer));
        Some(blocked)
    }
}
