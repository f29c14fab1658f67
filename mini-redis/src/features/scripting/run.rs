//! One run of a script: its calls, and what happens when it takes long.

use std::mem;
use std::rc::Rc;

use super::busy::Busy;
use super::gate::{self, Reach, Rights};
use crate::client;
use crate::commands::description::Flags;
use crate::commands::{Origin, Outcome, Session, table};
use crate::features::acl;
use crate::features::diagnostics::{self, Lap};
use crate::lua::{Compiled, Failure, Host, Interpreter, ScriptFlags};
use crate::pipeline;
use crate::resp::{Args, Protocol};

/// How long a busy script runs between two turns of the loop.
const NANOS_PER_TURN: u64 = 1_000_000;

/// What EVAL or FCALL runs.
pub struct Script {
    /// A script's SHA-1, or a function's name.
    pub name: Vec<u8>,
    /// A script has them only if it has a shebang.
    pub flags: Option<ScriptFlags>,
    pub compiled: Compiled,
    pub interpreter: Rc<Interpreter>,
}

struct Run<'a> {
    /// Its reply writer is the script's own.
    session: Session<'a>,
    script: &'a Script,
    rights: Rights,
    reach: Option<Reach>,
    started: Lap,
    /// In nanoseconds from the start.
    next_turn: u64,
}

pub fn script(
    session: &mut Session<'_>,
    script: &Script,
    keys_and_arguments: [&[&[u8]]; 2],
    is_read_only: bool,
) -> Outcome {
    diagnostics::show_to_monitors(session);
    let reach = Reach::of(session, script.flags, keys_and_arguments[0])?;
    let rights = gate::admit(session, script.flags, is_read_only)?;
    let (db, start) = (session.client().db, session.reply.mark());
    let server = &mut *session.server;
    server.scripting.is_running = true;
    let mut replies = mem::take(&mut server.scripting.spare_reply);
    replies.protocol = Protocol::Resp2;
    let memory_limit = server.config.script_memory_limit;
    let mut run = Run {
        script,
        rights,
        reach,
        started: server.diagnostics.command_start(),
        next_turn: (server.config.busy_reply_threshold.checked_mul(1_000_000))
            .filter(|&nanos| nanos > 0)
            .unwrap_or(u64::MAX),
        session: Session {
            server,
            id: session.id,
            args: session.args,
            reply: &mut replies,
            origin: Origin::Script,
            services: session.services,
        },
    };
    let mut outcome = script.interpreter.run(
        &script.compiled,
        keys_and_arguments,
        &mut run,
        session.reply,
        memory_limit,
    );

    session.server.scripting.is_running = false;
    session.client().db = db;
    replies.clear();
    replies.shrink();
    session.server.scripting.spare_reply = replies;
    session.server.scripting.note_memory();
    if session.server.scripting.is_busy() && end_busy_spell(session) {
        outcome = Err(Failure {
            line: outcome.err().and_then(|failure| failure.line),
            ..Failure::new("ERR Script killed by user with SCRIPT KILL...")
        });
    }
    let Err(mut failure) = outcome else {
        return Ok(());
    };
    if let Some(line) = failure.line {
        let (name, chunk) = (
            script.name.escape_ascii(),
            script.interpreter.role.chunk_name(),
        );
        let place = format!(" script: {name}, on {chunk}:{line}.");
        failure.text.extend(place.as_bytes());
    }
    if !failure.is_from_command {
        return Err(failure.text.into());
    }
    // INFO has counted the error already, but only as the failure of the command that was called.
    session.count_failure();
    session.reply.rewind(start);
    session.reply.error(&failure.text);
    Ok(())
}

/// Returns whether the script was killed.
#[cold]
fn end_busy_spell(session: &mut Session<'_>) -> bool {
    let server = &mut *session.server;
    if server.persistence.is_stopping() {
        // Its work is half done, so it must reach neither the AOF nor a client. The server stays
        // busy until it exits, and the journal's unit is never finished.
        server.journal.enter();
        client::kill(server, session.id);
        return true;
    }
    log::warn!("The slow script has ended");
    server
        .scripting
        .busy
        .take()
        .is_some_and(|busy| busy.is_killed)
}

impl Host for Run<'_> {
    fn call(&mut self, words: &[&[u8]]) -> &[u8] {
        self.session.reply.clear();
        let mut session = self.session.nested(Args::new(words), Origin::Script);
        let command = table::lookup(words);
        match gate::admit_call(&mut session, command, self.rights, &mut self.reach) {
            Ok(command) => {
                self.rights.has_written |= command.is(Flags::WRITE);
                pipeline::call::call(&mut session, command, None);
            }
            Err(error) => pipeline::gate::answer_refusal(&mut session, command, &error),
        }
        // MGET can name one long string thousands of times.
        if session.reply.len() > session.server.config.script_memory_limit {
            session.reply.clear();
            session
                .reply
                .error(b"ERR the command's reply exceeds script-memory-limit");
        }
        self.session.reply.flatten()
    }

    fn permits(&mut self, words: &[&[u8]]) -> Result<bool, &'static str> {
        if words.is_empty() {
            return Err(gate::EMPTY_CALL);
        }
        let command =
            table::lookup(words).ok_or("ERR Invalid command passed to redis.acl_check_cmd()")?;
        if !command.accepts(words.len()) {
            return Err("ERR Wrong number of args for redis.acl_check_cmd()");
        }
        let user = self.session.client().login.user.as_ref();
        Ok(user.is_none_or(|user| acl::denial(user, command, words).is_none()))
    }

    fn protocol(&mut self) -> &mut Protocol {
        &mut self.session.reply.protocol
    }

    /// Each call comes right after it, so Lua's own time is not counted as the command's.
    fn must_stop(&mut self) -> bool {
        let elapsed = self.session.server.diagnostics.nanos_since(self.started);
        elapsed >= self.next_turn && self.let_others_hear(elapsed)
    }
}

impl Run<'_> {
    /// Turns the loop, and returns whether somebody has stopped the script.
    #[cold]
    fn let_others_hear(&mut self, elapsed: u64) -> bool {
        let Session {
            server,
            services,
            args,
            ..
        } = &mut self.session;
        let busy = server.scripting.busy.get_or_insert_with(|| {
            log::warn!(
                "Script {:.128} has run for {} ms. Until it ends, other clients get -BUSY",
                self.script.name.escape_ascii().to_string(),
                elapsed / 1_000_000
            );
            Busy::new(self.script, *args)
        });
        busy.has_written = self.rights.has_written;
        busy.milliseconds = elapsed / 1_000_000;
        if !busy.is_killed && !server.persistence.is_stopping() {
            services.turn_loop(server);
        }
        let is_killed = server
            .scripting
            .busy
            .as_ref()
            .is_some_and(|busy| busy.is_killed);
        if is_killed || server.persistence.is_stopping() {
            return true;
        }
        self.next_turn = server.diagnostics.nanos_since(self.started) + NANOS_PER_TURN;
        false
    }
}
