//! Refusing commands while the data is loading, or the disk is failing.

use crate::commands::description::Flags;
use crate::commands::table::Command;
use crate::commands::{Error, Outcome, Session};
use crate::server::Server;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Loading,
    /// The last snapshot is made, so a write would be lost.
    Stopping,
    SaveFailed,
    AofFailed(String),
}

pub fn update_obstacle(server: &mut Server) {
    let (state, config) = (&mut server.persistence, &server.config);
    let needs_saves = config.stop_writes_on_bgsave_error && !config.save.is_empty();
    state.obstacle = if state.loading.is_some() {
        Some(Obstacle::Loading)
    } else if state.is_stopping {
        Some(Obstacle::Stopping)
    } else if needs_saves && state.saves.consecutive_failures > 0 {
        Some(Obstacle::SaveFailed)
    } else {
        state.aof_error.clone().map(Obstacle::AofFailed)
    };
}

#[inline]
pub fn check(session: &Session<'_>, command: &Command) -> Outcome {
    match &session.server.persistence.obstacle {
        None => Ok(()),
        Some(obstacle) => check_obstacle(session, command, obstacle),
    }
}

/// A failing disk refuses PING too, so that health checks notice.
#[cold]
fn check_obstacle(session: &Session<'_>, command: &Command, obstacle: &Obstacle) -> Outcome {
    let writes = session.would_run(command, |it| it.is(Flags::WRITE));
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
        Obstacle::AofFailed(cause) if needs_disk => {
            format!("MISCONF Errors writing to the AOF file: {cause}").into()
        }
        _ => return Ok(()),
    })
}
