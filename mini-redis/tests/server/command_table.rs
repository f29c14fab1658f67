//! COMMAND, and the list of commands in the docs.

use std::collections::BTreeMap;
use std::{env, fs};

use mini_redis::commands::keys::Keys;
use mini_redis::commands::syntax::{self, Argument, Form};
use mini_redis::commands::table;

use crate::support::Server;

#[test]
fn info_and_docs_describe_a_command() {
    Server::start(&[]).client().check(
        r#"COMMAND INFO nope => [nil]
        COMMAND INFO MSET => [["mset", -3, [+write, +denyoom], 1, -1, 2, [+@write, +@string, +@slow], ...
        COMMAND INFO rename => [["rename", 3, [+write], 1, 2, 1, ...
        COMMAND INFO object|encoding => [["object|encoding", 3, [+readonly], 2, 2, 1, ...
        HELLO 3 => {...
        COMMAND DOCS nope get => {"get": {"summary": "Returns a string.", "group": "string", "arguments": [{"name": "key", "type": "key", "display_text": "key", "key_spec_index": 0}]}}
        COMMAND DOCS pubsub => {"pubsub": {"summary": "Holds subcommands.", "group": "pubsub", "subcommands": {"pubsub|channels": {..."#,
    );
}

#[test]
fn every_listing_has_the_whole_table() {
    let server = Server::start(&[]);
    let mut client = server.client();
    let count = client.call("COMMAND COUNT").integer() as usize;
    let all = client.call("COMMAND");
    assert_eq!(all.items().len(), count);
    assert_eq!(client.call("COMMAND INFO"), all);
    assert_eq!(client.call("COMMAND DOCS").items().len(), 2 * count);
    let subcommands = all.items().iter().flat_map(|info| info.items()[9].items());
    assert_eq!(count + subcommands.count(), table::all().len());
    assert_eq!(
        client.call("COMMAND LIST").items().len(),
        table::all().len()
    );
}

#[test]
fn list_filters() {
    Server::start(&[]).client().check(
        r#"COMMAND LIST FILTERBY PATTERN *WATCH => ["unwatch", "watch"]
        COMMAND LIST FILTERBY ACLCAT Transaction => ["discard", "exec", "multi", "unwatch", "watch"]
        COMMAND LIST FILTERBY ACLCAT nope => []
        COMMAND LIST FILTERBY MODULE json => []
        COMMAND LIST FILTERBY COLOUR red => -ERR syntax error
        COMMAND LIST FILTERBY => -ERR syntax error"#,
    );
}

#[test]
fn getkeys_finds_keys_or_says_why_not() {
    Server::start(&[]).client().check(
        r#"COMMAND GETKEYS MSET a 1 b 2 => ["a", "b"]
        COMMAND GETKEYS OBJECT ENCODING a => ["a"]
        COMMAND GETKEYSANDFLAGS COPY a b => [["a", [+RO, +access]], ["b", [+OW, +update]]]
        COMMAND GETKEYSANDFLAGS SET a 1 => [["a", [+OW, +update]]]
        COMMAND GETKEYSANDFLAGS SET a 1 GET => [["a", [+RW, +access, +update]]]
        COMMAND GETKEYS NOPE a => -ERR Invalid command specified
        COMMAND GETKEYS SPUBLISH c m => -ERR The command has no key arguments
        COMMAND GETKEYS SET a => -ERR Invalid number of arguments specified for command"#,
    );
}

#[test]
fn each_syntax_agrees_with_the_arity_and_the_keys_of_its_row() {
    fn fewest_words(argument: &Argument) -> usize {
        let own = match &argument.form {
            _ if argument.is_optional => return 0,
            Form::PureToken => 0,
            Form::Value { .. } => 1,
            Form::OneOf(choices) => choices.iter().map(fewest_words).min().unwrap(),
            Form::Block(parts) => parts.iter().map(fewest_words).sum(),
        };
        own + usize::from(argument.token.is_some())
    }
    fn key_count(argument: &Argument) -> usize {
        match &argument.form {
            Form::OneOf(parts) | Form::Block(parts) => parts.iter().map(key_count).sum(),
            form => usize::from(matches!(form, Form::Value { kind: "key", .. })),
        }
    }
    for command in table::all().iter().filter(|it| it.subcommands().is_empty()) {
        let (name, arguments) = (command.name, syntax::parse(command.syntax));
        let words = name.split('|').count() + arguments.iter().map(fewest_words).sum::<usize>();
        assert!(command.accepts(words), "{name} does not take {words} words");
        let keys = command.real_keys().map(|spec| match spec.keys {
            Keys::Patterns => 0,
            Keys::Two(_) => 2,
            _ => 1,
        });
        assert_eq!(
            arguments.iter().map(key_count).sum::<usize>(),
            keys.sum(),
            "{name}"
        );
        let count = |brackets: [char; 2]| command.syntax.matches(brackets).count();
        assert_eq!(count(['(', '[']), count([')', ']']), "{name}");
    }
}

#[test]
fn the_reference_lists_every_command() {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for command in table::all() {
        let only_holds_subcommands = command.arity == -2 && !command.subcommands().is_empty();
        if !only_holds_subcommands && !command.name.ends_with("|help") {
            groups.entry(command.group).or_default().push(command);
        }
    }
    let mut page = String::from(
        "# Commands\n\n\
         Every command of mini-redis, in the groups of `COMMAND DOCS`. One that has subcommands also \
         takes `HELP`.\n[Compatibility](compatibility.md) says how they differ from Redis's.\n\
         Square brackets hold what is optional, a bar divides alternatives, and `...` repeats what is \
         before it.\n\n\
         <!-- Generated from the command table. -->\n",
    );
    for (group, commands) in groups {
        page += &format!("\n## {group}\n\n| command | what it does |\n|---|---|\n");
        for command in commands {
            let name = command.name.to_uppercase().replace('|', " ");
            let usage = format!("{name} {}", syntax::without_types(command.syntax));
            let usage = usage.trim_end().replace('|', "\\|");
            page += &format!("| `{usage}` | {} |\n", command.summary);
        }
    }
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../docs/mini-redis/commands.md"
    );
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "run `UPDATE_DOCS=1 cargo test --test server the_reference`"
    );
}
