//! Where users are kept between runs: in `user` lines of the configuration, or in an ACL file.

use std::rc::Rc;

use anyhow::{Context, anyhow, bail, ensure};

use super::selector::Purpose::Saving;
use super::user::User;
use super::{DEFAULT_USER, MOST_USERS, TOO_MANY_USERS, Users, login, new_user};
use crate::config::file;
use crate::server::Server;

const MOST_ERRORS_SHOWN: usize = 10;
const NO_FILE: &str = "This Redis instance is not configured to use an ACL file. You may want to \
    specify users via the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a \
    Redis configuration file set) in order to store users in the Redis configuration.";

/// Makes the configured users, at the start.
pub fn load_users(server: &mut Server) -> anyhow::Result<()> {
    super::learn_commands(server);
    if server.config.aclfile.is_some() {
        ensure!(
            server.config.users.is_empty(),
            "users come from aclfile or from user lines, not from both"
        );
        load_acl_file(server)?;
    } else {
        let mut users = Users::new();
        for (index, line) in server.config.users.iter().enumerate() {
            let place = server.config.source.user_lines.get(index);
            let place = place.map_or("on the command line", String::as_str);
            let words: Vec<_> = line.iter().map(String::as_bytes).collect();
            // As with any directive the last line wins, so a flag or a rewrite can override one.
            users.remove(words[0]);
            (declare(server, &mut users, &words)).map_err(|why| anyhow!("{place}: user: {why}"))?;
        }
        install(server, users);
    }
    let requirepass = server.config.requirepass.as_bytes();
    let default = server.acl.default_user();
    if !requirepass.is_empty() && (default.is_nopass || !default.accepts(requirepass)) {
        log::warn!("requirepass has no effect: the line for the user 'default' overrides it");
    }
    Ok(())
}

/// Brings the `user` lines up to date, for CONFIG REWRITE.
pub fn store_users_in_config(server: &mut Server) -> anyhow::Result<()> {
    if server.config.aclfile.is_none() {
        // A needless line for the default user would override a later edit of `requirepass`.
        let implied = implied_default_user(server).declaration(Saving);
        let declarations = server.acl.users().map(|user| user.declaration(Saving));
        let lines = declarations.filter(|words| *words != implied);
        let lines = lines.map(|words| words.into_iter().map(String::from_utf8).collect());
        server.config.users = (lines.collect::<Result<_, _>>().ok())
            .context("a user's name or pattern is not UTF-8, which only an ACL file can hold")?;
    }
    Ok(())
}

/// Replaces all users, or none.
pub fn load_acl_file(server: &mut Server) -> anyhow::Result<()> {
    let path = server.config.aclfile.as_ref().context(NO_FILE)?;
    let text = file::read(path)
        .with_context(|| format!("Error loading ACLs, opening file '{}'", path.display()))?;
    let mut users = Users::new();
    let errors = file::lines(&text).zip(1..).filter_map(|(line, number)| {
        let line = line.strip_prefix(file::BYTE_ORDER_MARK).unwrap_or(line);
        let why = match &*Vec::from_iter(super::words(line)) {
            [] | [[b'#', ..], ..] => return None,
            [keyword, words @ ..] if keyword.eq_ignore_ascii_case(b"user") => {
                declare(server, &mut users, words).err()?
            }
            _ => "should start with user keyword followed by the username".into(),
        };
        // Text copied from a web page has them, and they look like spaces.
        let hint = memchr::memmem::find(line, "\u{a0}".as_bytes())
            .map_or("", |_| " (the line has a no-break space)");
        Some(format!(
            "{}:{number}: {}{hint}. ",
            path.display(),
            why.trim_end_matches('.')
        ))
    });
    let errors: String = errors.take(MOST_ERRORS_SHOWN).collect();
    if !errors.is_empty() {
        bail!(
            "{errors}WARNING: ACL errors detected, no change to the previously active ACL rules was performed"
        );
    }
    install(server, users);
    Ok(())
}

pub fn save_acl_file(server: &Server) -> anyhow::Result<()> {
    let path = server.config.aclfile.as_ref().context(NO_FILE)?;
    let lines = server
        .acl
        .users()
        .flat_map(|user| [user.line(Saving), b"\n".into()]);
    let text = Vec::from_iter(lines).concat();
    ensure!(
        text.len() as u64 <= file::LARGEST_FILE,
        "an ACL file can have at most 16 MiB"
    );
    file::replace(path, &text).with_context(|| {
        format!(
            "There was an error trying to save the ACLs to '{}'",
            path.display()
        )
    })
}

/// `words` are a name and rules.
fn declare(server: &Server, users: &mut Users, words: &[&[u8]]) -> Result<(), String> {
    let (&name, rules) = words.split_first().ok_or("the username is missing")?;
    if users.contains_key(name) {
        return Err(format!("Duplicate user '{}'", name.escape_ascii()));
    } else if users.len() >= MOST_USERS {
        return Err(TOO_MANY_USERS.to_string());
    }
    let user = new_user(server, name, rules).map_err(|error| error.in_file(rules))?;
    users.insert(Rc::clone(&user.name), user.into());
    Ok(())
}

fn install(server: &mut Server, mut users: Users) {
    (users.entry(DEFAULT_USER.into())).or_insert_with(|| implied_default_user(server).into());
    server.acl.users = users;
    login::review_logins(server);
}

/// What the default user is when no line declares it.
fn implied_default_user(server: &Server) -> User {
    User::unrestricted(server.config.requirepass.as_bytes())
}
