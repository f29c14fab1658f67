//! PING, HELLO, CLIENT REPLY and RESET.

use crate::support::Server;

#[test]
fn hello_switches_the_protocol_only_if_all_of_it_is_valid() {
    Server::start(&[]).client().check(
        r#"PING hi => "hi"
        PING a b => -ERR wrong number of arguments for 'ping' command
        ECHO "" => ""
        HELLO 3 SETNAME "a b" => -ERR Client names cannot contain spaces...
        HELLO 3 NOPE => -ERR Syntax error in HELLO option 'NOPE'
        HELLO three => -ERR Protocol version is not an integer or out of range
        HELLO => ["server", "redis", "version", "7.4.0", "proto", 2, ...
        HELLO 3 SETNAME me => {"server": "redis", "version": "7.4.0", "proto": 3, ...
        CLIENT GETNAME => "me""#,
    );
}

#[test]
fn client_reply_silences_replies_and_errors_but_not_messages() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.check(
        r#"CLIENT REPLY SKIP
        INCR n
        INCR n => 2
        CLIENT REPLY OFF
        INCR n
        NOPE
        CLIENT REPLY SKIP
        INCR n
        INCR n
        CLIENT REPLY ON => +OK
        GET n => "5"
        CLIENT REPLY MAYBE => -ERR syntax error
        MULTI => +OK
        CLIENT REPLY OFF => +QUEUED
        EXEC => [-ERR CLIENT REPLY is not allowed inside a transaction]
        CLIENT REPLY OFF
        SUBSCRIBE c => ["subscribe", "c", 1]"#,
    );
    server.client().check("PUBLISH c m => 1");
    client.check(r#"=> ["message", "c", "m"]"#);
}

#[test]
fn reset_undoes_every_mode() {
    Server::start(&[]).client().check(
        r#"SET k zero => +OK
        SELECT 1 => +OK
        HELLO 3 SETNAME me => {...
        SUBSCRIBE c => >["subscribe", "c", 1]
        CLIENT REPLY OFF
        MULTI
        FLUSHALL
        RESET => +RESET
        EXEC => -ERR EXEC without MULTI
        GET k => "zero"
        PUBLISH c m => 0
        CLIENT GETNAME => nil
        HELLO => ["server", ..."#,
    );
}
