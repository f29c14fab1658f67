//! Stopping the server without losing a write that it has acknowledged.
//!
//! Writes are paused until the replicas have caught up, or `shutdown-timeout` has passed. Then
//! `persistence` makes the data safe on disk.

mod commands;

use std::time::{Duration, Instant};

use crate::client::{self, ClientId, WaitKind};
use crate::commands::Report;
use crate::config::Shutdown;
use crate::features::pause::{self, Hold};
use crate::features::replication::Drain;
use crate::features::{migration, persistence};
use crate::resp::Reply;
use crate::server::Server;

pub use commands::rows;

const FAILED: &str = "ERR Errors trying to SHUTDOWN. Check logs.";

static FOR_REPLICAS: WaitKind = WaitKind {
    answer_timeout: None,
    forget: |server, client, _| server.shutdown.askers.retain(|&asker| asker != client),
};

#[derive(Default)]
pub struct Stopping {
    pending: Option<Pending>,
    /// The clients whose SHUTDOWN waits. They get a reply only if the server carries on.
    askers: Vec<ClientId>,
}

struct Pending {
    how: Shutdown,
    drain: Drain,
    until: Instant,
}

/// A second signal does not wait any longer.
pub fn on_signal(server: &mut Server, how: Shutdown) {
    let how = with_pending(server, how);
    if server.shutdown.pending.is_some() || !start_waiting(server, how) {
        finish_later(server, how);
    }
}

/// Not on the spot, since a command may be half done and turning the loop.
pub fn finish_later(server: &mut Server, how: Shutdown) {
    server.defer(move |_, server| _ = finish(server, how));
}

/// Returns whether there is a replica to wait for.
fn start_waiting(server: &mut Server, how: Shutdown) -> bool {
    let timeout = Duration::from_secs(server.config.shutdown_timeout.into());
    // A busy script may never end, and replicas get none of its writes until it does.
    if how.is_now || timeout.is_zero() || server.scripting.is_busy() {
        return false;
    }
    if let Some(pending) = &mut server.shutdown.pending {
        pending.how = how;
        return true;
    }
    let Some(drain) = Drain::start(server) else {
        return false;
    };
    let until = Instant::now() + timeout;
    log::info!("Waiting for replicas before shutting down");
    server.shutdown.pending = Some(Pending { how, drain, until });
    pause::hold_writes(server, Hold::Shutdown);
    true
}

/// A later request that does not say whether to save keeps what the first has said.
fn with_pending(server: &Server, how: Shutdown) -> Shutdown {
    let earlier = server.shutdown.pending.as_ref().and_then(|it| it.how.saves);
    Shutdown {
        saves: how.saves.or(earlier),
        ..how
    }
}

/// Ends the wait once the replicas have caught up, or the time is over.
#[inline]
pub fn finish_if_due(server: &mut Server) {
    if let Some(pending) = &server.shutdown.pending
        && (pending.drain.is_over(server) || pending.until <= Instant::now())
    {
        finish(server, pending.how);
    }
}

/// Returns whether the server will stop.
fn finish(server: &mut Server, how: Shutdown) -> bool {
    if let Some(pending) = server.shutdown.pending.take()
        && let count @ 1.. = pending.drain.unconfirmed_count(server)
    {
        log::warn!("{count} of the replicas may lack the last writes");
    }
    migration::finish(server);
    let will_stop = persistence::try_to_stop(server, how);
    if !will_stop {
        call_off(server);
    }
    will_stop
}

fn call_off(server: &mut Server) {
    server.shutdown.pending = None;
    pause::release_writes(server, Hold::Shutdown);
    for asker in std::mem::take(&mut server.shutdown.askers) {
        let mut reply = Reply::new(server.clients[asker].protocol);
        reply.error(FAILED.as_bytes());
        client::release(server, asker, &mut reply);
    }
}

/// Its line of INFO's section on the server.
pub fn info(server: &Server, report: &mut Report) {
    if let Some(pending) = &server.shutdown.pending {
        let left = pending.until.saturating_duration_since(Instant::now());
        report.field("shutdown_in_milliseconds", left.as_millis());
    }
}
