//! Users, and what each may do.

mod command_rules;
mod commands;
mod error;
mod log;
mod login;
mod permission;
mod protected_mode;
mod selector;
mod sources;
mod user;

use std::collections::BTreeMap;
use std::rc::Rc;

use self::log::Log;
use self::user::Dialect;
use crate::commands::description::Description;
use crate::commands::table;
use crate::server::Server;

pub use command_rules::{find_category, is_redis_command};
pub use commands::rows;
pub use error::RuleError;
pub use log::Reason;
pub use login::{Login, log_in, log_out};
#[cfg(feature = "scripts")]
pub use permission::denial;
pub use permission::{check, check_permission, log_denial, may_read_any_key};
pub use protected_mode::check_protected_mode;
pub use selector::Access;
pub use sources::{load_users, store_users_in_config};
pub use user::User;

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
    log: Log,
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

/// Has every user's rules apply to the commands that have been added since they were given.
pub fn learn_commands(server: &mut Server) {
    let Acl {
        users, catalogue, ..
    } = &mut server.acl;
    *catalogue = table::all_ever().map(|it| &it.description).collect();
    for user in users.values_mut() {
        let mut changed = User::clone(user);
        for selector in changed.others.iter_mut().chain([&mut changed.root]) {
            selector.commands.extend_to(catalogue);
        }
        *user = changed.into();
    }
    login::review_logins(server);
}

/// Applies all of the rules to a user, which it creates if need be, or none of them.
pub fn set_user(server: &mut Server, name: &[u8], rules: &[&[u8]]) -> Result<(), RuleError> {
    let user = match server.acl.user(name) {
        Some(user) => User::clone(user).with_rules(rules, dialect(server))?,
        None if server.acl.users.len() >= MOST_USERS => return Err(TOO_MANY_USERS),
        None => new_user(server, name, rules)?,
    };
    replace_user(server, user);
    Ok(())
}

/// Returns how many there were. The default user stays.
pub fn delete_users(server: &mut Server, names: &[&[u8]]) -> usize {
    let names = names.iter().filter(|&&name| name != DEFAULT_USER);
    let deleted = names
        .filter_map(|&name| server.acl.users.remove(name))
        .count();
    login::review_logins(server);
    deleted
}

/// A new value of `requirepass` replaces the default user's passwords.
pub fn apply_requirepass(server: &mut Server) {
    if server.acl.requirepass != server.config.requirepass.as_bytes() {
        server.acl.requirepass = server.config.requirepass.as_bytes().into();
        let mut user = User::clone(server.acl.default_user());
        user.set_only_password(&server.acl.requirepass);
        replace_user(server, user);
    }
}

fn replace_user(server: &mut Server, user: User) {
    server.acl.users.insert(Rc::clone(&user.name), user.into());
    login::review_logins(server);
}

fn new_user(server: &Server, name: &[u8], rules: &[&[u8]]) -> Result<User, RuleError> {
    let dialect = dialect(server);
    User::new(name.into(), dialect.starts_with_all_channels).with_rules(rules, dialect)
}

fn dialect(server: &Server) -> Dialect<'_> {
    Dialect {
        catalogue: &server.acl.catalogue,
        starts_with_all_channels: server.config.acl_pubsub_default,
    }
}

/// Whether it stays one word of one line in a file.
fn is_one_word(text: &[u8]) -> bool {
    !(text.iter()).any(|byte| byte.is_ascii_whitespace() || b"\0\x0b".contains(byte))
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    (text.split(u8::is_ascii_whitespace)).filter(|word| !word.is_empty())
}
