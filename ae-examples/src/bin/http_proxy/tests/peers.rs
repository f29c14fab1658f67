//! The hosts on either side of the proxy.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::rc::Rc;

use ae::EventLoop;
use ae::net::{self, CloseReason, ConnectionId, Connections, Handler, Input, Listener, Stream};
use ae::sim::Host;

use super::wire::{self, Message};

/// What the origin sends for one path.
#[derive(Clone)]
pub struct Reply {
    pub bytes: Rc<[u8]>,
    pub then: Then,
    /// It is sent as soon as the request's head has come.
    pub is_early: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Then {
    Stay,
    StopReading,
    Close,
    Reset,
}

impl Reply {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        Self {
            bytes: bytes.as_ref().into(),
            then: Then::Stay,
            is_early: false,
        }
    }

    pub fn then(self, then: Then) -> Self {
        Self { then, ..self }
    }

    pub fn early(mut self) -> Self {
        self.is_early = true;
        self
    }
}

/// The replies by path. It outlives the origin's crashes.
#[derive(Clone, Default)]
pub struct Script(Rc<RefCell<BTreeMap<String, Reply>>>);

impl Script {
    pub fn set(&self, path: &str, reply: Reply) {
        self.0.borrow_mut().insert(path.to_owned(), reply);
    }
}

pub struct Origin {
    /// With whether the request that is coming has had an early reply.
    pub connections: Connections<bool>,
    /// Those that came whole.
    pub requests: Vec<Message>,
    script: Script,
}

impl Origin {
    pub fn boot(el: &mut EventLoop<Self>, script: Script) -> io::Result<Self> {
        Listener::tcp(([0, 0, 0, 0], 80))?.accept_on(el, |el, origin, stream| {
            origin.connections.add(el, stream.unwrap(), false).unwrap();
        })?;
        el.set_before_sleep(net::flush);
        Ok(Self {
            connections: Connections::new(),
            requests: Vec::new(),
            script,
        })
    }

    /// The connection that was accepted last.
    pub fn newest(&self) -> ConnectionId {
        self.connections.iter().map(|(id, _)| id).max().unwrap()
    }

    fn send(&mut self, id: ConnectionId, reply: &Reply) {
        self.connections.write(id, &reply.bytes);
        match reply.then {
            Then::Stay => {}
            Then::StopReading => self.connections.pause_reading(id),
            Then::Close => self.connections.close(id),
            Then::Reset => self.connections.notify_when_drained(id),
        }
    }
}

impl Handler for Origin {
    type Data = bool;

    fn connections(&mut self) -> &mut Connections<bool> {
        &mut self.connections
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        let mut rest = &input[..];
        let Some(mut request) = wire::read_head(&mut rest) else {
            return;
        };
        let reply = self.script.0.borrow()[request.subject()].clone();
        let is_whole = wire::read_body(&mut request, &mut rest).is_some();
        let has_replied = *self.connections.data(id).unwrap();
        if !has_replied && (is_whole || reply.is_early) {
            self.send(id, &reply);
        }
        *self.connections.data_mut(id).unwrap() = reply.is_early && !is_whole;
        if is_whole {
            assert!(rest.is_empty(), "the proxy sends one request at a time");
            input.consume(input.len());
            self.requests.push(request);
        }
    }

    fn on_drain(&mut self, _: &mut EventLoop<Self>, id: ConnectionId) {
        self.connections.reset(id);
    }
}

/// All the clients. They never close a connection unless a test tells them to.
#[derive(Default)]
pub struct Callers {
    connections: Connections<Rc<RefCell<Heard>>>,
}

#[derive(Default)]
pub struct Heard {
    bytes: Vec<u8>,
    end: Option<Result<(), ErrorKind>>,
}

impl Callers {
    pub fn boot(el: &mut EventLoop<Self>) -> io::Result<Self> {
        el.set_before_sleep(net::flush);
        // With nothing to wait for, the host would exit before its first call.
        el.create_time_event(std::time::Duration::MAX, |_, _, _| ae::Next::Stop);
        Ok(Self::default())
    }
}

impl Handler for Callers {
    type Data = Rc<RefCell<Heard>>;

    fn connections(&mut self) -> &mut Connections<Self::Data> {
        &mut self.connections
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        let mut heard = self.connections.data(id).unwrap().borrow_mut();
        heard.bytes.extend_from_slice(input);
        input.consume(input.len());
    }

    fn on_eof(&mut self, _: &mut EventLoop<Self>, id: ConnectionId) {
        self.connections.data(id).unwrap().borrow_mut().end = Some(Ok(()));
    }

    fn on_close(
        &mut self,
        _: &mut EventLoop<Self>,
        _: ConnectionId,
        heard: Self::Data,
        reason: CloseReason,
    ) {
        if let CloseReason::Error(error) = reason {
            heard.borrow_mut().end.get_or_insert(Err(error.kind()));
        }
    }
}

/// One client's connection.
pub struct Call {
    host: Host<Callers>,
    id: ConnectionId,
    heard: Rc<RefCell<Heard>>,
}

type Table = Connections<Rc<RefCell<Heard>>>;

impl Call {
    pub fn open(host: &Host<Callers>, to: (IpAddr, u16), bytes: &[u8]) -> Self {
        let heard = Rc::<RefCell<Heard>>::default();
        let id = host.call(|el, callers| {
            let stream = Stream::connect(to).unwrap();
            callers.connections.add(el, stream, heard.clone()).unwrap()
        });
        let (host, id) = (host.clone(), id.unwrap());
        let call = Self { host, id, heard };
        call.send(bytes);
        call
    }

    pub fn send(&self, bytes: impl AsRef<[u8]>) {
        self.act(|table, id| table.write(id, bytes.as_ref()));
    }

    /// Does something to the connection, such as `Connections::half_close`.
    pub fn act(&self, action: impl FnOnce(&mut Table, ConnectionId)) {
        let act = |_: &mut _, callers: &mut Callers| action(&mut callers.connections, self.id);
        self.host.call(act).unwrap();
    }

    /// `Ok` is an end of file.
    pub fn end(&self) -> Option<Result<(), ErrorKind>> {
        self.heard.borrow().end
    }

    /// What has come, and is not yet taken as a response.
    pub fn rest(&self) -> Vec<u8> {
        self.heard.borrow().bytes.clone()
    }

    pub fn has_input(&self) -> bool {
        !self.heard.borrow().bytes.is_empty()
    }

    /// Takes the next response, if a client would believe it to be whole.
    pub fn take_response(&self, is_for_head: bool) -> Option<Message> {
        let mut heard = self.heard.borrow_mut();
        let mut rest = &heard.bytes[..];
        let mut response = wire::read_head(&mut rest)?;
        let code: u16 = response.subject().parse().unwrap();
        let has_body = !is_for_head && !matches!(code, 100..200 | 204 | 304);
        if has_body && response.is_delimited() {
            wire::read_body(&mut response, &mut rest)?;
        } else if has_body {
            heard.end?.ok()?;
            response.body = std::mem::take(&mut rest).to_vec();
        }
        heard.bytes = rest.to_vec();
        Some(response)
    }
}
