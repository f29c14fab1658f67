//! Passwords, and what a client may do before it gives one.

use std::io::Write;

use crate::support::{Server, encode, wait_until};

const NOAUTH: &str = "-NOAUTH Authentication required.";

#[test]
fn a_password_is_needed_until_it_is_given_and_again_after_reset() {
    let server = Server::start(&["--requirepass", "sesame"]);
    server.client().check(&format!(
        r#"GET k => {NOAUTH}
        GET => -ERR wrong number of arguments for 'get' command
        NOPE => -ERR unknown command 'NOPE'
        HELLO 3 => -NOAUTH HELLO must be called with the client already authenticated...
        AUTH wrong => -WRONGPASS invalid username-password pair or user is disabled.
        AUTH nobody sesame => -WRONGPASS...
        HELLO 3 AUTH default wrong SETNAME n => -WRONGPASS...
        AUTH a b c => -ERR syntax error
        AUTH sesame => +OK
        CLIENT GETNAME => nil
        AUTH wrong => -WRONGPASS...
        GET k => nil
        RESET => +RESET
        GET k => {NOAUTH}
        HELLO 3 AUTH default sesame SETNAME n => {{"server": "redis"...
        CLIENT GETNAME => "n""#
    ));
}

#[test]
fn changing_requirepass_leaves_those_inside_alone() {
    let server = Server::start(&[]);
    let mut early = server.client();
    early.check(
        "AUTH x => -ERR AUTH <password> called without any password configured...
        AUTH default x => +OK
        RESET => +RESET
        CONFIG SET requirepass one => +OK
        PING => +PONG",
    );
    let mut late = server.client();
    late.check(&format!("PING => {NOAUTH}"));
    early.check(r#"CONFIG SET requirepass "" => +OK"#);
    late.check("PING => +PONG");
    early.check("CONFIG SET requirepass two => +OK");
    late.check(&format!(
        "PING => {NOAUTH}\nAUTH one => -WRONGPASS...\nAUTH two => +OK"
    ));
    early.check("ACL SETUSER default off => +OK\nPING => +PONG");
    server.client().check("AUTH two => -WRONGPASS...");
}

#[test]
fn a_stranger_gets_small_limits() {
    let server = Server::start(&["--requirepass", "sesame"]);
    for (request, error) in [
        (encode(["DEL"; 11]), "multibulk"),
        (b"*2\r\n$4\r\nECHO\r\n$16385\r\n".to_vec(), "bulk"),
    ] {
        let mut client = server.client();
        client.send_raw(&request);
        let expected = format!("-ERR Protocol error: unauthenticated {error} length\r\n");
        assert_eq!(client.read_to_end(), expected.as_bytes());
    }
    let (flooder, flood) = (server.client(), encode([[b'x'; 128]; 2]).repeat(2000));
    wait_until("it is closed for not reading its errors", || {
        let _ = flooder.stream().write_all(&flood);
        server.log().contains("Closed client")
    });
    let mut member = server.client();
    member.check("AUTH sesame => +OK");
    assert_eq!(
        member.info("client_output_buffer_limit_disconnections"),
        "1"
    );
}

#[test]
fn auth_lifts_the_limits_for_the_request_behind_it() {
    let server = Server::start(&["--requirepass", "sesame"]);
    let (mut client, large) = (server.client(), "x".repeat(100_000));
    client.send_raw(
        &[
            encode(["AUTH", "sesame"]),
            encode(["DEL"; 20]),
            encode(["ECHO", &large]),
        ]
        .concat(),
    );
    client.check("=> +OK\n=> 0");
    assert_eq!(client.read().text(), large);
}

#[test]
fn no_password_is_ever_repeated() {
    let server = Server::start(&["--slowlog-log-slower-than", "0"]);
    let (mut monitor, mut client) = (server.client(), server.client());
    monitor.check("MONITOR => +OK");
    let mut seen = String::new();
    for command in [
        "ACL SETUSER ann on >sesame",
        "ACL SETUSER ann <sesame2",
        "ACL SETUSER ann #sesame",
        "ACL SETUSER ann (+get >sesame)",
        "ACL SETUSER ann (>sesame",
        "CONFIG SET requirepass sesame",
        "AUTH sesame",
        "AUTH ann sesame2",
        "HELLO 2 AUTH default sesame",
        "ACL LIST",
        "ACL GETUSER ann",
        "ACL LOG",
        "SLOWLOG GET 100",
        "ECHO done",
    ] {
        seen += &client.call(command).to_string();
    }
    while !seen.ends_with(r#""ECHO" "done""#) {
        seen += monitor.read().text();
    }
    seen += &server.log();
    assert!(
        seen.contains("(redacted)") && !seen.contains("sesame"),
        "{seen}"
    );
}
