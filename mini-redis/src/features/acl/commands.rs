//! ACL: making, showing and trying out users.

use super::log::LogEntry;
use super::selector::{Purpose, Selector};
use super::{DEFAULT_USER, delete_users, permission, set_user, sources};
use crate::commands::description::Categories;
use crate::commands::row::{ADMIN, ANY_TIME, NOSCRIPT, Row, family, server};
use crate::commands::tips::{ALL_NODES, ALL_SUCCEEDED};
use crate::commands::{Error, Outcome, Session, parse, table};
use crate::features::acl;
use crate::resp::Reply;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let (open, admin) = (NOSCRIPT | ANY_TIME, ADMIN | NOSCRIPT | ANY_TIME);
    family("server", Categories::empty(), [
        server("acl|setuser", -3, admin, setuser).tips(&[ALL_NODES, ALL_SUCCEEDED])
            .syntax("username [rule]...").doc("Creates or changes a user."),
        server("acl|getuser", 3, admin, getuser).syntax("username").doc("Describes a user."),
        server("acl|deluser", -3, admin, deluser).tips(&[ALL_NODES, ALL_SUCCEEDED])
            .syntax("username...").doc("Deletes users, and closes their connections."),
        server("acl|list", 2, admin, list).doc("Lists the users with their rules."),
        server("acl|users", 2, admin, users).doc("Lists the users' names."),
        server("acl|whoami", 2, open, whoami).doc("Tells the connection's user."),
        server("acl|cat", -2, open, cat).syntax("[category]").doc("Lists the categories, or the commands in one."),
        server("acl|genpass", -2, open, genpass).syntax("[bits:int]").doc("Makes a random password."),
        server("acl|dryrun", -4, admin, dryrun).syntax("username command [arg]...").doc("Tells whether a user may run a command."),
        server("acl|log", -2, admin, log).syntax("[count:int | RESET]").doc("Lists or forgets what was denied."),
        server("acl|load", 2, admin, load).doc("Replaces the users by those of the ACL file."),
        server("acl|save", 2, admin, save).tips(&[ALL_NODES, ALL_SUCCEEDED]).doc("Writes the users to the ACL file."),
    ])
}

fn setuser(session: &mut Session<'_>) -> Outcome {
    let outcome = set_user(session.server, session.args[2], session.args.from(3));
    outcome.map_err(|error| format!("ERR {error}"))?;
    session.reply.ok();
    Ok(())
}

fn getuser(session: &mut Session<'_>) -> Outcome {
    let reply = &mut *session.reply;
    let Some(user) = session.server.acl.user(session.args[2]) else {
        reply.null();
        return Ok(());
    };
    let flags = user.flags();
    reply.map(6);
    reply.bulk("flags");
    reply.set(flags.len());
    flags.iter().for_each(|flag| reply.bulk(flag));
    reply.bulk("passwords");
    reply.bulks(user.password_hashes());
    write_selector(reply, &user.root);
    reply.bulk("selectors");
    reply.array(user.others.len());
    for selector in &user.others {
        reply.map(3);
        write_selector(reply, selector);
    }
    Ok(())
}

fn write_selector(reply: &mut Reply, selector: &Selector) {
    for (name, rules) in [
        (
            "commands",
            selector.commands.words().map(Vec::from).collect(),
        ),
        ("keys", selector.key_rules(Purpose::Showing)),
        ("channels", selector.channel_rules()),
    ] {
        reply.bulk(name);
        reply.bulk(rules.join(&b' '));
    }
}

fn deluser(session: &mut Session<'_>) -> Outcome {
    let names = session.args.from(2);
    if names.contains(&DEFAULT_USER) {
        return Err(Error::new("ERR The 'default' user cannot be removed"));
    }
    session.reply.count(delete_users(session.server, names));
    Ok(())
}

fn list(session: &mut Session<'_>) -> Outcome {
    let users = session.server.acl.users();
    let lines = users.map(|user| user.line(Purpose::Saving));
    session.reply.bulks(lines);
    Ok(())
}

fn users(session: &mut Session<'_>) -> Outcome {
    session
        .reply
        .bulks(session.server.acl.users().map(|user| &user.name));
    Ok(())
}

fn whoami(session: &mut Session<'_>) -> Outcome {
    let user = session.server.clients[session.id].login.user.as_ref();
    session.reply.bulk_or_null(user.map(|user| &user.name));
    Ok(())
}

/// The one word that may follow the subcommand.
fn optional_word<'a>(session: &Session<'a>) -> Outcome<Option<&'a [u8]>> {
    match session.args.from(2) {
        [_, _, ..] => Err(Error::subcommand_syntax(&session.args)),
        words => Ok(words.first().copied()),
    }
}

fn cat(session: &mut Session<'_>) -> Outcome {
    let Some(name) = optional_word(session)? else {
        session
            .reply
            .bulks(Categories::known().into_iter().map(|(name, _)| name));
        return Ok(());
    };
    let category = str::from_utf8(name).ok().and_then(acl::find_category);
    let category = category.ok_or_else(|| Error::quoting("ERR Unknown category '", name, "'"))?;
    let members = table::all()
        .iter()
        .chain(table::offered().filter(|it| !it.module.is_empty()))
        .filter(|command| command.categories.intersects(category));
    session
        .reply
        .bulks(members.map(|command| command.name).collect::<Vec<_>>());
    Ok(())
}

fn genpass(session: &mut Session<'_>) -> Outcome {
    let bits @ 1..=4096 = optional_word(session)?.map_or(Ok(256), parse::integer)? else {
        return Err(Error::new(
            "ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to 4096",
        ));
    };
    let mut random = vec![0; (bits as usize).div_ceil(8)];
    getrandom::fill(&mut random).map_err(|error| format!("ERR No random bytes: {error}"))?;
    session
        .reply
        .bulk(&hex::encode(random)[..(bits as usize).div_ceil(4)]);
    Ok(())
}

fn dryrun(session: &mut Session<'_>) -> Outcome {
    let (name, args) = (session.args[2], session.args.from(3));
    let user = session.server.acl.user(name);
    let user = user.ok_or_else(|| Error::quoting("ERR User '", name, "' not found"))?;
    let command = table::lookup(args);
    let command = command.ok_or_else(|| Error::quoting("ERR Command '", args[0], "' not found"))?;
    if !command.accepts(args.len()) {
        return Err(Error::wrong_arity(command.name));
    }
    match permission::denial(user, command, args) {
        Some(denial) => session.reply.bulk(denial.explain(name, command)),
        None => session.reply.ok(),
    }
    Ok(())
}

fn log(session: &mut Session<'_>) -> Outcome {
    let word = optional_word(session)?;
    if word.is_some_and(|word| word.eq_ignore_ascii_case(b"reset")) {
        session.server.acl.log.entries.clear();
        session.reply.ok();
        return Ok(());
    }
    let count = word.map_or(Ok(10), parse::integer)?.max(0) as usize;
    let entries = session.server.acl.log.entries.iter().take(count);
    session.reply.array(entries.len());
    entries.for_each(|entry| write_log_entry(session.reply, entry, session.server.now()));
    Ok(())
}

fn write_log_entry(reply: &mut Reply, entry: &LogEntry, now: i64) {
    reply.map(10);
    reply.bulk("count");
    reply.count(entry.count);
    for (name, text) in [
        ("reason", entry.incident.reason.name().as_bytes()),
        ("context", entry.incident.context.as_bytes()),
        ("object", &entry.incident.object),
        ("username", &entry.incident.username),
    ] {
        reply.bulk(name);
        reply.bulk(text);
    }
    reply.bulk("age-seconds");
    reply.double((now - entry.updated_at) as f64 / 1000.0);
    reply.bulk("client-info");
    reply.bulk(&entry.client);
    for (name, number) in [
        ("entry-id", entry.id as i64),
        ("timestamp-created", entry.created_at),
        ("timestamp-last-updated", entry.updated_at),
    ] {
        reply.bulk(name);
        reply.integer(number);
    }
}

fn load(session: &mut Session<'_>) -> Outcome {
    (sources::load_acl_file(session.server)).map_err(|error| format!("ERR {error:#}"))?;
    session.reply.ok();
    Ok(())
}

fn save(session: &mut Session<'_>) -> Outcome {
    (sources::save_acl_file(session.server)).map_err(|error| format!("ERR {error:#}"))?;
    session.reply.ok();
    Ok(())
}
