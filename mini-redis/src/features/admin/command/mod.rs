//! COMMAND: the table, as clients read it.

mod docs;
mod info;

use crate::commands::description::Categories;
use crate::commands::keys::{KeyFlags, KeySpec, Keys};
use crate::commands::row::{ANY_TIME, Row, family, server};
use crate::commands::table::{self, Command};
use crate::commands::tips::UNORDERED;
use crate::commands::{Error, Outcome, Session, parse};
use crate::glob;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("server", Categories::CONNECTION, [
        server("command", -1, ANY_TIME, info).tips(&[UNORDERED]).doc("Describes every command."),
        server("command|info", -2, ANY_TIME, info).tips(&[UNORDERED])
            .syntax("[command-name]...").doc("Tells the arity, flags and key positions of commands."),
        server("command|count", 2, ANY_TIME, count).doc("Counts the commands."),
        server("command|docs", -2, ANY_TIME, docs).tips(&[UNORDERED]).syntax("[command-name]...").doc("Tells what commands do."),
        server("command|list", -2, ANY_TIME, list).tips(&[UNORDERED])
            .syntax("[FILTERBY (MODULE module-name | ACLCAT category | PATTERN pattern)]").doc("Lists the names of commands."),
        server("command|getkeys", -3, ANY_TIME, |session| keys(session, false))
            .syntax("command [arg]...").doc("Finds the keys in a request."),
        server("command|getkeysandflags", -3, ANY_TIME, |session| keys(session, true))
            .syntax("command [arg]...").doc("Finds the keys in a request, and what it does to them."),
    ])
}

fn top_level() -> impl Iterator<Item = &'static Command> {
    table::offered().filter(|command| !command.is_subcommand())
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
            Some(command) => info::describe(session.reply, command),
            None => session.reply.null(),
        }
    }
    Ok(())
}

fn docs(session: &mut Session<'_>) -> Outcome {
    let commands: Vec<_> = named(session).into_iter().flatten().collect();
    docs::document(session.reply, &commands);
    Ok(())
}

fn list(session: &mut Session<'_>) -> Outcome {
    let mut commands: Vec<_> = table::offered().collect();
    match session.args.from(2) {
        [] => {}
        [option, filter, word] if option.eq_ignore_ascii_case(b"FILTERBY") => {
            match &*parse::keyword(filter) {
                b"MODULE" => commands.retain(|it| {
                    !word.is_empty() && it.module.as_bytes().eq_ignore_ascii_case(word)
                }),
                b"ACLCAT" => {
                    let wanted = str::from_utf8(word).ok().and_then(Categories::named);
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
    if command.real_keys().next().is_none() && command.find_keys.is_none() {
        return Err(Error::new("ERR The command has no key arguments"));
    }
    if !command.accepts(request.len()) {
        return Err(Error::new(
            "ERR Invalid number of arguments specified for command",
        ));
    }
    let finds_keys = |spec: &KeySpec| match spec.keys {
        Keys::After(..) | Keys::Patterns | Keys::Listed | Keys::Described(_) => true,
        Keys::AtUnlessListed(_) => spec.keys.indexes(request).is_some(),
        // Its arity allows for none, as with the sources of PFMERGE.
        Keys::Rest(first) => first <= request.len(),
        keys => keys.indexes(request).is_some_and(|found| found.len() > 0),
    };
    if !command.keys.iter().all(finds_keys) && !info::keys_are_optional(command) {
        return Err(Error::new("ERR Invalid arguments specified for command"));
    }
    session.reply.array(command.keys_in(request).count());
    for (key, flags) in command.keys_in(request) {
        if with_flags {
            session.reply.array(2);
            session.reply.bulk(key);
            info::key_flags(session.reply, flags - KeyFlags::INCOMPLETE);
        } else {
            session.reply.bulk(key);
        }
    }
    Ok(())
}
