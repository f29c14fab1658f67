//! Each public item for sharing a loop, called as generally as it can be.

use std::io;
use std::ops::{ControlFlow, DerefMut};
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use ae::net::{
    CloseReason, Connecting, ConnectionId as Id, Connections, Connector, Detached, Handler, Input,
    Listener, Listening, PeerCredentials, Protocol, Stream,
};
use ae::{Backend, EventLoop, HookId, Signal, Signals, TaskId, Tasks, TimerId};

fn hooks_and_background<S, B: Backend>(
    (el, fd): (&mut EventLoop<S>, &impl AsRawFd),
    before: impl FnMut(&mut EventLoop<S>, &mut S) + 'static,
    after: impl FnMut(&mut EventLoop<S>, &mut S) + 'static,
    on_signal: impl FnMut(&mut EventLoop<S>, &mut S, Signal) -> ControlFlow<()> + 'static,
) {
    let _: [HookId; 2] = [el.add_before_sleep(before), el.add_after_sleep(after)];
    let _: fn(&mut EventLoop<S>, HookId) -> bool = EventLoop::remove_hook;
    let _: fn(&mut EventLoop<S>, TimerId, bool) -> bool = EventLoop::set_time_event_background;
    let _: bool = el.set_file_event_background(fd, true);
    let _: fn(&EventLoop<S>) -> bool = EventLoop::is_alive;
    let _: io::Result<Signals> = Signals::watch_until(el, &[Signal::INT], on_signal);
    let _: fn(&Signals, &mut EventLoop<S>, bool) = Signals::set_background;
    let _: fn(&B) -> bool = Backend::is_simulated;
}

/// It compiles while the trait requires no other method, and nothing of the state or the data.
#[derive(Clone)]
struct Least;

impl<T> Protocol<Connections<T>> for Least {
    type Data = T;

    fn connections(&self, state: &mut Connections<T>) -> impl DerefMut<Target = Connections<T>> {
        state
    }

    fn on_data(
        &self,
        _: &mut EventLoop<Connections<T>>,
        _: &mut Connections<T>,
        _: Id,
        _: &mut Input,
    ) {
    }
}

fn protocols<S, P: Protocol<S>>(
    (protocol, el, state, stream): (&P, &mut EventLoop<S>, &mut S, Stream),
    data: impl FnOnce(&mut EventLoop<S>, Id) -> P::Data,
) {
    let _: [fn(&P, &mut EventLoop<S>, &mut S, Id); 2] = [P::on_connect, P::on_handshake];
    let _: [fn(&P, &mut EventLoop<S>, &mut S, Id); 2] = [P::on_eof, P::on_drain];
    let _: fn(&P, &mut EventLoop<S>, &mut S, Id, P::Data, CloseReason) = P::on_close;
    let _: fn(&P, &mut EventLoop<S>, &mut S, Stream, P::Data) -> io::Result<Id> = P::add;
    let _: fn(&P, &mut EventLoop<S>, &mut S, Detached, P::Data) -> io::Result<Id> = P::attach;
    let _: fn(&P, &mut EventLoop<S>, &mut S) = P::flush;
    let _: io::Result<Id> = protocol.add_with(el, state, stream, data);
}

fn connections<T, S: Handler<Data = T>, Any>(
    (table, el, stream): (&mut Connections<T>, &mut EventLoop<S>, Stream),
    data: impl FnOnce(&mut EventLoop<S>, Id) -> T,
    (fd, peer): (impl Into<OwnedFd>, PeerCredentials),
) {
    let _: fn(&mut S, &mut EventLoop<S>, Id) = S::on_handshake;
    let _: io::Result<Id> = table.add_with(el, stream, data);
    let _: [fn(&mut Connections<T>, Id); 2] = [Connections::half_close, Connections::reset];
    let _: fn(&mut Connections<T>, Id) -> Vec<u8> = Connections::take_unconsumed;
    let _: fn(&Connections<T>) -> Vec<Id> = Connections::ids;

    let _: io::Result<Stream> = Stream::from_fd(fd);
    let _: fn(&Stream) -> io::Result<PeerCredentials> = Stream::peer_credentials;
    let _: (u32, u32, Option<u32>) = (peer.uid, peer.gid, peer.pid);
    let _: fn(&Stream) -> Option<&[u8]> = Stream::alpn_protocol;
    let _: fn(&Stream) -> Option<&str> = Stream::server_name;

    let _: fn(&Listening, &mut EventLoop<Any>) -> io::Result<()> = Listening::pause;
    let _: fn(&Listening, &mut EventLoop<Any>) -> io::Result<()> = Listening::resume;
    let _: fn(&Listening, &mut EventLoop<Any>) -> Option<Listener> = Listening::take;
}

fn connectors<S: 'static>(
    (el, host): (&mut EventLoop<S>, &str),
    then: impl FnOnce(&mut EventLoop<S>, &mut S, io::Result<Stream>) + 'static,
) {
    let _: Connecting<S> = Connector::new().connect(el, host, 1_u16, Duration::ZERO, then);
    let _: fn(&Connecting<S>, &mut EventLoop<S>) = Connecting::cancel;
}

fn tasks<S: 'static, R: 'static>(
    (el, tasks): (&mut EventLoop<S>, &Tasks<S>),
    future: impl Future<Output = R> + 'static,
    callback: impl FnOnce(&mut EventLoop<S>, &mut S, R) + 'static,
) -> impl Future<Output = ()> + Send + Sync + 'static {
    let _: fn() -> io::Result<Tasks<S>> = Tasks::new;
    let _: io::Result<TaskId> = tasks.spawn(el, future, callback);
    let _: fn(&Tasks<S>, &mut EventLoop<S>, TaskId) -> bool = Tasks::cancel;
    let _: fn(&Tasks<S>) -> usize = Tasks::pending;
    ae::sleep(Duration::ZERO)
}

#[cfg(feature = "tls")]
fn tls<T>(
    (server, client): (
        &mut ae::net::tls::ServerSettings,
        &mut ae::net::tls::ClientSettings,
    ),
    named: impl IntoIterator<Item = (impl AsRef<str>, ae::net::tls::Identity)>,
    protocols: impl IntoIterator<Item: AsRef<[u8]>> + Copy,
    suites: impl IntoIterator<Item: AsRef<str>> + Copy,
) {
    use ae::net::tls::{ClientSettings, ServerSettings, Version};

    let _: io::Result<()> = server.set_named_identities(named);
    let _: [io::Result<()>; 2] = [server.set_alpn(protocols), client.set_alpn(protocols)];
    let _: io::Result<()> = server.set_cipher_suites(suites);
    let _: io::Result<()> = client.set_cipher_suites(suites);
    let _: fn(&mut ServerSettings, &[Version]) -> io::Result<()> = ServerSettings::set_versions;
    let _: fn(&mut ClientSettings, bool) -> io::Result<()> = ClientSettings::set_name_check;
    let _: fn(&mut ae::net::Connections<()>, usize) = ae::net::Connections::set_read_size;
    let _: fn(&mut ClientSettings, &[Version]) -> io::Result<()> = ClientSettings::set_versions;
    let _ = [Version::Tls12, Version::Tls13];

    type C<T> = Connections<T>;
    let _: fn(&mut C<T>, Id, &ServerSettings, Option<&mut Input>) -> io::Result<()> = C::accept_tls;
    let _: fn(&mut C<T>, Id, &ClientSettings, &str, Option<&mut Input>) -> io::Result<()> =
        C::connect_tls;
}
