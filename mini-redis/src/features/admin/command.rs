//! COMMAND: the table, as clients read it.

use crate::commands::description::{Categories, Flags, KeySpec, Keys};
use crate::commands::row::{ANY_TIME, Row, family, server};
use crate::commands::table::{self, Command};
use crate::commands::{Error, Outcome, Session, parse};
use crate::glob;
use crate::resp::Reply;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("server", Categories::CONNECTION, [
        server("command", -1, ANY_TIME, info).doc("Describes every command."),
        server("command|info", -2, ANY_TIME, info).doc("Tells the arity, flags and key positions of commands."),
        server("command|count", 2, ANY_TIME, count).doc("Counts the commands."),
        server("command|docs", -2, ANY_TIME, docs).doc("Tells what commands do."),
        server("command|list", -2, ANY_TIME, list).doc("Lists the names of commands."),
        server("command|getkeys", -3, ANY_TIME, |session| keys(session, false)).doc("Finds the keys in a request."),
        server("command|getkeysandflags", -3, ANY_TIME, |session| keys(session, true)).doc("Finds the keys in a request, and what it does to them."),
    ])
}

fn top_level() -> impl Iterator<Item = &'static Command> {
    (table::all().iter()).filter(|command| !command.is_subcommand())
}

/// The commands that the request names, or all of them.
fn named(session: &Session<'_>) -> Vec<Option<&'static Command>> {
    match session.args.get(2..).unwrap_or_default() {
        [] => top_level().map(Some).collect(),
        names => (names.iter().copied().map(table::find_by_full_name)).collect(),
    }
}

fn count(session: &mut Session<'_>) -> Outcome {
    session.reply.count(top_level().count());
    Ok(())
}

fn info(session: &mut Session<'_>) -> Outcome {
    let commands = named(session);
    session.reply.array(commands.len());
    for command in commands {
        match command {
            _ if session.reply.is_overflowing() => break,
            Some(command) => describe(session.reply, command),
            None => session.reply.null(),
        }
    }
    Ok(())
}

fn describe(reply: &mut Reply, command: &Command) {
    let specs = key_specs(command);
    reply.array(10);
    reply.bulk(command.name);
    reply.integer(command.arity.into());
    names(reply, &flag_names(command));
    (fixed_positions(&specs).into_iter()).for_each(|number| reply.integer(number));
    let categories = command.categories.iter_names();
    let categories = categories.map(|(name, _)| format!("@{}", name.to_lowercase()));
    names(reply, &categories.collect::<Vec<_>>());
    // Tips, which are for clients of a cluster.
    reply.set(0);
    reply.set(specs.len());
    for (keys, flags) in specs {
        describe_keys(reply, keys, flags);
    }
    let subcommands = command.subcommands();
    reply.set(subcommands.len());
    subcommands
        .into_iter()
        .for_each(|subcommand| describe(reply, subcommand));
}

fn names(reply: &mut Reply, names: &[impl AsRef<[u8]>]) {
    reply.set(names.len());
    names.iter().for_each(|name| reply.simple(name));
}

fn flag_names(command: &Command) -> Vec<String> {
    let shown = command
        .flags
        .iter_names()
        .filter(|(_, flag)| flag.bits() <= Flags::ALLOW_BUSY.bits());
    let mut names: Vec<_> = shown.map(|(name, _)| name.to_lowercase()).collect();
    if keys_are_optional(command) {
        names.push("no_mandatory_keys".into());
    }
    if command
        .keys
        .iter()
        .any(|spec| range_of(spec.keys).is_none())
    {
        names.push("movablekeys".into());
    }
    names
}

fn keys_are_optional(command: &Command) -> bool {
    command.categories.contains(Categories::SCRIPTING) && !command.keys.is_empty()
}

type FlaggedKeys = (Keys, &'static [&'static str]);

/// Shard channels are listed too, since proxies route by them.
fn key_specs(command: &Command) -> Vec<FlaggedKeys> {
    match command.name {
        "spublish" => vec![(Keys::At(1), &["not_key"])],
        "ssubscribe" | "sunsubscribe" => vec![(Keys::Rest(1), &["not_key"])],
        _ => Vec::from_iter(
            command
                .keys
                .iter()
                .map(|&spec| (spec.keys, key_flags(spec))),
        ),
    }
}

fn key_flags(spec: KeySpec) -> &'static [&'static str] {
    match (spec.reads, spec.writes) {
        (false, false) => &["RO"],
        (true, false) => &["RO", "access"],
        (false, true) => &["RW", "update"],
        (true, true) => &["RW", "access", "update"],
    }
}

/// The first key, the last and the step, unless they depend on the arguments. A negative index
/// counts from the end.
fn range_of(keys: Keys) -> Option<[i64; 3]> {
    match keys {
        Keys::At(index) => Some([index as i64, index as i64, 1]),
        Keys::Rest(first) => Some([first as i64, -1, 1]),
        Keys::AllButLast(first) => Some([first as i64, -2, 1]),
        Keys::Pairs(first) => Some([first as i64, -1, 2]),
        Keys::Counted(_) | Keys::CountedPairs(_) | Keys::Streams(_) | Keys::After(..) => None,
    }
}

/// One range for all the keys whose places are fixed, which is all that older clients read.
fn fixed_positions(specs: &[FlaggedKeys]) -> [i64; 3] {
    let ranges = specs.iter().filter_map(|&(keys, _)| range_of(keys));
    (ranges.reduce(|[first, ..], [_, last, step]| [first, last, step])).unwrap_or_default()
}

fn describe_keys(reply: &mut Reply, keys: Keys, flags: &[&str]) {
    reply.map(3);
    reply.bulk("flags");
    names(reply, flags);
    match keys {
        Keys::Streams(from) | Keys::After(_, from) => {
            start_rule(reply, "begin_search", "keyword", 2);
            reply.bulk("keyword");
            reply.bulk(if let Keys::After(option, _) = keys {
                option
            } else {
                "STREAMS"
            });
            reply.bulk("startfrom");
            reply.count(from);
        }
        Keys::At(index)
        | Keys::Rest(index)
        | Keys::AllButLast(index)
        | Keys::Pairs(index)
        | Keys::Counted(index)
        | Keys::CountedPairs(index) => {
            start_rule(reply, "begin_search", "index", 1);
            reply.bulk("index");
            reply.count(index);
        }
    }
    let range = |last, step, limit| {
        (
            "range",
            [("lastkey", last), ("keystep", step), ("limit", limit)],
        )
    };
    let (kind, fields) = match keys {
        Keys::At(_) | Keys::After(..) => range(0, 1, 0),
        Keys::Rest(_) => range(-1, 1, 0),
        Keys::AllButLast(_) => range(-2, 1, 0),
        Keys::Pairs(_) => range(-1, 2, 0),
        Keys::Streams(_) => range(-1, 1, 2),
        Keys::Counted(_) => (
            "keynum",
            [("keynumidx", 0), ("firstkey", 1), ("keystep", 1)],
        ),
        Keys::CountedPairs(_) => (
            "keynum",
            [("keynumidx", 0), ("firstkey", 1), ("keystep", 2)],
        ),
    };
    start_rule(reply, "find_keys", kind, fields.len());
    for (name, value) in fields {
        reply.bulk(name);
        reply.integer(value);
    }
}

fn start_rule(reply: &mut Reply, name: &str, kind: &str, field_count: usize) {
    reply.bulk(name);
    reply.map(2);
    ["type", kind, "spec"]
        .iter()
        .for_each(|word| reply.bulk(word));
    reply.map(field_count);
}

fn docs(session: &mut Session<'_>) -> Outcome {
    let commands: Vec<_> = named(session).into_iter().flatten().collect();
    document(session.reply, &commands);
    Ok(())
}

fn document(reply: &mut Reply, commands: &[&Command]) {
    reply.map(commands.len());
    for command in commands {
        if reply.is_overflowing() {
            break;
        }
        let subcommands = command.subcommands();
        reply.bulk(command.name);
        reply.map(2 + usize::from(!subcommands.is_empty()));
        for word in ["summary", command.summary, "group", command.group] {
            reply.bulk(word);
        }
        if !subcommands.is_empty() {
            reply.bulk("subcommands");
            document(reply, &subcommands);
        }
    }
}

fn list(session: &mut Session<'_>) -> Outcome {
    let mut commands: Vec<_> = table::all().iter().collect();
    match session.args.from(2) {
        [] => {}
        [option, filter, word] if option.eq_ignore_ascii_case(b"FILTERBY") => {
            match &*parse::keyword(filter) {
                b"MODULE" => commands.clear(),
                b"ACLCAT" => {
                    let name = parse::keyword(word);
                    let wanted = str::from_utf8(&name).ok().and_then(Categories::from_name);
                    commands.retain(|command| {
                        wanted.is_some_and(|one| command.categories.contains(one))
                    });
                }
                b"PATTERN" => {
                    let pattern = parse::pattern(word)?.to_ascii_lowercase();
                    commands.retain(|command| glob::matches(&pattern, command.name.as_bytes()));
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        _ => return Err(Error::SYNTAX),
    }
    session
        .reply
        .bulks(commands.iter().map(|command| command.name));
    Ok(())
}

fn keys(session: &mut Session<'_>, with_flags: bool) -> Outcome {
    let request = session.args.from(2);
    let command = table::lookup(request).ok_or(Error::new("ERR Invalid command specified"))?;
    if command.keys.is_empty() {
        return Err(Error::new("ERR The command has no key arguments"));
    }
    if !command.accepts(request.len()) {
        return Err(Error::new(
            "ERR Invalid number of arguments specified for command",
        ));
    }
    let finds_keys = |spec: &KeySpec| {
        spec.keys
            .indexes(request)
            .is_some_and(|found| found.len() > 0 || matches!(spec.keys, Keys::After(..)))
    };
    if !command.keys.iter().all(finds_keys) && !keys_are_optional(command) {
        return Err(Error::new("ERR Invalid arguments specified for command"));
    }
    session.reply.array(command.keys_in(request).count());
    for (key, spec) in command.keys_in(request) {
        if with_flags {
            session.reply.array(2);
            session.reply.bulk(key);
            names(session.reply, key_flags(spec));
        } else {
            session.reply.bulk(key);
        }
    }
    Ok(())
}
