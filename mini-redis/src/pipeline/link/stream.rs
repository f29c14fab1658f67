//! Running the master's commands.
//!
//! A transaction runs only once all of it is here, and the offset counts only what has run. So the
//! link may be cut at any byte.

use ae::net::Input;
use anyhow::{Result, anyhow, ensure};

use super::acknowledge;
use crate::commands::table::{self, Command};
use crate::commands::{self, Origin, Session};
use crate::pipeline::Loop;
use crate::pipeline::look_ahead::{self, Batch};
use crate::resp::{Args, Limits, OwnedArgs, Reply, Words};
use crate::state::replication::{Incoming, Phase};
use crate::state::{ClientId, Server};

/// What the master has accepted must not be refused here, whatever our own clients' limits are.
const LIMITS: Limits = Limits {
    longest_argument: i32::MAX as usize,
    authenticated: true,
};
const LONGEST_UNIT: u64 = 4 << 30;
/// The room that the buffer keeps after a long unit.
const KEPT: usize = 64 << 10;
/// After this many, failures are logged ever more rarely.
const FAILURES_LOGGED: u64 = 100;

pub fn take(el: &mut Loop, server: &mut Server, master: ClientId, input: &mut Input) -> Result<()> {
    let Some(mut incoming) = slot(server, master).and_then(Option::take) else {
        return Ok(());
    };
    incoming.bytes.extend_from_slice(input);
    input.consume(input.len());
    let mut follower = Follower {
        reply: std::mem::take(&mut server.spare_reply),
        el,
        server,
        master,
        is_asked_for_offset: false,
        lacks_database: false,
    };
    // The master's clock decides, and it sends a DEL when a key's time is up.
    follower.server.keyspace.is_replaying = true;
    let result = follower.run_all(&mut incoming);
    let is_asked_for_offset = follower.is_asked_for_offset;
    server.spare_reply = follower.reply;
    server.keyspace.is_replaying = false;
    commands::serve_blocked_clients(server, el);
    // The same bytes would come again.
    result.inspect_err(|_| server.forget_history())?;

    server.replication.stream_db = server.clients[master].db;
    if is_asked_for_offset {
        acknowledge(server, master);
    }
    if let Some(slot) = slot(server, master) {
        *slot = Some(incoming);
    }
    Ok(())
}

fn slot(server: &mut Server, master: ClientId) -> Option<&mut Option<Box<Incoming>>> {
    match &mut server.link_of(master)?.phase {
        Phase::Up(slot) => Some(slot),
        _ => None,
    }
}

struct Follower<'a> {
    el: &'a mut Loop,
    server: &'a mut Server,
    master: ClientId,
    /// Nobody reads it.
    reply: Reply,
    is_asked_for_offset: bool,
    /// A SELECT has failed, so what follows would change the wrong database.
    lacks_database: bool,
}

impl Follower<'_> {
    /// Runs the whole units, and moves their bytes to the backlog.
    fn run_all(&mut self, incoming: &mut Incoming) -> Result<()> {
        let Incoming {
            bytes,
            parsed,
            parser,
            transaction,
        } = incoming;
        let mut finished = 0;
        while *parsed < bytes.len() {
            let (start, mut words, mut batch) = (*parsed, Words::new(), Batch::new());
            let (mut rest, db) = (&bytes[start..], self.server.clients[self.master].db);
            if parser.is_idle() {
                let keys = self.server.keyspace.databases()[db].table();
                look_ahead::parse_batch(rest, &mut words, &mut batch);
                look_ahead::fetch_keys(keys, &batch, &words);
            }
            self.server.start_timing();
            for request in &batch {
                let args = Args::new(&words[request.words.clone()]);
                self.accept(args, request.command, request.first_hash, transaction);
                *parsed = start + request.end;
                finished = if transaction.is_none() {
                    *parsed
                } else {
                    finished
                };
            }
            if batch.is_empty() {
                let request = parser.next(&mut rest, LIMITS).map_err(|error| {
                    anyhow!("its stream is damaged: {}", error.message().escape_ascii())
                })?;
                *parsed = bytes.len() - rest.len();
                let Some(request) = request else { break };
                if !request.is_empty() {
                    request.with(|args| self.accept(args, table::lookup(&args), None, transaction));
                }
                finished = if transaction.is_none() {
                    *parsed
                } else {
                    finished
                };
            }
        }
        let databases = self.server.config.databases;
        ensure!(
            !self.lacks_database,
            "it uses a database that we lack, since `databases` is {databases}"
        );
        if finished > 0 {
            self.server.replication.extend_stream(&bytes[..finished]);
            bytes.drain(..finished);
            bytes.shrink_to(KEPT.max(2 * bytes.len()));
            *parsed -= finished;
        }
        ensure!(
            bytes.len() as u64 <= LONGEST_UNIT,
            "it sends a transaction of over 4 GiB"
        );
        Ok(())
    }

    fn accept(
        &mut self,
        args: Args<'_>,
        command: Option<&'static Command>,
        first_hash: Option<u64>,
        transaction: &mut Option<Vec<OwnedArgs>>,
    ) {
        match (command.map(|command| command.name), &mut *transaction) {
            (Some("multi"), None) => *transaction = Some(Vec::new()),
            (Some("exec"), Some(queued)) => {
                self.server.journal.enter();
                for request in queued {
                    request.with(|args| self.run(args, table::lookup(&args), None));
                }
                self.server.journal.leave();
                *transaction = None;
            }
            (Some("replconf"), _) => self.is_asked_for_offset = true,
            (_, Some(queued)) => queued.push(args.to_owned()),
            (_, None) => self.run(args, command, first_hash),
        }
    }

    fn run(&mut self, args: Args<'_>, command: Option<&'static Command>, first_hash: Option<u64>) {
        if self.lacks_database {
            return;
        }
        let mut session = Session {
            server: self.server,
            id: self.master,
            args,
            reply: &mut self.reply,
            origin: Origin::Transaction,
            pipeline: self.el,
        };
        if let Err(error) = commands::obey(&mut session, command, first_hash) {
            self.lacks_database = command.is_some_and(|command| command.name == "select");
            self.note_failure(args[0], error.text());
        }
    }

    #[cold]
    fn note_failure(&mut self, name: &[u8], error: &[u8]) {
        let state = &mut self.server.replication;
        // What follows may quote the data.
        let error = String::from_utf8_lossy(&error[..error.len().min(256)]);
        let error = error.split(", with args").next().unwrap_or_default();
        let name = name[..name.len().min(64)].escape_ascii();
        let failure = format!("{name}: {error}").replace(char::is_control, " ");
        state.unapplied += 1;
        if state.unapplied <= FAILURES_LOGGED || state.unapplied.is_power_of_two() {
            log::warn!(
                "The data may differ from the master's, {} of whose commands have failed here. \
                 The last is {failure}",
                state.unapplied
            );
        }
        state.last_unapplied = Some(failure);
    }
}
