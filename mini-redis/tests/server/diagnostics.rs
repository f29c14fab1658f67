//! INFO, SLOWLOG, MONITOR, LATENCY, DEBUG and SHUTDOWN.

use crate::support::{Client, Server, Value, encode, wait_until};

#[test]
fn info_counts_commands_and_errors() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.check(
        "SET k v => +OK
         GET k => \"v\"
         GET missing => nil
         INCR k => -ERR ...
         GET => -ERR ...
         CLIENT ID => 1",
    );
    for (field, start, end) in [
        (
            "cmdstat_get",
            "calls=2,usec=",
            "rejected_calls=1,failed_calls=0",
        ),
        (
            "cmdstat_incr",
            "calls=1,usec=",
            "rejected_calls=0,failed_calls=1",
        ),
        ("cmdstat_client|id", "calls=1,", ""),
        ("latency_percentiles_usec_get", "p50=", ""),
    ] {
        let value = client.info(field);
        assert!(
            value.starts_with(start) && value.ends_with(end),
            "{field}:{value}"
        );
    }
    for (field, value) in [
        ("errorstat_ERR", "count=2"),
        ("total_error_replies", "2"),
        ("keyspace_hits", "1"),
        ("keyspace_misses", "1"),
        ("connected_clients", "1"),
        ("db0", "keys=1,expires=0,avg_ttl=0,subexpiry=0"),
    ] {
        assert_eq!(client.info(field), value, "{field}");
    }
    for field in [
        "instantaneous_ops_per_sec",
        "eventloop_cycles",
        "ae_file_events",
    ] {
        wait_until(field, || client.info(field) != "0");
    }

    client.check("CONFIG RESETSTAT => +OK");
    assert_eq!(client.info("keyspace_hits"), "0");
    assert!(!client.call("INFO all").text().contains("cmdstat_get"));
}

#[test]
fn info_gives_the_sections_that_are_asked_for() {
    let server = Server::start(&[]);
    let mut client = server.client();
    let mut sections = |command: &str| -> Vec<String> {
        let info = client.call(command);
        (info.text().lines())
            .filter_map(|line| Some(line.strip_prefix("# ")?.to_owned()))
            .collect()
    };
    assert_eq!(sections("INFO KEYSPACE cpu nothing"), ["CPU", "Keyspace"]);
    assert!(!sections("INFO").contains(&"Commandstats".into()));
    assert!(sections("INFO default commandstats").contains(&"Commandstats".into()));
}

#[test]
fn slowlog_keeps_the_latest_commands_shortened_and_without_secrets() {
    let server = Server::start(&["--slowlog-log-slower-than", "0", "--slowlog-max-len", "3"]);
    let mut client = server.client();
    client.check("CLIENT SETNAME worker => +OK");
    client.call("HELLO 2 AUTH default hunter2");
    client.call(&format!("SET k {}", "v".repeat(200)));
    client.call(&format!("DEL{}", " k".repeat(40)));

    let log = client.call("SLOWLOG GET -1");
    let [del, set, hello] = log.items() else {
        panic!("{log}")
    };
    let last_argument = |entry: &Value| entry.items()[3].items().last().unwrap().text().to_owned();
    assert_eq!(last_argument(del), "... (10 more arguments)");
    assert_eq!(last_argument(set), "v".repeat(128) + "... (72 more bytes)");
    assert_eq!(last_argument(hello), "(redacted)");
    assert_eq!(del.items()[0].integer(), 3);
    assert_eq!(
        del.items()[4].text(),
        client.stream().local_addr().unwrap().to_string()
    );
    assert_eq!(del.items()[5].text(), "worker");
    client.check(
        "CONFIG SET slowlog-log-slower-than -1 => +OK
         SLOWLOG RESET => +OK
         SLOWLOG LEN => 0
         SLOWLOG GET -2 => -ERR count should be greater than or equal to -1",
    );
}

#[test]
fn a_monitor_sees_commands_as_one_line_each() {
    let server = Server::start(&[]);
    let (mut monitor, mut client) = (server.client(), server.client());
    monitor.check("MONITOR => +OK");
    client.call("HELLO 2 AUTH default hunter2");
    client.check(
        r#"CONFIG GET hz => ["hz", "10"]
           SELECT 2 => +OK
           SET k "it's\r\n\"\xff" => +OK"#,
    );
    let address = client.stream().local_addr().unwrap();
    for end in [
        format!(r#" [0 {address}] "HELLO" "2" "AUTH" "(redacted)" "(redacted)""#),
        format!(r#" [2 {address}] "SELECT" "2""#),
        format!(r#" [2 {address}] "SET" "k" "it's\r\n\"\xff""#),
    ] {
        let line = monitor.read();
        assert!(line.text().ends_with(&end), "{line}");
    }
    monitor.check("RESET => +RESET");
    client.check("PING => +PONG");
    monitor.check("ECHO next => \"next\"");
}

#[test]
fn latency_records_a_slow_command_and_its_client() {
    let server = Server::start(&[
        "--enable-debug-command",
        "local",
        "--latency-monitor-threshold",
        "20",
    ]);
    let mut client = server.client();
    client.check("CLIENT SETNAME sleeper => +OK\n DEBUG SLEEP 0.05 => +OK");

    let history = client.call("LATENCY HISTORY command");
    assert!(
        history
            .items()
            .iter()
            .any(|sample| sample.items()[1].integer() >= 45),
        "{history}"
    );
    assert!(
        client
            .call("LATENCY LATEST")
            .to_string()
            .contains("[\"command\", ")
    );
    let report = client.call("LATENCY DOCTOR");
    assert!(
        report.text().contains("Slow commands") && report.text().contains("name=sleeper"),
        "{report}"
    );
    client.check(
        r#"LATENCY HISTOGRAM debug => ["debug", ["calls", 1, "histogram_usec", [...
           LATENCY RESET command => 1"#,
    );
}

/// Repeats `load` until the doctor has a paragraph on `cause` that mentions `detail`.
fn diagnose(cause: &str, detail: &str, mut load: impl FnMut(&Server, &mut Client)) {
    // What an I/O thread reads and writes does not hold the loop.
    let server = Server::start(&["--latency-monitor-threshold", "1", "--io-threads", "1"]);
    let mut client = server.client();
    client.check("CLIENT SETNAME culprit => +OK");
    wait_until(cause, || {
        client.call("LATENCY RESET");
        load(&server, &mut client);
        let report = client.call("LATENCY DOCTOR");
        (report.text().split("\n\n"))
            .any(|paragraph| paragraph.starts_with(cause) && paragraph.contains(detail))
    });
}

#[test]
fn the_doctor_finds_what_slowlog_cannot() {
    let set = encode([&b"MSET"[..], b"k", &vec![b'v'; 30 << 20]]);
    diagnose("Large reads", "name=culprit", |_, client| {
        client.send_raw(&set);
        client.check("=> +OK");
    });
    diagnose("Large writes", "name=culprit", |_, client| {
        client.check("SETRANGE k 30000000 v => 30000001");
        client.call("GET k");
    });
    diagnose("New connections", "addr=127.0.0.1:", |server, _| {
        let mut storm: Vec<_> = (0..200).map(|_| server.client()).collect();
        storm
            .iter_mut()
            .for_each(|client| client.check("PING => +PONG"));
    });
}

fn write_many_keys(client: &mut Client, options: &str) {
    const KEYS: usize = 20_000;
    let requests = (0..KEYS).map(|index| format!("SET {index} v {options}\r\n"));
    client.send_raw(String::from_iter(requests).as_bytes());
    (0..KEYS).for_each(|_| client.check("=> +OK"));
}

#[test]
fn the_doctor_finds_mass_expiry() {
    diagnose("Cron", "expire-cycle", |_, client| {
        write_many_keys(client, "PX 1000");
        // Nothing is swept meanwhile, so the keys are all due at its end.
        client.check("CLIENT PAUSE 1000 WRITE => +OK");
        wait_until("all have gone", || client.call("DBSIZE").integer() == 0);
    });
}

#[test]
fn the_doctor_finds_mass_eviction() {
    diagnose("Eviction", "eviction-cycle", |_, client| {
        client.check("CONFIG SET maxmemory 0 maxmemory-policy allkeys-lru => +OK");
        write_many_keys(client, "");
        client.check("CONFIG SET maxmemory 1 => +OK");
        wait_until("all have gone", || client.call("DBSIZE").integer() == 0);
    });
}

#[test]
fn latencystats_gives_the_configured_percentiles() {
    let server = Server::start(&["--latency-tracking-info-percentiles", "0", "99.99"]);
    let mut client = server.client();
    client.check(
        r#"PING => +PONG
           CONFIG SET latency-tracking-info-percentiles "50 101" => -ERR CONFIG SET failed...
           CONFIG SET latency-tracking-info-percentiles nan => -ERR CONFIG SET failed..."#,
    );
    let line = client.info("latency_percentiles_usec_ping");
    assert!(
        line.starts_with("p0=") && line.contains(",p99.99="),
        "{line}"
    );
    client.check(r#"CONFIG SET latency-tracking-info-percentiles "" => +OK"#);
    assert_eq!(client.info("latency_percentiles_usec_ping"), "");
}

#[test]
fn info_tells_what_clients_wait_for_and_hold() {
    let server = Server::start(&[]);
    let [mut admin, mut timed, mut reader, mut sender] = [(); 4].map(|()| server.client());
    admin.check("WATCH a b c => +OK\n XGROUP CREATE s g $ MKSTREAM => +OK");
    timed.send("BLPOP x y 1000");
    reader.send("XREADGROUP GROUP g me BLOCK 0 STREAMS s >");
    sender.check("SETRANGE k 49999999 v => 50000000\n GET k");
    sender.send_raw(&encode([b"ECHO", &[0; 200_000][..]])[..100_000]);
    for (field, value) in [
        ("blocked_clients", "2"),
        ("clients_in_timeout_table", "1"),
        ("total_watched_keys", "3"),
        ("total_blocking_keys", "3"),
        ("total_blocking_keys_on_nokey", "1"),
    ] {
        admin.wait_for_info(field, value);
    }
    for (field, least) in [
        ("client_recent_max_input_buffer", 99_000),
        ("client_recent_max_output_buffer", 10_000_000),
        ("mem_clients_normal", 10_000_000),
        #[cfg(target_os = "linux")]
        ("total_system_memory", 50_000_000),
    ] {
        wait_until(field, || admin.info(field).parse::<u64>().unwrap() >= least);
    }
}

#[test]
fn debug_is_off_by_default() {
    let server = Server::start(&[]);
    server
        .client()
        .check("DEBUG SLEEP 0 => -ERR DEBUG command not allowed...");
}

#[test]
fn shutdown_sends_earlier_replies_and_exits_cleanly() {
    let mut server = Server::start(&[]);
    let mut client = server.client();
    client.check("SHUTDOWN LATER => -ERR syntax error");
    client.send_raw(b"PING\r\nSHUTDOWN NOSAVE\r\nPING\r\n");
    assert_eq!(client.read_to_end(), b"+PONG\r\n");
    assert!(server.wait_for_exit().success());
}

#[test]
fn without_latency_tracking_no_durations_are_kept() {
    let server = Server::start(&["--latency-tracking", "no"]);
    let mut client = server.client();
    client.check("CONFIG RESETSTAT => +OK\nPING => +PONG\nLATENCY HISTOGRAM => []");
    client.check("CONFIG SET latency-tracking yes => +OK\nECHO a => \"a\"");
    let info = client.call("INFO latencystats").to_string();
    assert!(info.contains("usec_echo") && !info.contains("usec_ping"));
}
