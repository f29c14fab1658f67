//! CLIENT PAUSE.

use std::time::{Duration, Instant};

use crate::support::{Server, wait_until};

const PAUSE_WRITES: &str = "CLIENT PAUSE 1000000000000 WRITE => +OK";

#[test]
fn writes_wait_in_order_while_reads_go_on() {
    let server = Server::start(&[]);
    let mut admin = server.client();
    let [mut second, mut first, mut publisher, mut queuer, mut leaver] =
        [(); 5].map(|()| server.client());
    queuer.check("MULTI => +OK\nSET other 1 => +QUEUED");
    admin.check(PAUSE_WRITES);
    first.check("GET k => nil");
    for (waiting, (client, requests)) in [
        (&mut first, "APPEND k a\r\nECHO behind\r\n"),
        (&mut second, "CLIENT REPLY SKIP\r\nAPPEND k b\r\nGET k\r\n"),
        (&mut publisher, "PUBLISH c m\r\n"),
        (&mut queuer, "EXEC\r\n"),
        (&mut leaver, "SET gone 1\r\n"),
    ]
    .into_iter()
    .enumerate()
    {
        client.send_raw(requests.as_bytes());
        admin.wait_for_info("blocked_clients", &(waiting + 1).to_string());
    }
    drop(leaver);
    admin.wait_for_info("blocked_clients", "4");
    assert_eq!(admin.info("paused_actions"), "write");
    admin.check("DBSIZE => 0\nCLIENT UNPAUSE => +OK");
    first.check("=> 1\n=> \"behind\"");
    second.check(r#"=> "ab""#);
    publisher.check("=> 0");
    queuer.check("=> [+OK]");
    admin.check("EXISTS gone => 0");
}

#[test]
fn a_pause_of_everything_ends_by_itself() {
    let server = Server::start(&[]);
    let (mut client, started) = (server.client(), Instant::now());
    client.send_raw(b"CLIENT PAUSE 200\r\nCLIENT UNPAUSE\r\nPING\r\n");
    client.check("=> +OK\n=> +OK\n=> +PONG");
    assert!(started.elapsed() >= Duration::from_millis(200));
    assert_eq!(client.info("paused_actions"), "none");
}

#[test]
fn a_second_pause_never_shortens_the_first() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.check(
        "CLIENT PAUSE -1 => -ERR timeout is negative
        CLIENT PAUSE 9223372036854775807 => -ERR timeout is out of range
        CLIENT PAUSE 1 READ => -ERR CLIENT PAUSE mode must be WRITE or ALL
        CLIENT PAUSE 9000000000000000000 WRITE => +OK
        CLIENT PAUSE 0 WRITE => +OK",
    );
    assert_eq!(client.info("paused_timeout_milliseconds").len(), 19);
}

#[test]
fn expired_keys_are_hidden_but_stay_until_the_pause_ends() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.check(
        "MULTI => +OK
        SET k v PX 50 => +QUEUED
        CLIENT PAUSE 1000000 WRITE => +QUEUED
        EXEC => [+OK, +OK]
        WATCH k => +OK",
    );
    let was_watched_alive = client.call("EXISTS k").integer() == 1;
    wait_until("the key expires", || client.call("EXISTS k").integer() == 0);
    client.check(
        r#"GET k => nil
        TTL k => -2
        KEYS * => []
        RANDOMKEY => nil
        MULTI => +OK"#,
    );
    let exec = client.call("EXEC").to_string();
    assert!(exec == "nil-array" || !was_watched_alive, "{exec}");
    client.wait_for_cron();
    client.check("DBSIZE => 1\nCLIENT UNPAUSE => +OK");
    client.wait_for_info("expired_keys", "1");
}

#[test]
fn nothing_is_evicted_until_the_pause_ends() {
    let server = Server::start(&["--maxmemory-policy", "allkeys-random"]);
    let mut client = server.client();
    client.check(&format!(
        "SET k v => +OK\n{PAUSE_WRITES}\nCONFIG SET maxmemory 1 => +OK"
    ));
    client.wait_for_cron();
    client.check("DBSIZE => 1\nCLIENT UNPAUSE => +OK");
    client.wait_for_info("evicted_keys", "1");
}
