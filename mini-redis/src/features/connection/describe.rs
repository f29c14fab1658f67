//! A client's line of CLIENT LIST, which CLIENT INFO and ACL LOG have too.

use std::fmt::Display;
use std::io::Write;

use ae::net::{Address, ConnectionStats};

use crate::client::{self, Class, Client, ClientId, ConnectionId};
use crate::commands::table;
use crate::features::pubsub::Scope;
use crate::features::tracking::{self, Mode};
use crate::server::Server;

/// `name=value` for each field, in Redis's order.
struct Line(Vec<u8>);

impl Line {
    fn field(&mut self, name: &str, value: impl Display) {
        let space = if self.0.is_empty() { "" } else { " " };
        write!(self.0, "{space}{name}={value}").expect("a vector takes any text");
    }
}

pub fn describe(server: &Server, id: ClientId) -> Vec<u8> {
    let (client, mut line) = (&server.clients[id], Line(Vec::new()));
    let connection = live_connection(server, client);
    let stats = connection.and_then(|it| server.connections.stats(it));
    line.field("id", id.number);
    line.field("addr", client::address_of(server, id));
    line.field(
        "laddr",
        connection
            .map(|it| local_address(server, it))
            .unwrap_or_default(),
    );
    line.field(
        "fd",
        connection
            .and_then(|it| server.connections.fd(it))
            .unwrap_or(-1),
    );
    line.field("name", client.name.as_deref().unwrap_or_default());
    line.field("age", seconds_since(client.created_at, server));
    line.field("idle", seconds_since(client.active_at, server));
    line.field("flags", flags(server, id));
    line.field("db", client.db);
    line.field("sub", server.pubsub.count_of(id, Scope::Channel));
    line.field("psub", server.pubsub.count_of(id, Scope::Pattern));
    line.field("ssub", server.pubsub.count_of(id, Scope::Shard));
    line.field(
        "multi",
        client
            .transaction
            .as_ref()
            .map_or(-1, |it| it.commands.len() as i64),
    );
    line.field("watch", server.transactions.keys_of(id).len());
    buffers(&mut line, server, id, stats);
    line.field("events", stats.map(events).unwrap_or_default());
    line.field(
        "cmd",
        client
            .last_command
            .map_or("NULL", |command| table::get(command).name),
    );
    // A user's name need not be text.
    line.field("user", "");
    line.0.extend(client.login.username());
    line.field("redir", tracking::redirect_number(server.tracking.of(id)));
    line.field("resp", client.protocol as u8);
    line.field("lib-name", String::from_utf8_lossy(&client.library_name));
    line.field("lib-ver", String::from_utf8_lossy(&client.library_version));
    line.field(
        "io-thread",
        connection.map_or(0, |it| server.connections.thread_number(it)),
    );
    let traffic = stats.map(|stats| stats.traffic).unwrap_or_default();
    line.field("tot-net-in", traffic.bytes_read);
    line.field("tot-net-out", traffic.bytes_written);
    line.field(
        "tot-cmds",
        client.requests.saturating_sub(client.is_executing.into()),
    );
    line.field("read-events", traffic.reads);
    line.field("avg-pipeline-len-sum", client.requests);
    line.field("avg-pipeline-len-cnt", client.turns);
    line.0
}

fn buffers(line: &mut Line, server: &Server, id: ClientId, stats: Option<ConnectionStats>) {
    let client = &server.clients[id];
    let unread = client
        .connection
        .map_or(0, |it| server.connections.unconsumed(it));
    let unsent = client::unsent_output(server, id);
    let figure = |of: fn(ConnectionStats) -> usize| stats.map_or(0, of);
    let shared = figure(|it| it.shared_len).min(unsent);
    line.field("qbuf", unread);
    line.field("qbuf-free", figure(|it| it.spare_input));
    line.field("argv-mem", client.request_bytes());
    line.field(
        "multi-mem",
        client.transaction.as_ref().map_or(0, |it| it.footprint),
    );
    line.field("rbs", figure(|it| it.head_capacity));
    line.field("rbp", figure(|it| it.peak_unsent));
    line.field("obl", figure(|it| it.head_len));
    line.field("oll", figure(|it| it.chunks));
    line.field("omem", unsent);
    line.field("omem-shared", shared);
    line.field("omem-unshared", unsent - shared);
    line.field("tot-mem", client::footprint(server, id));
}

fn events(stats: ConnectionStats) -> &'static str {
    match (stats.interest.is_readable(), stats.interest.is_writable()) {
        (true, true) => "rw",
        (true, false) => "r",
        (false, true) => "w",
        (false, false) => "",
    }
}

fn flags(server: &Server, id: ClientId) -> String {
    let (client, tracker) = (&server.clients[id], server.tracking.of(id));
    let address = live_connection(server, client).and_then(|it| server.connections.local_addr(it));
    let letters = [
        ('O', client.is_monitor),
        ('S', client.class() == Class::Replica),
        ('M', client.class() == Class::Master),
        ('P', client.is_subscribed),
        ('x', client.transaction.is_some()),
        ('b', client.is_waiting()),
        ('t', tracker.is_some()),
        ('R', tracker.is_some_and(|found| found.is_redirect_broken)),
        (
            'B',
            tracker.is_some_and(|found| found.mode == Mode::Broadcast),
        ),
        ('d', server.transactions.is_touched(id)),
        ('c', client.is_closing),
        ('r', client.reads_from_replica),
        ('U', matches!(address, Some(Address::Unix(_)))),
        ('e', client.is_no_evict),
        ('T', client.is_no_touch),
    ];
    let set: String = letters
        .into_iter()
        .filter_map(|(letter, is_set)| is_set.then_some(letter))
        .collect();
    if set.is_empty() { "N".into() } else { set }
}

/// `None` once its connection has ended, even if the client is not yet removed.
pub fn live_connection(server: &Server, client: &Client) -> Option<ConnectionId> {
    let connection = client.connection?;
    let is_alive =
        server.connections.is_open(connection) || server.connections.unsent(connection) > 0;
    is_alive.then_some(connection)
}

pub fn seconds_since(moment: i64, server: &Server) -> i64 {
    (server.now() - moment).max(0) / 1000
}

/// A Unix socket's is its path and port 0.
pub fn local_address(server: &Server, connection: ConnectionId) -> String {
    match server.connections.local_addr(connection) {
        Some(Address::Tcp(address)) => address.to_string(),
        Some(path) => format!("{path}:0"),
        None => "?:0".into(),
    }
}
