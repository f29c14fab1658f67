//! Running the master's commands.
//!
//! A transaction runs only once all of it is here, and the offset counts only what has run. So the
//! link may be cut at any byte. Nothing runs after a command that fails here: see `gap`.

use std::mem;

use ae::net::Input;
use anyhow::{Result, anyhow, bail, ensure};

use super::obey::{admit, obey};
use super::state::{self, Incoming, Phase};
use super::{gap, owe_ack};
use crate::client::ClientId;
use crate::commands::table::{self, Command};
use crate::commands::{Origin, Session};
use crate::features::blocking;
use crate::features::replication::{change_id, forget_history};
use crate::hooks;
use crate::pipeline::look_ahead;
use crate::pipeline::parse::{self, Consumer, Sliced};
use crate::resp::{Args, Limits, OwnedArgs, Parser, Reply};
use crate::server::{Loop, Server};

/// What the master has accepted must not be refused here, whatever our own clients' limits are.
const LIMITS: Limits = Limits {
    longest_argument: i32::MAX as usize,
    authenticated: true,
};
const LONGEST_UNIT: u64 = 4 << 30;
/// The room that the buffer keeps after a long unit.
const KEPT: usize = 64 << 10;

pub fn take(el: &mut Loop, server: &mut Server, master: ClientId, input: &mut Input) -> Result<()> {
    let Some(mut incoming) = slot(server, master).and_then(Option::take) else {
        return Ok(());
    };
    incoming.bytes.extend_from_slice(input);
    input.consume(input.len());
    let mut follower = Follower {
        reply: mem::take(&mut server.spare_reply),
        el,
        server,
        master,
        parser: &mut incoming.parser,
        transaction: &mut incoming.transaction,
        unfinished: incoming.bytes.len(),
        is_asked_for_offset: false,
        gap: None,
    };
    let result = follower.run_all(&mut incoming.bytes, &mut incoming.parsed);
    let is_asked_for_offset = follower.is_asked_for_offset;
    server.spare_reply = follower.reply;
    blocking::serve(server, el);
    if result.is_err() {
        // The same bytes would come again, and the offset no longer says what has run.
        forget_history(server);
        change_id(server);
        return result;
    }

    server.replication.stream_db = server.clients[master].db;
    if is_asked_for_offset {
        owe_ack(server);
    }
    if let Some(slot) = slot(server, master) {
        *slot = Some(incoming);
    }
    Ok(())
}

fn slot(server: &mut Server, master: ClientId) -> Option<&mut Option<Box<Incoming>>> {
    match &mut state::link_of(server, master)?.phase {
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
    parser: &'a mut Option<Box<Parser>>,
    /// The commands since a MULTI.
    transaction: &'a mut Option<Vec<OwnedArgs>>,
    /// How many bytes follow the last whole unit that has run.
    unfinished: usize,
    is_asked_for_offset: bool,
    /// Why a command could not be applied.
    gap: Option<String>,
}

impl Consumer for Follower<'_> {
    fn wants_more(&self, _: usize) -> bool {
        true
    }

    fn parser(&mut self) -> (&mut Option<Box<Parser>>, Limits) {
        (self.parser, LIMITS)
    }

    fn take_batch(&mut self, input: &[u8], words: &[&[u8]], batch: &[Sliced]) -> usize {
        let db = self.server.clients[self.master].db;
        look_ahead::fetch_keys(self.server.keyspace.databases()[db].table(), batch, words);
        hooks::before_batch(self.server);
        for request in batch {
            let args = Args::new(&words[request.words.clone()]);
            match table::has_renames() {
                true => self.accept(args, table::lookup_called(&args), None),
                false => self.accept(args, request.command, request.first_hash),
            }
            self.note_progress(input.len() - request.end);
        }
        batch.last().map_or(0, |last| last.end)
    }

    fn take_one(&mut self, request: OwnedArgs, unparsed: usize) {
        if !request.is_empty() {
            hooks::before_batch(self.server);
            request.with(|args| self.accept(args, table::lookup_called(&args), None));
        }
        self.note_progress(unparsed);
    }
}

impl Follower<'_> {
    /// Runs the whole units, and moves their bytes to the backlog.
    fn run_all(&mut self, bytes: &mut Vec<u8>, parsed: &mut usize) -> Result<()> {
        let mut rest = &bytes[*parsed..];
        let parsing = parse::requests(&mut rest, self);
        if let Some(gap) = &self.gap {
            bail!("{gap}");
        }
        parsing.map_err(|error| {
            anyhow!("its stream is damaged: {}", error.message().escape_ascii())
        })?;
        *parsed = bytes.len() - rest.len();
        let finished = bytes.len() - self.unfinished;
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

    fn note_progress(&mut self, unparsed: usize) {
        if self.transaction.is_none() {
            self.unfinished = unparsed;
        }
    }

    /// MULTI, EXEC and REPLCONF are part of the stream's own framing, and never called.
    fn accept(
        &mut self,
        args: Args<'_>,
        command: Option<&'static Command>,
        first_hash: Option<u64>,
    ) {
        match (command.map(|command| command.name), &mut *self.transaction) {
            (Some("multi"), None) => *self.transaction = Some(Vec::new()),
            (Some("exec"), Some(_)) => self.run_transaction(),
            // REPLCONF GETACK, which a master sends for a client's WAIT.
            (Some("replconf"), _) => self.is_asked_for_offset = true,
            (_, Some(queued)) => queued.push(args.to_owned()),
            (_, None) => self.run(args, command, first_hash),
        }
    }

    fn run_transaction(&mut self) {
        let requests = self.transaction.take().unwrap_or_default();
        // If one is a command that we lack, it goes first. Then clients see none of the others.
        let is_lacking = |request: &&OwnedArgs| {
            request.with(|args| admit(table::lookup_called(&args), args).is_err())
        };
        self.server.journal.enter();
        for request in requests
            .iter()
            .find(is_lacking)
            .into_iter()
            .chain(&requests)
        {
            request.with(|args| self.run(args, table::lookup_called(&args), None));
        }
        self.server.journal.leave();
    }

    fn run(&mut self, args: Args<'_>, command: Option<&'static Command>, first_hash: Option<u64>) {
        if self.gap.is_some() {
            return;
        }
        let mut session = Session {
            server: self.server,
            id: self.master,
            args,
            reply: &mut self.reply,
            origin: Origin::Transaction,
            services: self.el,
        };
        if let Err(error) = obey(&mut session, command, first_hash) {
            self.gap = gap::note_failure(self.server, args[0], error.text());
        }
    }
}
