//! INFO's section on loading, snapshots and the append-only file.

use std::time::Duration;

use super::{Loading, Purpose, snapshots};
use crate::commands::Report;
use crate::server::Server;

pub fn info(server: &Server, report: &mut Report) {
    let state = &server.persistence;
    let status = |has_failed: bool| if has_failed { "err" } else { "ok" };
    let seconds = |time: Option<Duration>| time.map_or(-1, |time| time.as_secs().cast_signed());
    let running_for = |purpose| {
        let job = state.job.as_ref().filter(|job| job.purpose == purpose);
        job.map(|job| job.started_at.elapsed())
    };
    let saving = running_for(Purpose::Save).or(running_for(Purpose::Export));
    let rewriting = running_for(Purpose::Rewrite);
    let (saves, rewrites) = (&state.saves, &state.rewrites);

    report.field("loading", u8::from(state.loading.is_some()));
    report.field(
        "rdb_changes_since_last_save",
        snapshots::unsaved_writes(server),
    );
    report.field("rdb_bgsave_in_progress", u8::from(saving.is_some()));
    report.field("rdb_last_save_time", state.saved_at / 1000);
    report.field(
        "rdb_last_bgsave_status",
        status(saves.consecutive_failures > 0),
    );
    report.field("rdb_last_bgsave_time_sec", seconds(saves.last_duration));
    report.field("rdb_current_bgsave_time_sec", seconds(saving));
    report.field("rdb_saves", saves.count);
    report.field("rdb_saves_consecutive_failures", saves.consecutive_failures);
    report.field("rdb_last_load_keys_expired", state.keys_expired_on_load);
    report.field("rdb_last_load_keys_loaded", state.keys_loaded);
    report.field("aof_enabled", u8::from(server.config.appendonly));
    report.field("aof_rewrite_in_progress", u8::from(rewriting.is_some()));
    report.field("aof_rewrite_scheduled", u8::from(rewrites.is_scheduled));
    report.field("aof_last_rewrite_time_sec", seconds(rewrites.last_duration));
    report.field("aof_current_rewrite_time_sec", seconds(rewriting));
    report.field(
        "aof_last_bgrewrite_status",
        status(rewrites.consecutive_failures > 0),
    );
    report.field("aof_rewrites", rewrites.count);
    report.field(
        "aof_rewrites_consecutive_failures",
        rewrites.consecutive_failures,
    );
    report.field("aof_last_write_status", status(state.aof_error.is_some()));
    if let Some(aof) = state.aof.as_ref().filter(|_| state.is_appending) {
        let syncing = state.syncer.as_ref().map_or(0, |(pool, _)| pool.pending());
        report.field("aof_current_size", aof.size);
        report.field("aof_base_size", aof.size_when_rewritten);
        report.field("aof_pending_rewrite", u8::from(rewrites.is_scheduled));
        report.field("aof_buffer_length", aof.unwritten_len());
        report.field("aof_pending_bio_fsync", syncing);
    }
    if let Some(loading) = &state.loading {
        progress(loading, server.now(), report);
    }
}

fn progress(loading: &Loading, now: i64, report: &mut Report) {
    let (done, seconds) = (loading.share(), (now - loading.started_at) as f64 / 1000.0);
    let seconds_left = if done > 0.0 {
        seconds / done - seconds
    } else {
        1.0
    };
    report.field("loading_start_time", loading.started_at / 1000);
    report.field("loading_total_bytes", loading.total_bytes);
    report.field("loading_loaded_bytes", loading.loaded_bytes);
    report.field("loading_loaded_perc", format_args!("{:.2}", 100.0 * done));
    report.field("loading_eta_seconds", seconds_left as u64);
}
