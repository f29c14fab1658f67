//! The requests that a replica, or a master with too few replicas, refuses.

use super::replicas;
use crate::client::{self, Class};
use crate::commands::description::Flags;
use crate::commands::table::Command;
use crate::commands::{Error, Outcome, Session};
use crate::server::Server;
use crate::throttle::warn_sparingly;

pub const MASTER_DOWN: Error =
    Error::new("MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.");

/// A reply to anything else would land in the middle of the replica's stream.
#[inline]
pub fn check_sent_by_replica(session: &mut Session<'_>, command: &Command) -> Outcome {
    if session.client().peer_class != Some(Class::Replica) || command.is(Flags::FROM_REPLICA) {
        return Ok(());
    }
    Err(close_replica(session, command))
}

#[cold]
fn close_replica(session: &mut Session<'_>, command: &Command) -> Error {
    warn_sparingly!(
        "Closing replica {}, which sent {}",
        session.id.number,
        command.name
    );
    client::kill(session.server, session.id);
    Error::new("ERR Replica can't interact with the keyspace")
}

#[inline]
pub fn check(session: &Session<'_>, command: &Command) -> Outcome {
    if session.server.replication.is_restricting {
        return check_restrictions(session, command);
    }
    Ok(())
}

#[inline(never)]
fn check_restrictions(session: &Session<'_>, command: &Command) -> Outcome {
    if session.would_run(command, |it| it.is(Flags::WRITE))
        && let Some(refusal) = refusal_to_write(session.server)
    {
        return Err(Error::new(refusal));
    }
    if refuses_stale_reads(session.server) && session.would_run(command, |it| !it.is(Flags::STALE))
    {
        return Err(MASTER_DOWN);
    }
    Ok(())
}

/// The server may have become a replica since the command was admitted.
pub fn check_read_only(server: &Server, command: &Command) -> Outcome {
    if server.replication.is_replica()
        && command.is(Flags::WRITE)
        && let Some(refusal) = refusal_to_write(server)
    {
        return Err(Error::new(refusal));
    }
    Ok(())
}

/// Why a client may not write now, as the text of an error.
#[inline]
pub fn refusal_to_write(server: &Server) -> Option<&'static str> {
    let config = &server.config;
    if server.replication.is_replica() {
        config
            .replica_read_only
            .then_some("READONLY You can't write against a read only replica.")
    } else {
        (replicas::good_replica_count(server))
            .is_some_and(|count| count < config.min_replicas_to_write)
            .then_some("NOREPLICAS Not enough good replicas to write.")
    }
}

#[inline]
pub fn refuses_stale_reads(server: &Server) -> bool {
    !server.config.replica_serve_stale_data && server.replication.is_stale()
}
