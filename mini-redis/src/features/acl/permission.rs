//! Whether a user's rules allow a request.

use super::Access;
use super::log::{Incident, Reason};
use super::login::Standing;
use super::selector::Selector;
use super::user::User;
use crate::commands::description::Flags;
use crate::commands::keys::KeyFlags;
use crate::commands::table::Command;
use crate::commands::{Error, Origin, Outcome, Session};
use crate::features::connection;

/// Ordered by how far a request got. Of a user's selectors, the one that went furthest is reported.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Denial<'a> {
    Command,
    /// With its place among the request's keys.
    Key(usize, &'a [u8]),
    Channel(usize, &'a [u8]),
}

/// The gate's check: whether the client has logged in, and its user may make this request.
#[inline]
pub fn check(session: &mut Session<'_>, command: &Command) -> Outcome {
    match session.client().login.standing {
        Standing::Unrestricted => Ok(()),
        Standing::Unauthenticated if !command.is(Flags::NO_AUTH) => {
            Err(Error::new("NOAUTH Authentication required."))
        }
        _ => check_rules(session, command),
    }
}

/// Checks the session's request against its user's rules. A denial goes into the ACL log.
#[inline]
pub fn check_permission(session: &mut Session<'_>, command: &Command) -> Outcome {
    if session.client().login.standing == Standing::Unrestricted {
        return Ok(());
    }
    check_rules(session, command)
}

/// One selector must allow both the request and reading every key.
pub fn may_read_any_key(session: &Session<'_>, command: &Command) -> bool {
    let allows = |selector: &Selector| {
        selector.reads_all_keys() && denial_by(selector, command, &session.args).is_none()
    };
    let user = &session.server.clients[session.id].login.user;
    user.as_ref()
        .is_none_or(|user| user.selectors().any(allows))
}

#[inline(never)]
fn check_rules(session: &mut Session<'_>, command: &Command) -> Outcome {
    let (args, login) = (
        session.args.from(0),
        &session.server.clients[session.id].login,
    );
    let Some(denial) = login
        .user
        .as_ref()
        .and_then(|user| denial(user, command, args))
    else {
        return Ok(());
    };
    let username = login.username().to_vec();
    let (reason, object) = match denial {
        Denial::Command => (Reason::Command, command.name.as_bytes()),
        Denial::Key(_, key) => (Reason::Key, key),
        Denial::Channel(_, channel) => (Reason::Channel, channel),
    };
    log_denial(session, reason, object, &username);
    let start: &[u8] = match session.origin {
        Origin::Client => b"NOPERM ",
        Origin::Script => b"ERR ACL failure in script: ",
        Origin::Transaction => return Err(changed_since_queued(reason)),
    };
    let explanation = match reason {
        Reason::Key => "No permissions to access a key".into(),
        Reason::Channel => "No permissions to access a channel".into(),
        _ => denial.explain(&username, command),
    };
    Err([start, &explanation].concat().into())
}

fn changed_since_queued(reason: Reason) -> Error {
    let what = match reason {
        Reason::Key => "touch the specified keys",
        Reason::Channel => "access one of the channels used as arguments",
        _ => "execute the command or subcommand",
    };
    Error::from(format!(
        "NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC \
         call. This command is no longer allowed for the following reason: no permission to {what}"
    ))
}

pub fn log_denial(session: &mut Session<'_>, reason: Reason, object: &[u8], username: &[u8]) {
    let is_queueing = session.client().transaction.is_some();
    let context = match session.origin {
        Origin::Client if !is_queueing => "toplevel",
        Origin::Client | Origin::Transaction => "multi",
        Origin::Script => "lua",
    };
    let server = &mut *session.server;
    let incident = Incident::new(reason, context, object, username);
    let client = connection::describe(server, session.id);
    server.acl.log.record(
        incident,
        client,
        server.keyspace.now,
        server.config.acllog_max_len,
    );
    server.stats.acl_denials[reason as usize] += 1;
}

/// Why none of the user's selectors allows a request, if none does.
pub fn denial<'a>(user: &User, command: &Command, args: &[&'a [u8]]) -> Option<Denial<'a>> {
    user.selectors()
        .try_fold(Denial::Command, |furthest, selector| {
            Some(furthest.max(denial_by(selector, command, args)?))
        })
}

fn denial_by<'a>(selector: &Selector, command: &Command, args: &[&'a [u8]]) -> Option<Denial<'a>> {
    if !command.is(Flags::NO_AUTH) && !selector.commands.allow(command.id, args.get(1).copied()) {
        return Some(Denial::Command);
    }
    for (place, (key, flags)) in command.keys_in(args).enumerate() {
        if !selector.allows_key(key, access(flags)) {
            return Some(Denial::Key(place, key));
        }
    }
    let (channels, are_patterns) = match command.name {
        "publish" | "spublish" => (&args[1..2], false),
        "subscribe" | "ssubscribe" => (&args[1..], false),
        "psubscribe" => (&args[1..], true),
        _ => return None,
    };
    let place = channels
        .iter()
        .position(|name| !selector.allows_channel(name, are_patterns))?;
    Some(Denial::Channel(place, channels[place]))
}

fn access(flags: KeyFlags) -> Access {
    let mut access = Access::empty();
    access.set(Access::READ, flags.contains(KeyFlags::ACCESS));
    access.set(
        Access::WRITE,
        flags.intersects(KeyFlags::UPDATE | KeyFlags::INSERT | KeyFlags::DELETE),
    );
    access
}

impl Denial<'_> {
    pub fn explain(self, username: &[u8], command: &Command) -> Vec<u8> {
        let (verb, object, noun) = match self {
            Self::Command => ("run", command.name.as_bytes(), "command"),
            Self::Key(_, key) => ("access", key, "key"),
            Self::Channel(_, channel) => ("access", channel, "channel"),
        };
        let (middle, end) = (
            format!(" has no permissions to {verb} the '"),
            format!("' {noun}"),
        );
        [
            b"User ",
            username,
            middle.as_bytes(),
            object,
            end.as_bytes(),
        ]
        .concat()
    }
}
