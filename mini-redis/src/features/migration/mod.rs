//! MIGRATE: moving keys to another server.
//!
//! Redis stops everything until the target has answered. Here another thread does the waiting, and
//! only the writes that could touch those keys wait with it. Reads go on, since the keys are still
//! here and the same. In a transaction or a script, which nothing may interrupt, the main thread waits.

mod exchange;
mod request;

use std::time::{Duration, Instant};

use ae::Pool;
use ae::net::Detached;
use ae::net::tls::ClientSettings;

use self::exchange::{Answers, Exchange, Target};
use self::request::{Order, Request};
use crate::client::{self, ClientId, WaitKind};
use crate::commands::description::{Categories, Flags};
use crate::commands::keys::Keys::{AtUnlessListed, Listed};
use crate::commands::keys::{ACCESS, DELETE, KeyFlags, RW};
use crate::commands::row::{Row, WRITE, family, server};
use crate::commands::table::{self, Command};
use crate::commands::tips::NONDETERMINISTIC;
use crate::commands::{Error, Origin, Outcome, Session};
use crate::features::{pause, replication, scripting};
use crate::hooks;
use crate::resp::Reply;
use crate::server::{Loop, Server};
use crate::store::{Access, Key, slot_of};

/// A reshard sends thousands of these commands, so connections are kept: so many, for so long.
const MOST_IDLE_CONNECTIONS: usize = 8;
const IDLE_LIFE: Duration = Duration::from_secs(10);

/// Writes wait for as long as a silent target is waited for.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(600);

/// The exchange has a timeout of its own, and goes on if the client leaves.
static FOR_TARGET: WaitKind = WaitKind {
    answer_timeout: None,
    forget: |_, _, _| {},
};

#[derive(Default)]
pub struct Migration {
    /// There is one at a time.
    flight: Option<Box<Flight>>,
    /// It starts with the first migration.
    pool: Option<Pool<Server>>,
    /// Oldest first, each with when it was last used.
    idle: Vec<(Target, Detached, Instant)>,
    /// With `tls-cluster`.
    tls: Option<ClientSettings>,
}

struct Flight {
    client: ClientId,
    order: Order,
    /// In a cluster, that of its keys.
    slot: Option<u16>,
    /// They are there once the exchange has ended.
    answers: Option<Answers>,
}

impl Migration {
    pub fn is_under_way(&self) -> bool {
        self.flight.is_some()
    }

    pub fn idle_connection_count(&self) -> usize {
        self.idle.len()
    }

    pub fn set_tls(&mut self, settings: Option<ClientSettings>) {
        self.idle.clear();
        self.tls = settings;
    }
}

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let moved = RW | ACCESS | DELETE;
    family("generic", Categories::KEYSPACE | Categories::DANGEROUS, [
        server("migrate", -6, WRITE, migrate).keys(AtUnlessListed(3), moved).keys(Listed, moved | KeyFlags::INCOMPLETE).tips(&[NONDETERMINISTIC])
            .syntax("host port:int key destination-db:int timeout:int [COPY] [REPLACE] [AUTH password | AUTH2 username password] [KEYS keys:key...]")
            .doc("Moves keys to another server."),
    ])
}

fn migrate(session: &mut Session<'_>) -> Outcome {
    let request = Request::parse(session.args)?;
    let server = &mut *session.server;
    if server.config.tls_cluster && server.migration.tls.is_none() {
        return Err(Error::new(
            "ERR tls-cluster is on, and there are no certificates to check the target with",
        ));
    }
    let Some((order, requests)) = request.prepare(server, session.id) else {
        session.reply.simple("NOKEY");
        return Ok(());
    };
    let state = &mut server.migration;
    let idle = state
        .idle
        .iter()
        .position(|(target, ..)| *target == order.target);
    let exchange = Exchange {
        target: order.target.clone(),
        connection: idle.map(|index| state.idle.remove(index).1),
        tls: state.tls.clone(),
        requests,
        preamble: order.preamble,
        patience: request.timeout.min(LONGEST_TIMEOUT),
    };
    if session.origin != Origin::Client {
        conclude(server, &order, exchange.run())?;
        session.reply.ok();
        return Ok(());
    }
    let slot = server
        .config
        .cluster_enabled
        .then(|| slot_of(&order.keys[0]));
    state.flight = Some(Box::new(Flight {
        client: session.id,
        order,
        slot,
        answers: None,
    }));
    client::wait(server, session.id, &FOR_TARGET, None);
    client::wait_past_eof(server, session.id);
    server.defer(|el, server| {
        if let Err(error) = take_off(el, server, exchange) {
            log::warn!("Cannot start a thread for MIGRATE: {error}");
            land(server, Answers::default());
        }
    });
    Ok(())
}

fn take_off(el: &mut Loop, server: &mut Server, exchange: Exchange) -> std::io::Result<()> {
    let pool = match &server.migration.pool {
        Some(pool) => pool,
        None => server.migration.pool.insert(Pool::new(1)?),
    };
    pool.spawn(
        el,
        || exchange.run(),
        |_, server, answers| land(server, answers),
    )
}

fn land(server: &mut Server, answers: Answers) {
    if let Some(flight) = &mut server.migration.flight {
        flight.answers = Some(answers);
    }
}

/// The gate's check. Returns whether it has kept the request until the keys have moved.
#[inline]
pub fn postpones(session: &mut Session<'_>, command: &Command) -> bool {
    session.server.migration.is_under_way() && postpone_if_in_the_way(session, command)
}

/// Outside a cluster that is any write, since one may wake a blocked command that writes to other keys.
#[cold]
fn postpone_if_in_the_way(session: &mut Session<'_>, command: &Command) -> bool {
    let Server {
        migration,
        scripting,
        clients,
        ..
    } = &mut *session.server;
    let slot = migration.flight.as_ref().and_then(|flight| flight.slot);
    let mut is_in_the_way = |command: &Command, args: &[&[u8]]| {
        let is_elsewhere = || {
            command
                .keys_in(args)
                .next()
                .zip(slot)
                .is_some_and(|((key, _), slot)| slot_of(key) != slot)
        };
        match command.is(Flags::WRITE) {
            true => command.name == "migrate" || !is_elsewhere(),
            // A script may write to keys that it has not declared.
            false => !command.is(Flags::PUBSUB) && scripting::may_write(scripting, command, args),
        }
    };
    let must_wait = match &clients[session.id].transaction {
        Some(transaction) if command.name == "exec" => {
            let mut queued = transaction.commands.iter();
            queued.any(|(id, args)| args.with(|args| is_in_the_way(table::get(*id), &args)))
        }
        Some(_) => false,
        None => is_in_the_way(command, &session.args),
    };
    if must_wait {
        pause::postpone(session);
        client::wait_past_eof(session.server, session.id);
    }
    must_wait
}

/// Deletes the keys that the target has taken, and answers the client. A pause puts that off.
#[inline]
pub fn finish_if_due(server: &mut Server) {
    if server.migration.is_under_way() && !server.pause.is_on() && !server.journal.is_in_command() {
        finish(server);
    }
}

/// The same in spite of a pause, so that a server that stops does not keep keys that have moved.
#[cold]
pub fn finish(server: &mut Server) {
    let is_due = |flight: &mut Box<Flight>| flight.answers.is_some() && !server.scripting.is_busy();
    let Some(flight) = server.migration.flight.take_if(is_due) else {
        return;
    };
    let Flight {
        client,
        mut order,
        answers,
        ..
    } = *flight;
    // A replica's keys are its master's to delete.
    let has_stepped_down = server.replication.is_replica() && server.config.replica_read_only;
    order.deletes &= !has_stepped_down;
    let mut outcome = conclude(server, &order, answers.unwrap_or_default());
    if has_stepped_down {
        outcome = Err(Error::new(
            "READONLY You can't write against a read only replica.",
        ));
    }
    hooks::announce_changes(server);
    server.journal.append_command(order.db, None);
    pause::release(server);
    let Some(waiting) = server.clients.get(client) else {
        return;
    };
    let (mut reply, command) = (Reply::new(waiting.protocol), waiting.last_command);
    match outcome {
        Ok(()) => reply.ok(),
        Err(error) => {
            command.inspect(|&command| server.stats.count_failure(command, error.text()));
            reply.error(error.text());
        }
    }
    replication::note_write(server, client);
    client::release(server, client, &mut reply);
}

/// A key is deleted here only once the target has said that it has it.
fn conclude(server: &mut Server, order: &Order, answers: Answers) -> Outcome {
    let restores = answers.errors.get(order.preamble..).unwrap_or_default();
    if order.deletes {
        let taken = order
            .keys
            .iter()
            .zip(restores)
            .filter(|(_, error)| error.is_none());
        let mut view = server.keyspace.view(Access::to(order.db));
        let deleted = Vec::from_iter(
            taken
                .map(|(key, _)| &**key)
                .filter(|key| view.delete(Key::new(key))),
        );
        if !deleted.is_empty() {
            server
                .journal
                .record([&b"DEL"[..]].into_iter().chain(deleted));
        }
    }
    if let Some(connection) = answers.connection {
        let idle = &mut server.migration.idle;
        idle.push((order.target.clone(), connection, Instant::now()));
        idle.drain(..idle.len().saturating_sub(MOST_IDLE_CONNECTIONS));
    }
    match answers.errors.iter().flatten().next() {
        Some(error) => Err([b"ERR Target instance replied with error: ", &**error]
            .concat()
            .into()),
        None if restores.len() == order.keys.len() => Ok(()),
        None if answers.has_sent_all => Err(Error::new(
            "IOERR error or timeout reading to target instance",
        )),
        None => Err(Error::new(
            "IOERR error or timeout writing to target instance",
        )),
    }
}

pub fn close_idle_connections(server: &mut Server) {
    server
        .migration
        .idle
        .retain(|(_, _, used_at)| used_at.elapsed() < IDLE_LIFE);
}
