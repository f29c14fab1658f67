//! One request and its answer: finding an upstream connection for it, and the ways that it ends.

use std::io::{self, ErrorKind};
use std::mem;

use ae::net::{Connecting, ConnectionId, Protocol, Stream};

use crate::client::{Client, Stage};
use crate::http::{Failure, Request, Status};
use crate::proxy::{Loop, Proxy};
use crate::upstream::{Upstream, Upstreams};

pub struct Exchange {
    pub request: Request,
    pub link: Link,
    /// How to show the client a failure, once the head of an answer has gone to it.
    pub if_cut_short: Option<Ending>,
}

/// An exchange's connection to the upstream.
pub enum Link {
    Connecting(Connecting<Proxy>),
    Connected(ConnectionId),
}

/// What becomes of a client once all that is queued for it has been sent.
#[derive(Clone, Copy)]
pub enum Ending {
    KeepAlive,
    Close,
    Reset,
}

impl Exchange {
    /// Whether the next move is the upstream's, and not the client's.
    pub fn waits_for_upstream(&self, proxy: &Proxy) -> bool {
        let Link::Connected(upstream) = self.link else {
            return true;
        };
        self.request.body.is_complete()
            || self.request.awaits_continue
            || proxy.upstreams.unsent(upstream) > 0
    }
}

impl Link {
    /// Drops the connection, unless it has gone back to the pool.
    pub fn cut(self, el: &mut Loop, proxy: &mut Proxy) {
        match self {
            Self::Connecting(connecting) => connecting.cancel(el),
            Self::Connected(id) => {
                if let Some(upstream) = proxy.upstreams.data_mut(id)
                    && upstream.client.take().is_some()
                {
                    proxy.upstreams.abort(id);
                }
            }
        }
    }
}

pub fn begin(el: &mut Loop, proxy: &mut Proxy, client: ConnectionId, request: Request) {
    proxy.totals.requests += 1;
    let link = match proxy.pool.take(el) {
        Some(pooled) if request.can_be_repeated => {
            if let Some(upstream) = proxy.upstreams.data_mut(pooled) {
                *upstream = Upstream::reused_for(client);
            }
            proxy.upstreams.write(pooled, &request.head);
            Link::Connected(pooled)
        }
        // The upstream may be closing a pooled connection at this moment, so a request that cannot
        // be sent twice gets a new one. That takes the old one's place, and the pool does not grow.
        Some(pooled) => {
            proxy.upstreams.abort(pooled);
            connect(el, proxy, client)
        }
        None => connect(el, proxy, client),
    };
    let exchange = Exchange {
        request,
        link,
        if_cut_short: None,
    };
    enter(el, proxy, client, Stage::Exchange(exchange));
    // A body waits until there is a connection to send it on.
    proxy.clients.pause_reading(client);
}

/// Sends the request again on a new connection, after a pooled one has turned out to be stale.
pub fn retry(el: &mut Loop, proxy: &mut Proxy, client: ConnectionId) {
    proxy.totals.retries += 1;
    let link = connect(el, proxy, client);
    if let Some(exchange) = proxy.clients.data_mut(client).and_then(Client::exchange) {
        exchange.link = link;
    }
}

fn connect(el: &mut Loop, proxy: &mut Proxy, client: ConnectionId) -> Link {
    proxy.totals.connects += 1;
    Link::Connecting(proxy.connector.connect(
        el,
        &proxy.settings.upstream_host,
        proxy.settings.upstream_port,
        proxy.settings.connect_timeout,
        move |el, proxy, stream| {
            if let Err(error) = stream.and_then(|stream| send_head(el, proxy, client, stream)) {
                let status = match error.kind() {
                    ErrorKind::TimedOut => Status::GatewayTimeout,
                    _ => Status::BadGateway,
                };
                fail(el, proxy, client, Failure::new(status, error));
            }
        },
    ))
}

fn send_head(
    el: &mut Loop,
    proxy: &mut Proxy,
    client: ConnectionId,
    stream: Stream,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let upstream = Upstreams.add(el, proxy, stream, Upstream::new_for(client))?;
    note_progress(el, proxy, client);
    if let Some(exchange) = proxy.clients.data_mut(client).and_then(Client::exchange) {
        exchange.link = Link::Connected(upstream);
        proxy.upstreams.write(upstream, &exchange.request.head);
        if !exchange.request.body.is_complete() {
            proxy.clients.resume_reading(client);
        }
    }
    Ok(())
}

/// Puts off the stall timeout.
pub fn note_progress(el: &mut Loop, proxy: &Proxy, client: ConnectionId) {
    if let Some(client) = proxy.clients.data(client) {
        el.reset_time_event(client.timer, proxy.settings.stall_timeout);
    }
}

/// Answers with an error or, if it is too late for that, cuts the answer short where it shows.
pub fn fail(el: &mut Loop, proxy: &mut Proxy, client: ConnectionId, failure: Failure) {
    proxy.totals.failures += 1;
    if failure.is_upstreams() {
        eprintln!("the upstream failed: {}", failure.cause);
    }
    let exchange = proxy.clients.data_mut(client).and_then(Client::exchange);
    if let Some(ending) = exchange.as_ref().and_then(|it| it.if_cut_short) {
        return end(el, proxy, client, ending);
    }
    let answer = failure.to_response(exchange.is_some_and(|it| it.request.is_head));
    proxy.clients.write(client, answer.as_bytes());
    end(el, proxy, client, Ending::Close);
}

pub fn end(el: &mut Loop, proxy: &mut Proxy, client: ConnectionId, ending: Ending) {
    enter(el, proxy, client, Stage::Ending(ending));
    if let Ending::Close = ending {
        // This drops the rest of an upload, so a client that reads only after it is not stuck.
        proxy.clients.close(client);
    } else {
        proxy.clients.pause_reading(client);
        proxy.clients.notify_when_drained(client);
    }
}

fn enter(el: &mut Loop, proxy: &mut Proxy, client: ConnectionId, stage: Stage) {
    note_progress(el, proxy, client);
    if let Some(client) = proxy.clients.data_mut(client)
        && let Stage::Exchange(over) = mem::replace(&mut client.stage, stage)
    {
        over.link.cut(el, proxy);
    }
}
