//! The protocol of clients: reading their requests, one at a time.
//!
//! Reading is paused from the end of a request until its answer has been sent. That keeps pipelined
//! requests in order, and a client that half-closes is heard to do so only after its answer.

use std::io;
use std::ops::DerefMut;

use ae::net::{Address, CloseReason, ConnectionId, Connections, Input, Protocol, Stream};
use ae::{Next, TimerId};

use crate::exchange::{self, Ending, Exchange, Link};
use crate::http::{Failure, Request, Route, Scanner, Status};
use crate::proxy::{HIGH_WATER, Loop, Proxy};

pub struct Client {
    pub stage: Stage,
    /// Ends whichever stage the client is in. Each stage sets it anew.
    pub timer: TimerId,
    route: Route,
    scanner: Scanner,
}

pub enum Stage {
    /// Between requests, with nothing left to send.
    Idle,
    /// Part of a request's head has come.
    Head,
    Exchange(Exchange),
    /// The last of an answer is being sent.
    Ending(Ending),
}

impl Client {
    pub fn exchange(&mut self) -> Option<&mut Exchange> {
        match &mut self.stage {
            Stage::Exchange(exchange) => Some(exchange),
            _ => None,
        }
    }
}

pub fn admit(el: &mut Loop, proxy: &mut Proxy, mut stream: Stream) -> io::Result<()> {
    let Ok(Address::Tcp(peer)) = stream.peer_addr() else {
        // It has already left.
        return Ok(());
    };
    let settings = &proxy.settings;
    stream.set_nodelay(true)?;
    if let Some(tls) = &settings.tls {
        stream = stream.accept_tls(tls)?;
    }
    let route = Route {
        client: peer.ip(),
        scheme: if stream.is_tls() { "https" } else { "http" },
        default_host: format!("{}:{}", settings.upstream_host, settings.upstream_port),
    };
    let head_timeout = settings.head_timeout;
    Clients.add_with(el, proxy, stream, |el, id| Client {
        stage: Stage::Idle,
        timer: el.create_time_event(head_timeout, move |el, proxy, _| {
            time_out(el, proxy, id);
            // The client may not read its error either.
            Next::After(proxy.settings.stall_timeout)
        }),
        route,
        scanner: Scanner::default(),
    })?;
    Ok(())
}

#[derive(Clone)]
pub struct Clients;

impl Protocol<Proxy> for Clients {
    type Data = Client;

    fn connections(&self, proxy: &mut Proxy) -> impl DerefMut<Target = Connections<Client>> {
        &mut proxy.clients
    }

    fn on_data(&self, el: &mut Loop, proxy: &mut Proxy, id: ConnectionId, input: &mut Input) {
        let outcome = match stage(proxy, id) {
            Some(Stage::Idle | Stage::Head) => read_head(el, proxy, id, input),
            _ => relay_body(el, proxy, id, input),
        };
        if let Err(failure) = outcome {
            exchange::fail(el, proxy, id, failure);
        }
    }

    fn on_eof(&self, el: &mut Loop, proxy: &mut Proxy, id: ConnectionId) {
        if let Some(Stage::Head | Stage::Exchange(_)) = stage(proxy, id) {
            exchange::fail(el, proxy, id, Failure::malformed("the request ends early"));
        } else {
            proxy.clients.close(id);
        }
    }

    fn on_drain(&self, el: &mut Loop, proxy: &mut Proxy, id: ConnectionId) {
        let Some(client) = proxy.clients.data_mut(id) else {
            return;
        };
        match &client.stage {
            Stage::Exchange(exchange) => {
                el.reset_time_event(client.timer, proxy.settings.stall_timeout);
                if let Link::Connected(upstream) = exchange.link {
                    proxy.upstreams.resume_reading(upstream);
                }
            }
            Stage::Ending(Ending::KeepAlive) if !proxy.is_draining => {
                client.stage = Stage::Idle;
                el.reset_time_event(client.timer, proxy.settings.idle_timeout);
                proxy.clients.resume_reading(id);
            }
            Stage::Ending(Ending::Reset) => proxy.clients.reset(id),
            Stage::Ending(_) => proxy.clients.close(id),
            Stage::Idle | Stage::Head => {}
        }
    }

    fn on_close(
        &self,
        el: &mut Loop,
        proxy: &mut Proxy,
        _: ConnectionId,
        client: Client,
        _: CloseReason,
    ) {
        el.delete_time_event(client.timer);
        if let Stage::Exchange(exchange) = client.stage {
            exchange.link.cut(el, proxy);
        }
        proxy.limit_clients(el);
    }
}

fn stage(proxy: &Proxy, id: ConnectionId) -> Option<&Stage> {
    Some(&proxy.clients.data(id)?.stage)
}

fn read_head(
    el: &mut Loop,
    proxy: &mut Proxy,
    id: ConnectionId,
    input: &mut Input,
) -> Result<(), Failure> {
    let Some(client) = proxy.clients.data_mut(id) else {
        return Ok(());
    };
    if let Stage::Idle = client.stage {
        // Some clients send an empty line after a body, and it starts no request.
        let blanks = input.iter().take_while(|byte| b"\r\n".contains(byte));
        input.consume(blanks.count());
        if input.is_empty() {
            return Ok(());
        }
        // This is set once for the whole head, so sending it slowly gains no time.
        el.reset_time_event(client.timer, proxy.settings.head_timeout);
        client.stage = Stage::Head;
    }
    if let Some(head) = client.scanner.head(input)? {
        let request = Request::parse(head, &client.route)?;
        input.consume(head.len());
        exchange::begin(el, proxy, id, request);
    }
    Ok(())
}

fn relay_body(
    el: &mut Loop,
    proxy: &mut Proxy,
    id: ConnectionId,
    input: &mut Input,
) -> Result<(), Failure> {
    exchange::note_progress(el, proxy, id);
    let Some(Exchange {
        request,
        link: Link::Connected(upstream),
        ..
    }) = proxy.clients.data_mut(id).and_then(Client::exchange)
    else {
        return Ok(());
    };
    let (upstreams, upstream) = (&mut proxy.upstreams, *upstream);
    request.awaits_continue = false;
    let send = |bytes: &[u8]| upstreams.write(upstream, bytes);
    request.body.relay(input, send)?;
    if request.body.is_complete() || upstreams.unsent(upstream) > HIGH_WATER {
        proxy.clients.pause_reading(id);
        upstreams.notify_when_drained(upstream);
    }
    Ok(())
}

fn time_out(el: &mut Loop, proxy: &mut Proxy, id: ConnectionId) {
    let is_reading = proxy.clients.unsent(id) == 0;
    let status = match stage(proxy, id) {
        Some(Stage::Idle) => return proxy.clients.abort(id),
        Some(Stage::Exchange(exchange)) if is_reading && exchange.waits_for_upstream(proxy) => {
            Status::GatewayTimeout
        }
        Some(Stage::Head | Stage::Exchange(_)) if is_reading => Status::RequestTimeout,
        _ => return proxy.clients.reset(id),
    };
    exchange::fail(el, proxy, id, Failure::new(status, "timed out"));
}
