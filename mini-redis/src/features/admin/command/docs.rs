//! The reply of COMMAND DOCS, from which redis-cli makes its help and its hints.

use crate::commands::keys::Keys;
use crate::commands::syntax::{self, Argument, Form};
use crate::commands::table::Command;
use crate::resp::Reply;

pub fn document(reply: &mut Reply, commands: &[&Command]) {
    reply.map(commands.len());
    for command in commands {
        if reply.is_overflowing() {
            break;
        }
        let (arguments, subcommands) = (syntax::parse(command.syntax), command.subcommands());
        reply.bulk(command.name);
        reply.map(2 + usize::from(!arguments.is_empty()) + usize::from(!subcommands.is_empty()));
        for word in ["summary", command.summary, "group", command.group] {
            reply.bulk(word);
        }
        if !arguments.is_empty() {
            describe_all(reply, &arguments, &mut spec_indexes(command));
        }
        if !subcommands.is_empty() {
            reply.bulk("subcommands");
            document(reply, &subcommands);
        }
    }
}

/// For each key that the syntax names, in turn, the index of its spec in the row.
fn spec_indexes(command: &Command) -> impl Iterator<Item = usize> {
    command.keys.iter().enumerate().flat_map(|(index, spec)| {
        let names = match spec.keys {
            Keys::Patterns => 0,
            Keys::Two(_) => 2,
            _ => 1,
        };
        std::iter::repeat_n(index, names)
    })
}

fn describe_all(reply: &mut Reply, arguments: &[Argument], specs: &mut dyn Iterator<Item = usize>) {
    reply.bulk("arguments");
    reply.array(arguments.len());
    for argument in arguments {
        describe(reply, argument, specs);
    }
}

fn describe(reply: &mut Reply, argument: &Argument, specs: &mut dyn Iterator<Item = usize>) {
    let (kind, parts) = match &argument.form {
        Form::PureToken => ("pure-token", None),
        Form::Value { kind, .. } => (*kind, None),
        Form::OneOf(choices) => ("oneof", Some(choices)),
        Form::Block(parts) => ("block", Some(parts)),
    };
    let name = argument.name();
    let mut texts = vec![("name", name.as_str()), ("type", kind)];
    if parts.is_none() {
        texts.push(("display_text", &name));
    }
    texts.extend(argument.token.map(|token| ("token", token)));
    let spec = if kind == "key" { specs.next() } else { None };
    let flags = [
        argument.is_optional.then_some("optional"),
        argument.is_multiple.then_some("multiple"),
        argument.repeats_token.then_some("multiple_token"),
    ];
    let flags: Vec<_> = flags.into_iter().flatten().collect();

    let others = [spec.is_some(), !flags.is_empty(), parts.is_some()];
    reply.map(texts.len() + others.into_iter().filter(|&is_there| is_there).count());
    for (field, text) in texts {
        reply.bulk(field);
        reply.bulk(text);
    }
    if let Some(index) = spec {
        reply.bulk("key_spec_index");
        reply.count(index);
    }
    if !flags.is_empty() {
        reply.bulk("flags");
        reply.set(flags.len());
        flags.iter().for_each(|flag| reply.simple(flag));
    }
    if let Some(parts) = parts {
        describe_all(reply, parts, specs);
    }
}
