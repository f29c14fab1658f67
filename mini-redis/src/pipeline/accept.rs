//! Turning a connection into a client.

use std::io;
use std::time::Duration;

use ae::net::Stream;

use crate::client::{self, Client, ClientId};
use crate::hooks::{self, Step};
use crate::server::{Loop, Server};

/// Sockets beyond `maxclients`, out of the reserved descriptors: those of refused TLS clients, and
/// those that linger after a close.
const SPARE_SOCKETS: usize = 8;

const TOO_MANY_CLIENTS: &[u8] = b"-ERR max number of clients reached\r\n";

/// A listener's callback.
pub fn accept(el: &mut Loop, server: &mut Server, stream: Stream) -> io::Result<()> {
    let stream = match client::is_full(server) {
        true => hooks::no_room(el, server, stream),
        false => Some(stream),
    };
    stream.map_or(Ok(()), |stream| admit(el, server, stream))
}

/// Makes it a client, or tells it why not.
pub fn admit(el: &mut Loop, server: &mut Server, stream: Stream) -> io::Result<()> {
    // A client that has already left has no address, and needs no answer.
    let Ok(peer) = stream.peer_addr() else {
        return Ok(());
    };
    // Closed sockets that still linger make way, so that descriptors never run out.
    let most_sockets = server.config.maxclients + SPARE_SOCKETS;
    let room = most_sockets.saturating_sub(server.connections.len() + 1);
    server.connections.trim_lingering(el, room);

    if client::is_full(server) {
        return refuse(el, server, stream, TOO_MANY_CLIENTS);
    }
    if let Err(message) = hooks::admit_connection(server, &peer) {
        return refuse(el, server, stream, message);
    }
    let client = add_client(el, server, stream)?;
    server.stats.connections_received += 1;
    hooks::explain(server, || Step::Accept(client));
    Ok(())
}

fn add_client(el: &mut Loop, server: &mut Server, stream: Stream) -> io::Result<ClientId> {
    let keepalive = Some(server.config.tcp_keepalive).filter(|&seconds| seconds > 0);
    stream.set_nodelay(true)?;
    stream.set_keepalive(keepalive.map(Duration::from_secs))?;

    let client = server.clients.add(Client::new(server.now()));
    let added = server.connections.add(el, stream, client);
    let connection = added.inspect_err(|_| client::remove(server, client))?;
    server.clients[client].connection = Some(connection);
    hooks::client_accepted(server, client);
    Ok(client)
}

fn refuse(el: &mut Loop, server: &mut Server, stream: Stream, message: &[u8]) -> io::Result<()> {
    server.stats.connections_rejected += 1;
    if !stream.is_tls() || server.clients.refused.len() >= SPARE_SOCKETS {
        stream.refuse(message);
        return Ok(());
    }
    // A TLS client can be told why only after a handshake, so it is a client for that long.
    let client = add_client(el, server, stream)?;
    server.clients.refused.insert(client);
    if let Some(connection) = server.clients[client].connection {
        server.connections.write(connection, message);
    }
    client::close(server, client);
    Ok(())
}
