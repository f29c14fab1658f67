//! The checks that a request passes before its command is called, in Redis's order.

#[cfg(feature = "scripts")]
pub mod script;

use super::table::{self, Command};
use super::{Error, Outcome, Session, permission};
use crate::resp::{Args, Protocol};
use crate::state::acl::Standing;
use crate::state::description::Flags;
use crate::state::pause::Paused;
use crate::state::persistence::Obstacle;
use crate::state::{Class, Client, Server};
use crate::throttle::warn_sparingly;

const MASTER_DOWN: Error =
    Error::new("MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.");

/// What to do with a request that is not refused.
pub enum Admission {
    Call(&'static Command),
    /// Keep it for EXEC.
    Queue(&'static Command),
    /// Ask again when the pause ends.
    Postpone,
}

#[inline]
pub fn admit(session: &mut Session<'_>, command: Option<&'static Command>) -> Outcome<Admission> {
    let command = command.ok_or_else(|| unknown_command(session.args))?;
    check_arity(command, session.args)?;
    if session.client().class() == Class::Replica {
        check_replica_link(session, command)?;
    }
    if session.client().login.standing != Standing::Unrestricted {
        check_authentication(command, session.client())?;
        permission::check(session, command)?;
    }
    let (server, client) = (&*session.server, &session.server.clients[session.id]);
    check_memory(command, client, server.memory.is_full)?;
    if server.replication.is_restricting {
        check_replication(server, command, client)?;
    }
    check_subscriber_mode(command, client)?;
    if let Some(obstacle) = &server.persistence.obstacle {
        check_persistence(command, client, obstacle)?;
    }
    if server.scripts.is_busy() && !command.is(Flags::ALLOW_BUSY) {
        return Err(Error::BUSY);
    }
    if (server.pause.what()).is_some_and(|paused| is_held_back(command, client, paused)) {
        return Ok(Admission::Postpone);
    }
    queue_in_transaction(command, client)
}

#[cold]
pub(super) fn unknown_command(args: Args<'_>) -> Error {
    const MOST_QUOTED: usize = 128;
    if let Some(container) = table::find(args[0]) {
        let advice = format!("'. Try {} HELP.", container.name.to_uppercase());
        return Error::quoting("ERR unknown subcommand '", args[1], &advice);
    }
    let mut quoted = Vec::new();
    for word in args.from(1) {
        let Some(room @ 1..) = MOST_QUOTED.checked_sub(quoted.len()) else {
            break;
        };
        quoted.extend([b"'", &word[..word.len().min(room)], b"' "].concat());
    }
    let after = if quoted.is_empty() {
        "'"
    } else {
        "', with args beginning with: "
    };
    let start = Error::quoting("ERR unknown command '", args[0], after);
    [start.text(), &quoted].concat().into()
}

#[inline]
pub(super) fn check_arity(command: &Command, args: Args<'_>) -> Outcome {
    if command.accepts(args.len()) {
        return Ok(());
    }
    Err(Error::wrong_arity(command.name))
}

/// A reply to anything else would land in the middle of the replica's stream.
#[cold]
fn check_replica_link(session: &mut Session<'_>, command: &Command) -> Outcome {
    if matches!(command.name, "replconf" | "ping" | "psync" | "sync") {
        return Ok(());
    }
    warn_sparingly!(
        "Closing replica {}, which sent {}",
        session.id.number,
        command.name
    );
    session.server.kill_client(session.id);
    Err(Error::new("ERR Replica can't interact with the keyspace"))
}

fn check_authentication(command: &Command, client: &Client) -> Outcome {
    if client.login.is_stranger() && !command.is(Flags::NO_AUTH) {
        return Err(Error::new("NOAUTH Authentication required."));
    }
    Ok(())
}

/// EXEC answers for all that it would run, since a transaction cannot stop half-way.
#[inline]
fn runs_any(command: &Command, client: &Client, is_wanted: impl Fn(&Command) -> bool) -> bool {
    let mut queued = client.transaction.iter().flat_map(|it| &it.commands);
    is_wanted(command)
        || (command.name == "exec" && queued.any(|&(id, _)| is_wanted(table::get(id))))
}

#[inline]
fn check_memory(command: &Command, client: &Client, is_full: bool) -> Outcome {
    if is_full && runs_any(command, client, |it| it.is(Flags::DENYOOM)) {
        return Err(Error::new(
            "OOM command not allowed when used memory > 'maxmemory'.",
        ));
    }
    Ok(())
}

/// READONLY or NOREPLICAS, and then MASTERDOWN.
#[inline(never)]
fn check_replication(server: &Server, command: &Command, client: &Client) -> Outcome {
    if runs_any(command, client, |it| it.is(Flags::WRITE))
        && let Some(refusal) = server.refusal_to_write()
    {
        return Err(Error::new(refusal));
    }
    if server.refuses_stale_reads() && runs_any(command, client, |it| !it.is(Flags::STALE)) {
        return Err(MASTER_DOWN);
    }
    Ok(())
}

#[inline]
pub(super) fn check_read_only(server: &Server, command: &Command) -> Outcome {
    if server.replication.is_replica() && command.is(Flags::WRITE) {
        return (server.refusal_to_write()).map_or(Ok(()), |refusal| Err(Error::new(refusal)));
    }
    Ok(())
}

/// A failing disk refuses PING too, so that health checks notice.
#[cold]
fn check_persistence(command: &Command, client: &Client, obstacle: &Obstacle) -> Outcome {
    let writes = runs_any(command, client, |it| it.is(Flags::WRITE));
    let needs_disk = writes || command.name == "ping";
    Err(match obstacle {
        Obstacle::Loading if !command.is(Flags::LOADING) => {
            Error::new("LOADING Redis is loading the dataset in memory")
        }
        Obstacle::Stopping if writes => Error::new("ERR The server is shutting down"),
        Obstacle::SaveFailed if needs_disk => Error::new(
            "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist \
             to disk. Writes are refused until a save works, or stop-writes-on-bgsave-error is \
             turned off. The server's log has the cause.",
        ),
        Obstacle::LogFailed(cause) if needs_disk => {
            format!("MISCONF Errors writing to the AOF file: {cause}").into()
        }
        _ => return Ok(()),
    })
}

/// In RESP2 a client could not tell a reply from a message.
#[inline]
fn check_subscriber_mode(command: &Command, client: &Client) -> Outcome {
    if !client.is_subscribed
        || client.protocol == Protocol::Resp3
        || command.is(Flags::WHILE_SUBSCRIBED)
    {
        return Ok(());
    }
    let allowed = "(P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET";
    let name = command.name;
    Err(format!("ERR Can't execute '{name}': only {allowed} are allowed in this context").into())
}

/// The server's own clients, which have no user, are never held back.
#[cold]
fn is_held_back(command: &Command, client: &Client, paused: Paused) -> bool {
    let may_write = |command: &Command| command.is(Flags::WRITE | Flags::MAY_REPLICATE);
    client.login.user.is_some() && (paused == Paused::All || runs_any(command, client, may_write))
}

#[inline]
fn queue_in_transaction(command: &'static Command, client: &Client) -> Outcome<Admission> {
    if client.transaction.is_none() || command.is(Flags::NEVER_QUEUED) {
        Ok(Admission::Call(command))
    } else if command.is(Flags::NO_MULTI) {
        Err(Error::new("ERR Command not allowed inside a transaction"))
    } else {
        Ok(Admission::Queue(command))
    }
}
