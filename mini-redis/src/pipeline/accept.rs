//! Turning a connection into a client.

use std::io;
use std::time::Duration;

use ae::net::{Address, Stream};

use super::Loop;
use crate::state::connections::ConnectionId;
use crate::state::{Client, ClientId, Server};

/// Sockets beyond `maxclients`, out of the reserved descriptors: those of refused TLS clients, and
/// those that linger after a close.
const SPARE_SOCKETS: usize = 8;

const TOO_MANY_CLIENTS: &[u8] = b"-ERR max number of clients reached\r\n";
const PROTECTED: &[u8] = b"-DENIED Redis is running in protected mode because protected mode is \
    enabled and no password is set for the default user. In this mode connections are only \
    accepted from the loopback interface. To accept others, set a password, or start the server \
    with '--protected-mode no' on a network that you trust.\r\n";

pub fn accept(el: &mut Loop, server: &mut Server, stream: Stream) -> io::Result<()> {
    // A client that has already left has no address, and needs no answer.
    let Ok(peer) = stream.peer_addr() else {
        return Ok(());
    };
    let room = (server.config.maxclients + SPARE_SOCKETS).saturating_sub(server.connections.len());
    server
        .connections
        .trim_lingering(el, room.saturating_sub(1));
    if let Some(message) = refusal(server, &peer) {
        return refuse(el, server, stream, message);
    }
    add_client(el, server, stream)?;
    server.stats.connections_received += 1;
    Ok(())
}

fn refuse(el: &mut Loop, server: &mut Server, stream: Stream, message: &[u8]) -> io::Result<()> {
    server.stats.connections_rejected += 1;
    if !stream.is_tls() || server.refused.len() >= SPARE_SOCKETS {
        stream.refuse(message);
        return Ok(());
    }
    // It can hear why only after a handshake.
    let client = add_client(el, server, stream)?;
    server.refused.insert(client);
    if let Some(connection) = server.clients[client].connection {
        server.connections.write(connection, message);
    }
    server.close_client(client);
    Ok(())
}

fn add_client(el: &mut Loop, server: &mut Server, stream: Stream) -> io::Result<ClientId> {
    let keepalive = Some(server.config.tcp_keepalive).filter(|&seconds| seconds > 0);
    stream.set_nodelay(true)?;
    stream.set_keepalive(keepalive.map(Duration::from_secs))?;

    let client = server.clients.add(Client {
        created_at: server.now(),
        active_at: server.now(),
        ..Client::default()
    });
    let connection = if server.connections.delegated.threads.is_empty() {
        let added = server.connections.main.add(el, stream, client);
        let connection = added.inspect_err(|_| server.remove_client(client))?;
        server.connections.main.set_barrier(connection, true);
        ConnectionId::Main(connection)
    } else {
        server.connections.delegated.add(client, stream);
        ConnectionId::Delegated(client)
    };
    server.clients[client].connection = Some(connection);
    server.log_out(client);
    Ok(client)
}

fn refusal(server: &Server, peer: &Address) -> Option<&'static [u8]> {
    let is_remote = matches!(peer, Address::Tcp(peer) if !peer.ip().is_loopback());
    let is_protected = server.config.protected_mode && server.acl.default_user().is_nopass;
    if server.client_count() >= server.config.maxclients {
        Some(TOO_MANY_CLIENTS)
    } else {
        (is_protected && is_remote).then_some(PROTECTED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    #[test]
    fn protected_mode_refuses_other_machines_until_there_is_a_password() {
        let mut server = Server::new(Config::default()).unwrap();
        let tcp = |address: &str| Address::Tcp(address.parse().unwrap());
        for local in [tcp("127.0.0.2:1"), tcp("[::1]:1"), Address::Unix("".into())] {
            assert_eq!(refusal(&server, &local), None);
        }
        let remote = tcp("192.0.2.1:1");
        assert_eq!(refusal(&server, &remote), Some(PROTECTED));
        server.set_user(b"default", &[b">secret"]).unwrap();
        assert_eq!(refusal(&server, &remote), None);
        server.set_user(b"default", &[b"nopass"]).unwrap();
        assert_eq!(refusal(&server, &remote), Some(PROTECTED));
        server.config.protected_mode = false;
        assert_eq!(refusal(&server, &remote), None);
    }
}
