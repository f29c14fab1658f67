//! Finding the master and connecting to it, without blocking.

use std::time::Duration;

use ae::net::{Protocol, Stream};
use anyhow::{Context, Result};

use super::MasterLink;
use super::state::{self, Phase};
use crate::client::{self, Class, Client, ConnectionId};
use crate::server::{Loop, Server};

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
                state::fail_link(server, error);
            }
        });
    state.connecting = Some(connecting);
}

fn adopt(el: &mut Loop, server: &mut Server, mut stream: Stream) -> Result<()> {
    let (now, state) = (server.now(), &mut server.replication);
    let link = state.link.as_ref().context("this is no replica")?;
    stream.set_nodelay(true)?;
    if let Some(settings) = &state.tls {
        stream = stream.connect_tls(settings, &link.master.host)?;
    }
    let client = server.clients.add(Client {
        peer_class: Some(Class::Master),
        is_replaying: true,
        ..Client::new(now)
    });
    let connection = match MasterLink.add(el, server, stream, client) {
        Ok(connection) => connection,
        Err(error) => {
            client::remove(server, client);
            return Err(error.into());
        }
    };
    if let Some(link) = &mut server.replication.link {
        link.client = Some(client);
    }
    server.connections.outgoing.set_barrier(connection, true);
    server.clients[client].connection = Some(ConnectionId::Outgoing(connection));
    Ok(())
}
