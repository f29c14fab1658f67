//! One request of one client, and the whole server to run it on.

use super::table::{self, Command};
use crate::client::{Client, ClientId};
use crate::config::Config;
use crate::resp::{Args, Reply};
use crate::server::{Loop, Server};

/// What a command can have done on the spot, with the event loop.
pub trait Services {
    /// `None` on a thread that is not the loop's.
    fn event_loop(&mut self) -> Option<&mut Loop>;

    /// Runs one nested iteration of the event loop, without waiting. A command that takes long
    /// calls it to let other clients hear that the server is busy.
    fn turn_loop(&mut self, server: &mut Server);

    /// Does what signals and finished jobs have left for the loop, after [`Self::turn_loop`].
    fn run_deferred(&mut self, server: &mut Server);

    /// Switches to `config`, in which the directives `named` were set, or changes nothing.
    fn reconfigure(
        &mut self,
        server: &mut Server,
        config: Config,
        named: &[&'static str],
    ) -> Result<(), Rejection>;
}

/// A directive's new value could not be applied.
pub struct Rejection {
    pub directive: &'static str,
    pub reason: String,
}

/// Who asked for a command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Client,
    Transaction,
    Script,
}

pub struct Session<'a> {
    pub server: &'a mut Server,
    pub id: ClientId,
    pub args: Args<'a>,
    pub reply: &'a mut Reply,
    pub origin: Origin,
    pub services: &'a mut dyn Services,
}

impl Session<'_> {
    #[inline]
    pub fn client(&mut self) -> &mut Client {
        &mut self.server.clients[self.id]
    }

    /// Whether running `command` would run any command that `is_wanted`. For EXEC that includes
    /// those that are queued, since a transaction cannot stop half-way.
    #[inline]
    pub fn would_run(&self, command: &Command, is_wanted: impl Fn(&Command) -> bool) -> bool {
        let is_queued = || {
            let transaction = &self.server.clients[self.id].transaction;
            let mut queued = transaction.iter().flat_map(|it| &it.commands);
            queued.any(|&(id, _)| is_wanted(table::get(id)))
        };
        is_wanted(command) || (command.name == "exec" && is_queued())
    }

    /// Counts the request as failed, for a command that writes an error into its reply itself.
    pub fn count_failure(&mut self) {
        if let Some(command) = table::lookup_called(&self.args) {
            self.server.stats.command(command.id).failed += 1;
        }
    }

    /// A session for a command that this one runs.
    pub fn nested<'b>(&'b mut self, args: Args<'b>, origin: Origin) -> Session<'b> {
        Session {
            server: self.server,
            id: self.id,
            args,
            reply: self.reply,
            origin,
            services: self.services,
        }
    }
}
