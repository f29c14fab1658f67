//! Calling the server's commands, and saying what the AOF and replicas are to get.
//!
//! A module's command reaches them only as the module says: as it was sent, or as other commands.

use std::ffi::c_int;

use smallvec::SmallVec;

use super::super::context::{Context, ERR, status};
use super::super::ffi::{self, Arguments, CText, Handle};
use super::{CallReply, Str, functions};
use crate::client::{self, Client};
use crate::commands::description::{Categories, Flags};
use crate::commands::table::{self, Command};
use crate::commands::{Error, Origin, Services, Session};
use crate::features::{acl, cluster, memory, persistence, replication};
use crate::hooks;
use crate::pipeline;
use crate::resp::{Args, OwnedArgs, Protocol, Reply};
use crate::server::Server;

functions! {
    ReplicateVerbatim = replicate_verbatim,
}

/// How deep calls may nest, so that no client can run a module's command out of stack.
const DEEPEST_CALL: usize = 64;

/// An error, and the `errno` that stands for it.
type Refusal = (Error, c_int);

struct Request {
    words: OwnedArgs,
    /// The letters of its format that stand for no argument.
    options: Vec<u8>,
}

impl Request {
    fn parse(name: CText, format: CText, mut arguments: Arguments) -> Option<Self> {
        let (mut words, mut options) = (OwnedArgs::default(), Vec::new());
        words.push(name.bytes());
        for &letter in format.bytes() {
            match letter {
                b'c' => words.push(arguments.text().bytes()),
                b's' => words.push(arguments.string()?.bytes()),
                b'l' => words.push(itoa::Buffer::new().format(arguments.integer()).as_bytes()),
                b'b' => words.push(arguments.array::<u8>().first(arguments.integer() as usize)),
                b'v' => {
                    let strings = arguments.array::<Handle<Str>>();
                    strings
                        .first(arguments.integer() as usize)
                        .iter()
                        .for_each(|it| words.push(it.bytes()));
                }
                _ if b"!AR30CSWMEDK".contains(&letter) => options.push(letter),
                _ => return None,
            }
        }
        Some(Self { words, options })
    }

    fn has(&self, option: u8) -> bool {
        self.options.contains(&option)
    }

    /// Whether it is for the AOF and for replicas. `None` if it is for just one: they share the journal.
    fn is_journaled(&self) -> Option<bool> {
        if self.has(b'A') != self.has(b'R') {
            super::lacking::note("the format letter A or R alone", true);
            return None;
        }
        Some(!self.has(b'A'))
    }
}

pub fn call(
    context: &Context,
    name: CText,
    format: CText,
    arguments: Arguments,
) -> Option<Handle<CallReply>> {
    let Some(request) = Request::parse(name, format, arguments) else {
        ffi::set_errno(libc::EBADF);
        return None;
    };
    let mut reply = Reply::new(match () {
        _ if request.has(b'3') => Protocol::Resp3,
        _ if request.has(b'0') => context.write(|reply| reply.protocol),
        _ => Protocol::Resp2,
    });
    let outcome =
        ffi::with_server(|server, services| run(server, services, context, &request, &mut reply));
    let outcome = outcome.unwrap_or(Err((
        Error::new("ERR the server is out of reach in this callback"),
        libc::ENOTSUP,
    )));
    if let Err((error, _)) = &outcome
        && request.has(b'E')
    {
        reply.error(error.text());
    }
    let answer = CallReply::give(context, &mut reply);
    ffi::set_errno(outcome.map_or_else(|(_, number)| number, |()| 0));
    answer
}

/// It runs as a client of its own, so that a SELECT or the like changes nothing for the module's caller.
fn run(
    server: &mut Server,
    services: &mut dyn Services,
    context: &Context,
    request: &Request,
    reply: &mut Reply,
) -> Result<(), Refusal> {
    let unsupported = || (Error::new("ERR A and R go together"), libc::ENOTSUP);
    let is_journaled = request.has(b'!') && request.is_journaled().ok_or_else(unsupported)?;
    let (access, id) = (context.access.get(), server.clients.add_internal());
    let caller = context.client.and_then(|id| server.clients.get(id));
    server.clients[id] = Client {
        db: access.db,
        protocol: reply.protocol,
        is_replaying: access.is_replaying,
        login: caller
            .filter(|_| request.has(b'C'))
            .map(|it| it.login.clone())
            .unwrap_or_default(),
        is_asking: caller.is_some_and(|it| it.is_asking),
        reads_from_replica: caller.is_none_or(|it| it.reads_from_replica),
        ..Client::default()
    };
    let outcome = request.words.with(|args| {
        let mut session = Session {
            server,
            id,
            args,
            reply,
            origin: Origin::Transaction,
            services,
        };
        let command = admit(&mut session, request)?;
        if !request.has(b'D') {
            call_quietly(&mut session, command, is_journaled);
        }
        Ok(())
    });
    client::remove(server, id);
    outcome
}

fn admit(session: &mut Session<'_>, request: &Request) -> Result<&'static Command, Refusal> {
    let found = table::lookup_called(&session.args);
    let number = if found.is_some() {
        libc::EINVAL
    } else {
        libc::ENOENT
    };
    let command = table::check(found, session.args).map_err(|error| (error, number))?;
    let refusal = |text: &'static str, number| Err((Error::new(text), number));
    let (is_write, is_replaying) = (command.is(Flags::WRITE), session.client().is_replaying);
    if session.server.modules.running_callbacks >= DEEPEST_CALL {
        return refusal("ERR modules' calls nest too deeply", libc::ELOOP);
    } else if command.is(Flags::NO_MULTI) || (request.has(b'S') && command.is(Flags::NOSCRIPT)) {
        return refusal("ERR command is not allowed from a module", libc::ESPIPE);
    } else if session.server.scripting.is_running()
        && command.categories.contains(Categories::SCRIPTING)
    {
        // Running or compiling more Lua would take away the running script's limits and arguments.
        return refusal(
            "ERR a script cannot be started while another runs",
            libc::ESPIPE,
        );
    } else if request.has(b'W') && is_write {
        return refusal(
            "ERR Write command was called while write is not allowed.",
            libc::ENOSPC,
        );
    } else if is_replaying {
        return Ok(command);
    }
    if request.has(b'M') && command.is(Flags::DENYOOM) && session.server.memory.is_full() {
        return Err((memory::OUT_OF_MEMORY, libc::ENOSPC));
    }
    if request.has(b'S') && is_write {
        persistence::check(session, command).map_err(|error| (error, libc::ESPIPE))?;
        replication::refusal_to_write(session.server)
            .map_or(Ok(command), |text| refusal(text, libc::ESPIPE))?;
    }
    if request.has(b'C') {
        session.origin = Origin::Client;
        acl::check_permission(session, command).map_err(|error| (error, libc::EACCES))?;
        session.origin = Origin::Transaction;
    }
    if session.server.cluster.is_enabled() {
        cluster::check_script_call(session, command).map_err(|error| (error, libc::EPERM))?;
    }
    Ok(command)
}

/// Its errors are the module's to pass on or not, so they are not counted here.
fn call_quietly(session: &mut Session<'_>, command: &'static Command, is_journaled: bool) {
    let server = &mut *session.server;
    let (errors, was_muted) = (server.stats.error_replies, server.journal.is_muted);
    server.journal.is_muted |= !is_journaled;
    server.diagnostics.restart_stopwatch();
    pipeline::call::call(session, command, None);
    (
        session.server.stats.error_replies,
        session.server.journal.is_muted,
    ) = (errors, was_muted);
}

pub fn replicate(context: &Context, name: CText, format: CText, arguments: Arguments) -> c_int {
    let Some(request) = Request::parse(name, format, arguments) else {
        return ERR;
    };
    request.words.with(|words| match request.is_journaled() {
        _ if !is_known(words) => ERR,
        Some(true) => append(context, &words),
        outcome => status(outcome.is_some()),
    })
}

fn is_known(words: Args<'_>) -> bool {
    table::lookup_called(&words).is_some()
}

extern "C" fn replicate_verbatim(context: &Context) -> c_int {
    append(
        context,
        &context
            .arguments
            .iter()
            .map(|word| word.bytes())
            .collect::<SmallVec<[_; 8]>>(),
    )
}

fn append(context: &Context, words: &[&[u8]]) -> c_int {
    let appended = ffi::with_server(|server, _| {
        server.keyspace.writes += 1;
        if server.journal.is_enabled() && !words.is_empty() {
            // First, so that keys which it has found expired go into the journal ahead of it.
            hooks::announce_changes(server);
            server
                .journal
                .append_command(context.access.get().db, Some(words));
        }
    });
    status(appended.is_some())
}
