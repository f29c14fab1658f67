//! Listing and closing clients, and their output limits.

use std::collections::HashMap;
use std::io::{self, Read};

use crate::support::{Client, Server, Value, wait_until};

fn fields(line: &Value) -> HashMap<&str, &str> {
    line.text()
        .split_whitespace()
        .map(|field| field.split_once('=').unwrap())
        .collect()
}

#[test]
fn a_client_is_described_as_it_is() {
    let server = Server::start(&[]);
    let (mut admin, mut client) = (server.client(), server.client());
    let id = client.call("CLIENT ID").to_string();
    client.check(
        "CLIENT SETNAME worker => +OK
        CLIENT SETINFO LIB-NAME lib => +OK
        CLIENT NO-EVICT ON => +OK
        CLIENT NO-TOUCH ON => +OK
        CLIENT TRACKING ON => +OK
        SELECT 3 => +OK
        WATCH a b => +OK
        MULTI => +OK
        GET a => +QUEUED",
    );
    let line = admin.call(&format!("CLIENT LIST ID 999 {id}"));
    let (addr, laddr) = (
        client.stream().local_addr().unwrap(),
        client.stream().peer_addr().unwrap(),
    );
    let expected = format!(
        "id={id} addr={addr} laddr={laddr} name=worker flags=xteT db=3 multi=1 watch=2 cmd=get \
         user=default redir=0 resp=2 lib-name=lib omem=0"
    );
    for (name, value) in expected
        .split(' ')
        .map(|field| field.split_once('=').unwrap())
    {
        assert_eq!(fields(&line)[name], value, "{name}");
    }
    client.check("RESET => +RESET");
    let line = client.call("CLIENT INFO");
    assert_eq!(
        ["flags", "cmd", "redir"].map(|name| fields(&line)[name]),
        ["N", "client|info", "-1"]
    );
    client.call("SUBSCRIBE a");
    assert_eq!(fields(&admin.call("CLIENT LIST TYPE pubsub"))["id"], id);
    assert_eq!(admin.call("CLIENT LIST").text().lines().count(), 2);
}

#[test]
fn every_filter_of_kill_picks_its_client() {
    let server = Server::start(&["--user", "ann", "on", "nopass", "+@all", "&*"]);
    let (mut admin, mut bystander) = (server.client(), server.client());
    bystander.check("PING => +PONG");
    for filters in [
        "ID {id}",
        "ADDR {addr}",
        "USER ann",
        "TYPE pubsub",
        "LADDR {laddr} USER ann",
        "{addr}",
    ] {
        let mut victim = server.client();
        let command = format!("CLIENT KILL {filters}")
            .replace("{id}", &victim.call("CLIENT ID").to_string())
            .replace("{addr}", &victim.stream().local_addr().unwrap().to_string())
            .replace("{laddr}", &victim.stream().peer_addr().unwrap().to_string());
        victim.check("AUTH ann x => +OK\nSUBSCRIBE c => [...");
        admin.check(&format!(
            "{command} MAXAGE 9999 => {}",
            if filters == "{addr}" { "-ERR..." } else { "0" }
        ));
        // A client that is already closed does not count again.
        admin.send_raw(format!("{command}\r\n{command}\r\n").as_bytes());
        admin.check(if filters == "{addr}" {
            "=> +OK\n=> -ERR No such client"
        } else {
            "=> 1\n=> 0"
        });
        assert_eq!(victim.read_to_end(), b"");
    }
    wait_until("the bystander is old enough", || {
        admin.call("CLIENT KILL MAXAGE 1").integer() == 1
    });
    admin.check("CLIENT KILL TYPE normal => 0\nCLIENT KILL TYPE normal SKIPME no => 1");
    assert_eq!(admin.read_to_end(), b"");
}

const DISCONNECTIONS: &str = "client_output_buffer_limit_disconnections";

/// Leaves far more for a client to read than the kernel's buffers take.
fn ask_for_100_mib(admin: &mut Client, client: &mut Client) {
    admin.check("SETRANGE large 1048575 x => 1048576");
    client.send_raw(&b"GET large\r\n".repeat(100));
}

#[test]
fn a_new_hard_limit_holds_for_a_client_that_is_already_there() {
    let server = Server::start(&[]);
    let (mut admin, mut client) = (server.client(), server.client());
    client.check("PING => +PONG");
    admin.check(
        r#"CONFIG SET client-output-buffer-limit "normal 2mb 0 0" => +OK
        CONFIG SET client-output-buffer-limit "pubsub 1 1 1 master 1 1 1" => -ERR...
        CONFIG GET client-output-buffer-limit => ["client-output-buffer-limit", "normal 2097152 0 0 slave 268435456 67108864 60 pubsub 33554432 8388608 60"]"#,
    );
    ask_for_100_mib(&mut admin, &mut client);
    admin.wait_for_info(DISCONNECTIONS, "1");
    assert!(client.read_to_end().len() < 100 << 20);
}

#[test]
fn a_soft_limit_closes_only_a_client_that_stays_over_it() {
    let server = Server::start(&["--client-output-buffer-limit", "normal", "0", "1mb", "3600"]);
    let (mut admin, mut client) = (server.client(), server.client());
    ask_for_100_mib(&mut admin, &mut client);
    admin.wait_for_cron();
    (0..100).for_each(|_| assert_eq!(client.read().bytes().len(), 1 << 20));

    admin.check(r#"CONFIG SET client-output-buffer-limit "normal 0 1mb 1" => +OK"#);
    ask_for_100_mib(&mut admin, &mut client);
    admin.wait_for_info(DISCONNECTIONS, "1");
    assert!(client.read_to_end().len() < 100 << 20);
}

#[test]
fn no_touch_leaves_a_key_idle_except_for_touch() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.check("SET k v => +OK\nCLIENT NO-TOUCH ON => +OK");
    wait_until("the key is idle, though read", || {
        client.check(r#"GET k => "v""#);
        client.call("OBJECT IDLETIME k").integer() >= 2
    });
    client.check("MULTI => +OK\nTOUCH k => +QUEUED\nOBJECT IDLETIME k => +QUEUED\nEXEC => [1, 0]");
}

#[test]
fn the_idle_timeout_spares_a_monitor() {
    let server = Server::start(&[]);
    let (mut monitor, mut idle) = (server.client(), server.client());
    monitor.check("MONITOR => +OK");
    idle.check("CONFIG SET timeout 1 => +OK");
    assert_eq!(idle.read_to_end(), b"");
    server.client().wait_for_cron();
    monitor.send("QUIT");
    assert!(String::from_utf8_lossy(&monitor.read_to_end()).contains("+OK\r\n"));
}

#[test]
fn reading_a_long_reply_is_activity() {
    let server = Server::start(&[]);
    let (mut reader, mut admin) = (server.client(), server.client());
    reader.check("SETRANGE k 99999999 v => 100000000\n GET k");
    let mut idle_seconds = || {
        let line = admin.call("CLIENT LIST ID 1");
        let field = line
            .text()
            .split(' ')
            .find_map(|it| it.strip_prefix("idle="));
        field.unwrap().parse::<u64>().unwrap()
    };
    wait_until("it is idle", || idle_seconds() >= 3);
    let before = idle_seconds();
    io::copy(&mut reader.stream().take(30 << 20), &mut io::sink()).unwrap();
    wait_until("it is active", || idle_seconds() < before);
}
