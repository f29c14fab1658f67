//! Finding the master and connecting to it, without blocking.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};

use ae::Pool;
use ae::net::Stream;
use anyhow::{Context, Result};

use crate::config::Master;
use crate::pipeline::Loop;
use crate::state::connections::ConnectionId;
use crate::state::replication::Phase;
use crate::state::{Class, Client, Server};

pub fn start(el: &mut Loop, server: &mut Server) {
    if let Err(error) = try_to_start(el, server) {
        server.fail_link(error);
    }
}

fn try_to_start(el: &mut Loop, server: &mut Server) -> Result<()> {
    let state = &mut server.replication;
    let link = state.link.as_mut().context("this is no replica")?;
    let master = link.master.clone();
    if let Ok(ip) = master.host.parse() {
        return connect(el, server, &master, &[SocketAddr::new(ip, master.port)]);
    }
    let resolver = state.resolver.take().map_or_else(|| Pool::new(1), Ok)?;
    let resolver = state.resolver.insert(resolver);
    // A look-up for an earlier master cannot be called off, and more must not pile up behind it.
    if resolver.pending() > 0 {
        return Ok(());
    }
    link.phase = Phase::Resolving;
    let name = (master.host.clone(), master.port);
    let look_up = move || name.to_socket_addrs().map(Vec::from_iter);
    let carry_on = move |el: &mut Loop, server: &mut Server, found: io::Result<Vec<_>>| {
        let link = server.replication.link.as_ref();
        if link.is_some_and(|link| matches!(link.phase, Phase::Resolving))
            && let Err(error) = (found.context("cannot look up its name"))
                .and_then(|addresses| connect(el, server, &master, &addresses))
        {
            server.fail_link(error);
        }
    };
    Ok(resolver.spawn(el, look_up, carry_on)?)
}

/// Each attempt tries the next address.
fn connect(
    el: &mut Loop,
    server: &mut Server,
    master: &Master,
    addresses: &[SocketAddr],
) -> Result<()> {
    let (now, state) = (server.now(), &mut server.replication);
    let link = state.link.as_mut().context("this is no replica")?;
    let index = link.attempts.checked_rem(addresses.len());
    let address = addresses[index.context("its name has no address")?];
    link.attempts += 1;
    let mut stream = Stream::connect(address).context("cannot connect")?;
    stream.set_nodelay(true)?;
    if let Some(settings) = &state.tls {
        stream = stream.connect_tls(settings, &master.host)?;
    }
    let client = server.clients.add(Client {
        created_at: now,
        active_at: now,
        peer_class: Some(Class::Master),
        ..Client::default()
    });
    let connection = match server.connections.main.add(el, stream, client) {
        Ok(connection) => connection,
        Err(error) => {
            server.remove_client(client);
            return Err(error.into());
        }
    };
    (link.client, link.phase) = (Some(client), Phase::Connecting);
    server.connections.main.set_barrier(connection, true);
    server.clients[client].connection = Some(ConnectionId::Main(connection));
    Ok(())
}
