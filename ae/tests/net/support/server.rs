//! A handler that records what it hears, and echoes unless a test says otherwise.

use std::io;
use std::rc::Rc;

use ae::EventLoop;
use ae::net::{CloseReason, ConnectionId, Connections, Handler, Input, Stream};

use super::Transport;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Connect(ConnectionId),
    Eof(ConnectionId),
    Drain(ConnectionId),
    Close(ConnectionId, String),
}

type OnData = dyn Fn(&mut EventLoop<Server>, &mut Server, ConnectionId, &mut Input);
type OnEvent = dyn Fn(&mut EventLoop<Server>, &mut Server, Event);

pub struct Server {
    pub table: Connections<&'static str>,
    pub accepted: Vec<ConnectionId>,
    pub events: Vec<Event>,
    pub handshakes: Vec<ConnectionId>,
    /// For a test's handler to fill.
    pub seen: Vec<Vec<u8>>,
    pub closes_at_eof: bool,
    pub wrap: Box<dyn Fn(Stream) -> io::Result<Stream>>,
    on_data: Rc<OnData>,
    on_event: Rc<OnEvent>,
}

impl Server {
    pub fn new(transport: Transport) -> Self {
        Self {
            table: Connections::new(),
            accepted: Vec::new(),
            events: Vec::new(),
            handshakes: Vec::new(),
            seen: Vec::new(),
            closes_at_eof: true,
            wrap: match transport {
                #[cfg(feature = "tls")]
                Transport::Tls => {
                    let settings = super::certificates::TRUSTED.server(Default::default());
                    Box::new(move |stream| stream.accept_tls(&settings))
                }
                _ => Box::new(Ok),
            },
            on_data: Rc::new(|_, server, id, input| server.echo(id, input)),
            on_event: Rc::new(|_, _, _| {}),
        }
    }

    pub fn accept(el: &mut EventLoop<Self>, server: &mut Self, stream: io::Result<Stream>) {
        let stream = (server.wrap)(stream.unwrap()).unwrap();
        let id = server.table.add(el, stream, "inbound").unwrap();
        server.accepted.push(id);
    }

    pub fn handle_data(
        &mut self,
        on_data: impl Fn(&mut EventLoop<Self>, &mut Self, ConnectionId, &mut Input) + 'static,
    ) {
        self.on_data = Rc::new(on_data);
    }

    pub fn handle_events(
        &mut self,
        on_event: impl Fn(&mut EventLoop<Self>, &mut Self, Event) + 'static,
    ) {
        self.on_event = Rc::new(on_event);
    }

    /// Has the handler note its input in `seen`, and consume none.
    pub fn only_look(&mut self) {
        self.handle_data(|_, server, _, input| server.seen.push(input.to_vec()));
    }

    pub fn echo(&mut self, id: ConnectionId, input: &mut Input) {
        self.table.write(id, input);
        input.consume(input.len());
    }

    pub fn reason(&self, id: ConnectionId) -> Option<&str> {
        self.events.iter().find_map(|event| match event {
            Event::Close(closed, reason) if *closed == id => Some(reason.as_str()),
            _ => None,
        })
    }

    fn hear(&mut self, el: &mut EventLoop<Self>, event: Event) {
        self.events.push(event.clone());
        Rc::clone(&self.on_event)(el, self, event);
    }
}

impl Handler for Server {
    type Data = &'static str;

    fn connections(&mut self) -> &mut Connections<Self::Data> {
        &mut self.table
    }

    fn on_data(&mut self, el: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        assert!(!input.is_empty());
        Rc::clone(&self.on_data)(el, self, id, input);
    }

    fn on_connect(&mut self, el: &mut EventLoop<Self>, id: ConnectionId) {
        self.hear(el, Event::Connect(id));
    }

    fn on_handshake(&mut self, _: &mut EventLoop<Self>, id: ConnectionId) {
        self.handshakes.push(id);
    }

    fn on_eof(&mut self, el: &mut EventLoop<Self>, id: ConnectionId) {
        if self.closes_at_eof {
            self.table.close(id);
        }
        self.hear(el, Event::Eof(id));
    }

    fn on_drain(&mut self, el: &mut EventLoop<Self>, id: ConnectionId) {
        self.hear(el, Event::Drain(id));
    }

    fn on_close(&mut self, el: &mut EventLoop<Self>, id: ConnectionId, _: &str, why: CloseReason) {
        assert_eq!(self.reason(id), None, "closed twice");
        self.hear(el, Event::Close(id, why.to_string()));
    }
}
