//! FAILOVER: a master and one of its replicas swap roles, and no write is lost.
//!
//! The master pauses writes until the replica has them all. Then it becomes that one's replica, and
//! its PSYNC has one more word, which promotes the other. If that is refused, it is the master again.

use std::time::{Duration, Instant};

use super::replicas::Replica;
use super::set_master;
use crate::commands::{Error, Outcome, Session, parse};
use crate::config::Master;
use crate::features::pause::{self, Hold};
use crate::hooks;
use crate::server::Server;

#[derive(Default)]
pub struct Failover {
    /// Without one, it is the first replica to catch up.
    target: Option<Master>,
    until: Option<Instant>,
    /// At that time it goes ahead, and does not give up.
    is_forced: bool,
}

pub fn failover(session: &mut Session<'_>) -> Outcome {
    let (server, words) = (&mut *session.server, session.args.from(1));
    if server.config.cluster_enabled {
        return Err(Error::new(
            "ERR FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead.",
        ));
    } else if matches!(words, [word] if word.eq_ignore_ascii_case(b"abort")) {
        if server.replication.failover.is_none() {
            return Err(Error::new("ERR No failover in progress."));
        }
        abort(server, "FAILOVER ABORT");
    } else {
        let failover = parse_options(words)?;
        check(server, &failover).map_err(Error::new)?;
        log::info!("Pausing writes for a failover");
        server.replication.failover = Some(failover);
        server.replication.wants_acknowledgements = true;
        pause::hold_writes(server, Hold::Failover);
    }
    session.reply.ok();
    Ok(())
}

fn parse_options(mut words: &[&[u8]]) -> Outcome<Failover> {
    let mut failover = Failover::default();
    while let Some(option) = words.split_off_first() {
        words = match (&*parse::keyword(option), words) {
            (b"TIMEOUT", [milliseconds, rest @ ..]) if failover.until.is_none() => {
                let milliseconds @ 1.. = parse::integer(milliseconds)? else {
                    return Err(Error::new("ERR FAILOVER timeout must be greater than 0"));
                };
                failover.until = Some(Instant::now() + Duration::from_millis(milliseconds as u64));
                rest
            }
            (b"TO", [host, port, rest @ ..]) if failover.target.is_none() => {
                // A replica that has the port 0 is never the target.
                let port = parse::integer(port)?.try_into().unwrap_or(0);
                let host = String::from_utf8_lossy(host).into();
                failover.target = Some(Master { host, port });
                rest
            }
            (b"FORCE", rest) if !failover.is_forced => {
                failover.is_forced = true;
                rest
            }
            _ => return Err(Error::SYNTAX),
        };
    }
    Ok(failover)
}

fn check(server: &Server, failover: &Failover) -> Result<(), &'static str> {
    let state = &server.replication;
    let mut candidates = state.replicas.iter().filter(|it| failover.accepts(it));
    if state.failover.is_some() {
        Err("ERR FAILOVER already in progress.")
    } else if state.is_replica() {
        Err("ERR FAILOVER is not valid when server is a replica.")
    } else if state.replicas.is_empty() {
        Err("ERR FAILOVER requires connected replicas.")
    } else if failover.is_forced && (failover.until.is_none() || failover.target.is_none()) {
        Err("ERR FAILOVER with force option requires both a timeout and target HOST and IP.")
    } else if failover.target.is_none() {
        Ok(())
    } else if candidates.clone().next().is_none() {
        Err("ERR FAILOVER target HOST and PORT is not a replica.")
    } else if !candidates.any(Replica::is_online) {
        Err("ERR FAILOVER target replica is not online.")
    } else {
        Ok(())
    }
}

impl Failover {
    fn accepts(&self, replica: &Replica) -> bool {
        let is_it =
            |it: &Master| it.port == replica.port && it.host.eq_ignore_ascii_case(&replica.host);
        replica.port != 0 && self.target.as_ref().is_none_or(is_it)
    }
}

/// Steps down once the replica has caught up.
#[inline]
pub fn advance_failover(server: &mut Server) {
    if server.replication.failover.is_some() && !server.replication.is_replica() {
        step_down_if_due(server);
    }
}

#[cold]
fn step_down_if_due(server: &mut Server) {
    hooks::propagate(server);
    let state = &server.replication;
    let Some(failover) = &state.failover else {
        return;
    };
    let has_all = |it: &&Replica| {
        let is_here = it.is_online() && !server.clients[it.client].is_closing;
        is_here && failover.accepts(it) && it.acknowledged == Some(state.offset)
    };
    let is_late = failover.until.is_some_and(|until| until <= Instant::now());
    if let Some(replica) = state.replicas.iter().find(has_all) {
        let (host, port) = (replica.host.clone(), replica.port);
        set_master(server, Some(Master { host, port }));
    } else if is_late && failover.is_forced {
        log::warn!("Failing over to a replica that has not caught up");
        set_master(server, failover.target.clone());
    } else if is_late {
        abort(server, "no replica has caught up in time");
    }
}

/// The replica has taken over. The writes that have waited are refused now.
pub fn finish(server: &mut Server) {
    server.replication.failover = None;
    pause::release_writes(server, Hold::Failover);
}

pub fn abort(server: &mut Server, why: &str) {
    log::warn!("The failover is aborted: {why}");
    if server.replication.is_replica() {
        set_master(server, None);
    }
    finish(server);
}

/// The other end: our master, whose history is `id`, asks us to take its place.
pub fn take_over(server: &mut Server, id: &[u8]) -> Outcome {
    let state = &server.replication;
    if server.config.cluster_enabled {
        return Err(Error::not_in_cluster("PSYNC FAILOVER"));
    } else if !state.is_replica() {
        return Err(Error::new("ERR PSYNC FAILOVER can't be sent to a master."));
    } else if !id.eq_ignore_ascii_case(state.id.as_bytes()) || state.failover.is_some() {
        return Err(Error::new(
            "ERR PSYNC FAILOVER replid must match my replid.",
        ));
    }
    set_master(server, None);
    Ok(())
}

/// As INFO gives it.
pub fn state_name(server: &Server) -> &'static str {
    match server.replication.failover {
        None => "no-failover",
        Some(_) if server.replication.is_replica() => "failover-in-progress",
        Some(_) => "waiting-for-sync",
    }
}
