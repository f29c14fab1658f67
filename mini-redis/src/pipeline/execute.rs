//! Running a client's requests: each goes through the gate to the call.

use ae::net::Input;

use super::parse::{self, Consumer, Sliced};
use super::{call, gate, look_ahead, reply};
use crate::client::{self, ClientId, ReplyMode};
use crate::commands::table::{self, Command};
use crate::commands::{Origin, Session};
use crate::hooks::{self, Admission};
use crate::resp::{Args, Limits, OwnedArgs, Parser, ProtocolError, Reply};
use crate::server::{Loop, Server};

/// Runs requests until the input has no whole one left, or the client has to wait or is closing.
pub fn requests(mut executor: Executor<'_>, input: &mut Input) {
    if let Err(error) = parse::requests(input, &mut executor) {
        executor.reject(error);
    }
}

/// One client's turn to have requests run.
pub struct Executor<'a> {
    el: &'a mut Loop,
    pub server: &'a mut Server,
    client: ClientId,
    reply: &'a mut Reply,
}

impl Consumer for Executor<'_> {
    #[inline]
    fn wants_more(&self, _: usize) -> bool {
        self.takes_requests()
    }

    #[inline]
    fn parser(&mut self) -> (&mut Option<Box<Parser>>, Limits) {
        let client = &mut self.server.clients[self.client];
        let limits = Limits {
            longest_argument: self.server.config.proto_max_bulk_len,
            authenticated: !client.login.is_unauthenticated(),
        };
        (&mut client.parser, limits)
    }

    fn take_batch(&mut self, _: &[u8], words: &[&[u8]], batch: &[Sliced]) -> usize {
        let db = self.server.clients[self.client].db;
        look_ahead::fetch_keys(self.server.keyspace.databases()[db].table(), batch, words);
        hooks::before_batch(self.server);
        let mut consumed = 0;
        for request in batch {
            let args = Args::new(&words[request.words.clone()]);
            self.run(args, request.command, request.first_hash);
            consumed = request.end;
            if !self.takes_requests() {
                break;
            }
        }
        consumed
    }

    fn take_one(&mut self, request: OwnedArgs, _: usize) {
        if !request.is_empty() {
            hooks::before_batch(self.server);
            self.run_owned(&request);
        }
    }
}

impl<'a> Executor<'a> {
    pub fn new(
        el: &'a mut Loop,
        server: &'a mut Server,
        client: ClientId,
        reply: &'a mut Reply,
    ) -> Self {
        server.clients[client].turns += 1;
        Self {
            el,
            server,
            client,
            reply,
        }
    }

    #[inline]
    pub fn takes_requests(&self) -> bool {
        self.server.clients[self.client].takes_requests()
    }

    pub fn run_owned(&mut self, request: &OwnedArgs) {
        request.with(|args| self.run(args, table::lookup(&args), None));
    }

    /// `command` is what the table has for the request, and `first_hash` the hash of `args[1]` if
    /// that is known.
    #[inline]
    pub fn run(
        &mut self,
        args: Args<'_>,
        command: Option<&'static Command>,
        first_hash: Option<u64>,
    ) {
        let mut session = Session {
            server: self.server,
            id: self.client,
            args,
            reply: self.reply,
            origin: Origin::Client,
            services: self.el,
        };
        execute(&mut session, command, first_hash);
        reply::after_request(self.server, self.client, self.reply);
    }

    /// Nothing can follow a request that is malformed.
    pub fn reject(&mut self, error: ProtocolError) {
        let message = error.message();
        self.reply.error(&message);
        self.server.stats.count_error(&message);
        client::close(self.server, self.client);
    }
}

#[inline]
fn execute(session: &mut Session<'_>, command: Option<&'static Command>, first_hash: Option<u64>) {
    // It may be a module's, which an earlier request of the same batch has loaded.
    let command = command.or_else(|| table::lookup(&session.args));
    parse::explain(session, command);
    let start = session.reply.mark();
    let client = session.client();
    client.last_command = command.map(|command| command.id);
    client.requests += 1;

    hooks::before_request(session.server);
    // That may have evicted it.
    if session.client().is_closing {
        return;
    }
    match gate::admit(session, command) {
        Ok(Admission::Call(command)) => {
            if let Some(wait) = call::call(session, command, first_hash) {
                hooks::command_blocked(session, command, *wait);
            }
        }
        Ok(Admission::Queued) => {}
        // The request comes here again.
        Ok(Admission::Postponed) => return,
        Err(error) => gate::refuse(session, command, error),
    }

    if session.client().reply_mode != ReplyMode::On {
        reply::drop_since(session, start);
    }
    hooks::after_request(session);
}
