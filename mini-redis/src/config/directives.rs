//! Every directive, declared once: its description, field, name, syntax, default and options.
//!
//! The options are the `const` methods of [`Directive`]. A change that takes more than storing the
//! value is applied by `Server::apply_config`, or by `boot/reconfigure.rs` if it can fail.

use std::path::PathBuf;

use ae::BackendKind;

use super::access::{OutputLimits, PerClass, Rename, Renames, UserLines, Users};
use super::bind::{Addresses, BindAddress};
use super::choices::{
    ClientCertificate, FACILITIES, LOG_LEVELS, Permission, Policy, PropagationError, Supervisor,
};
use super::cluster::{Announced, EndpointType, Metrics, SlotMetrics};
use super::directive::{Directive, directives};
use super::durability::{FileName, Fsync, SavePoint, SavePoints, Shutdown, ShutdownOptions};
use super::oom_score::{OomScores, OomScoring};
use super::replication::{Host, HostAndPort, Master};
use super::value::{
    Backend, BytesOrPercent, Folder, Integer, Memory, Mode, OneOf, Path, RaisedTo, Share, Syntax,
    Text, YesNo,
};

const ANY: i64 = i64::MAX;
const INT: i64 = i32::MAX as i64;

directives! {
    /// The TCP port. 0 turns TCP off.
    port: u16 = "port", Integer(0, 65_535), "6379";
    /// The addresses or host names to listen on. `*` and `::*` are all of them; a leading `-` makes one optional.
    bind: Vec<BindAddress> = "bind", Addresses, "127.0.0.1 -::1", words;
    /// The path of a Unix socket to listen on.
    unixsocket: Option<PathBuf> = "unixsocket", Path, "", at_start;
    /// The Unix socket's permissions, in octal. 0 leaves them to the umask.
    unixsocketperm: u32 = "unixsocketperm", Mode, "0", at_start;
    /// The name of the group that the Unix socket is given to.
    unixsocketgroup: String = "unixsocketgroup", Text, "", at_start;
    /// The port for TLS. 0 turns TLS off.
    tls_port: u16 = "tls-port", Integer(0, 65_535), "0";
    /// The server's certificate, followed by any intermediates, in PEM.
    tls_cert_file: Option<PathBuf> = "tls-cert-file", Path, "", reloadable;
    /// The certificate's private key, in PEM, with no passphrase.
    tls_key_file: Option<PathBuf> = "tls-key-file", Path, "", reloadable;
    /// The authorities that vouch for clients, in PEM.
    tls_ca_cert_file: Option<PathBuf> = "tls-ca-cert-file", Path, "", reloadable;
    /// A folder of more authorities, prepared with `openssl rehash`.
    tls_ca_cert_dir: Option<PathBuf> = "tls-ca-cert-dir", Path, "", reloadable;
    /// Whether a TLS client must show a certificate: `yes`, `no` or `optional`.
    tls_auth_clients: ClientCertificate = "tls-auth-clients", OneOf(ClientCertificate::NAMES), "yes";
    /// Whether a replica reaches its master over TLS. The authorities above must vouch for the master's name.
    tls_replication: bool = "tls-replication", YesNo, "no";
    /// Whether the cluster's bus and MIGRATE use TLS. Each end must have a certificate from the authorities above.
    tls_cluster: bool = "tls-cluster", YesNo, "no";
    /// The certificate that is shown to a master or another node. Empty is `tls-cert-file`.
    tls_client_cert_file: Option<PathBuf> = "tls-client-cert-file", Path, "", reloadable;
    /// That certificate's private key.
    tls_client_key_file: Option<PathBuf> = "tls-client-key-file", Path, "", reloadable;
    /// The versions of TLS to allow, of `TLSv1.2` and `TLSv1.3`. Empty is both.
    tls_protocols: String = "tls-protocols", Text, "";
    /// The cipher suites for TLS 1.2, as a cipher list of OpenSSL's. Empty is all.
    tls_ciphers: String = "tls-ciphers", Text, "";
    /// The cipher suites for TLS 1.3, with colons between them. Empty is all.
    tls_ciphersuites: String = "tls-ciphersuites", Text, "";
    /// Whether to refuse clients from other machines while there is no password.
    protected_mode: bool = "protected-mode", YesNo, "yes";
    /// The default user's password. Empty is none.
    requirepass: String = "requirepass", Text, "", secret;
    /// A user's name and ACL rules. Give one line for each user.
    users: UserLines = "user", Users, "", words, secret, file_only;
    /// A file of `user` lines, for ACL LOAD and ACL SAVE. It rules out `user` lines here.
    aclfile: Option<PathBuf> = "aclfile", Path, "", at_start;
    /// Whether a new user starts with `allchannels`, or with `resetchannels`, which is none.
    acl_pubsub_default: bool = "acl-pubsub-default", OneOf(&[("allchannels", true), ("resetchannels", false)]), "resetchannels";
    /// How many entries ACL LOG keeps.
    acllog_max_len: usize = "acllog-max-len", Integer(0, ANY), "128";
    /// A command and its new name, or `""` to take it away from clients. Give one line for each.
    renames: Vec<Rename> = "rename-command", Renames, "", words, secret, file_only;
    /// How many connections the kernel keeps waiting to be accepted.
    tcp_backlog: u32 = "tcp-backlog", Integer(0, INT), "511", at_start;
    /// Seconds of silence after which the kernel probes a client. 0 turns probing off.
    tcp_keepalive: u64 = "tcp-keepalive", Integer(0, INT), "300";
    /// Seconds of silence after which a client is closed. 0 is never.
    timeout: i64 = "timeout", Integer(0, INT), "0";
    /// The most clients at once. It is lowered to fit the limit on open files.
    maxclients: usize = "maxclients", Integer(1, u32::MAX as i64), "10000";
    /// The working directory, from which relative paths start.
    dir: PathBuf = "dir", Folder, ".", protected;
    /// Pairs of seconds and writes. A snapshot is saved when both of a pair have gone by. Empty is never.
    save: Vec<SavePoint> = "save", SavePoints, "3600 1 300 100 60 10000", words;
    /// The snapshot's name, in `dir`.
    dbfilename: String = "dbfilename", FileName, "dump.rdb", protected;
    /// Whether to compress values in snapshots and in DUMP.
    rdbcompression: bool = "rdbcompression", YesNo, "yes";
    /// Whether to refuse writes while there are save points and saving fails.
    stop_writes_on_bgsave_error: bool = "stop-writes-on-bgsave-error", YesNo, "yes";
    /// Whether to keep an append-only file, and load that at the start.
    appendonly: bool = "appendonly", YesNo, "no";
    /// When to sync the append-only file: `always` before replying, `everysec`, or `no`.
    appendfsync: Fsync = "appendfsync", OneOf(Fsync::NAMES), "everysec";
    /// The append-only file's folder, in `dir`.
    appenddirname: String = "appenddirname", FileName, "appendonlydir", at_start;
    /// What the names in that folder start with.
    appendfilename: String = "appendfilename", FileName, "appendonly.aof", at_start;
    /// Whether `everysec` stops syncing while a child is saving or rewriting.
    no_appendfsync_on_rewrite: bool = "no-appendfsync-on-rewrite", YesNo, "no";
    /// By how many percent the append-only file grows before it is rewritten. 0 is never.
    auto_aof_rewrite_percentage: u32 = "auto-aof-rewrite-percentage", Integer(0, INT), "100";
    /// The size up to which growth does not get it rewritten.
    auto_aof_rewrite_min_size: usize = "auto-aof-rewrite-min-size", Memory(0, ANY), "64mb";
    /// Whether to trim an unfinished write from its end, rather than refuse to start.
    aof_load_truncated: bool = "aof-load-truncated", YesNo, "yes";
    /// Whether to note the time in the append-only file, once in each second that has writes.
    aof_timestamp_enabled: bool = "aof-timestamp-enabled", YesNo, "no";
    /// The options of SHUTDOWN that SIGTERM stands for: `default`, or some of `save`, `nosave`, `now` and `force`.
    shutdown_on_sigterm: Shutdown = "shutdown-on-sigterm", ShutdownOptions, "default", words;
    /// The same for SIGINT.
    shutdown_on_sigint: Shutdown = "shutdown-on-sigint", ShutdownOptions, "default", words;
    /// Seconds that a shutdown waits for replicas to catch up. 0 is not at all.
    shutdown_timeout: u32 = "shutdown-timeout", Integer(0, INT), "10";
    /// The host and port of the master to follow, or `no one`. REPLICAOF changes it.
    replicaof: Option<Master> = "replicaof", HostAndPort, "", words, at_start, aliases(&["slaveof"]);
    /// The password that a replica gives its master.
    masterauth: String = "masterauth", Text, "", secret, aliases(&["primaryauth"]);
    /// The user that it is the password of. Empty is the default user.
    masteruser: String = "masteruser", Text, "", secret, aliases(&["primaryuser"]);
    /// Whether a replica refuses its clients' writes.
    replica_read_only: bool = "replica-read-only", YesNo, "yes", aliases(&["slave-read-only"]);
    /// Whether a replica answers from its data while its link is down.
    replica_serve_stale_data: bool = "replica-serve-stale-data", YesNo, "yes", aliases(&["slave-serve-stale-data"]);
    /// What a replica does about a command of its master's that fails. With `ignore` it takes a full sync. With `panic` it exits, and with `panic-on-replicas` it does so if it is read-only.
    propagation_error_behavior: PropagationError = "propagation-error-behavior", OneOf(PropagationError::NAMES), "ignore";
    /// Sentinel promotes the replica with the lowest number, and never one with 0.
    replica_priority: u32 = "replica-priority", Integer(0, INT), "100", aliases(&["slave-priority"]);
    /// Whether Sentinel lists this replica to its clients.
    replica_announced: bool = "replica-announced", YesNo, "yes";
    /// The address that a replica tells its master it has. Empty is the one it connects from.
    replica_announce_ip: String = "replica-announce-ip", Host, "", aliases(&["slave-announce-ip"]);
    /// The port that it tells its master it has. 0 is the one it listens on.
    replica_announce_port: u16 = "replica-announce-port", Integer(0, 65_535), "0", aliases(&["slave-announce-port"]);
    /// Whether a full sync goes straight to the replicas, and not through a file in `dir`.
    repl_diskless_sync: bool = "repl-diskless-sync", YesNo, "yes";
    /// How much of the recent stream is kept, so that a replica that comes back needs no snapshot. It is raised to 16 KiB.
    repl_backlog_size: usize = "repl-backlog-size", RaisedTo(Memory(1, ANY), 16 << 10), "1mb";
    /// Seconds without replicas after which a master frees the backlog. 0 is never.
    repl_backlog_ttl: u32 = "repl-backlog-ttl", Integer(0, INT), "3600";
    /// Seconds between a master's pings to its replicas.
    repl_ping_replica_period: u32 = "repl-ping-replica-period", Integer(1, INT), "10", aliases(&["repl-ping-slave-period"]);
    /// Seconds of silence after which either end closes a link. Keep it above the period of pings.
    repl_timeout: i64 = "repl-timeout", Integer(1, INT), "60";
    /// A master refuses writes while fewer of its replicas than this are keeping up.
    min_replicas_to_write: usize = "min-replicas-to-write", Integer(0, INT), "0", aliases(&["min-slaves-to-write"]);
    /// The seconds within which a replica must have acknowledged to count for that. 0 turns the rule off.
    min_replicas_max_lag: i64 = "min-replicas-max-lag", Integer(0, INT), "10", aliases(&["min-slaves-max-lag"]);
    /// Whether this server is a node of a Redis Cluster. It then has one database.
    cluster_enabled: bool = "cluster-enabled", YesNo, "no", at_start;
    /// The file in which the node keeps what it knows of the cluster.
    cluster_config_file: String = "cluster-config-file", Text, "nodes.conf", at_start;
    /// The port of the bus, on which nodes speak to each other. 0 is 10000 above the clients' port.
    cluster_port: u16 = "cluster-port", Integer(0, 65_535), "0", at_start;
    /// The milliseconds without an answer after which a node is suspected.
    cluster_node_timeout: i64 = "cluster-node-timeout", Integer(0, INT), "15000";
    /// Whether a node stops serving while any slot has no working master.
    cluster_require_full_coverage: bool = "cluster-require-full-coverage", YesNo, "yes";
    /// Whether a node still answers reads while the cluster is down.
    cluster_allow_reads_when_down: bool = "cluster-allow-reads-when-down", YesNo, "no";
    /// The same for shard channels.
    cluster_allow_pubsubshard_when_down: bool = "cluster-allow-pubsubshard-when-down", YesNo, "yes";
    /// Whether a replica leaves its failed master's place to others. CLUSTER FAILOVER still works.
    cluster_replica_no_failover: bool = "cluster-replica-no-failover", YesNo, "no", aliases(&["cluster-slave-no-failover"]);
    /// A replica that has been cut off from its master for so many node timeouts does not stand for election. 0 is no limit.
    cluster_replica_validity_factor: i64 = "cluster-replica-validity-factor", Integer(0, INT), "10", aliases(&["cluster-slave-validity-factor"]);
    /// Whether a replica moves to a master that has lost its last one, and a master that has lost its last slot follows the taker.
    cluster_allow_replica_migration: bool = "cluster-allow-replica-migration", YesNo, "yes";
    /// How many working replicas a master keeps when one of them moves.
    cluster_migration_barrier: usize = "cluster-migration-barrier", Integer(0, INT), "1";
    /// The address that a node tells the others it has. Empty is the one that they reach it at.
    cluster_announce_ip: String = "cluster-announce-ip", Announced(45, ".-_:%"), "";
    /// The clients' port that it tells them. 0 is the one it listens on.
    cluster_announce_port: u16 = "cluster-announce-port", Integer(0, 65_535), "0";
    /// The same for TLS.
    cluster_announce_tls_port: u16 = "cluster-announce-tls-port", Integer(0, 65_535), "0";
    /// The same for the bus.
    cluster_announce_bus_port: u16 = "cluster-announce-bus-port", Integer(0, 65_535), "0";
    /// A host name for clients.
    cluster_announce_hostname: String = "cluster-announce-hostname", Announced(255, ".-"), "";
    /// A name for people, which the other nodes keep.
    cluster_announce_human_nodename: String = "cluster-announce-human-nodename", Announced(255, "!#$%&()*+-./:;<>?@[]^_{|}~"), "";
    /// How nodes are named to clients: by `ip`, by `hostname`, or with `unknown-endpoint` by their ports alone.
    cluster_preferred_endpoint_type: EndpointType = "cluster-preferred-endpoint-type", OneOf(EndpointType::NAMES), "ip";
    /// The unsent output that closes a link to another node. 0 is 2 GiB.
    cluster_link_sendbuf_limit: usize = "cluster-link-sendbuf-limit", Memory(0, ANY), "0";
    /// What CLUSTER SLOT-STATS counts besides keys: `no`, `yes`, or any of `cpu` and `net`. `mem` is taken too, and turns nothing on.
    cluster_slot_stats_enabled: SlotMetrics = "cluster-slot-stats-enabled", Metrics, "no", words;
    /// Whether to go to the background once the server is ready.
    daemonize: bool = "daemonize", YesNo, "no", at_start;
    /// Whether to stay in the foreground and tell the supervisor when the server is ready: `no`, `upstart`, `systemd` or `auto`.
    supervised: Supervisor = "supervised", OneOf(Supervisor::NAMES), "no", at_start;
    /// A file that holds the process id while the server runs.
    pidfile: Option<PathBuf> = "pidfile", Path, "", at_start;
    /// How much to log: `debug`, `verbose`, `notice`, `warning` or `nothing`.
    loglevel: log::LevelFilter = "loglevel", OneOf(LOG_LEVELS), "notice";
    /// The file to log to. Empty is standard output.
    logfile: Option<PathBuf> = "logfile", Path, "", at_start;
    /// Whether to log to syslog as well.
    syslog_enabled: bool = "syslog-enabled", YesNo, "no", at_start;
    /// The name that syslog is given.
    syslog_ident: String = "syslog-ident", Text, "redis", at_start;
    /// The facility: `user`, or `local0` to `local7`.
    syslog_facility: nix::syslog::Facility = "syslog-facility", OneOf(FACILITIES), "local0", at_start;
    /// How many threads serve connections, the main one included. With more than 1, the others read, parse and write.
    io_threads: usize = "io-threads", Integer(1, 128), "1", at_start;
    /// The event loop's backend: `epoll`, `kqueue`, `poll`, `select` or another that the build has.
    backend: BackendKind = "backend", Backend, BackendKind::default().to_string().as_str(), at_start;
    /// Whether an iteration's reads and writes share system calls, where the kernel allows io_uring.
    io_batching: bool = "io-batching", YesNo, "yes", at_start;
    /// Whether to log each stage of each request, to learn how the server works. It is slow.
    explain: bool = "explain", YesNo, "no", at_start;
    /// Whether to do without Linux's transparent huge pages, for shorter stalls and less throughput.
    disable_thp: bool = "disable-thp", YesNo, "yes", at_start;
    /// Whether to tell Linux which process to kill first when memory runs out: `no`, `absolute`, or `relative` (also `yes`) to the score at the start.
    oom_score_adj: OomScoring = "oom-score-adj", OneOf(OomScoring::NAMES), "no";
    /// The scores for a master, a replica and a child that saves.
    oom_score_adj_values: [i32; 3] = "oom-score-adj-values", OomScores, "0 200 800", words;
    /// How many times a second cron runs, from 1 to 500.
    hz: u32 = "hz", Integer(0, INT), "10";
    /// How many databases there are.
    databases: usize = "databases", Integer(1, 65_536), "16", at_start;
    /// Who may change protected directives with CONFIG SET: `no`, `yes`, or `local` clients.
    enable_protected_configs: Permission = "enable-protected-configs", OneOf(Permission::NAMES), "no", at_start;
    /// A module's path, and its arguments. Give one line for each module.
    modules: Vec<Vec<String>> = "loadmodule", super::modules::ModuleLines, "", words, file_only;
    /// Who may load and unload modules with MODULE: `no`, `yes`, or `local` clients.
    enable_module_command: Permission = "enable-module-command", OneOf(Permission::NAMES), "no", at_start;
    /// Who may use DEBUG: `no`, `yes`, or `local` clients.
    enable_debug_command: Permission = "enable-debug-command", OneOf(Permission::NAMES), "no", at_start;
    /// The microseconds from which a command goes in SLOWLOG. 0 is every command, and -1 none.
    slowlog_log_slower_than: i64 = "slowlog-log-slower-than", Integer(-1, ANY), "10000", aliases(&["commandlog-execution-slower-than"]);
    /// How many commands SLOWLOG keeps.
    slowlog_max_len: usize = "slowlog-max-len", Integer(0, ANY), "128", aliases(&["commandlog-slow-execution-max-len"]);
    /// The milliseconds from which LATENCY records a delay. With 0, only DOCTOR does, from 10.
    latency_monitor_threshold: u64 = "latency-monitor-threshold", Integer(0, ANY), "0";
    /// Whether to keep each command's durations, for INFO latencystats and LATENCY HISTOGRAM.
    latency_tracking: bool = "latency-tracking", YesNo, "yes";
    /// The percentiles that INFO latencystats gives for each command.
    latency_percentiles: Vec<f64> = "latency-tracking-info-percentiles", super::percentiles::Percentiles, "50 99 99.9", words;
    /// The most memory to use. 0 is no limit.
    maxmemory: usize = "maxmemory", Memory(0, ANY), "0";
    /// What goes at the limit: `allkeys-` or `volatile-` with `lru`, `lrm`, `lfu` or `random`; `volatile-ttl`; or `noeviction`.
    maxmemory_policy: Option<Policy> = "maxmemory-policy", OneOf(Policy::NAMES), "noeviction";
    /// How many keys an eviction looks at, at least.
    maxmemory_samples: usize = "maxmemory-samples", Integer(1, 64), "5";
    /// The most that all clients' buffers may take, in bytes or as a percentage of `maxmemory`. Past it the largest clients are closed. 0 is no limit.
    maxmemory_clients: Share = "maxmemory-clients", BytesOrPercent, "0";
    /// The higher, the more uses it takes to raise a key's LFU count.
    lfu_log_factor: u32 = "lfu-log-factor", Integer(0, INT), "10";
    /// The idle minutes that take one off a key's LFU count. 0 is never.
    lfu_decay_time: u32 = "lfu-decay-time", Integer(0, INT), "1";
    /// Whether a large value that is evicted is freed in the background.
    lazyfree_lazy_eviction: bool = "lazyfree-lazy-eviction", YesNo, "yes";
    /// The same for one that expires.
    lazyfree_lazy_expire: bool = "lazyfree-lazy-expire", YesNo, "yes";
    /// The same for one that a command replaces, as SET and RENAME do.
    lazyfree_lazy_server_del: bool = "lazyfree-lazy-server-del", YesNo, "yes";
    /// Whether DEL is UNLINK.
    lazyfree_lazy_user_del: bool = "lazyfree-lazy-user-del", YesNo, "yes";
    /// Whether FLUSHALL and FLUSHDB are ASYNC unless they say SYNC.
    lazyfree_lazy_user_flush: bool = "lazyfree-lazy-user-flush", YesNo, "yes";
    /// Whether the data that a full sync replaces is freed in the background.
    replica_lazy_flush: bool = "replica-lazy-flush", YesNo, "yes", aliases(&["slave-lazy-flush"]);
    /// Whether to move values out of pages that deletions have left mostly unused.
    activedefrag: bool = "activedefrag", YesNo, "no";
    /// How much must be resident and unused for that to start.
    active_defrag_ignore_bytes: usize = "active-defrag-ignore-bytes", Memory(1, ANY), "100mb";
    /// The same, as a percentage of the memory in use.
    active_defrag_threshold_lower: u32 = "active-defrag-threshold-lower", Integer(0, 1000), "10";
    /// The percentage at which it makes the most effort.
    active_defrag_threshold_upper: u32 = "active-defrag-threshold-upper", Integer(0, 1000), "100";
    /// The percentage of the time that it gets at the lower threshold.
    active_defrag_cycle_min: u32 = "active-defrag-cycle-min", Integer(1, 99), "1";
    /// The percentage of the time that it gets at the upper threshold.
    active_defrag_cycle_max: u32 = "active-defrag-cycle-max", Integer(1, 99), "25";
    /// The microseconds for which it works at a time.
    active_defrag_cycle_us: u64 = "active-defrag-cycle-us", Integer(0, 100_000), "500";
    /// The most items of a collection that it moves in one step.
    active_defrag_max_scan_fields: usize = "active-defrag-max-scan-fields", Integer(1, ANY), "1000";
    /// The longest argument, and the longest string value.
    proto_max_bulk_len: usize = "proto-max-bulk-len", Memory(1 << 20, INT), "512mb";
    /// The most that one client may hold in unread requests, a transaction, watches and subscriptions.
    client_query_buffer_limit: usize = "client-query-buffer-limit", Memory(1 << 20, ANY), "1gb";
    /// For a class of clients, the unsent output that closes one at once, and that closes it after so many seconds.
    client_output_buffer_limit: OutputLimits = "client-output-buffer-limit", PerClass, "normal 0 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60", words;
    /// The milliseconds after which a running script makes other clients get `-BUSY`, and can be killed. 0 is never.
    busy_reply_threshold: u64 = "busy-reply-threshold", Integer(0, ANY), "5000", aliases(&["lua-time-limit"]);
    /// The most memory for Lua: the running script's values and garbage, and all compiled scripts.
    script_memory_limit: usize = "script-memory-limit", Memory(1 << 20, INT), "1gb";
    /// The most keys remembered for CLIENT TRACKING. 0 is no limit.
    tracking_table_max_keys: usize = "tracking-table-max-keys", Integer(0, ANY), "1000000";
    /// The most fields in a packed hash.
    hash_max_listpack_entries: usize = "hash-max-listpack-entries", Integer(0, ANY), "512", aliases(&["hash-max-ziplist-entries"]);
    /// The longest field or value in a packed hash.
    hash_max_listpack_value: usize = "hash-max-listpack-value", Memory(0, ANY), "64", aliases(&["hash-max-ziplist-value"]);
    /// The size of a list's packed nodes: that many items, or from -1 to -5 for 4 to 64 KiB.
    list_max_listpack_size: i64 = "list-max-listpack-size", Integer(-INT - 1, INT), "-2", aliases(&["list-max-ziplist-size"]);
    /// The most members in a packed set of integers.
    set_max_intset_entries: usize = "set-max-intset-entries", Integer(0, ANY), "512";
    /// The most members in any other packed set.
    set_max_listpack_entries: usize = "set-max-listpack-entries", Integer(0, ANY), "128";
    /// The longest member in a packed set.
    set_max_listpack_value: usize = "set-max-listpack-value", Memory(0, ANY), "64";
    /// The most members in a packed sorted set.
    zset_max_listpack_entries: usize = "zset-max-listpack-entries", Integer(0, ANY), "128", aliases(&["zset-max-ziplist-entries"]);
    /// The longest member in a packed sorted set.
    zset_max_listpack_value: usize = "zset-max-listpack-value", Memory(0, ANY), "64", aliases(&["zset-max-ziplist-value"]);
    /// A HyperLogLog takes the dense form of 12 KiB when its sparse form would grow past this size.
    hll_sparse_max_bytes: usize = "hll-sparse-max-bytes", Memory(0, ANY), "3000";
    /// The most bytes in a stream's node. 0 is no limit.
    stream_node_max_bytes: usize = "stream-node-max-bytes", Memory(0, ANY), "4096";
    /// The most entries in a stream's node. 0 is no limit.
    stream_node_max_entries: usize = "stream-node-max-entries", Integer(0, ANY), "100";
    /// Which keyspace notifications to publish, as Redis's letters: any of `KEAg$lshzxetdmnoc`. `aSTIV` are taken too, and turn nothing on.
    notify_keyspace_events: super::Notifications = "notify-keyspace-events", super::notifications::Letters, "";
}
