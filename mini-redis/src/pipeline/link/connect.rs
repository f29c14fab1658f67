//! Finding the master and connecting to it, without blocking.

use std::time::Duration;

use ae::net::Stream;
use anyhow::{Context, Result};

use crate::pipeline::Loop;
use crate::state::connections::ConnectionId;
use crate::state::replication::Phase;
use crate::state::{Class, Client, Server};

pub fn start(el: &mut Loop, server: &mut Server) {
    let state = &mut server.replication;
    let Some(link) = &mut state.link else {
        return;
    };
    // REPLICAOF may have replaced the link, and the old one's connect must not answer for the new.
    if let Some(stale) = state.connecting.take() {
        stale.cancel(el);
    }
    link.phase = Phase::Connecting;
    let (host, port) = (&link.master.host, link.master.port);
    let timeout = Duration::from_secs(server.config.repl_timeout.unsigned_abs());
    let connecting = state
        .connector
        .connect(el, host, port, timeout, |el, server, stream| {
            let link = server.replication.link.as_ref();
            if link.is_some_and(|link| matches!(link.phase, Phase::Connecting))
                && let Err(error) = stream
                    .map_err(Into::into)
                    .and_then(|it| adopt(el, server, it))
            {
                server.fail_link(error);
            }
        });
    state.connecting = Some(connecting);
}

fn adopt(el: &mut Loop, server: &mut Server, mut stream: Stream) -> Result<()> {
    let (now, state) = (server.now(), &mut server.replication);
    let link = state.link.as_mut().context("this is no replica")?;
    stream.set_nodelay(true)?;
    if let Some(settings) = &state.tls {
        stream = stream.connect_tls(settings, &link.master.host)?;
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
    link.client = Some(client);
    server.connections.main.set_barrier(connection, true);
    server.clients[client].connection = Some(ConnectionId::Main(connection));
    Ok(())
}
