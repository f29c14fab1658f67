//! Telling Linux which process to kill first when the machine runs out of memory.

use std::fmt::Display;
use std::fs;

use anyhow::{Context, Result};

use crate::config::OomScoring;
use crate::server::Server;

/// Indexes into `oom-score-adj-values`.
const MASTER: usize = 0;
const REPLICA: usize = 1;
const CHILD: usize = 2;

/// Gives the server the score for its role, or with `oom-score-adj no` the one that it had.
pub fn adjust_oom_score(server: &mut Server) -> Result<()> {
    if server.config.oom_score_adj == OomScoring::Off && server.memory.first_oom_score.is_none() {
        return Ok(());
    }
    let is_replica = server.replication.is_replica();
    write_score(server, "self", if is_replica { REPLICA } else { MASTER })
}

/// The same, where there is nobody to tell of a failure.
pub fn keep_oom_score(server: &mut Server) {
    if let Err(error) = adjust_oom_score(server) {
        log::warn!("{error:#}");
    }
}

pub fn score_child(server: &mut Server, pid: i32) {
    if server.config.oom_score_adj != OomScoring::Off
        && let Err(error) = write_score(server, pid, CHILD)
    {
        // It may have ended already.
        log::debug!("{error:#}");
    }
}

fn write_score(server: &mut Server, process: impl Display, role: usize) -> Result<()> {
    let first = match server.memory.first_oom_score {
        Some(first) => first,
        None => {
            let text = fs::read_to_string("/proc/self/oom_score_adj");
            text.context("Failed to read oom_score_adj")?
                .trim()
                .parse()?
        }
    };
    server.memory.first_oom_score = Some(first);
    let value = server.config.oom_score_adj_values[role];
    let score = match server.config.oom_score_adj {
        OomScoring::Off => first,
        OomScoring::Relative => first + value,
        OomScoring::Absolute => value,
    };
    let path = format!("/proc/{process}/oom_score_adj");
    fs::write(path, score.clamp(-1000, 1000).to_string()).context("Failed to set oom_score_adj")
}
