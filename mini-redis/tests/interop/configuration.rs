//! Config files to and from Redis, and Redis's own client over TLS.

use std::fs;

use tempfile::TempDir;

use crate::programs::{redis, run_tool};
use crate::support::{MINI_REDIS, Server, free_port};

#[test]
#[ignore = "needs redis-server"]
fn every_directive_of_redis_loads_with_its_stock_value() {
    load_every_directive_of(&redis(&[]));
}

#[test]
#[ignore = "needs valkey-server"]
fn every_directive_of_valkey_loads_with_its_stock_value() {
    load_every_directive_of(&Server::launch(&["valkey-server"], &[]));
}

fn load_every_directive_of(theirs: &Server) {
    let folder = TempDir::new().unwrap();
    let all = theirs.client().call("CONFIG GET *");
    let lines = all
        .items()
        .chunks(2)
        .map(|pair| match (pair[0].text(), pair[1].text()) {
            (name, "") => format!("{name} \"\"\n"),
            (name, value) => format!("{name} {value}\n"),
        });
    let path = folder.path().join("redis.conf");
    fs::write(&path, String::from_iter(lines)).unwrap();
    let ours = Server::launch(&[MINI_REDIS, path.to_str().unwrap()], &[]);
    ours.client().check("PING => +PONG");
}

#[test]
#[ignore = "needs redis-server"]
fn a_rewritten_file_moves_in_either_direction() {
    for [writer, reader] in [["redis-server", MINI_REDIS], [MINI_REDIS, "redis-server"]] {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("redis.conf");
        fs::write(&path, "").unwrap();
        let first = Server::launch(&[writer, path.to_str().unwrap()], &[]);
        first.client().check(
            r#"
            ACL SETUSER ann on >secret ~a* +get => +OK
            CONFIG SET maxmemory 1gb maxmemory-policy volatile-ttl notify-keyspace-events Kx => +OK
            CONFIG SET client-output-buffer-limit "pubsub 1mb 1kb 5" requirepass "a \"b\" \xc3\xa9" => +OK
            CONFIG SET latency-tracking-info-percentiles "25 99.99" => +OK
            CONFIG REWRITE => +OK
            "#,
        );
        let second = Server::launch(&[reader, path.to_str().unwrap()], &[]);
        second.client().check(
            r#"
            PING => -NOAUTH...
            AUTH "a \"b\" \xc3\xa9" => +OK
            CONFIG GET maxmemory => ["maxmemory", "1073741824"]
            CONFIG GET maxmemory-policy => ["maxmemory-policy", "volatile-ttl"]
            CONFIG GET notify-keyspace-events => ["notify-keyspace-events", "xK"]
            CONFIG GET client-output-buffer-limit => ["client-output-buffer-limit", "normal 0 0 0 slave 268435456 67108864 60 pubsub 1048576 1024 5"]
            CONFIG GET latency-tracking-info-percentiles => ["latency-tracking-info-percentiles", "25 99.99"]
            AUTH ann secret => +OK
            GET a1 => nil
            GET b1 => -NOPERM...
            "#,
        );
    }
}

#[test]
#[ignore = "needs redis-cli"]
fn redis_cli_speaks_tls_with_a_client_certificate() {
    let identity = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(
        &file,
        identity.cert.pem() + &identity.signing_key.serialize_pem(),
    )
    .unwrap();
    let (pem, port) = (file.path().to_str().unwrap(), free_port().to_string());
    let server = Server::start(&[
        "--tls-port",
        &port,
        "--tls-cert-file",
        pem,
        "--tls-key-file",
        pem,
        "--tls-ca-cert-file",
        pem,
    ]);
    let args = [
        "-p", &port, "--tls", "--cacert", pem, "--cert", pem, "--key", pem, "ping",
    ];
    assert_eq!(run_tool("redis-cli", &server, &args, b""), "PONG\n");
}
