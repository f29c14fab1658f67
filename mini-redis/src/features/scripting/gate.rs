//! The gate for scripts. Redis words some of its refusals differently there.

use crate::commands::description::Flags;
use crate::commands::table::{self, Command};
use crate::commands::{Error, Outcome, Session};
use crate::features::{acl, cluster, memory, persistence, replication};
use crate::lua::ScriptFlags;
use crate::store::slot_of;

pub const EMPTY_CALL: &str = "ERR Please specify at least one argument for this redis lib call";

#[derive(Clone, Copy)]
pub struct Rights {
    pub may_write: bool,
    /// Whether it may use more memory.
    pub may_grow: bool,
    pub has_written: bool,
}

/// A function, or a script with a shebang, has declared what it does, so it is refused before it
/// starts. Any other script is judged call by call.
pub fn admit(
    session: &Session<'_>,
    flags: Option<ScriptFlags>,
    is_read_only: bool,
) -> Outcome<Rights> {
    let server = &*session.server;
    // The rest of a transaction, after a shutdown has stopped one of its scripts.
    server.scripting.check_not_busy()?;
    // It comes from an AOF, and was admitted when it first ran. So were its writes.
    if server.clients[session.id].is_replaying {
        return Ok(Rights {
            may_write: true,
            may_grow: true,
            has_written: true,
        });
    }
    if replication::refuses_stale_reads(server)
        && !flags.is_some_and(|flags| flags.contains(ScriptFlags::ALLOW_STALE))
    {
        return Err(replication::MASTER_DOWN);
    }
    let Some(flags) = flags else {
        return Ok(Rights {
            may_write: !is_read_only,
            may_grow: !server.memory.is_full(),
            has_written: false,
        });
    };
    let may_write = !flags.contains(ScriptFlags::NO_WRITES);
    if may_write {
        if is_read_only {
            return Err(Error::new(
                "ERR Can not execute a script with write flag using *_ro command.",
            ));
        }
        let like_a_write = table::lookup_called(&[b"set"]).expect("SET is in the table");
        check_server(
            session,
            like_a_write,
            flags.contains(ScriptFlags::ALLOW_OOM) || !server.memory.is_full(),
        )?;
    }
    Ok(Rights {
        may_write,
        may_grow: true,
        has_written: false,
    })
}

#[inline]
pub fn admit_call(
    session: &mut Session<'_>,
    command: Option<&'static Command>,
    rights: Rights,
    reach: &mut Option<Reach>,
) -> Outcome<&'static Command> {
    let command = match command {
        None if session.args.is_empty() => Err(EMPTY_CALL),
        None => Err("ERR Unknown Redis command called from script"),
        Some(command) if !command.accepts(session.args.len()) => {
            Err("ERR Wrong number of args calling Redis command from script")
        }
        Some(command) if command.is(Flags::NOSCRIPT) => {
            Err("ERR This Redis command is not allowed from script")
        }
        Some(command) => Ok(command),
    };
    let command = command.map_err(Error::new)?;
    acl::check_permission(session, command)?;
    if !rights.may_write && command.is(Flags::WRITE | Flags::MAY_REPLICATE) {
        return Err(Error::new(
            "ERR Write commands are not allowed from read-only scripts.",
        ));
    }
    if replication::refuses_stale_reads(session.server)
        && !command.is(Flags::STALE)
        && !session.client().is_replaying
    {
        return Err(Error::new(
            "ERR Can not execute the command on a stale replica",
        ));
    }
    // A loop that overwrites one key would otherwise fill the memory with its records.
    if command.is(Flags::WRITE | Flags::MAY_REPLICATE)
        && session.server.journal.unfinished_len() > session.server.config.script_memory_limit
    {
        return Err(Error::new(
            "ERR the writes that wait for the log or for replicas exceed script-memory-limit",
        ));
    }
    // Once it has written, refusing it would leave its work half done.
    if command.is(Flags::WRITE) && !rights.has_written {
        check_server(session, command, rights.may_grow)?;
    }
    if let Some(reach) = reach {
        reach.admit_call(session, command)?;
    }
    Ok(command)
}

/// Which keys a script may reach in a cluster.
pub struct Reach {
    /// That of the keys that it was given, or else of the first that it has used.
    slot: Option<u16>,
    may_cross: bool,
}

impl Reach {
    /// `None` outside a cluster, and for a script from an AOF.
    pub fn of(
        session: &mut Session<'_>,
        flags: Option<ScriptFlags>,
        keys: &[&[u8]],
    ) -> Outcome<Option<Self>> {
        if !session.server.cluster.is_enabled() || session.client().is_replaying {
            return Ok(None);
        } else if flags.is_some_and(|flags| flags.contains(ScriptFlags::NO_CLUSTER)) {
            return Err(Error::new(
                "ERR Can not run script on cluster, 'no-cluster' flag is set.",
            ));
        }
        Ok(Some(Self {
            slot: keys.first().map(|key| slot_of(key)),
            may_cross: flags.is_none_or(|flags| flags.contains(ScriptFlags::ALLOW_CROSS_SLOT_KEYS)),
        }))
    }

    fn admit_call(&mut self, session: &mut Session<'_>, command: &Command) -> Outcome {
        match cluster::check_script_call(session, command)? {
            Some(slot) if *self.slot.get_or_insert(slot) != slot && !self.may_cross => Err(
                Error::new("ERR Script attempted to access keys that do not hash to the same slot"),
            ),
            _ => Ok(()),
        }
    }
}

/// Whether the server is in a state to take a write.
#[inline]
fn check_server(session: &Session<'_>, command: &Command, may_grow: bool) -> Outcome {
    persistence::check(session, command)?;
    if let Some(refusal) = replication::refusal_to_write(session.server) {
        return Err(Error::new(refusal));
    }
    if !may_grow && command.is(Flags::DENYOOM) {
        return Err(memory::OUT_OF_MEMORY);
    }
    Ok(())
}
