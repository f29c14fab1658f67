//! The command table says what Redis's says, or Valkey's for a command that Redis lacks.

use mini_redis::commands::table;

use crate::programs::{redis, run_tool};
use crate::support::{Server, Value};

/// Flags for features that we lack: modules and Sentinel's mode.
const FOREIGN_FLAGS: [&str; 2] = ["no_async_loading", "module"];

/// Commands whose syntax we spell in another way, or without options that we leave out.
const OWN_SYNTAX: &[&str] = &["client|kill", "debug", "migrate", "xadd", "xreadgroup"];

/// Compares `describe` of each command's entry in the reply to COMMAND `subcommand`.
fn compare(subcommand: &str, except: &[&str], describe: impl Fn(&Value) -> String) {
    let servers = [
        Server::start(&[]),
        redis(&[]),
        Server::launch(&["valkey-server"], &[]),
    ];
    let mut clients = servers.each_ref().map(Server::client);
    let mut differences = Vec::new();
    for command in table::all().iter().filter(|it| !except.contains(&it.name)) {
        let [ours, redis, valkey] = clients.each_mut().map(|client| {
            match client
                .call_words(["COMMAND", subcommand, command.name])
                .items()
            {
                [.., entry @ Value::Aggregate(..)] => Some(describe(entry)),
                _ => None,
            }
        });
        let theirs = redis.or(valkey);
        if ours != theirs {
            differences.push(format!(
                "{}\n  ours   {ours:?}\n  theirs {theirs:?}",
                command.name
            ));
        }
    }
    assert!(differences.is_empty(), "\n{}", differences.join("\n"));
}

/// Looks a name up in a map, which RESP2 gives as an array.
fn field<'a>(map: &'a Value, name: &str) -> Option<&'a Value> {
    let found = map.items().chunks(2).find(|pair| pair[0].text() == name);
    found.map(|pair| &pair[1])
}

#[test]
#[ignore = "needs Redis and Valkey"]
fn arity_flags_categories_tips_and_key_specs_are_those_of_redis() {
    compare("INFO", &[], |info| {
        let mut fields = info.items()[..9].to_vec();
        if let Value::Aggregate(_, flags) = &mut fields[2] {
            flags.retain(|flag| !FOREIGN_FLAGS.contains(&flag.text()));
        }
        if let Value::Aggregate(_, specs) = &mut fields[8] {
            for spec in specs {
                let parts = ["flags", "begin_search", "find_keys"];
                let parts = parts.map(|name| field(spec, name).unwrap().clone());
                *spec = Value::Aggregate(b'*', parts.into());
            }
        }
        Value::Aggregate(b'*', fields).to_string()
    });
}

#[test]
#[ignore = "needs Redis and Valkey"]
fn arguments_have_the_tokens_and_keys_that_they_have_in_redis() {
    /// The tokens and the values in order. How they are grouped and named is each server's choice.
    fn outline(parent: &Value) -> Vec<String> {
        let mut words = Vec::new();
        for argument in field(parent, "arguments").map_or(&[][..], Value::items) {
            words.extend(field(argument, "token").map(|token| token.text().to_owned()));
            match field(argument, "type").unwrap().text() {
                "key" => words.push(format!("key{}", field(argument, "key_spec_index").unwrap())),
                "oneof" | "block" | "pure-token" => words.extend(outline(argument)),
                _ => words.push("value".into()),
            }
        }
        words
    }
    compare("DOCS", OWN_SYNTAX, |docs| outline(docs).join(" "));
}

#[test]
#[ignore = "needs Redis"]
fn key_flags_follow_the_options_as_in_redis() {
    const REQUESTS: &str = "SET k v; SET k v GET; SET k get; SET k v IFEQ get; SET k v IFDNE 1; \
        DELEX k; DELEX k IFEQ v; BITFIELD k GET u8 0; BITFIELD k OVERFLOW SAT GET u8 0; \
        BITFIELD k GET u8 0 SET u8 0 1; BITFIELD k nonsense; SORT k; SORT k BY store STORE d; \
        SORT_RO k GET x; GEORADIUS k 0 0 1 m; GEORADIUS k 0 0 1 m STOREDIST d; \
        MSETEX 2 a 1 b 2 EX 5; LMOVE a b LEFT LEFT; ZUNIONSTORE d 2 a b; EVAL s 0; PFMERGE d";
    let servers = [Server::start(&[]), redis(&[])];
    let mut clients = servers.each_ref().map(Server::client);
    for request in REQUESTS.split("; ") {
        let request = format!("COMMAND GETKEYSANDFLAGS {request}");
        let [ours, theirs] = clients.each_mut().map(|client| client.call(&request));
        assert_eq!(ours, theirs, "{request}");
    }
}

#[test]
#[ignore = "needs Redis"]
fn redis_cli_gives_the_hints_that_it_gives_for_redis() {
    let servers = [Server::start(&[]), redis(&[])];
    for typed in [
        "zadd ",
        "zadd k NX ",
        "lmpop 1 k ",
        "scan 0 COUNT ",
        "client tracking ON ",
        "xread ",
    ] {
        let [ours, theirs] = servers
            .each_ref()
            .map(|server| run_tool("redis-cli", server, &["--test_hint", typed], b""));
        assert!(
            ours.contains('[') && ours == theirs,
            "{typed}\n{ours}{theirs}"
        );
    }
}
