//! MIGRATE, between two servers that stand alone.

use std::net::Shutdown;

use nix::sys::signal::Signal;

use crate::support::{Disk, Server, free_port};

#[test]
fn its_options_decide_what_arrives_and_what_stays() {
    let (source, target) = (
        Server::start(&["--slowlog-log-slower-than", "0"]),
        Server::start(&["--requirepass", "keys"]),
    );
    let (to, mut client) = (
        format!("MIGRATE 127.0.0.1 {}", target.port),
        source.client(),
    );
    client.check(&format!(
        r#"SET a 1 EX 1000 => +OK
        RPUSH b 1 2 => 2
        {to} none 0 60000 => +NOKEY
        {to} a 0 60000 => -ERR Target instance replied with error: NOAUTH...
        {to} a 99 60000 AUTH keys => -ERR Target instance replied with error: ERR DB index is out of range
        {to} a 1 60000 AUTH keys COPY => +OK
        {to} a 1 60000 REPLACE => -ERR Target instance replied with error: NOAUTH...
        {to} a 1 60000 KEYS b => -ERR When using MIGRATE KEYS option...
        {to} "" 1 60000 AUTH2 default keys KEYS a b b none => -ERR Target instance replied with error: BUSYKEY...
        KEYS * => ["a"]
        MULTI => +OK
        {to} a 1 60000 REPLACE AUTH keys => +QUEUED
        DBSIZE => +QUEUED
        EXEC => [+OK, 0]
        COMMAND GETKEYS MIGRATE h 1 "" 0 0 AUTH keys KEYS x y => ["x", "y"]
        SET a 1 => +OK
        MIGRATE 127.0.0.1 {} a 0 60000 => -IOERR error or timeout writing to target instance"#,
        free_port()
    ));
    let log = client.call("SLOWLOG GET -1");
    let mut migrations = log
        .items()
        .iter()
        .map(|entry| entry.items()[3].to_string())
        .filter(|it| it.starts_with("[\"MIGRATE"));
    assert!(migrations.all(|words| !words.contains("\"keys\"")));
    let mut client = target.client();
    client.check(
        "AUTH keys => +OK \n DBSIZE => 0 \n SELECT 1 => +OK \n LRANGE b 0 -1 => [\"1\", \"2\"]",
    );
    assert!((900..=1000).contains(&client.call("TTL a").integer()));
}

#[test]
fn while_the_target_is_slow_reads_go_on_and_writes_wait() {
    let (disk, target) = (Disk::empty(), Server::start(&[]));
    let source = disk.start("--appendonly yes");
    let [mut mover, mut writer, mut reader] = [(); 3].map(|()| source.client());
    mover.check("MSET a 1 b 1 => +OK");
    target.while_stopped(|| {
        mover.send(&format!(
            "MIGRATE 127.0.0.1 {} \"\" 0 60000 KEYS a b",
            target.port
        ));
        reader.wait_for_info("blocked_clients", "1");
        writer.send("APPEND a x");
        reader.wait_for_info("blocked_clients", "2");
        reader.check("GET a => \"1\"");
    });
    mover.check("=> +OK");
    writer.check("=> 1");
    target.client().check(r#"MGET a b => ["1", "1"]"#);
    drop(source);
    disk.start("--appendonly yes")
        .client()
        .check(r#"MGET a b => ["x", nil]"#);
}

#[test]
fn a_key_stays_if_the_target_is_silent_and_a_connection_that_has_gone_is_replaced() {
    let (source, target) = (Server::start(&[]), Server::start(&[]));
    let (to, mut client) = (
        format!("MIGRATE 127.0.0.1 {}", target.port),
        source.client(),
    );
    client.check(&format!("MSET a 1 b 2 c 3 => +OK \n {to} a 0 60000 => +OK"));
    assert_eq!(client.info("migrate_cached_sockets"), "1");
    target.client().check("CLIENT KILL TYPE normal => 1");
    client.check(&format!("{to} b 0 60000 => +OK"));
    target.signal(Signal::SIGSTOP);
    client.check(&format!(
        "{to} c 0 200 => -IOERR error or timeout ... \n KEYS * => [\"c\"]"
    ));
}

#[test]
fn a_client_that_stops_sending_meanwhile_has_all_of_its_requests_run() {
    let (source, target) = (Server::start(&[]), Server::start(&[]));
    let [mut mover, mut writer, mut reader] = [(); 3].map(|()| source.client());
    mover.check("SET a 1 => +OK");
    target.while_stopped(|| {
        let migrate = format!("MIGRATE 127.0.0.1 {} a 0 60000", target.port);
        for (client, first, blocked) in
            [(&mut mover, &*migrate, "1"), (&mut writer, "SET b 1", "2")]
        {
            client.send_raw(format!("{first}\r\nINCR after\r\n").as_bytes());
            client.stream().shutdown(Shutdown::Write).unwrap();
            reader.wait_for_info("blocked_clients", blocked);
        }
        reader.wait_for_cron();
    });
    for client in [&mut mover, &mut writer] {
        assert!(client.read_to_end().starts_with(b"+OK\r\n:"));
    }
    reader.check(r#"MGET a b after => [nil, "1", "2"]"#);
}
