//! Where a client connects from.

use ae::net::Address;

use super::ClientId;
use crate::config::Permission;
use crate::server::Server;

pub fn peer(server: &Server, client: ClientId) -> Option<Address> {
    server
        .connections
        .peer_addr(server.clients[client].connection?)
}

/// As Redis prints it. A Unix socket's clients all have its path and port 0.
pub fn address_of(server: &Server, client: ClientId) -> String {
    match (peer(server, client), &server.config.unixsocket) {
        (Some(Address::Tcp(peer)), _) => peer.to_string(),
        (Some(_), Some(path)) => format!("{}:0", path.display()),
        _ => "?:0".into(),
    }
}

pub fn permits(server: &Server, permission: Permission, client: ClientId) -> bool {
    match permission {
        Permission::Nobody => false,
        Permission::Everybody => true,
        Permission::Local => peer(server, client).is_some_and(|peer| match peer {
            Address::Tcp(peer) => peer.ip().is_loopback(),
            _ => true,
        }),
    }
}

/// Enough to find a client in CLIENT LIST, or on the network once it has gone.
pub fn identify(server: &Server, id: ClientId) -> String {
    let name = server.clients[id].name.as_deref().unwrap_or_default();
    format!(
        "client id={} addr={} name={name}",
        id.number,
        address_of(server, id)
    )
}
