//! A script that has run too long, as the clients that are answered meanwhile see it.

use super::run::Script;
use crate::commands::{Error, Outcome, Session};
use crate::lua::Role;
use crate::resp::{Args, OwnedArgs};

pub struct Busy {
    pub role: Role,
    pub name: Vec<u8>,
    /// The request that is running it.
    pub command: OwnedArgs,
    pub milliseconds: u64,
    /// Killing it would leave its work half done.
    pub has_written: bool,
    pub is_killed: bool,
}

impl Busy {
    pub fn new(script: &Script, command: Args<'_>) -> Self {
        Self {
            role: script.interpreter.role,
            name: script.name.clone(),
            command: command.to_owned(),
            milliseconds: 0,
            has_written: false,
            is_killed: false,
        }
    }

    pub fn error(&self) -> Error {
        Error::new(match self.role {
            Role::Scripts => {
                "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE."
            }
            Role::Functions => {
                "BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE."
            }
        })
    }
}

/// SCRIPT KILL and FUNCTION KILL each stop only their own kind.
pub fn kill(session: &mut Session<'_>, role: Role) -> Outcome {
    let Some(busy) = &mut session.server.scripting.busy else {
        return Err(Error::new("NOTBUSY No scripts in execution right now."));
    };
    if busy.has_written {
        return Err(Error::new(
            "UNKILLABLE Sorry the script already executed write commands against the dataset. You \
             can either wait the script termination or kill the server in a hard way using the \
             SHUTDOWN NOSAVE command.",
        ));
    }
    if busy.role != role {
        return Err(busy.error());
    }
    busy.is_killed = true;
    session.reply.ok();
    Ok(())
}
