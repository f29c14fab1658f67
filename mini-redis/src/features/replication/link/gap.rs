//! A command of the master's has failed here, which leaves a gap in the data.
//!
//! A replica must have its master's data or say that it does not. So the link ends there, nothing
//! from there on is acknowledged, and only a full sync closes the gap.

use crate::config::PropagationError;
use crate::features::persistence;
use crate::server::Server;

/// After this many, conflicts are logged ever more rarely.
const CONFLICTS_LOGGED: u64 = 100;

/// The starts of the errors that come from what a key holds, and not from a command that we lack.
const CONFLICTS: &[&str] = &[
    "WRONGTYPE",
    "BUSYKEY",
    "BUSYGROUP",
    "NOGROUP",
    "ERR no such key",
    "ERR index out of range",
    "ERR value is not",
    "ERR hash value is not",
    "ERR increment or decrement would overflow",
    "ERR The ID specified in X",
    "ERR The XGROUP subcommand requires the key to exist",
];

/// Returns why the link must end. It goes on only past what a replica's own clients may have caused.
#[cold]
pub fn note_failure(server: &mut Server, name: &[u8], error: &[u8]) -> Option<String> {
    // What follows may quote the data.
    let error = String::from_utf8_lossy(&error[..error.len().min(256)]);
    let error = error.split(", with args").next().unwrap_or_default();
    let shown_name = name[..name.len().min(64)].escape_ascii();
    let failure = format!("{shown_name}: {error}").replace(char::is_control, " ");

    let is_read_only = server.config.replica_read_only;
    let must_exit = match server.config.propagation_error_behavior {
        PropagationError::Ignore => false,
        PropagationError::Panic => true,
        PropagationError::PanicOnReplicas => is_read_only,
    };
    if must_exit {
        log::error!("Exiting, by propagation-error-behavior, at the master's {failure}");
        persistence::cancel_job(server);
        std::process::exit(1);
    }

    server.stats.unexpected_error_replies += 1;
    let state = &mut server.replication;
    state.unapplied += 1;
    state.last_unapplied = Some(failure.clone());
    if !is_read_only && CONFLICTS.iter().any(|start| error.starts_with(start)) {
        if state.unapplied <= CONFLICTS_LOGGED || state.unapplied.is_power_of_two() {
            log::warn!("A command of the master's conflicts with a local write: {failure}");
        }
        return None;
    }
    state.has_gap = true;
    Some(if name.eq_ignore_ascii_case(b"select") {
        let databases = server.config.databases;
        format!("it uses a database that we lack, since `databases` is {databases}")
    } else {
        format!("we cannot apply its {failure}")
    })
}
