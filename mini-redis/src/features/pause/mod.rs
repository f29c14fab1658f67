//! Holding requests back, and keeping the data as it is: for CLIENT PAUSE, and before a shutdown
//! or a failover.

mod commands;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use ae::{Next, TimerId};

use crate::client::{self, ClientId, WaitKind};
use crate::commands::table::{self, Command};
use crate::commands::{Report, Session};
use crate::features::scripting;
use crate::hooks;
use crate::pipeline::execute::Executor;
use crate::pipeline::reply;
use crate::resp::OwnedArgs;
use crate::server::{Loop, Server};

pub use commands::rows;

/// It lasts as long as the pause does, and CLIENT UNBLOCK cannot end it.
static FOR_PAUSE: WaitKind = WaitKind {
    answer_timeout: None,
    forget: |server, _, ticket| _ = server.pause.postponed.remove(&ticket),
};

/// From the mildest to the strictest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Paused {
    Writes,
    All,
}

/// Why the server itself pauses writes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    Shutdown,
    Failover,
}

#[derive(Default)]
pub struct Pause {
    /// What is paused, and until when.
    current: Option<(Paused, Instant)>,
    /// Fires at that time.
    timer: Option<TimerId>,
    /// Writes are paused besides, which CLIENT UNPAUSE does not change.
    holds: BTreeSet<Hold>,
    /// The requests that are held back, by their clients' tickets, and so oldest first.
    postponed: BTreeMap<u64, (ClientId, OwnedArgs)>,
    /// The tickets up to this one belong to a pause that is over.
    released: u64,
}

impl Pause {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.current.is_some() || !self.holds.is_empty()
    }

    pub fn is_failing_over(&self) -> bool {
        self.holds.contains(&Hold::Failover)
    }

    fn what(&self) -> Option<Paused> {
        let held = self.holds.first().map(|_| Paused::Writes);
        self.current.map(|(what, _)| what).or(held)
    }

    fn time_left(&self) -> Option<Duration> {
        let (_, until) = self.current?;
        Some(until.saturating_duration_since(Instant::now()))
    }
}

/// The gate's check. Returns whether it has kept the request for when the pause ends.
#[inline]
pub fn postpones(session: &mut Session<'_>, command: &Command) -> bool {
    session.server.pause.is_on() && postpone_if_paused(session, command)
}

#[cold]
fn postpone_if_paused(session: &mut Session<'_>, command: &Command) -> bool {
    let is_paused = session.server.pause.what() == Some(Paused::All) || may_write(session, command);
    if is_paused {
        postpone(session);
    }
    is_paused
}

/// Keeps the request until the next [`release`].
pub fn postpone(session: &mut Session<'_>) {
    let request = session.args.to_owned();
    let waiting = client::wait(session.server, session.id, &FOR_PAUSE, None);
    waiting.held_bytes = request.footprint();
    let ticket = waiting.ticket;
    session
        .server
        .pause
        .postponed
        .insert(ticket, (session.id, request));
}

/// For EXEC, that is whether any of its commands may.
fn may_write(session: &mut Session<'_>, command: &Command) -> bool {
    let server = &mut *session.server;
    let mut is_write = |command: &Command, args: &[&[u8]]| {
        scripting::may_write(&mut server.scripting, command, args)
    };
    match &server.clients[session.id].transaction {
        Some(transaction) if command.name == "exec" => {
            let mut queued = transaction.commands.iter();
            queued.any(|(id, args)| args.with(|args| is_write(table::get(*id), &args)))
        }
        _ => is_write(command, &session.args),
    }
}

/// Runs the requests whose pause is over. They meet the gate again, so a new pause holds them.
pub fn resume_postponed(el: &mut Loop, server: &mut Server) {
    while let Some(oldest) = server.pause.postponed.first_entry()
        && *oldest.key() <= server.pause.released
    {
        let (id, request) = oldest.remove();
        client::stop_waiting(server, id);
        if let Some(connection) = server.clients[id].connection
            && server.connections.is_open(connection)
        {
            let mut reply = reply::begin(server, id);
            hooks::before_batch(server);
            Executor::new(el, server, id, &mut reply).run_owned(&request);
            reply::end(server, id, reply);
            // What the client sent behind that request follows in the next iteration.
            server.connections.redeliver(connection);
        }
    }
}

/// On top of another pause, the stricter kind and the later end hold.
fn start(server: &mut Server, what: Paused, length: Duration) {
    let until = Instant::now() + length;
    let (old_what, old_until) = server.pause.current.unwrap_or((what, until));
    server.pause.current = Some((what.max(old_what), until.max(old_until)));
    server.keyspace.is_paused = true;
    server.defer(set_timer);
}

pub fn end(server: &mut Server) {
    server.pause.current = None;
    release(server);
    server.defer(set_timer);
}

pub fn hold_writes(server: &mut Server, hold: Hold) {
    server.pause.holds.insert(hold);
    server.keyspace.is_paused = true;
}

pub fn release_writes(server: &mut Server, hold: Hold) {
    if server.pause.holds.remove(&hold) {
        release(server);
    }
}

/// Has the postponed requests meet the gate again.
pub fn release(server: &mut Server) {
    if let Some((&last, _)) = server.pause.postponed.last_key_value() {
        server.pause.released = last;
    }
    server.keyspace.is_paused = server.pause.is_on();
}

/// Makes the timer agree with the pause, which has begun, grown or ended.
fn set_timer(el: &mut Loop, server: &mut Server) {
    if let Some(timer) = server.pause.timer.take() {
        el.delete_time_event(timer);
    }
    let Some(left) = server.pause.time_left() else {
        return;
    };
    server.pause.timer = Some(el.create_time_event(left, |_, server, _| {
        // A command of this very iteration may have made it longer.
        if let Some(left) = server.pause.time_left().filter(|left| !left.is_zero()) {
            return Next::After(left);
        }
        end(server);
        Next::Stop
    }));
}

/// Its lines of INFO's section on clients.
pub fn info(server: &Server, report: &mut Report) {
    let actions = match server.pause.what() {
        None => "none",
        Some(Paused::Writes) => "write",
        Some(Paused::All) => "all",
    };
    let reason = match (server.pause.current, server.pause.holds.first()) {
        (Some(_), _) => "client_pause",
        (None, Some(Hold::Shutdown)) => "shutdown_in_progress",
        (None, Some(Hold::Failover)) => "failover_in_progress",
        (None, None) => "none",
    };
    report.field("paused_reason", reason);
    report.field("paused_actions", actions);
    let left = server.pause.time_left().unwrap_or_default();
    report.field("paused_timeout_milliseconds", left.as_millis());
}
