//! One request of one client, and the whole server to run it on.

use crate::config::Config;
use crate::resp::{Args, Reply};
use crate::state::{Client, ClientId, Server};

/// What a command can have the pipeline do on the spot, with the event loop.
pub trait Pipeline {
    /// Runs one nested iteration of the event loop, without waiting. A command that takes long
    /// calls it to let other clients hear that the server is busy.
    fn turn_loop(&mut self, server: &mut Server);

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
    pub pipeline: &'a mut dyn Pipeline,
}

impl Session<'_> {
    #[inline]
    pub fn client(&mut self) -> &mut Client {
        &mut self.server.clients[self.id]
    }

    /// A session for a command that this one runs.
    pub fn nested<'b>(&'b mut self, args: Args<'b>, origin: Origin) -> Session<'b> {
        Session {
            server: self.server,
            id: self.id,
            args,
            reply: self.reply,
            origin,
            pipeline: self.pipeline,
        }
    }
}
