//! Redis's and Valkey's directives that have no effect here.

/// They only tune something, so the server is still what the operator asked for without them. Each
/// has what CONFIG GET gives until it is set.
#[rustfmt::skip]
pub(super) const IGNORED: &[(&str, &str)] = &[
    // Valkey's own.
    ("availability-zone", ""),
    ("cluster-announce-client-ipv4", ""), ("cluster-announce-client-ipv6", ""),
    ("cluster-announce-client-port", "0"), ("cluster-announce-client-tls-port", "0"),
    ("cluster-blacklist-ttl", "60"), ("cluster-config-save-behavior", "sync"),
    ("cluster-databases", "1"), ("cluster-manual-failover-timeout", "5000"),
    ("cluster-slot-migration-log-max-len", "1000"), ("commandlog-large-reply-max-len", "128"),
    ("commandlog-large-request-max-len", "128"), ("commandlog-reply-larger-than", "1048576"),
    ("commandlog-request-larger-than", "1048576"), ("dual-channel-replication-enabled", "no"),
    ("extended-redis-compatibility", "no"), ("log-format", "legacy"),
    ("log-timestamp-format", "legacy"), ("mptcp", "no"), ("rdb-version-check", "strict"),
    ("rdma-bind", ""), ("rdma-completion-vector", "-1"), ("rdma-rx-size", "1048576"),
    ("repl-mptcp", "no"), ("slot-migration-max-failover-repl-bytes", "0"),
    // Those that `CONFIG GET *` hides, in Redis or Valkey.
    ("aof-disable-auto-gc", "no"), ("cluster-ping-interval", "0"), ("debug-context", ""),
    ("enable-debug-assert", "no"), ("io-threads-always-active", "no"), ("key-load-delay", "0"),
    ("loading-process-events-interval-bytes", "524288"), ("lua-enable-deprecated-api", "no"),
    ("lua-enable-insecure-api", "no"), ("min-io-threads-avoid-copy-reply", "7"),
    ("min-string-size-avoid-copy-reply", "16384"),
    ("min-string-size-avoid-copy-reply-threaded", "65536"), ("prefetch-batch-max-size", "16"),
    ("rdb-key-save-delay", "0"), ("repl-rdb-channel", "yes"), ("use-exit-on-panic", "no"),
    ("watchdog-period", "0"),
    // The allocator.
    ("jemalloc-bg-thread", "no"),
    // Scheduling.
    ("active-expire-effort", "1"), ("activerehashing", "yes"), ("dynamic-hz", "yes"),
    ("lookahead", "16"), ("io-threads-do-reads", "yes"), ("max-new-connections-per-cycle", "10"),
    ("max-new-tls-connections-per-cycle", "1"), ("maxmemory-eviction-tenacity", "10"),
    // Processor affinity.
    ("aof-rewrite-cpulist", ""), ("aof_rewrite_cpulist", ""), ("bgsave-cpulist", ""),
    ("bgsave_cpulist", ""), ("bio-cpulist", ""), ("bio_cpulist", ""), ("server-cpulist", ""),
    ("server_cpulist", ""),
    // Logs and reports.
    ("always-show-logo", "no"), ("crash-log-enabled", "yes"), ("crash-memcheck-enabled", "yes"),
    ("hide-user-data-from-log", "no"), ("ignore-warnings", ""), ("key-memory-histograms", "no"),
    ("locale-collate", ""), ("proc-title-template", "{title} {listen-addr} {server-mode}"),
    ("set-proc-title", "yes"), ("slowlog-entry-max-argc", "32"),
    ("slowlog-entry-max-string-len", "128"),
    // Encodings.
    ("array-slice-size", "4096"), ("array-sparse-kmax", "10"), ("array-sparse-kmin", "5"),
    ("list-compress-depth", "0"), ("list-max-ziplist-entries", "512"),
    ("list-max-ziplist-value", "64"), ("stream-idmp-duration", "100"),
    ("stream-idmp-maxsize", "100"), ("vset-force-single-threaded-execution", "no"),
    // OpenSSL.
    ("tls-dh-params-file", ""), ("tls-prefer-server-ciphers", "no"),
    ("tls-session-cache-size", "20480"), ("tls-session-cache-timeout", "300"),
    ("tls-session-caching", "yes"),
    // Redis Cluster.
    ("cluster-compatibility-sample-ratio", "0"),
    ("cluster-slot-migration-handoff-max-lag-bytes", "1048576"),
    ("cluster-slot-migration-write-pause-timeout", "10000"),
    // Snapshots and the append-only file.
    ("rdb-del-sync-files", "no"), ("rdb-save-incremental-fsync", "yes"), ("rdbchecksum", "yes"),
    ("sanitize-dump-payload", "no"), ("aof-load-corrupt-tail-max-size", "0"),
    ("aof-rewrite-incremental-fsync", "yes"), ("aof-use-rdb-preamble", "yes"),
    // Scripts.
    ("lua-replicate-commands", "yes"),
    // Replication.
    ("bind-source-addr", ""), ("repl-disable-tcp-nodelay", "no"),
    ("repl-diskless-load", "disabled"), ("repl-diskless-sync-delay", "0"),
    ("repl-diskless-sync-max-replicas", "0"), ("replica-full-sync-buffer-limit", "0"),
    ("replica-ignore-disk-write-errors", "no"),
];
