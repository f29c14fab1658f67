//! Counters for INFO. CONFIG RESETSTAT starts them again.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use ae::net;
use arrayvec::ArrayString;

use super::Server;
use super::histogram::Histogram;
use crate::commands::description::CommandId;

/// A script can invent error codes without end.
const MOST_ERROR_CODES: usize = 128;
const LONGEST_ERROR_CODE: usize = 30;
/// Rates are averaged over this many samples, at least this far apart.
const SAMPLES: usize = 16;
const SAMPLE_EVERY: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Stats {
    /// `latency-tracking`.
    pub keeps_durations: bool,
    pub connections_received: u64,
    pub connections_rejected: u64,
    pub input_limit_disconnections: u64,
    pub output_limit_disconnections: u64,
    /// By the reason: authentication, a command, a key, a channel. As in Redis, they are never reset.
    pub acl_denials: [u64; 4],
    pub commands_processed: u64,
    /// Time in commands, counting those that others ran only once.
    pub command_nanos: u64,
    pub full_syncs: u64,
    pub partial_syncs: u64,
    pub partial_syncs_refused: u64,
    pub bytes_to_replicas: u64,
    pub lazily_freed: u64,
    pub evicted_clients: u64,
    /// The blocks that `activedefrag` has moved, those that it has left, and its time.
    pub defrag_hits: u64,
    pub defrag_misses: u64,
    pub defrag_time: Duration,
    /// Time over `maxmemory`, up to when it last came back under.
    pub time_over_limit: Duration,
    pub forks: u64,
    pub latest_fork: Duration,
    /// Time in sweeps for expired keys, and how many of them ran out of it.
    pub expiry_time: Duration,
    pub expiry_overruns: u64,
    /// The master's commands that have failed here.
    pub unexpected_error_replies: u64,
    pub error_replies: u64,
    pub errors: BTreeMap<String, u64>,
    /// A copy of the loop's own, as of its last wake-up. `None` makes the loop start afresh.
    pub event_loop: Option<ae::Stats>,
    /// By id, for those that have been used.
    commands: Vec<Option<Box<CommandStats>>>,
    /// The traffic before the last reset.
    earlier_traffic: Traffic,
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
    pub bytes_from_master: u64,
    pub bytes_to_replicas: u64,
    pub cycles: u64,
    pub empty_cycles: u64,
    pub busy_micros: u64,
}

/// What the connections of all threads have moved.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub bytes_read: u64,
    pub bytes_written: u64,
    pub bytes_from_master: u64,
    pub reads: u64,
    pub writes: u64,
    pub reads_on_io_threads: u64,
    pub writes_on_io_threads: u64,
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

    /// Counts a command that has run, whatever it answered.
    #[inline]
    pub fn count_call(&mut self, id: CommandId, nanos: u64) {
        self.commands_processed += 1;
        let keeps_durations = self.keeps_durations;
        let stats = self.command(id);
        stats.calls += 1;
        stats.nanos += nanos;
        if keeps_durations {
            stats.durations.add(nanos);
        }
    }

    /// Counts the error that a command has answered with.
    pub fn count_failure(&mut self, id: CommandId, error: &[u8]) {
        self.command(id).failed += 1;
        self.count_error(error);
    }

    /// Counts an error reply under its code: a short word that more text follows, or else ERR.
    pub fn count_error(&mut self, text: &[u8]) {
        self.error_replies += 1;
        let mut start = text.iter().take(LONGEST_ERROR_CODE + 1);
        let end = start.position(|&byte| byte == b' ');
        // A script chooses its own codes, and each must stay the name of one field of INFO.
        let fit_for_info = |&byte: &u8| match byte {
            b'!'..=b'~' if !b"#:".contains(&byte) => char::from(byte),
            _ => '_',
        };
        let word = end.map_or(&b"ERR"[..], |end| &text[..end]);
        let mut code = ArrayString::<LONGEST_ERROR_CODE>::new();
        word.iter().for_each(|byte| code.push(fit_for_info(byte)));
        if let Some(count) = self.errors.get_mut(&*code) {
            *count += 1;
        } else if self.errors.len() < MOST_ERROR_CODES {
            self.errors.insert(code.to_string(), 1);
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
            bytes_from_master: rate(|totals| totals.bytes_from_master),
            bytes_to_replicas: rate(|totals| totals.bytes_to_replicas),
            cycles: rate(|totals| totals.cycles),
            empty_cycles: rate(|totals| totals.empty_cycles),
            busy_micros: rate(|totals| totals.busy_micros),
        }
    }
}

impl Server {
    /// Since the last reset.
    pub fn traffic(&self) -> Traffic {
        self.traffic_since(self.stats.earlier_traffic)
    }

    fn traffic_since(&self, earlier: Traffic) -> Traffic {
        let (connections, link) = (&self.connections, self.connections.outgoing.traffic());
        let threads = Vec::from_iter(connections.delegated.traffic());
        let all = [&[connections.main.traffic(), link], &threads[..]].concat();
        let sum = |tables: &[net::Traffic], of: fn(&net::Traffic) -> u64| {
            tables.iter().map(of).sum::<u64>()
        };
        Traffic {
            bytes_read: sum(&all, |it| it.bytes_read) - earlier.bytes_read,
            bytes_written: sum(&all, |it| it.bytes_written) - earlier.bytes_written,
            bytes_from_master: link.bytes_read - earlier.bytes_from_master,
            reads: sum(&all, |it| it.reads) - earlier.reads,
            writes: sum(&all, |it| it.writes) - earlier.writes,
            reads_on_io_threads: sum(&threads, |it| it.reads) - earlier.reads_on_io_threads,
            writes_on_io_threads: sum(&threads, |it| it.writes) - earlier.writes_on_io_threads,
        }
    }

    pub fn totals(&self) -> Totals {
        let event_loop = self.stats.event_loop.clone().unwrap_or_default();
        let traffic = self.traffic();
        Totals {
            commands: self.stats.commands_processed,
            bytes_read: traffic.bytes_read,
            bytes_written: traffic.bytes_written,
            bytes_from_master: traffic.bytes_from_master,
            bytes_to_replicas: self.stats.bytes_to_replicas,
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
            keeps_durations: self.stats.keeps_durations,
            acl_denials: self.stats.acl_denials,
            earlier_traffic: self.traffic_since(Traffic::default()),
            ..Stats::default()
        };
    }
}
