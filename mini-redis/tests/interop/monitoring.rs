//! The tools that operators watch a server with.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use crate::programs::{Running, run_tool};
use crate::support::{PATIENCE, Server, free_port, wait_until};

fn server_with_every_type(flags: &[&str]) -> Server {
    let server = Server::start(flags);
    server.client().check(
        "SET small v => +OK
         SETRANGE large 99999 v => 100000
         RPUSH list a b c => 3
         HSET hash a 1 b 2 => 2
         SADD set a b c d => 4
         ZADD zset 1 a => 1
         XADD stream 1-1 a b => \"1-1\"",
    );
    server
}

#[test]
#[ignore = "needs redis-cli"]
fn redis_cli_finds_the_biggest_keys() {
    let server = server_with_every_type(&[]);
    let report = |flag| {
        let printed = run_tool("redis-cli", &server, &[flag], b"");
        Vec::from_iter(printed.split_whitespace()).join(" ")
    };
    let (by_length, by_memory) = (report("--bigkeys"), report("--memkeys"));
    for (kind, key, length) in [
        ("string", "large", "100000 bytes"),
        ("list", "list", "3 items"),
        ("hash", "hash", "2 fields"),
        ("set", "set", "4 members"),
        ("zset", "zset", "1 members"),
        ("stream", "stream", "1 entries"),
    ] {
        let start = format!("Biggest {kind} found \"{key}\" has");
        assert!(
            by_length.contains(&format!("{start} {length}")),
            "{by_length}"
        );
        let bytes = server
            .client()
            .call(&format!("MEMORY USAGE {key}"))
            .integer();
        assert!(
            by_memory.contains(&format!("{start} {bytes} bytes")),
            "{by_memory}"
        );
    }
}

#[test]
#[ignore = "needs redis-cli"]
fn redis_cli_measures_latency() {
    let server = Server::start(&[]);
    let printed = run_tool("redis-cli", &server, &["--latency", "-i", "0.2"], b"");
    let [_least, _most, _mean, pings] = Vec::from_iter(printed.split_whitespace())[..] else {
        panic!("{printed}")
    };
    let calls = server.client().info("cmdstat_ping");
    assert!(
        calls.starts_with(&format!("calls={pings},")),
        "{calls} after {printed}"
    );
}

#[test]
#[ignore = "needs redis-cli"]
fn redis_cli_shows_running_statistics() {
    let server = server_with_every_type(&[]);
    let mut blocked = server.client();
    blocked.send("BLPOP nothing 0");
    let port = server.port.to_string();
    let args = ["-h", "127.0.0.1", "-p", &port, "--stat", "-i", "0.01"];
    let tool = Running::start(Command::new("redis-cli").args(args));
    wait_until(
        "it shows 7 keys, and 2 clients of which 1 is blocked",
        || {
            tool.printed().lines().any(|line| {
            let cells = Vec::from_iter(line.split_whitespace());
            matches!(cells[..], ["7", memory, "2", "1", _, "(+1)", "3"] if memory.ends_with(['K', 'M']))
        })
        },
    );
}

#[test]
#[ignore = "needs prometheus-redis-exporter"]
fn the_prometheus_exporter_scrapes_without_an_error() {
    let flags = ["--slowlog-log-slower-than", "0", "--maxmemory", "1g"];
    let server = server_with_every_type(&flags);
    let address = format!("127.0.0.1:{}", free_port());
    let exporter = Running::start(Command::new("prometheus-redis-exporter").args([
        &format!("-redis.addr=redis://127.0.0.1:{}", server.port),
        &format!("-web.listen-address={address}"),
        "-connection-timeout=60s",
        "-include-config-metrics",
        "-include-system-metrics",
        "-export-client-list",
        "-check-keys=list",
        "-check-streams=stream",
    ]));
    wait_until("the exporter listens", || {
        TcpStream::connect(&address).is_ok()
    });
    let (mut web, mut page) = (TcpStream::connect(&address).unwrap(), String::new());
    web.set_read_timeout(Some(PATIENCE)).unwrap();
    web.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    web.read_to_string(&mut page).unwrap();

    for start in [
        "redis_up 1",
        r#"redis_exporter_last_scrape_error{err=""} 0"#,
        r#"redis_db_keys{db="db0"} 7"#,
        r#"redis_commands_total{cmd="zadd"} 1"#,
        r#"redis_key_size{db="db0",key="list"} 3"#,
        r#"redis_stream_length{db="db0",stream="stream"} 1"#,
        "redis_config_maxclients ",
        "redis_connected_clients_details{",
        "redis_memory_max_bytes 1e+09",
        "redis_slowlog_length ",
    ] {
        assert!(
            page.lines().any(|line| line.starts_with(start)),
            "no {start} in {page}"
        );
    }
    let log = exporter.printed();
    assert!(log.lines().all(|line| line.contains("level=info")), "{log}");
    assert_eq!(server.client().info("total_error_replies"), "0");
}
