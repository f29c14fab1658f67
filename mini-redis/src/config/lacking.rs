//! Redis's and Valkey's directives for things that this server lacks.

use std::collections::BTreeSet;

use super::Config;

/// An ignored value is kept, to be read back and rewritten.
const LONGEST_VALUE: usize = 4096;

/// They only tune something, so the server is still what the operator asked for without them.
#[rustfmt::skip]
pub(super) const IGNORED: &[&str] = &[
    // Valkey's own.
    "active-defrag-cycle-us", "availability-zone", "cluster-announce-client-ipv4",
    "cluster-announce-client-ipv6", "cluster-announce-client-port",
    "cluster-announce-client-tls-port", "cluster-blacklist-ttl", "cluster-config-save-behavior",
    "cluster-databases", "cluster-manual-failover-timeout", "cluster-slot-migration-log-max-len",
    "commandlog-large-reply-max-len", "commandlog-large-request-max-len",
    "commandlog-reply-larger-than", "commandlog-request-larger-than",
    "dual-channel-replication-enabled", "extended-redis-compatibility", "log-format",
    "log-timestamp-format", "mptcp", "rdb-version-check",
    "rdma-bind", "rdma-completion-vector", "rdma-rx-size", "repl-mptcp",
    "slot-migration-max-failover-repl-bytes",
    // Those that `CONFIG GET *` hides, in Redis or Valkey.
    "aof-disable-auto-gc", "cluster-ping-interval", "debug-context", "enable-debug-assert",
    "io-threads-always-active", "key-load-delay", "loading-process-events-interval-bytes",
    "lua-enable-deprecated-api", "lua-enable-insecure-api", "min-io-threads-avoid-copy-reply",
    "min-string-size-avoid-copy-reply", "min-string-size-avoid-copy-reply-threaded",
    "prefetch-batch-max-size", "rdb-key-save-delay", "repl-rdb-channel", "use-exit-on-panic",
    "watchdog-period",
    // The allocator and the kernel.
    "active-defrag-cycle-max", "active-defrag-cycle-min", "active-defrag-ignore-bytes",
    "active-defrag-max-scan-fields", "active-defrag-threshold-lower",
    "active-defrag-threshold-upper", "activedefrag", "jemalloc-bg-thread",
    "oom-score-adj", "oom-score-adj-values",
    // Scheduling.
    "active-expire-effort", "activerehashing", "dynamic-hz", "lookahead",
    "io-threads-do-reads", "max-new-connections-per-cycle", "max-new-tls-connections-per-cycle",
    "maxmemory-eviction-tenacity",
    // Freeing in the background.
    "lazyfree-lazy-eviction", "lazyfree-lazy-expire", "lazyfree-lazy-server-del",
    "lazyfree-lazy-user-del", "lazyfree-lazy-user-flush",
    // Processor affinity.
    "aof-rewrite-cpulist", "aof_rewrite_cpulist", "bgsave-cpulist", "bgsave_cpulist", "bio-cpulist",
    "bio_cpulist", "server-cpulist", "server_cpulist",
    // Logs and reports.
    "always-show-logo", "crash-log-enabled", "crash-memcheck-enabled", "hide-user-data-from-log",
    "ignore-warnings", "key-memory-histograms", "latency-tracking",
    "locale-collate", "proc-title-template", "set-proc-title",
    "slowlog-entry-max-argc", "slowlog-entry-max-string-len", "syslog-facility", "syslog-ident",
    "enable-module-command",
    // Encodings.
    "array-slice-size", "array-sparse-kmax", "array-sparse-kmin",
    "list-compress-depth", "list-max-ziplist-entries", "list-max-ziplist-value",
    "stream-idmp-duration", "stream-idmp-maxsize", "vset-force-single-threaded-execution",
    // OpenSSL.
    "tls-cluster", "tls-dh-params-file", "tls-prefer-server-ciphers", "tls-session-cache-size",
    "tls-session-cache-timeout", "tls-session-caching",
    // Redis Cluster.
    "cluster-allow-pubsubshard-when-down", "cluster-allow-reads-when-down",
    "cluster-allow-replica-migration", "cluster-announce-bus-port", "cluster-announce-hostname",
    "cluster-announce-human-nodename", "cluster-announce-ip", "cluster-announce-port",
    "cluster-announce-tls-port", "cluster-compatibility-sample-ratio", "cluster-config-file",
    "cluster-link-sendbuf-limit", "cluster-migration-barrier", "cluster-node-timeout",
    "cluster-port", "cluster-preferred-endpoint-type", "cluster-replica-no-failover",
    "cluster-replica-validity-factor", "cluster-require-full-coverage", "cluster-slave-no-failover",
    "cluster-slave-validity-factor", "cluster-slot-migration-handoff-max-lag-bytes",
    "cluster-slot-migration-write-pause-timeout", "cluster-slot-stats-enabled",
    // Snapshots and the append-only file.
    "rdb-del-sync-files", "rdb-save-incremental-fsync", "rdbchecksum", "sanitize-dump-payload",
    "aof-load-corrupt-tail-max-size", "aof-rewrite-incremental-fsync", "aof-timestamp-enabled",
    "aof-use-rdb-preamble",
    // Scripts.
    "lua-replicate-commands",
    // Replication.
    "bind-source-addr", "repl-disable-tcp-nodelay", "repl-diskless-load", "repl-diskless-sync",
    "repl-diskless-sync-delay", "repl-diskless-sync-max-replicas", "replica-full-sync-buffer-limit",
    "replica-ignore-disk-write-errors", "replica-lazy-flush", "slave-lazy-flush",
];

/// They promise something. Each has the one value that promises nothing more than the server
/// does (an empty one is accepted too), and what to tell an operator who gives another.
#[rustfmt::skip]
pub(super) const REFUSED: &[(&str, &str, &str)] = &[
    ("cluster-enabled", "no", "Redis Cluster is not supported"),
    ("hash-seed", "", "the order of keys is always random"),
    ("import-mode", "no", "keys always expire and are evicted"),
    ("loadmodule", "", "modules are not supported"),
    ("maxmemory-clients", "0", "evicting clients is not supported; client-output-buffer-limit and client-query-buffer-limit bound each one"),
    ("rename-command", "", "renaming is not supported; deny the command with an ACL rule, by adding one such as `-flushall` to the end of each user's rules"),
    ("replica-ignore-maxmemory", "yes", "a replica evicts only what its master does"),
    ("slave-ignore-maxmemory", "yes", "a replica evicts only what its master does"),
    ("socket-mark-id", "0", "marking sockets is not supported"),
    ("syslog-enabled", "no", "syslog is not supported; use logfile or standard output"),
    ("tls-auth-clients-user", "off", "taking the user from a certificate is not supported"),
    ("tls-auto-reload-interval", "0", "certificates are read again only by CONFIG SET tls-cert-file"),
    ("tls-ciphers", "", "choosing ciphers is not supported; all on offer are AEAD with forward secrecy"),
    ("tls-ciphersuites", "", "choosing ciphers is not supported; all on offer are AEAD with forward secrecy"),
    ("tls-client-key-file-pass", "", "encrypted keys are not supported"),
    ("tls-key-file-pass", "", "encrypted keys are not supported"),
    ("tls-protocols", "TLSv1.2 TLSv1.3", "these two versions are always on, and no others"),
    ("unixsocketgroup", "", "choosing the socket's group is not supported; put it in a setgid folder of that group"),
    ("rdma-port", "0", "RDMA is not supported"),
];

#[derive(Clone, Copy)]
pub enum Lacking {
    Ignored(&'static str),
    Refused {
        name: &'static str,
        /// The value that is accepted, since it asks for nothing.
        off: &'static str,
        reason: &'static str,
    },
}

impl Lacking {
    pub fn all() -> impl Iterator<Item = Self> {
        let refused =
            (REFUSED.iter()).map(|&(name, off, reason)| Self::Refused { name, off, reason });
        IGNORED.iter().copied().map(Self::Ignored).chain(refused)
    }

    pub fn find(name: &[u8]) -> Option<Self> {
        Self::all().find(|lacking| lacking.name().as_bytes().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ignored(name) | Self::Refused { name, .. } => name,
        }
    }

    /// Whether each of its lines counts, and not just the last.
    pub(super) fn adds_up(self) -> bool {
        matches!(self.name(), "loadmodule" | "rename-command")
    }

    /// Fails, with the reason, if the server cannot go on with this value.
    pub fn set(self, config: &mut Config, value: &[u8]) -> Result<(), String> {
        let value = String::from_utf8_lossy(value);
        self.check(value.as_bytes())?;
        if let Self::Ignored(name) = self {
            config.source.ignored.insert(name, value.into());
        }
        Ok(())
    }

    fn check(self, value: &[u8]) -> Result<(), String> {
        match self {
            Self::Refused { off, reason, .. }
                if !value.is_empty() && meaning(value) != meaning(off.as_bytes()) =>
            {
                Err(reason.into())
            }
            _ if value.len() > LONGEST_VALUE => Err("the value is longer than 4 KiB".into()),
            _ => Ok(()),
        }
    }
}

/// A value's words, in any order and case, with zero of any unit as `0`.
fn meaning(value: &[u8]) -> BTreeSet<Vec<u8>> {
    let words = value.split(|&byte| byte == b' ');
    let plain = |word: &[u8]| match &word.to_ascii_lowercase()[..] {
        b"0%" | b"0b" | b"0k" | b"0kb" | b"0m" | b"0mb" | b"0g" | b"0gb" => b"0".to_vec(),
        word => word.to_vec(),
    };
    words.map(plain).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::config::{DIRECTIVES, Directive};

    #[test]
    fn the_harmless_value_may_be_spelled_in_any_way() {
        let accepts = |name: &str, value: &str| {
            let lacking = Lacking::find(name.as_bytes()).unwrap();
            lacking.check(value.as_bytes()).is_ok()
        };
        assert!(accepts("tls-protocols", "tlsv1.3 TLSv1.2"));
        assert!(!accepts("tls-protocols", "TLSv1.3"));
        assert!(accepts("maxmemory-clients", "0%") && accepts("maxmemory-clients", "0GB"));
        assert!(!accepts("maxmemory-clients", "10%"));
    }

    #[test]
    fn no_name_has_two_meanings() {
        let mut seen = HashSet::new();
        let declared = DIRECTIVES.iter().flat_map(Directive::names);
        for name in declared.chain(Lacking::all().map(Lacking::name)) {
            assert!(seen.insert(name), "{name} is listed twice");
        }
    }
}
