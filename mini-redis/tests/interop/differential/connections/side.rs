//! One server, its clients, and the inspector that tells when a step is over.
//!
//! A PING after each step would change what is tested: it would be queued in a transaction, or use
//! up CLIENT CACHING or CLIENT REPLY SKIP. So the inspector asks the server how many bytes it has
//! read and written. Those say when it has seen the whole step, and when its clients have all of
//! the answers.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::time::Instant;

use super::steps::{Action, Step};
use super::{CLIENTS, allowances, socket::Socket};
use crate::differential::counters::{COUNTING_SECTIONS, Facts, counters};
use crate::support::{PATIENCE, Server, Value, wait_until};

/// The fields of CLIENT LIST that hold a client's state.
const CLIENT_FIELDS: &str =
    "id name flags db sub psub ssub multi watch cmd user redir resp lib-name lib-ver";
/// The inspector sends these as often as it has to.
const INSPECTING: [&str; 3] = ["cmdstat_info", "cmdstat_client|list", "cmdstat_acl|log"];

pub struct Side {
    server: Server,
    inspector: BufReader<Socket>,
    clients: Vec<Socket>,
    /// In this round, by the clients and the inspector.
    bytes_sent: u64,
    /// In this round, by the clients.
    bytes_received: u64,
    /// The counts of denials when this round began, since nothing resets them.
    earlier_denials: Facts,
    latest: Look,
}

/// What the inspector sees at one moment.
#[derive(Default)]
struct Look {
    facts: Facts,
    /// The fields of CLIENT LIST, by the client's address.
    connections: BTreeMap<String, Facts>,
    bytes_in: u64,
    /// To all but the inspector.
    bytes_out: u64,
}

impl Side {
    pub fn new(server: Server) -> Self {
        let mut side = Self {
            inspector: BufReader::new(Socket::connect(server.port)),
            server,
            clients: Vec::new(),
            bytes_sent: 0,
            bytes_received: 0,
            earlier_denials: Facts::new(),
            latest: Look::default(),
        };
        side.ask(&[
            "ACL SETUSER inspector on nopass ~* &* +@all",
            "AUTH inspector any",
            allowances::KEEP_TRACKING,
        ]);
        side
    }

    /// Undoes all that a round may have done. Returns the last id that the server has given out.
    pub fn clear(&mut self) -> i64 {
        self.ask(&[
            "CLIENT KILL TYPE normal",
            "CLIENT KILL TYPE pubsub",
            "CLIENT UNPAUSE",
            "ACL DELUSER ann bob",
            "ACL SETUSER default reset on nopass ~* &* +@all",
            "ACL LOG RESET",
            "CONFIG SET notify-keyspace-events ''",
            "FLUSHALL",
        ]);
        self.clients.clear();
        self.use_up_an_id()
    }

    /// Connects the clients, with the ids that follow this one and the next.
    pub fn connect_after(&mut self, id: i64) {
        while self.use_up_an_id() <= id {}
        wait_until("the inspector is alone", || {
            self.look().connections.len() == 1
        });
        self.inspector.get_mut().bytes_read = 0;
        self.ask(&["CONFIG RESETSTAT"]);
        (self.bytes_sent, self.bytes_received) = (0, 0);
        let connect = |_| Socket::connect(self.server.port);
        self.clients = (0..CLIENTS).map(connect).collect();
        self.settle(true);
        self.earlier_denials = self.latest.facts.clone();
        (self.earlier_denials).retain(|name, _| name.starts_with("acl_access_denied"));
    }

    fn use_up_an_id(&mut self) -> i64 {
        self.server.client().call("CLIENT ID").integer()
    }

    /// Who takes a step, and how. If no client can, one gives up and reconnects.
    pub fn choose<'a>(&self, step: &'a Step) -> (usize, &'a Action) {
        let obstacles: &[char] = match &step.action {
            Action::Send(commands) if allowances::must_run_at_once(&commands[0]) => &['b', 'x'],
            _ if step.even_if_blocked => &[],
            _ => &['b'],
        };
        let mut in_turn = (0..CLIENTS).map(|offset| (step.client + offset) % CLIENTS);
        match in_turn.find(|&client| !self.field(client, "flags").contains(obstacles)) {
            Some(client) => (client, &step.action),
            None => (step.client, &Action::Reconnect),
        }
    }

    pub fn act(&mut self, client: usize, action: &Action) {
        let Action::Send(commands) = action else {
            self.clients[client] = Socket::connect(self.server.port);
            return self.settle(true);
        };
        let with_id =
            |command: String, other| command.replace(&format!("@{other}"), self.field(other, "id"));
        let with_ids = |command: &String| (0..CLIENTS).fold(command.clone(), with_id);
        let commands: Vec<_> = commands.iter().map(with_ids).collect();
        self.bytes_sent += self.clients[client].send(&commands);
    }

    /// Waits until the step is over, and returns all that is to be compared. Clients that the server
    /// has closed connect again.
    pub fn observe(&mut self) -> Facts {
        self.settle(false);
        wait_until("the clients have all that was written", || {
            self.bytes_received += self.clients.iter_mut().map(Socket::receive).sum::<u64>();
            self.bytes_received == self.latest.bytes_out
        });
        let (mut facts, mut has_reconnected) = (Facts::new(), false);
        for (index, client) in self.clients.iter_mut().enumerate() {
            let fields = self.latest.connections.get(&client.address);
            let is_closed = fields.is_none_or(allowances::is_as_good_as_closed);
            let values = allowances::received(client.take_values(), is_closed);
            let mut received: Vec<_> = values.iter().map(Value::to_string).collect();
            if is_closed {
                received.push("(closed)".into());
                *client = Socket::connect(self.server.port);
                has_reconnected = true;
            }
            facts.insert(format!("Client {index} receives"), received.join("  "));
        }
        if has_reconnected {
            self.settle(true);
        }
        facts.extend(self.latest.facts.clone());
        for (name, earlier) in &self.earlier_denials {
            let growth = facts[name].parse::<u64>().unwrap() - earlier.parse::<u64>().unwrap();
            facts.insert(name.clone(), growth.to_string());
        }
        facts
    }

    /// Waits until the server has nothing left to do. It does some work only before it sleeps, so
    /// that takes two looks that agree. With `wants_everybody`, the connections that it has must also
    /// be just those of the clients.
    fn settle(&mut self, wants_everybody: bool) {
        let (started, mut was_idle) = (Instant::now(), false);
        loop {
            let look = self.look();
            let is_known = |client: &Socket| look.connections.contains_key(&client.address);
            let has_everybody =
                look.connections.len() == CLIENTS + 1 && self.clients.iter().all(is_known);
            let is_done = |client: &Socket| {
                look.connections.get(&client.address).is_none_or(|fields| {
                    let has_input = fields["qbuf"] != "0" && !fields["flags"].contains(['b', 'c']);
                    !has_input && fields["omem"] == "0"
                })
            };
            let is_idle = look.bytes_in == self.bytes_sent
                && (has_everybody || !wants_everybody)
                && self.clients.iter().all(is_done);
            let is_settled = was_idle && is_idle && look.facts == self.latest.facts;
            (self.latest, was_idle) = (look, is_idle);
            if is_settled {
                return;
            }
            let connections = &self.latest.connections;
            assert!(started.elapsed() < PATIENCE, "never idle: {connections:?}");
        }
    }

    fn look(&mut self) -> Look {
        let read_by_inspector = self.inspector.get_ref().bytes_read;
        let info = format!("INFO clients {COUNTING_SECTIONS}");
        let [info, list, log] = self.ask(&[&info, "CLIENT LIST", "ACL LOG 128"]);
        let total = |name: &str| -> u64 {
            let mut lines = info.text().lines();
            let value = lines.find_map(|line| line.strip_prefix(name));
            value.unwrap().parse().unwrap()
        };
        let connections: BTreeMap<_, _> = list.text().lines().map(parse_connection).collect();
        let mut facts = counters(info.text());
        facts.retain(|name, _| !INSPECTING.contains(&name.as_str()));
        facts.insert("The ACL log".into(), describe_log(log.items()));
        for (index, client) in self.clients.iter().enumerate() {
            if let Some(fields) = connections.get(&client.address) {
                for name in CLIENT_FIELDS.split(' ') {
                    facts.insert(format!("Client {index}'s {name}"), fields[name].clone());
                }
            }
        }
        Look {
            facts,
            connections,
            bytes_in: total("total_net_input_bytes:"),
            bytes_out: total("total_net_output_bytes:") - read_by_inspector,
        }
    }

    fn field(&self, client: usize, name: &str) -> &str {
        &self.latest.connections[&self.clients[client].address][name]
    }

    fn ask<const N: usize>(&mut self, commands: &[&str; N]) -> [Value; N] {
        self.bytes_sent += self.inspector.get_mut().send(commands);
        commands.map(|command| {
            let reply = Value::read(&mut self.inspector).unwrap();
            assert!(!reply.is_error(), "{command}: {reply}");
            reply
        })
    }
}

fn parse_connection(line: &str) -> (String, Facts) {
    let fields = line.split(' ').filter_map(|field| field.split_once('='));
    let fields: Facts = fields
        .map(|(name, value)| (name.into(), value.into()))
        .collect();
    (fields["addr"].clone(), fields)
}

/// Without times, and with ids that count from the oldest entry's.
fn describe_log(entries: &[Value]) -> String {
    fn field<'a>(entry: &'a Value, name: &str) -> &'a Value {
        let mut pairs = entry.items().chunks(2);
        &pairs.find(|pair| pair[0].text() == name).unwrap()[1]
    }
    let id = |entry| field(entry, "entry-id").integer();
    let oldest = entries.iter().map(id).min().unwrap_or_default();
    let lines = entries.iter().map(|entry| {
        let names = ["count", "reason", "context", "object", "username"];
        let values = names.map(|name| field(entry, name).to_string());
        format!("#{} {}", id(entry) - oldest, values.join(" "))
    });
    lines.collect::<Vec<_>>().join(", ")
}
