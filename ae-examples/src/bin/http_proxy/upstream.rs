//! The protocol of upstream connections: reading responses, and passing them on to clients.

use std::ops::DerefMut;

use ae::net::{CloseReason, ConnectionId, Connections, Input, Protocol};

use crate::client::Client;
use crate::exchange::{self, Ending};
use crate::http::{Failure, Response, Scanner, Status};
use crate::proxy::{HIGH_WATER, Loop, Proxy};

pub struct Upstream {
    /// Whose request it has. A connection with none is in the pool, or on its way out.
    pub client: Option<ConnectionId>,
    /// It came from the pool, and has said nothing since.
    may_be_stale: bool,
    scanner: Scanner,
    /// The final response, once its head has come.
    response: Option<Response>,
}

impl Upstream {
    pub fn new_for(client: ConnectionId) -> Self {
        Self {
            client: Some(client),
            may_be_stale: false,
            scanner: Scanner::default(),
            response: None,
        }
    }

    pub fn reused_for(client: ConnectionId) -> Self {
        Self {
            may_be_stale: true,
            ..Self::new_for(client)
        }
    }
}

#[derive(Clone)]
pub struct Upstreams;

impl Protocol<Proxy> for Upstreams {
    type Data = Upstream;

    fn connections(&self, proxy: &mut Proxy) -> impl DerefMut<Target = Connections<Upstream>> {
        &mut proxy.upstreams
    }

    fn on_data(&self, el: &mut Loop, proxy: &mut Proxy, id: ConnectionId, input: &mut Input) {
        let Some(client) = client_of(proxy, id) else {
            // Nobody asked for this, and it must not become the answer to the next request.
            return proxy.upstreams.abort(id);
        };
        exchange::note_progress(el, proxy, client);
        match relay_response(proxy, id, client, input) {
            Ok(Some(mut response)) => {
                response.keeps_upstream &= input.is_empty();
                finish(el, proxy, id, client, &response);
            }
            Ok(None) if proxy.clients.unsent(client) > HIGH_WATER => {
                proxy.upstreams.pause_reading(id);
                proxy.clients.notify_when_drained(client);
            }
            Ok(None) => {}
            Err(failure) => {
                let failure = Failure::new(Status::BadGateway, failure.cause);
                exchange::fail(el, proxy, client, failure);
            }
        }
    }

    /// An orderly end completes a body that has no other. After a reset, this is not called.
    fn on_eof(&self, el: &mut Loop, proxy: &mut Proxy, id: ConnectionId) {
        if let Some(upstream) = proxy.upstreams.data_mut(id)
            && let Some(client) = upstream.client
            && let Some(mut response) = upstream.response.take_if(|it| it.body.ends_at_close())
        {
            let send = |bytes: &[u8]| proxy.clients.write(client, bytes);
            response.body.complete(send);
            finish(el, proxy, id, client, &response);
        }
        proxy.upstreams.abort(id);
    }

    fn on_drain(&self, el: &mut Loop, proxy: &mut Proxy, id: ConnectionId) {
        let Some(client) = client_of(proxy, id) else {
            return;
        };
        exchange::note_progress(el, proxy, client);
        if let Some(exchange) = proxy.clients.data_mut(client).and_then(Client::exchange)
            && !exchange.request.body.is_complete()
        {
            proxy.clients.resume_reading(client);
        }
    }

    /// Even when an upload failed, `on_data` has had all that the upstream sent. So if it answered
    /// early and left, its exchange is already over.
    fn on_close(
        &self,
        el: &mut Loop,
        proxy: &mut Proxy,
        id: ConnectionId,
        upstream: Upstream,
        reason: CloseReason,
    ) {
        proxy.pool.remove(el, id);
        let Some(client) = upstream.client else {
            return;
        };
        if upstream.may_be_stale {
            return exchange::retry(el, proxy, client);
        }
        let failure = match reason {
            CloseReason::Error(error) => Failure::new(Status::BadGateway, error),
            _ => Failure::new(Status::BadGateway, "it closed before its answer's end"),
        };
        exchange::fail(el, proxy, client, failure);
    }
}

fn client_of(proxy: &Proxy, id: ConnectionId) -> Option<ConnectionId> {
    proxy.upstreams.data(id)?.client
}

/// Passes on what has come, and returns the response if that was the last of it.
fn relay_response(
    proxy: &mut Proxy,
    id: ConnectionId,
    client: ConnectionId,
    input: &mut Input,
) -> Result<Option<Response>, Failure> {
    let Some(upstream) = proxy.upstreams.data_mut(id) else {
        return Ok(None);
    };
    upstream.may_be_stale = false;
    // Any number of interim responses may come before the final one.
    while upstream.response.is_none()
        && let Some(exchange) = proxy.clients.data_mut(client).and_then(Client::exchange)
        && let Some(head) = upstream.scanner.head(input)?
    {
        exchange.request.keeps_alive &= !proxy.is_draining;
        let response = Response::parse(head, &exchange.request)?;
        input.consume(head.len());
        exchange.request.awaits_continue &= response.code != 100;
        if response.is_final() {
            // A close delivers all that did arrive, and a reset may not. But where a close is what
            // ends the body, only a reset tells the client that some is missing.
            exchange.if_cut_short = Some(if response.is_delimited {
                Ending::Close
            } else {
                Ending::Reset
            });
        }
        proxy.clients.write(client, &response.head);
        upstream.response = Some(response).filter(Response::is_final);
    }
    if let Some(response) = &mut upstream.response {
        let send = |bytes: &[u8]| proxy.clients.write(client, bytes);
        response.body.relay(input, send)?;
    }
    Ok(upstream.response.take_if(|it| it.body.is_complete()))
}

fn finish(
    el: &mut Loop,
    proxy: &mut Proxy,
    id: ConnectionId,
    client: ConnectionId,
    response: &Response,
) {
    if response.keeps_upstream
        && proxy.upstreams.unsent(id) == 0
        && !proxy.is_draining
        && !proxy.pool.is_full()
        && let Some(upstream) = proxy.upstreams.data_mut(id)
    {
        upstream.client = None;
        proxy.pool.add(el, id, proxy.settings.idle_timeout);
    }
    let ending = if response.keeps_client {
        Ending::KeepAlive
    } else {
        Ending::Close
    };
    exchange::end(el, proxy, client, ending);
}
