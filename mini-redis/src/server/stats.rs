//! Counters for INFO. CONFIG RESETSTAT starts them again.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::Server;
use super::histogram::Histogram;
use crate::commands::description::CommandId;

/// A script can invent error codes without end.
const MOST_ERROR_CODES: usize = 128;
const LONGEST_ERROR_CODE: usize = 32;
/// Rates are averaged over this many samples, at least this far apart.
const SAMPLES: usize = 16;
const SAMPLE_EVERY: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Stats {
    pub connections_received: u64,
    pub connections_rejected: u64,
    pub input_limit_disconnections: u64,
    pub output_limit_disconnections: u64,
    /// By the reason: authentication, a command, a key, a channel.
    pub acl_denials: [u64; 4],
    pub commands_processed: u64,
    /// Time in commands, counting those that others ran only once.
    pub command_nanos: u64,
    pub full_syncs: u64,
    pub partial_syncs: u64,
    pub partial_syncs_refused: u64,
    pub forks: u64,
    pub latest_fork: Duration,
    /// Time in sweeps for expired keys, and how many of them ran out of it.
    pub expiry_time: Duration,
    pub expiry_overruns: u64,
    pub error_replies: u64,
    pub errors: BTreeMap<String, u64>,
    /// A copy of the loop's own, as of its last wake-up. `None` makes the loop start afresh.
    pub event_loop: Option<ae::Stats>,
    /// By id, for those that have been used.
    commands: Vec<Option<Box<CommandStats>>>,
    /// The bytes read and written before the last reset.
    earlier_bytes: (u64, u64),
    samples: VecDeque<(Instant, Totals)>,
}

#[derive(Default)]
#[repr(C)]
pub struct CommandStats {
    pub calls: u64,
    pub nanos: u64,
    /// Refused by the gate.
    pub rejected: u64,
    /// Called, and answered with an error.
    pub failed: u64,
    pub durations: Histogram,
}

/// The counters that also have a rate.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub commands: u64,
    pub bytes_read: u64,
    pub bytes_written: u64,
    pub cycles: u64,
    pub empty_cycles: u64,
    pub busy_micros: u64,
}

impl Stats {
    #[inline]
    pub fn command(&mut self, id: CommandId) -> &mut CommandStats {
        let index = usize::from(id.0);
        if index >= self.commands.len() {
            self.commands.resize_with(index + 1, || None);
        }
        self.commands[index].get_or_insert_default()
    }

    pub fn commands(&self) -> impl Iterator<Item = (CommandId, &CommandStats)> {
        let ids = (0..).map(CommandId).zip(&self.commands);
        ids.filter_map(|(id, stats)| Some((id, stats.as_deref()?)))
    }

    /// Counts an error reply under its first word, or as ERR if that is not a plain code.
    pub fn count_error(&mut self, text: &[u8]) {
        self.error_replies += 1;
        let word = text.split(|&byte| byte == b' ').next().unwrap_or_default();
        let is_code = (1..=LONGEST_ERROR_CODE).contains(&word.len())
            && word
                .iter()
                .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let code = str::from_utf8(word)
            .ok()
            .filter(|_| is_code)
            .unwrap_or("ERR");
        if let Some(count) = self.errors.get_mut(code) {
            *count += 1;
        } else if self.errors.len() < MOST_ERROR_CODES {
            self.errors.insert(code.to_owned(), 1);
        }
    }

    /// Each total's growth in a second, lately.
    pub fn rates(&self) -> Totals {
        let Some(((since, old), (until, new))) = self.samples.front().zip(self.samples.back())
        else {
            return Totals::default();
        };
        let seconds = (*until - *since).max(SAMPLE_EVERY).as_secs_f64();
        let rate = |of: fn(&Totals) -> u64| ((of(new) - of(old)) as f64 / seconds) as u64;
        Totals {
            commands: rate(|totals| totals.commands),
            bytes_read: rate(|totals| totals.bytes_read),
            bytes_written: rate(|totals| totals.bytes_written),
            cycles: rate(|totals| totals.cycles),
            empty_cycles: rate(|totals| totals.empty_cycles),
            busy_micros: rate(|totals| totals.busy_micros),
        }
    }
}

impl Server {
    pub fn totals(&self) -> Totals {
        let event_loop = self.stats.event_loop.clone().unwrap_or_default();
        Totals {
            commands: self.stats.commands_processed,
            bytes_read: self.connections.traffic().0 - self.stats.earlier_bytes.0,
            bytes_written: self.connections.traffic().1 - self.stats.earlier_bytes.1,
            cycles: event_loop.iterations,
            empty_cycles: event_loop.empty_wakeups,
            busy_micros: (event_loop.in_hooks + event_loop.in_callbacks).as_micros() as u64,
        }
    }

    pub fn sample_rates(&mut self) {
        let (now, totals) = (Instant::now(), self.totals());
        let samples = &mut self.stats.samples;
        if samples
            .back()
            .is_none_or(|(last, _)| now - *last >= SAMPLE_EVERY)
        {
            samples.drain(..samples.len().saturating_sub(SAMPLES));
            samples.push_back((now, totals));
        }
    }

    pub fn reset_stats(&mut self) {
        self.keyspace.stats = Default::default();
        self.stats = Stats {
            earlier_bytes: self.connections.traffic(),
            ..Stats::default()
        };
    }
}
