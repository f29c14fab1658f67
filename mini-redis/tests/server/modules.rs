//! Modules, through the one in `support/probe.c`.

use std::{env, fs};

use tempfile::TempDir;

use crate::support::probe::{self, PROBE};
use crate::support::replication::{catch_up, follow};
use crate::support::{Client, MINI_REDIS, Server, cluster, failure_to_start, wait_until};

fn start(flags: &[&str]) -> Server {
    Server::start(
        &[
            &["--loadmodule", &PROBE, "--enable-debug-command", "yes"],
            flags,
        ]
        .concat(),
    )
}

/// It may load modules, and has none.
fn bare() -> Server {
    Server::start(&["--enable-module-command", "yes"])
}

fn digest(server: &Server) -> String {
    server.client().call("DEBUG DIGEST").to_string()
}

/// Writes in each way that a module can.
fn write(client: &mut Client, key: &str) {
    client.check(&format!(
        "PROBE.PUT {key} value => +OK
        PROBE.SWAP field value {key}:hash => nil
        PROBE.CALL RPUSH {key}:list a b => 2
        PROBE.COUNT {key}:count 3 => 3
        PROBE.PUT {key}:taken x => +OK
        PROBE.TAKE {key}:taken 0 => \"x\"
        SET watched {key} => +OK"
    ));
}

#[test]
fn commands_reply_and_use_keys() {
    probe::check_commands(&start(&[]));
}

#[test]
fn clients_wait_for_keys_and_for_threads() {
    probe::check_waits(&start(&[]));
}

#[test]
fn timers_descriptors_notifications_and_sleeps_reach_it() {
    probe::check_events(&start(&[]));
}

#[test]
fn a_command_is_a_row_like_any_other() {
    let server = start(&[]);
    let mut client = server.client();
    client.check(
        r#"PROBE.GET k => nil
        PROBE.GET => -ERR wrong...
        COMMAND INFO probe.get => [["probe.get", -1, [+readonly, +fast, +module], 1, 1, 1, ...
        COMMAND LIST FILTERBY ACLCAT probing => ["probe.risk"]
        WATCH k => +OK
        PROBE.PUT k v => +OK
        MULTI => +OK
        EXEC => nil-array"#,
    );
    let stats = client.info("cmdstat_probe.get");
    assert!(
        stats.starts_with("calls=2,") && stats.ends_with("failed_calls=1"),
        "{stats}"
    );
    let own = client.call("COMMAND LIST FILTERBY MODULE probe");
    assert!(own.items().len() > 10 && own.items().iter().all(|it| it.text().starts_with("probe.")));
    client
        .check("REPLICAOF 127.0.0.1 0 => +OK\nPROBE.PUT k w => -READONLY...\nPROBE.GET k => \"v\"");
}

#[cfg(feature = "scripts")]
#[test]
fn scripts_call_it() {
    start(&[]).client().check(
        r#"EVAL "redis.call('probe.put', 'k', 'v') return redis.call('probe.get', 'k')" 0 => "v"
        EVAL "return redis.call('probe.risk')" 0 => -ERR This Redis command is not allowed from script...
        EVAL "return redis.call('probe.take', 'no', 0)" 0 => -ERR Blocking module command called from Lua script...
        EVAL_RO "return redis.call('probe.put', 'k', 'w')" 0 => -ERR Write commands are not allowed..."#,
    );
}

#[test]
fn calls_cannot_nest_without_end() {
    let server = start(&[]);
    let reply = server.client().call(&("PROBE.CALL ".repeat(5000) + "PING"));
    assert_eq!(reply.to_string(), format!("-ERR errno {}", libc::ELOOP));
}

#[test]
#[cfg(feature = "scripts")]
fn a_script_cannot_start_another_through_a_module() {
    start(&[]).client().check(
        r#"CONFIG SET script-memory-limit 8mb => +OK
        EVAL "return {redis.pcall('probe.call', 'eval', 'return 1', 1, 'inner'), KEYS[1]}" 1 outer => [-ERR errno 29, "outer"]
        EVAL "redis.pcall('probe.call', 'script', 'load', 'return 2') return #('x'):rep(4e7)" 0 => -ERR not enough memory...
        PROBE.CALL EVAL "return 1" 0 => 1"#,
    );
}

#[test]
fn a_value_that_cannot_be_saved_whole_fails_the_save() {
    start(&[])
        .client()
        .check("PROBE.PUT k long-double => +OK\nSAVE => -ERR...\nDEL k => 1\nSAVE => +OK");
}

#[test]
fn rules_hold_for_a_command_that_comes_later() {
    let server = bare();
    let mut client = server.client();
    client.check(&format!(
        "ACL SETUSER careful on nopass ~a* +@all -@dangerous => +OK
        ACL SETUSER narrow on nopass ~* +get +auth => +OK
        MODULE LOAD {} => +OK
        AUTH careful x => +OK
        PROBE.RISK => -NOPERM...
        PROBE.PUT a v => +OK
        PROBE.PUT b v => -NOPERM...
        PROBE.SWAP a a b => -NOPERM...
        AUTH narrow x => +OK
        PROBE.GET a => -NOPERM...",
        *PROBE
    ));
    server
        .client()
        .check("ACL SETUSER narrow +@probing +probe.group|one => +OK");
    client.check("PROBE.RISK => +OK\nPROBE.GROUP ONE => +OK");
}

#[test]
fn it_is_loaded_and_unloaded_only_where_that_is_allowed() {
    let path = &*PROBE;
    Server::start(&[]).client().check(&format!(
        "MODULE LOAD {path} => -ERR MODULE command not allowed...\nMODULE LIST => []"
    ));
    let server = bare();
    let mut client = server.client();
    client.check(&format!(
        r#"MODULE LOAD /no/such/file => -ERR Error loading the extension...
        MODULE LOADEX {path} CONFIG probe.level 99 ARGS plain => -ERR Error loading the extension...
        PROBE.SHAPES => -ERR unknown command...
        MODULE LOADEX {path} CONFIG probe.level 8 ARGS plain => +OK
        MODULE LOAD {path} => -ERR Error loading the extension...
        MODULE LIST => [["name", "probe", "ver", 7, "path", "{path}", "args", ["plain"]]]
        CONFIG GET probe.* => ["probe.level", "8"]
        PROBE.TIMER 1000000 => 1
        MODULE UNLOAD probe => -ERR Error unloading module: the module holds timer...
        PROBE.STOP 1 => 0
        PROBE.CALL MODULE UNLOAD probe => -ERR Error unloading module: operation not possible."#
    ));
    let mut queued = server.client();
    queued.check("MULTI => +OK\nPROBE.SHAPES => +QUEUED");
    client.check(
        "MODULE UNLOAD probe => +OK\nPROBE.SHAPES => -ERR unknown command...\nSET watched 1 => +OK",
    );
    queued.check("EXEC => [-ERR unknown command...");
    client.check(&format!(
        "MODULE LOAD {path} => +OK
        PROBE.PUT k v => +OK
        MODULE UNLOAD probe => -ERR Error unloading module: the module exports one or more module-side data types..."
    ));
}

#[test]
fn a_rewritten_config_loads_it_again_with_its_settings() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("redis.conf");
    fs::write(&file, "enable-module-command yes\r\n").unwrap();
    let launch = || Server::launch(&[MINI_REDIS, file.to_str().unwrap()], &[]);
    launch().client().check(&format!(
        "MODULE LOAD {} plain => +OK\nCONFIG SET probe.level 6 => +OK\nCONFIG REWRITE => +OK",
        *PROBE
    ));
    let server = launch();
    assert_eq!(server.client().info("probe_level"), "6");
    server
        .client()
        .check("MODULE UNLOAD probe => +OK\nCONFIG REWRITE => +OK");
    launch().client().check("MODULE LIST => []");
}

#[test]
fn a_function_that_we_lack_is_named_and_never_seems_to_work() {
    let server = start(&[]);
    server.client().check("PROBE.LACKING k => -ERR The module probe has failed: it needs RedisModule_ZsetAdd, which mini-redis lacks");
    assert!(server.log().contains("RedisModule_ZsetAdd"));
    let error = failure_to_start(server.folder(), &["--loadmodule", "/no/such.so"]);
    assert!(error.contains("loadmodule /no/such.so: "), "{error}");
    let error = failure_to_start(server.folder(), &["--loadmodule", &PROBE, "lacking"]);
    assert!(error.contains("it needs RedisModule_CreateDict"), "{error}");
}

#[test]
fn its_data_survives_a_snapshot_a_log_and_a_rewrite() {
    for appendonly in ["no", "yes"] {
        let folder = TempDir::new().unwrap();
        let flags = [
            "--dir",
            folder.path().to_str().unwrap(),
            "--appendonly",
            appendonly,
        ];
        let mut server = start(&flags);
        let mut client = server.client();
        write(&mut client, "early");
        client.check("PROBE.MARK 42 => 42\nBGREWRITEAOF => +Background...");
        client.wait_for_info("aof_rewrite_in_progress", "0");
        write(&mut client, "late");
        let before = digest(&server);
        client.send("SHUTDOWN SAVE");
        assert!(server.wait_for_exit().success(), "{}", server.log());

        let server = start(&flags);
        assert_eq!(digest(&server), before);
        assert_eq!(
            ["probe_mark", "probe_loads"].map(|it| server.client().info(it)),
            ["42", "1"]
        );
    }
}

#[test]
fn a_file_that_needs_a_missing_module_is_refused_by_name_and_left_alone() {
    let server = start(&[]);
    server.client().check("PROBE.PUT k v => +OK\nSAVE => +OK");
    let file = server.folder().join("dump.rdb");
    let before = fs::read(&file).unwrap();
    let port = crate::support::free_port().to_string();
    let error = failure_to_start(server.folder(), &["--port", &port]);
    assert!(error.contains("probeblob"), "{error}");
    assert_eq!(fs::read(file).unwrap(), before);
}

#[test]
fn its_data_reaches_a_replica_in_the_snapshot_and_in_the_stream() {
    let (master, replica) = (start(&[]), start(&[]));
    master.client().check("PROBE.MARK 42 => 42");
    write(&mut master.client(), "early");
    follow(&replica, master.port);
    write(&mut master.client(), "late");
    catch_up(&master, &replica);
    assert_eq!(digest(&replica), digest(&master));
    assert_eq!(
        ["probe_mark", "probe_loads"].map(|it| replica.client().info(it)),
        ["42", "2"]
    );
}

#[test]
fn wait_covers_what_a_thread_has_written_for_the_client() {
    let (master, replica) = (start(&[]), start(&[]));
    follow(&replica, master.port);
    replica.while_stopped(|| {
        master
            .client()
            .check("PROBE.COUNT n 1 => 1\nWAIT 1 50 => 0")
    });
}

#[test]
fn a_value_moves_only_to_a_server_that_has_the_module() {
    let (source, target, other) = (start(&[]), start(&[]), bare());
    source.client().check(&format!(
        "PROBE.PUT k v => +OK
        MIGRATE 127.0.0.1 {} k 0 60000 => -ERR Target instance replied with error...
        MIGRATE 127.0.0.1 {} k 0 60000 => +OK",
        other.port, target.port
    ));
    target.client().check("PROBE.GET k => \"v\"");
}

#[test]
fn its_commands_are_routed_in_a_cluster() {
    let nodes = cluster::ours(2, 2, &format!("--loadmodule {}", *PROBE));
    // The slots of `b` and `a` are 3300 and 15495.
    nodes[0].client().check("PROBE.PUT b v => +OK\nPROBE.PUT a v => -MOVED 15495...\nPROBE.SWAP b b a => -MOVED 15495...");
    let mut waiter = nodes[0].client();
    waiter.send("PROBE.TAKE {b}other 0");
    nodes[0].client().wait_for_info("blocked_clients", "1");
    cluster::move_slot(3300, &nodes[0], &nodes[1]);
    waiter.check("=> -MOVED 3300...");
    nodes[1].client().check("PROBE.GET b => \"v\"");
}

/// Under AddressSanitizer the server counts no memory.
#[cfg(not(sanitized))]
#[test]
fn its_memory_counts_and_is_evicted() {
    let server = start(&["--maxmemory", "8mb"]);
    let (mut client, value) = (server.client(), "x".repeat(100_000));
    let mut put = |number: usize| client.call_words(["PROBE.PUT", &number.to_string(), &value]);
    let refused = (0..100).find(|&number| put(number).is_error());
    assert!(refused.is_some_and(|number| number > 40), "{refused:?}");
    assert!(server.client().call("MEMORY USAGE 0").integer() >= 100_000);
    server
        .client()
        .check("CONFIG SET maxmemory-policy allkeys-lru => +OK");
    assert!((100..300).all(|number| !put(number).is_error()));
    assert!(server.client().call("DBSIZE").integer() < 90);
}

#[test]
fn a_value_of_much_effort_is_freed_on_another_thread() {
    let server = start(&[]);
    let mut client = server.client();
    client.check(&format!(
        "PROBE.PUT small x => +OK\nPROBE.PUT large {} => +OK\nDEL small large => 2",
        "x".repeat(100)
    ));
    wait_until("it is freed", || client.info("lazyfreed_objects") == "1");
}

#[test]
fn the_reference_lists_every_function() {
    const HEADING: &str = "| subject | functions |";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/mini-redis/modules.md");
    let page = fs::read_to_string(path).unwrap();
    let wanted =
        page.split(HEADING).next().unwrap().to_owned() + &mini_redis::boot::module_functions();
    if env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, wanted).unwrap();
    }
    assert!(
        page == wanted,
        "run `UPDATE_DOCS=1 cargo test --test server the_reference`"
    );
}
