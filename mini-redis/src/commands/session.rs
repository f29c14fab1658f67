//! One request of one client, and the whole server to run it on.

use crate::resp::{Args, Reply};
use crate::state::{Client, ClientId, Server};

/// Runs one nested iteration of the event loop, without waiting. A command that takes long calls it
/// to let other clients hear that the server is busy.
pub type TurnLoop<'a> = &'a mut dyn FnMut(&mut Server);

/// Who asked for a command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Client,
    Transaction,
}

pub struct Session<'a> {
    pub server: &'a mut Server,
    pub id: ClientId,
    pub args: Args<'a>,
    pub reply: &'a mut Reply,
    pub origin: Origin,
    pub turn_loop: TurnLoop<'a>,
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
            turn_loop: self.turn_loop,
        }
    }
}
