//! Where users are kept between runs: in `user` lines of the configuration, or in an ACL file.

use std::rc::Rc;

use anyhow::{Context, anyhow, bail, ensure};

use super::{DEFAULT_USER, MOST_USERS, TOO_MANY_USERS, User, Users};
use crate::config::file;
use crate::state::Server;
use crate::state::description::Description;

const MOST_ERRORS_SHOWN: usize = 10;
const NO_FILE: &str = "This Redis instance is not configured to use an ACL file. You may want to \
    specify users via the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a \
    Redis configuration file set) in order to store users in the Redis configuration.";

impl Server {
    /// Makes the configured users, at the start. `commands` are in the order of their ids.
    pub fn load_users(&mut self, commands: Vec<&'static Description>) -> anyhow::Result<()> {
        self.acl.catalogue = commands;
        if self.config.aclfile.is_some() {
            ensure!(
                self.config.users.is_empty(),
                "users come from aclfile or from user lines, not from both"
            );
            self.load_acl_file()?;
        } else {
            let mut users = Users::new();
            for (index, line) in self.config.users.iter().enumerate() {
                let place = self.config.source.user_lines.get(index);
                let place = place.map_or("on the command line", String::as_str);
                let words: Vec<_> = line.iter().map(String::as_bytes).collect();
                // As with any directive the last line wins, so a flag or a rewrite can override one.
                users.remove(words[0]);
                (self.declare(&mut users, &words))
                    .map_err(|why| anyhow!("{place}: user: {why}"))?;
            }
            self.install(users);
        }
        let requirepass = self.config.requirepass.as_bytes();
        let default = self.acl.default_user();
        if !requirepass.is_empty() && (default.is_nopass || !default.accepts(requirepass)) {
            log::warn!("requirepass has no effect: the line for the user 'default' overrides it");
        }
        Ok(())
    }

    /// Brings the `user` lines up to date, for CONFIG REWRITE.
    pub fn store_users_in_config(&mut self) -> anyhow::Result<()> {
        if self.config.aclfile.is_none() {
            // A needless line for the default user would override a later edit of `requirepass`.
            let implied = self.implied_default_user().declaration();
            let declarations = self.acl.users().map(|user| user.declaration());
            let lines = declarations.filter(|words| *words != implied);
            let lines = lines.map(|words| words.into_iter().map(String::from_utf8).collect());
            self.config.users = (lines.collect::<Result<_, _>>().ok()).context(
                "a user's name or pattern is not UTF-8, which only an ACL file can hold",
            )?;
        }
        Ok(())
    }

    /// Replaces all users, or none.
    pub fn load_acl_file(&mut self) -> anyhow::Result<()> {
        let path = self.config.aclfile.as_ref().context(NO_FILE)?;
        let text = file::read(path)
            .with_context(|| format!("Error loading ACLs, opening file '{}'", path.display()))?;
        let mut users = Users::new();
        let errors = file::lines(&text).zip(1..).filter_map(|(line, number)| {
            let line = line.strip_prefix(file::BYTE_ORDER_MARK).unwrap_or(line);
            let why = match &*Vec::from_iter(super::words(line)) {
                [] | [[b'#', ..], ..] => return None,
                [keyword, words @ ..] if keyword.eq_ignore_ascii_case(b"user") => {
                    self.declare(&mut users, words).err()?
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
        self.install(users);
        Ok(())
    }

    pub fn save_acl_file(&self) -> anyhow::Result<()> {
        let path = self.config.aclfile.as_ref().context(NO_FILE)?;
        let lines = self
            .acl
            .users()
            .flat_map(|user| [user.line(), b"\n".into()]);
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
    fn declare(&self, users: &mut Users, words: &[&[u8]]) -> Result<(), String> {
        let (&name, rules) = words.split_first().ok_or("the username is missing")?;
        if users.contains_key(name) {
            return Err(format!("Duplicate user '{}'", name.escape_ascii()));
        } else if users.len() >= MOST_USERS {
            return Err(TOO_MANY_USERS.to_string());
        }
        let user = self
            .new_user(name, rules)
            .map_err(|error| error.in_file())?;
        users.insert(Rc::clone(&user.name), user.into());
        Ok(())
    }

    fn install(&mut self, mut users: Users) {
        (users.entry(DEFAULT_USER.into())).or_insert_with(|| self.implied_default_user().into());
        self.acl.users = users;
        self.review_logins();
    }

    /// What the default user is when no line declares it.
    fn implied_default_user(&self) -> User {
        User::unrestricted(self.config.requirepass.as_bytes())
    }
}
