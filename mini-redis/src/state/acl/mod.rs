//! Users, and what each may do.

mod command_rules;
mod error;
mod log;
mod login;
mod selector;
mod sources;
mod user;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use command_rules::find_category;
pub use error::RuleError;
pub use log::{Incident, Log, LogEntry, Reason};
pub use login::{Login, Standing};
pub use selector::{Access, Selector};
pub use user::User;

use self::user::Dialect;
use super::Server;
use super::description::Description;

pub const DEFAULT_USER: &[u8] = b"default";
const MOST_USERS: usize = 100_000;
const TOO_MANY_USERS: RuleError = RuleError::User("There can be at most 100000 users");

/// A user is never changed, only replaced, so a failed change leaves no trace.
type Users = BTreeMap<Rc<[u8]>, Rc<User>>;

pub struct Acl {
    users: Users,
    catalogue: Vec<&'static Description>,
    /// The value of `requirepass` that was last acted on.
    requirepass: Vec<u8>,
    pub log: Log,
}

impl Default for Acl {
    fn default() -> Self {
        Self {
            users: [(DEFAULT_USER.into(), User::unrestricted(b"").into())].into(),
            catalogue: Vec::new(),
            requirepass: Vec::new(),
            log: Log::default(),
        }
    }
}

impl Acl {
    pub fn user(&self, name: &[u8]) -> Option<&Rc<User>> {
        self.users.get(name)
    }

    pub fn default_user(&self) -> &Rc<User> {
        &self.users[DEFAULT_USER]
    }

    /// In the order of their names.
    pub fn users(&self) -> impl ExactSizeIterator<Item = &Rc<User>> {
        self.users.values()
    }

    /// Whether a new connection is the default user without logging in.
    pub fn is_open(&self) -> bool {
        self.default_user().is_nopass && self.default_user().is_enabled
    }
}

impl Server {
    /// Applies all of the rules to a user, which it creates if need be, or none of them.
    pub fn set_user(&mut self, name: &[u8], rules: &[&[u8]]) -> Result<(), RuleError> {
        let user = match self.acl.user(name) {
            Some(user) => User::clone(user).with_rules(rules, self.dialect())?,
            None if self.acl.users.len() >= MOST_USERS => return Err(TOO_MANY_USERS),
            None => self.new_user(name, rules)?,
        };
        self.replace_user(user);
        Ok(())
    }

    /// Returns how many there were. The default user stays.
    pub fn delete_users(&mut self, names: &[&[u8]]) -> usize {
        let names = names.iter().filter(|&&name| name != DEFAULT_USER);
        let deleted = names
            .filter_map(|&name| self.acl.users.remove(name))
            .count();
        self.review_logins();
        deleted
    }

    /// A new value of `requirepass` replaces the default user's passwords.
    pub(super) fn apply_requirepass(&mut self) {
        if self.acl.requirepass != self.config.requirepass.as_bytes() {
            self.acl.requirepass = self.config.requirepass.as_bytes().into();
            let mut user = User::clone(self.acl.default_user());
            user.set_only_password(&self.acl.requirepass);
            self.replace_user(user);
        }
    }

    fn replace_user(&mut self, user: User) {
        self.acl.users.insert(Rc::clone(&user.name), user.into());
        self.review_logins();
    }

    fn new_user(&self, name: &[u8], rules: &[&[u8]]) -> Result<User, RuleError> {
        let dialect = self.dialect();
        User::new(name.into(), dialect.starts_with_all_channels).with_rules(rules, dialect)
    }

    fn dialect(&self) -> Dialect<'_> {
        Dialect {
            catalogue: &self.acl.catalogue,
            starts_with_all_channels: self.config.acl_pubsub_default,
        }
    }
}

/// Whether it stays one word of one line in a file.
fn is_one_word(text: &[u8]) -> bool {
    !(text.iter()).any(|byte| byte.is_ascii_whitespace() || b"\0\x0b".contains(byte))
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    (text.split(u8::is_ascii_whitespace)).filter(|word| !word.is_empty())
}
