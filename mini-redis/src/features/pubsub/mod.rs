//! Subscriptions, and delivering a message to them.

mod commands;
mod notifications;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use ahash::AHashMap;

use crate::client::{self, ClientId};
use crate::commands::description::Flags;
use crate::commands::table::Command;
use crate::commands::{Error, Outcome, Report, Session};
use crate::glob;
use crate::resp::{LARGE_ARGUMENT, Protocol, Reply};
use crate::server::Server;
use crate::store::Map;

pub use commands::{rows, update_subscriber_mode};
pub use notifications::{apply_config, notify};

/// Roughly what one subscription takes besides its name.
const OVERHEAD: usize = 300;

/// The three separate spaces of names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Channel,
    Pattern,
    Shard,
}

impl Scope {
    pub const ALL: [Self; 3] = [Self::Channel, Self::Pattern, Self::Shard];

    /// What goes before `subscribe`, `unsubscribe` and `message`.
    pub fn prefix(self) -> &'static str {
        ["", "p", "s"][self as usize]
    }
}

#[derive(Default)]
pub struct PubSub {
    names: [Map<Rc<[u8]>, BTreeSet<ClientId>>; 3],
    clients: AHashMap<ClientId, Subscriber>,
}

#[derive(Default)]
struct Subscriber {
    names: [BTreeSet<Rc<[u8]>>; 3],
    footprint: usize,
}

impl PubSub {
    pub fn subscribe(&mut self, client: ClientId, scope: Scope, name: &[u8]) {
        let (name, subscriber) = (Rc::from(name), self.clients.entry(client).or_default());
        if subscriber.names[scope as usize].insert(Rc::clone(&name)) {
            subscriber.footprint += name.len() + OVERHEAD;
            let first = || (Rc::clone(&name), BTreeSet::new());
            self.names[scope as usize]
                .get_or_insert_with(&name, first)
                .insert(client);
        }
    }

    pub fn unsubscribe(&mut self, client: ClientId, scope: Scope, name: &[u8]) {
        let names = &mut self.names[scope as usize];
        if let Some(subscriber) = self.clients.get_mut(&client)
            && subscriber.names[scope as usize].remove(name)
            && let Some(audience) = names.get_mut(name)
        {
            audience.remove(&client);
            if audience.is_empty() {
                names.remove(name);
            }
            subscriber.footprint -= name.len() + OVERHEAD;
            if subscriber.footprint == 0 {
                self.clients.remove(&client);
            }
        }
    }

    pub fn forget(&mut self, client: ClientId) {
        for scope in Scope::ALL {
            for name in self.names_of(client, scope) {
                self.unsubscribe(client, scope, &name);
            }
        }
    }

    pub fn has_subscriptions(&self, client: ClientId) -> bool {
        self.clients.contains_key(&client)
    }

    /// How many clients are subscribed to something.
    pub fn client_count(&self) -> usize {
        self.clients.len()
    }

    pub fn names_of(&self, client: ClientId, scope: Scope) -> Vec<Rc<[u8]>> {
        let subscriber = self.clients.get(&client).into_iter();
        (subscriber
            .flat_map(|found| &found.names[scope as usize])
            .cloned())
        .collect()
    }

    pub fn count_of(&self, client: ClientId, scope: Scope) -> usize {
        (self.clients.get(&client)).map_or(0, |found| found.names[scope as usize].len())
    }

    /// The names that have a subscriber.
    pub fn names(&self, scope: Scope) -> impl Iterator<Item = &[u8]> {
        self.names[scope as usize].keys().map(|name| &**name)
    }

    pub fn name_count(&self, scope: Scope) -> usize {
        self.names[scope as usize].len()
    }

    pub fn audience(&self, scope: Scope, name: &[u8]) -> Option<&BTreeSet<ClientId>> {
        self.names[scope as usize].get(name)
    }

    pub fn footprint(&self, client: ClientId) -> usize {
        self.clients.get(&client).map_or(0, |found| found.footprint)
    }
}

/// Returns the number of deliveries. Patterns hear of channels, but not of shard channels.
pub fn publish(server: &mut Server, scope: Scope, channel: &[u8], message: &[u8]) -> usize {
    let patterns = (server.pubsub.names[Scope::Pattern as usize].keys())
        .filter(|pattern| scope == Scope::Channel && glob::matches(pattern, channel));
    let patterns: Vec<_> = patterns.cloned().collect();
    // Every subscriber's connection shares the one copy of a large message.
    let shared = (message.len() >= LARGE_ARGUMENT).then(|| Arc::new(message.to_vec()));
    let write_message = |reply: &mut Reply| match &shared {
        Some(shared) => reply.bulk_shared(shared),
        None => reply.bulk(message),
    };
    let mut deliveries = deliver(server, scope, &[channel], write_message);
    for pattern in patterns {
        deliveries += deliver(server, Scope::Pattern, &[&pattern, channel], write_message);
    }
    deliveries
}

/// Delivers to the subscribers of `names[0]`, encoding once for each protocol in use.
fn deliver(
    server: &mut Server,
    scope: Scope,
    names: &[&[u8]],
    write_message: impl Fn(&mut Reply),
) -> usize {
    let audience = server
        .pubsub
        .audience(scope, names[0])
        .into_iter()
        .flatten();
    let audience: Vec<ClientId> = audience.copied().collect();
    let [mut resp2, mut resp3] = [Protocol::Resp2, Protocol::Resp3].map(Reply::new);
    for &client in &audience {
        let encoded = match server.clients[client].protocol {
            Protocol::Resp2 => &mut resp2,
            Protocol::Resp3 => &mut resp3,
        };
        if encoded.is_empty() {
            encoded.push(names.len() + 2);
            encoded.bulk(["message", "pmessage", "smessage"][scope as usize]);
            names.iter().for_each(|name| encoded.bulk(name));
            write_message(encoded);
        }
        client::push(server, client, encoded);
    }
    audience.len()
}

/// Ends the subscriptions to the shard channels that have left this node, and tells the subscribers.
pub fn close_shard_channels(server: &mut Server, has_left: impl Fn(&Server, &[u8]) -> bool) {
    let channels = server.pubsub.names[Scope::Shard as usize].iter();
    let closed = channels.filter(|(channel, _)| has_left(server, channel));
    let closed =
        closed.flat_map(|(channel, audience)| audience.iter().map(|&id| (id, channel.clone())));
    for (id, channel) in Vec::from_iter(closed) {
        server.pubsub.unsubscribe(id, Scope::Shard, &channel);
        let mut message = Reply::new(server.clients[id].protocol);
        message.push(3);
        message.bulk("sunsubscribe");
        message.bulk(channel);
        message.count(server.pubsub.count_of(id, Scope::Shard));
        client::push(server, id, &message);
        server.clients[id].is_subscribed = server.pubsub.has_subscriptions(id);
        client::update_output_limit(server, id);
    }
}

/// The gate's check. In RESP2 a subscribed client could not tell a reply from a message.
#[inline]
pub fn check(session: &Session<'_>, command: &Command) -> Outcome {
    let client = &session.server.clients[session.id];
    if !client.is_subscribed
        || client.protocol == Protocol::Resp3
        || command.is(Flags::WHILE_SUBSCRIBED)
    {
        return Ok(());
    }
    Err(not_while_subscribed(command))
}

#[cold]
fn not_while_subscribed(command: &Command) -> Error {
    let allowed = "(P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET";
    let name = command.name;
    format!("ERR Can't execute '{name}': only {allowed} are allowed in this context").into()
}

/// Its lines of INFO's section of counters.
pub fn info(server: &Server, report: &mut Report) {
    report.field("pubsub_channels", server.pubsub.name_count(Scope::Channel));
    report.field("pubsub_patterns", server.pubsub.name_count(Scope::Pattern));
    report.field(
        "pubsubshard_channels",
        server.pubsub.name_count(Scope::Shard),
    );
}
