//! INFO's section on replication, which Sentinel steers by.

use super::backlog::Backlog;
use super::link::{Ending, Link, Phase};
use super::replicas::{self, Replica, Stage};
use super::{Replication, failover};
use crate::commands::Report;
use crate::server::Server;

pub fn info(server: &Server, report: &mut Report) {
    let state = &server.replication;
    match &state.link {
        Some(link) => as_replica(server, link, report),
        None => {
            report.field("role", "master");
            if state.unapplied > 0 {
                unapplied(state, report);
            }
        }
    }
    report.field("connected_slaves", state.replicas.len());
    if let Some(count) = replicas::good_replica_count(server) {
        report.field("min_slaves_good_slaves", count);
    }
    for (index, replica) in state.replicas.iter().enumerate() {
        report.field(
            format_args!("slave{index}"),
            describe(replica, server.now()),
        );
    }
    let (previous_id, previous_end) = match &state.previous {
        Some((id, end)) => (id.clone(), i128::from(*end) + 1),
        None => ("0".repeat(state.id.len()), -1),
    };
    report.field("master_failover_state", failover::state_name(server));
    report.field("master_replid", &state.id);
    report.field("master_replid2", previous_id);
    report.field("master_repl_offset", state.offset);
    report.field("second_repl_offset", previous_end);
    let start = state.backlog.as_ref().map(Backlog::start);
    report.field("repl_backlog_active", u8::from(start.is_some()));
    report.field("repl_backlog_size", server.config.repl_backlog_size);
    report.field(
        "repl_backlog_first_byte_offset",
        start.map_or(0, |start| start + 1),
    );
    report.field(
        "repl_backlog_histlen",
        start.map_or(0, |start| state.offset - start),
    );
}

fn as_replica(server: &Server, link: &Link, report: &mut Report) {
    let config = &server.config;
    let heard_at = (link.client.filter(|_| link.is_up())).map(|it| server.clients[it].active_at);
    let is_syncing = matches!(link.phase, Phase::Downloading(_) | Phase::Loading);
    report.field("role", "slave");
    report.field("master_host", &link.master.host);
    report.field("master_port", link.master.port);
    report.field(
        "master_link_status",
        if link.is_up() { "up" } else { "down" },
    );
    report.field(
        "master_last_io_seconds_ago",
        heard_at.map_or(-1, |at| (server.now() - at) / 1000),
    );
    report.field("master_sync_in_progress", u8::from(is_syncing));
    report.field("slave_repl_offset", server.replication.offset);
    if let Phase::Downloading(download) = &link.phase {
        if let Some(Ending::After(total)) = download.ending {
            report.field("master_sync_total_bytes", total);
        }
        report.field("master_sync_read_bytes", download.received);
    }
    if !link.is_up() {
        let seconds = link
            .down_since
            .map_or(-1, |since| since.elapsed().as_secs() as i64);
        report.field("master_link_down_since_seconds", seconds);
    }
    if let Some(failure) = &link.failure {
        report.field("master_link_error", failure);
    }
    unapplied(&server.replication, report);
    // Sentinel never promotes a replica whose priority is 0.
    let has_gap = server.replication.has_gap;
    report.field(
        "slave_priority",
        if has_gap { 0 } else { config.replica_priority },
    );
    report.field("slave_read_only", u8::from(config.replica_read_only));
    report.field("replica_announced", u8::from(config.replica_announced));
}

fn unapplied(state: &Replication, report: &mut Report) {
    report.field("master_unapplied_commands", state.unapplied);
    if let Some(failure) = &state.last_unapplied {
        report.field("master_last_unapplied_command", failure);
    }
}

fn describe(replica: &Replica, now: i64) -> String {
    let state = match replica.stage {
        Stage::AwaitingFork | Stage::AwaitingSnapshot | Stage::Relayed { .. } => "wait_bgsave",
        Stage::Downloading { .. } | Stage::AwaitingAck => "send_bulk",
        Stage::Continuing | Stage::Online => "online",
    };
    let Replica { host, port, .. } = replica;
    let offset = replica.acknowledged.unwrap_or(0);
    let lag = if replica.is_online() {
        replica.lag(now)
    } else {
        0
    };
    format!("ip={host},port={port},state={state},offset={offset},lag={lag}")
}
