//! An echo server's time for one 64-byte request, with 50 clients on loopback TCP.
//!
//! The clients share the server's thread and take turns with it, and only the server's turn is
//! timed. So neither a load generator's speed nor the scheduler is in the result.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::time::Duration;

use ae::net::{self, ConnectionId, Connections, Handler, Input, Stream};
use ae::{EventLoop, Flags};
use criterion::{Bencher, Criterion};

use crate::reactors::{Driver, Reactor, time};

const CLIENTS: u64 = 50;
const REQUEST: [u8; 64] = [b'x'; 64];

pub fn echo(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("echo");
    for reactor in Reactor::ALL {
        group.bench_function(reactor.name(), |bencher| {
            measure(bencher, |sockets| on_reactor(reactor, sockets))
        });
    }
    group.bench_function("ae-net", |bencher| measure(bencher, on_ae_net));
}

fn measure(bencher: &mut Bencher, serve: impl Fn(Vec<TcpStream>) -> Driver) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = |_| {
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (socket, _) = listener.accept().unwrap();
        client.set_nodelay(true).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_nonblocking(true).unwrap();
        (client, socket)
    };
    let (clients, sockets): (Vec<_>, Vec<_>) = (0..CLIENTS).map(connect).unzip();
    let mut driver = serve(sockets);
    let mut round = || {
        clients
            .iter()
            .for_each(|mut client| client.write_all(&REQUEST).unwrap());
        let taken = time(&mut driver, CLIENTS);
        for mut client in &clients {
            let mut reply = [0; REQUEST.len()];
            client.read_exact(&mut reply).unwrap();
            assert_eq!(reply, REQUEST);
        }
        taken
    };
    round();
    bencher.iter_custom(|requests| {
        let rounds = requests.div_ceil(CLIENTS);
        let taken: Duration = (0..rounds).map(|_| round()).sum();
        taken.mul_f64(requests as f64 / (rounds * CLIENTS) as f64)
    });
}

fn on_reactor(reactor: Reactor, sockets: Vec<TcpStream>) -> Driver {
    let to_file = |socket| Rc::new(File::from(OwnedFd::from(socket)));
    let files: Rc<[_]> = sockets.into_iter().map(to_file).collect();
    reactor.watch(&files.clone(), move |index: usize| {
        let (mut socket, mut buffer) = (&*files[index], [0; 512]);
        let length = socket.read(&mut buffer).unwrap();
        socket.write_all(&buffer[..length]).unwrap();
    })
}

struct Echo {
    connections: Connections<()>,
    handled: u64,
}

impl Handler for Echo {
    type Data = ();

    fn connections(&mut self) -> &mut Connections<()> {
        &mut self.connections
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, id: ConnectionId, input: &mut Input) {
        self.connections.write(id, input);
        input.consume(input.len());
        self.handled += 1;
    }
}

/// Unlike the others, this server would cope with a short write.
fn on_ae_net(sockets: Vec<TcpStream>) -> Driver {
    let (mut el, mut connections) = (EventLoop::new().unwrap(), Connections::new());
    for socket in sockets {
        connections
            .add(&mut el, Stream::try_from(socket).unwrap(), ())
            .unwrap();
    }
    let mut echo = Echo {
        connections,
        handled: 0,
    };
    Box::new(move |wanted| {
        while echo.handled < wanted {
            el.process_events(&mut echo, Flags::ALL_EVENTS).unwrap();
            net::flush(&mut el, &mut echo);
        }
        std::mem::take(&mut echo.handled)
    })
}
