//! One command's entry in the reply of COMMAND INFO.

use crate::commands::description::{Categories, Flags};
use crate::commands::keys::{Begin, Find, KeyFlags, KeySpec, Keys, Search};
use crate::commands::table::Command;
use crate::resp::Reply;

pub fn describe(reply: &mut Reply, command: &Command) {
    reply.array(10);
    reply.bulk(command.name);
    reply.integer(command.arity.into());
    names(reply, &flag_names(command));
    for number in fixed_positions(&command.keys) {
        reply.integer(number);
    }
    let categories = command.categories.names().map(|name| format!("@{name}"));
    names(reply, &categories.collect::<Vec<_>>());
    reply.set(command.tips.len());
    command.tips.iter().for_each(|tip| reply.bulk(tip));
    reply.set(command.keys.len());
    for spec in &command.keys {
        describe_keys(reply, command, spec);
    }
    let subcommands = command.subcommands();
    reply.set(subcommands.len());
    for subcommand in subcommands {
        describe(reply, subcommand);
    }
}

fn names(reply: &mut Reply, names: &[impl AsRef<[u8]>]) {
    reply.set(names.len());
    names.iter().for_each(|name| reply.simple(name));
}

fn flag_names(command: &Command) -> Vec<String> {
    let shown = command
        .flags
        .iter_names()
        .filter(|(_, flag)| flag.bits() <= Flags::ASKING.bits());
    let mut names: Vec<_> = shown.map(|(name, _)| name.to_lowercase()).collect();
    if !command.module.is_empty() {
        names.push("module".into());
    }
    if keys_are_optional(command) {
        names.push("no_mandatory_keys".into());
    }
    if command.find_keys.is_some()
        || command
            .keys
            .iter()
            .any(|spec| range_of(spec.keys).is_none())
    {
        names.push("movablekeys".into());
    }
    names
}

pub fn keys_are_optional(command: &Command) -> bool {
    command.categories.contains(Categories::SCRIPTING) && !command.keys.is_empty()
}

/// The names of two letters are in upper case, and the others in lower.
pub fn key_flags(reply: &mut Reply, flags: KeyFlags) {
    let spell = |(name, _): (&str, _)| match name.len() {
        2 => name.to_owned(),
        _ => name.to_lowercase(),
    };
    names(reply, &Vec::from_iter(flags.iter_names().map(spell)));
}

/// The first key, the last and the step, unless they depend on the arguments. A negative index
/// counts from the end.
fn range_of(keys: Keys) -> Option<[i64; 3]> {
    match keys {
        Keys::At(index) => Some([index as i64, index as i64, 1]),
        Keys::Described(&Search {
            begin: Begin::Index(first),
            find:
                Find::Range {
                    last,
                    step,
                    limit: 0 | 1,
                },
        }) => {
            let (first, last) = (first as i64, i64::from(last));
            Some([
                first,
                if last < 0 { last } else { first + last },
                step as i64,
            ])
        }
        Keys::AtUnlessListed(index) => range_of(Keys::At(index)),
        Keys::Two(first) => Some([first as i64, first as i64 + 1, 1]),
        Keys::Rest(first) => Some([first as i64, -1, 1]),
        Keys::AllButLast(first) => Some([first as i64, -2, 1]),
        Keys::Pairs(first) => Some([first as i64, -1, 2]),
        _ => None,
    }
}

/// One range for all the keys whose places are fixed, which is all that older clients read.
fn fixed_positions(specs: &[KeySpec]) -> [i64; 3] {
    let ranges = specs.iter().filter_map(|spec| range_of(spec.keys));
    let whole = ranges.reduce(|[first, ..], [_, last, step]| [first, last, step]);
    whole.unwrap_or_default()
}

/// A key specification: where to begin the search, and how to find the keys from there.
fn describe_keys(reply: &mut Reply, command: &Command, spec: &KeySpec) {
    reply.map(3);
    reply.bulk("flags");
    key_flags(reply, spec.flags);
    // A pattern can be spelled like an option, so a search for the option's name would mislead.
    let has_patterns = command.keys.iter().any(|spec| spec.keys == Keys::Patterns);
    let keys = match spec.keys {
        Keys::After(..) if has_patterns => Keys::Patterns,
        keys => keys,
    };
    begin_search(reply, keys);
    find_keys(reply, keys);
}

fn begin_search(reply: &mut Reply, keys: Keys) {
    let mut keyword = |keyword, from| {
        start_rule(reply, "begin_search", "keyword", 2);
        reply.bulk("keyword");
        reply.bulk(keyword);
        reply.bulk("startfrom");
        reply.integer(from);
    };
    match keys {
        Keys::Streams(from) => keyword("STREAMS", from as i64),
        Keys::After(option, from) => keyword(option, from as i64),
        Keys::Listed => keyword("KEYS", -2),
        Keys::Described(&Search {
            begin: Begin::Keyword(word, from),
            ..
        }) => keyword(word, from.into()),
        Keys::Patterns => start_rule(reply, "begin_search", "unknown", 0),
        Keys::At(index)
        | Keys::AtUnlessListed(index)
        | Keys::Described(&Search {
            begin: Begin::Index(index),
            ..
        })
        | Keys::Two(index)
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
}

fn find_keys(reply: &mut Reply, keys: Keys) {
    const RANGE: (&str, [&str; 3]) = ("range", ["lastkey", "keystep", "limit"]);
    const COUNTED: (&str, [&str; 3]) = ("keynum", ["keynumidx", "firstkey", "keystep"]);
    let ((kind, names), values) = match keys {
        Keys::At(_) | Keys::After(..) | Keys::AtUnlessListed(_) => (RANGE, [0, 1, 0]),
        Keys::Two(_) => (RANGE, [1, 1, 0]),
        Keys::Rest(_) | Keys::Listed => (RANGE, [-1, 1, 0]),
        Keys::AllButLast(_) => (RANGE, [-2, 1, 0]),
        Keys::Pairs(_) => (RANGE, [-1, 2, 0]),
        Keys::Streams(_) => (RANGE, [-1, 1, 2]),
        Keys::Counted(_) => (COUNTED, [0, 1, 1]),
        Keys::CountedPairs(_) => (COUNTED, [0, 1, 2]),
        Keys::Described(search) => match search.find {
            Find::Range { last, step, limit } => (RANGE, [last.into(), step as i64, limit as i64]),
            Find::Counted {
                count_at,
                first,
                step,
            } => (COUNTED, [count_at, first, step].map(|it| it as i64)),
        },
        Keys::Patterns => return start_rule(reply, "find_keys", "unknown", 0),
    };
    start_rule(reply, "find_keys", kind, names.len());
    for (name, value) in names.into_iter().zip(values) {
        reply.bulk(name);
        reply.integer(value);
    }
}

fn start_rule(reply: &mut Reply, name: &str, kind: &str, field_count: usize) {
    reply.bulk(name);
    reply.map(2);
    for word in ["type", kind, "spec"] {
        reply.bulk(word);
    }
    reply.map(field_count);
}
