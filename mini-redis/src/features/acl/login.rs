//! Which user each client is, kept up to date as users change.

use std::rc::Rc;

use super::user::User;
use crate::client::{self, ClientId};
use crate::features::pubsub::Scope;
use crate::server::Server;

/// The default is for the server's own clients, such as its master: no user, and no checks.
#[derive(Clone, Default)]
pub struct Login {
    pub user: Option<Rc<User>>,
    /// It gave a password, or arrived when none was needed. Setting one later does not lock it out.
    is_proven: bool,
    pub(super) standing: Standing,
}

/// All that the gate needs to know of most clients.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Standing {
    #[default]
    Unrestricted,
    /// Each request is checked against the user's rules.
    Restricted,
    /// It has to log in first.
    Unauthenticated,
}

impl Login {
    #[inline]
    pub fn is_unauthenticated(&self) -> bool {
        self.standing == Standing::Unauthenticated
    }

    pub fn username(&self) -> &[u8] {
        self.user.as_ref().map_or(b"(superuser)", |user| &user.name)
    }
}

/// Makes a client the default user, as a new connection is.
pub fn log_out(server: &mut Server, client: ClientId) {
    set_login(
        server,
        client,
        Rc::clone(server.acl.default_user()),
        server.acl.is_open(),
    );
}

/// Returns whether the password was right. If not, the client stays who it was.
pub fn log_in(server: &mut Server, client: ClientId, name: &[u8], password: &[u8]) -> bool {
    let user = server.acl.user(name);
    // The password is hashed either way, so that the time does not tell which users exist.
    let is_accepted = user.unwrap_or(server.acl.default_user()).accepts(password);
    let Some(user) = user.filter(|_| is_accepted).cloned() else {
        return false;
    };
    set_login(server, client, user, true);
    true
}

fn set_login(server: &mut Server, client: ClientId, user: Rc<User>, is_proven: bool) {
    let standing = if !is_proven && !server.acl.is_open() {
        Standing::Unauthenticated
    } else if user.root.allows_everything() {
        Standing::Unrestricted
    } else {
        Standing::Restricted
    };
    server.clients[client].login = Login {
        user: Some(user),
        is_proven,
        standing,
    };
    client::update_output_limit(server, client);
}

/// Hands clients their changed users. Those whose user is gone, or who listen to a channel that
/// is no longer theirs, are closed.
pub fn review_logins(server: &mut Server) {
    let outdated = server.clients.iter().filter_map(|(id, client)| {
        let old = client.login.user.as_ref()?;
        let new = server.acl.user(&old.name);
        let is_current = new.is_some_and(|new| Rc::ptr_eq(old, new));
        (!is_current).then(|| {
            (
                id,
                Rc::clone(&old.name),
                new.cloned(),
                client.login.is_proven,
            )
        })
    });
    for (client, name, user, is_proven) in outdated.collect::<Vec<_>>() {
        if !(user.as_ref()).is_some_and(|user| may_keep_listening(server, client, user)) {
            client::dismiss(server, client);
        }
        // The rest of its transaction may still run, and must be denied.
        let user = user.unwrap_or_else(|| User::new(name, false).into());
        set_login(server, client, user, is_proven);
    }
}

fn may_keep_listening(server: &Server, client: ClientId, user: &User) -> bool {
    Scope::ALL.into_iter().all(|scope| {
        server.pubsub.names_of(client, scope).iter().all(|name| {
            user.selectors()
                .any(|selector| selector.allows_channel(name, scope == Scope::Pattern))
        })
    })
}
