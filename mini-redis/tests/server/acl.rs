//! Users' rules: how they are written, and what they allow.

use crate::support::{Client, Server};

/// A server, its default user, and a client that is logged in as `ann` with these rules.
fn with_user(rules: &str) -> (Server, Client, Client) {
    let server = Server::start(&[]);
    let (mut admin, mut ann) = (server.client(), server.client());
    admin.check(&format!("ACL SETUSER ann on >pw {rules} => +OK"));
    ann.check("AUTH ann pw => +OK");
    (server, admin, ann)
}

const NO_KEY: &str = "-NOPERM No permissions to access a key";
const NO_CHANNEL: &str = "-NOPERM No permissions to access a channel";

#[test]
fn the_last_rule_for_a_command_decides() {
    let (_server, mut admin, mut ann) =
        with_user("~* +@read -strlen +client -client|getname +select|1");
    ann.check(
        "GET k => nil
        STRLEN k => -NOPERM User ann has no permissions to run the 'strlen' command
        SET k v => -NOPERM...
        CLIENT SETNAME n => +OK
        CLIENT GETNAME => -NOPERM User ann has no permissions to run the 'client|getname' command
        SELECT 1 => +OK
        SELECT 2 => -NOPERM...
        HELLO 2 => [...",
    );
    admin.check("ACL SETUSER ann +@string -@connection => +OK");
    ann.check("STRLEN k => 0\nSET k v => +OK\nSELECT 1 => -NOPERM...\nCLIENT ID => -NOPERM...");
}

#[test]
fn keys_are_checked_for_what_the_command_does_to_them() {
    let (_server, _, mut ann) = with_user("+@all %R~r* %W~w* ~b*");
    ann.check(&format!(
        "GET r => nil
        SET r 1 => {NO_KEY}
        SET w 1 => +OK
        SET w get => +OK
        SET w 1 GET => {NO_KEY}
        GET w => {NO_KEY}
        INCR w => {NO_KEY}
        STRLEN w => 3
        STRLEN x => {NO_KEY}
        WATCH x => {NO_KEY}
        MSET b x x b => {NO_KEY}
        MSET b x w x => +OK
        COPY b w2 => 1
        COPY w b2 => {NO_KEY}"
    ));
}

#[test]
fn one_selector_must_allow_the_whole_request() {
    let (_server, mut admin, mut ann) = with_user("+mget ~a* (+mget +set ~b*)");
    ann.check(&format!(
        "MGET a1 a2 => [nil, nil]
        MGET b1 => [nil]
        MGET a1 b1 => {NO_KEY}
        SET b1 v => +OK
        SET a1 v => {NO_KEY}"
    ));
    admin.check(
        r#"ACL DRYRUN ann SET b v => +OK
        ACL DRYRUN ann MGET a b => "User ann has no permissions to access the \'b\' key"
        ACL DRYRUN ann PING => "User ann has no permissions to run the \'ping\' command"
        ACL DRYRUN ann GET => -ERR wrong number of arguments for 'get' command
        ACL SETUSER ann clearselectors => +OK"#,
    );
    ann.check("SET b1 v => -NOPERM User ann...");
}

#[test]
fn a_subscriber_that_loses_its_channel_is_closed() {
    let (_server, mut admin, mut ann) = with_user("+@all &news.*");
    ann.check(&format!(
        r#"PUBLISH news.a m => 0
        PUBLISH other m => {NO_CHANNEL}
        SPUBLISH other m => {NO_CHANNEL}
        SUBSCRIBE news.a other => {NO_CHANNEL}
        PSUBSCRIBE news.a* => {NO_CHANNEL}
        PSUBSCRIBE news.* => ["psubscribe", "news.*", 1]"#
    ));
    admin.check("ACL SETUSER ann &more => +OK\nPUBLISH news.a m => 1");
    ann.check(r#"=> ["pmessage", "news.*", "news.a", "m"]"#);
    admin.check("ACL SETUSER ann resetchannels &more => +OK\nPUBLISH news.a m");
    assert_eq!(ann.read_to_end(), b"");
}

#[test]
fn permissions_are_checked_again_at_exec() {
    let (_server, mut admin, mut ann) = with_user("+@all ~a*");
    ann.check(&format!(
        "MULTI => +OK\nGET x => {NO_KEY}\nEXEC => -EXECABORT..."
    ));
    ann.check("MULTI => +OK\nINCR a => +QUEUED\nSET a 1 => +QUEUED");
    admin.check("ACL SETUSER ann -set => +OK");
    ann.check("EXEC => [1, -NOPERM ACLs rules changed between the moment...");
}

#[test]
fn a_deleted_user_is_closed_and_runs_nothing_more() {
    let (server, mut admin, mut ann) = with_user("+@all ~*");
    let mut idle = server.client();
    idle.check(
        r#"AUTH ann pw => +OK
        ACL WHOAMI => "ann""#,
    );
    ann.check(
        "ACL DELUSER ann default => -ERR The 'default' user cannot be removed
        MULTI => +OK
        ACL DELUSER ann nobody => +QUEUED
        SET k v => +QUEUED
        EXEC => [1, -NOPERM...",
    );
    assert_eq!((ann.read_to_end(), idle.read_to_end()), (vec![], vec![]));
    admin.check(
        r#"EXISTS k => 0
        ACL USERS => ["default"]"#,
    );
}

#[test]
fn a_bad_rule_changes_nothing() {
    let (_server, mut admin, _) = with_user("+get ~k");
    let before = admin.call("ACL LIST");
    for (rules, reason) in [
        ("sometimes", "Syntax error"),
        ("+nope", "Unknown command or category name in ACL"),
        ("+@nope", "Unknown command or category name in ACL"),
        ("+config|nope", "Unknown command or category name in ACL"),
        ("-select|0", "Unknown command or category name in ACL"),
        ("%X~k", "Syntax error"),
        (r#""~a\nuser eve on nopass +@all""#, "Syntax error"),
        (r#""(~a) +@all)""#, "Syntax error"),
        ("(on)", "Syntax error"),
        ("(+get", "Unmatched parenthesis"),
        ("allkeys ~k", "Adding a pattern after the * pattern"),
        ("<other", "does not exist"),
        (
            &format!("#{}", "A".repeat(64)),
            "only lowercase hexadecimal",
        ),
        (&"+get ".repeat(10_001), "at most 10000 rules"),
    ] {
        for name in ["ann", "new"] {
            let error = admin
                .call(&format!("ACL SETUSER {name} +set {rules}"))
                .to_string();
            assert!(
                error.starts_with("-ERR") && error.contains(reason),
                "{error}"
            );
        }
    }
    admin.check(r#"ACL SETUSER "a\nb" => -ERR Usernames can't contain spaces or null characters"#);
    assert_eq!(admin.call("ACL LIST"), before);
}

#[test]
fn rules_may_name_what_only_redis_has() {
    let rules = "+@all -geoadd -@geo -cluster|info -function +@array -json.set -@search";
    let (_server, mut admin, mut ann) = with_user(rules);
    ann.check("PING => +PONG");
    assert_eq!(admin.call("ACL GETUSER ann").items()[5].text(), rules);
}

#[test]
fn a_user_is_described_in_rules_that_make_it_again() {
    let server = Server::start(&["--acl-pubsub-default", "allchannels"]);
    let mut client = server.client();
    let mut random = fastrand::Rng::with_seed(7);
    let rules = "on off nopass >a >b resetpass ~a %R~a %W~a %R~* %W~* allkeys resetkeys &c &* \
        resetchannels +get -get +@read -@read +@all -@all +config -config|set +config|get +select|1 \
        -select (~x) (+get) () clearselectors reset";
    let rules: Vec<_> = rules.split(' ').collect();
    let tries = [
        "GET a",
        "SET a 1",
        "GET x",
        "CONFIG GET hz",
        "CONFIG SET hz 1",
        "SELECT 1",
        "PUBLISH c m",
    ];
    client.check("ACL SETUSER a => +OK");
    for _ in 0..500 {
        client.call_words(["ACL", "SETUSER", "a", random.choice(&rules).unwrap()]);
        let line = client.call("ACL LIST").items()[0]
            .text()
            .replace("user a", "b reset");
        client.check(&format!("ACL SETUSER {line} => +OK"));
        assert_eq!(client.call("ACL GETUSER a"), client.call("ACL GETUSER b"));
        for command in tries {
            let [a, b] =
                ["a", "b"].map(|name| client.call(&format!("ACL DRYRUN {name} {command}")));
            assert_eq!(a.text().replace("User a", "User b"), b.text(), "{line}");
        }
    }
}

#[test]
fn the_log_groups_denials_and_keeps_the_latest() {
    let (_server, mut admin, mut ann) = with_user("+get +publish +multi ~a");
    admin.check("CONFIG SET acllog-max-len 3 => +OK");
    for command in [
        "PUBLISH c m",
        "AUTH eve x",
        "GET b",
        "MULTI",
        "PING",
        "RESET",
        "AUTH eve x",
    ] {
        ann.call(command);
    }
    let log = admin.call("ACL LOG");
    let summary = log.items().iter().map(|entry| {
        [1, 3, 5, 7, 9]
            .map(|at| entry.items()[at].to_string())
            .join(" ")
    });
    assert_eq!(
        summary.collect::<Vec<_>>(),
        [
            r#"2 "auth" "toplevel" "AUTH" "eve""#,
            r#"1 "command" "multi" "ping" "ann""#,
            r#"1 "key" "toplevel" "b" "ann""#
        ]
    );
    let counts = ["auth", "cmd", "key", "channel"]
        .map(|what| admin.info(&format!("acl_access_denied_{what}")));
    assert_eq!(counts, ["2", "1", "1", "1"]);
    admin.check("ACL LOG RESET => +OK\nACL LOG => []");
}

#[test]
fn categories_are_listed_and_passwords_made() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.check(
        r#"ACL CAT => ["keyspace", "read", "write"...
        ACL CAT Transaction => ["discard", "exec", "multi", "unwatch", "watch"]
        ACL CAT nope => -ERR Unknown category 'nope'
        ACL GENPASS 4097 => -ERR ACL GENPASS argument must be..."#,
    );
    assert_eq!(client.call("ACL GENPASS 5").text().len(), 2);
    let password = client.call("ACL GENPASS");
    assert_eq!(password.text().len(), 64);
    assert_ne!(password, client.call("ACL GENPASS"));
}

#[test]
fn permissions_are_checked_again_when_a_blocked_command_is_retried() {
    let (_server, mut admin, mut ann) = with_user("+@all ~*");
    ann.send("BLPOP list 0");
    admin.wait_for_info("blocked_clients", "1");
    admin.check("ACL SETUSER ann resetkeys => +OK\nRPUSH list x => 1\nLLEN list => 1");
    ann.check(&format!("=> {NO_KEY}\nPING => +PONG"));
}

#[test]
fn a_consumer_named_streams_hides_no_key() {
    let (_server, _, mut ann) = with_user("+@all ~stream*");
    ann.check(&format!(
        "XREADGROUP COUNT 1 GROUP g streams streams hidden > => {NO_KEY}
        XREADGROUP GROUP g c GROUP streams streams streams hidden > => {NO_KEY}
        XREADGROUP NOACK GROUP g streams STREAMS stream1 > => -NOGROUP..."
    ));
}
