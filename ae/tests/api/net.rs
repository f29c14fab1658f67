//! Each public item of `ae::net`, called as generally as it can be.

use std::io;
use std::net::SocketAddr;
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ae::EventLoop;
use ae::net::{
    self, Address, CloseReason, ConnectionId as Id, Connections, Detached, Handler, Input,
    Listener, Listening, Stream,
};

/// It compiles while the trait requires no other method, and nothing of `T`.
struct Least<T>(Connections<T>);

impl<T> Handler for Least<T> {
    type Data = T;

    fn connections(&mut self) -> &mut Connections<T> {
        &mut self.0
    }

    fn on_data(&mut self, _: &mut EventLoop<Self>, _: Id, _: &mut Input) {}
}

fn handlers<S: Handler>() {
    let _: fn(&mut EventLoop<S>, &mut S) = net::flush;
    let _: [fn(&mut S, &mut EventLoop<S>, Id); 3] = [S::on_connect, S::on_eof, S::on_drain];
    let _: fn(&mut S, &mut EventLoop<S>, Id, S::Data, CloseReason) = S::on_close;
    let _: fn(io::Error) -> CloseReason = CloseReason::Error;
    let _ = [CloseReason::Closed, CloseReason::Aborted];
    let _ = [CloseReason::InputLimit, CloseReason::OutputLimit];

    let _: [fn(&mut Input, usize); 2] = [Input::consume, Input::need];
    let _: fn(&mut Input, usize) -> Vec<u8> = Input::take;
}

fn tables<T, S: Handler<Data = T>, Any>(
    (table, id, el): (&mut Connections<T>, Id, &mut EventLoop<Any>),
    shared: Arc<impl AsRef<[u8]> + ?Sized + Send + Sync + 'static>,
    then: impl FnOnce(Detached, T) + 'static,
    preview: impl FnMut(Id, &T, &[u8]),
) {
    type C<T> = Connections<T>;
    let _: fn() -> C<T> = C::new;
    let _: fn(&mut C<T>, &mut EventLoop<S>, Stream, T) -> io::Result<Id> = C::add;
    let _: fn(&mut C<T>, &mut EventLoop<S>, Detached, T) -> io::Result<Id> = C::attach;
    let () = table.detach(id, then);
    let _: fn(&Detached) -> &Stream = Detached::stream;

    let _: fn(&mut C<T>, Id, &[u8]) = C::write;
    let _: fn(&mut C<T>, Id, Vec<u8>) = C::write_owned;
    let () = table.write_shared(id, shared);
    let _: [fn(&mut C<T>, Id); 3] = [C::close, C::abort, C::notify_when_drained];
    let _: [fn(&mut C<T>, Id); 3] = [C::pause_reading, C::resume_reading, C::redeliver];
    let _: [fn(&mut C<T>, Id); 2] = [C::hold_output, C::release_output];
    let _: [fn(&mut C<T>, Id, bool); 2] = [C::set_barrier, C::set_write_cap_exempt];
    let _: fn(&mut C<T>, Id, usize) = C::set_output_limit;

    let _: fn(&mut C<T>, usize) = C::set_input_limit;
    let _: fn(&mut C<T>, Option<usize>) = C::set_write_cap;
    let _: fn(&mut C<T>, Duration) = C::set_linger_timeout;
    let _: fn(&mut C<T>, bool) -> io::Result<()> = C::set_batching;
    let _: fn(&mut C<T>, &mut EventLoop<Any>, usize) = C::trim_lingering;
    let _: fn(&mut C<T>) = C::trim_buffers;
    let () = table.read_ahead(el, preview);

    let _: [fn(&C<T>) -> usize; 2] = [C::len, C::spare_buffer_bytes];
    let _: [fn(&C<T>) -> bool; 2] = [C::is_empty, C::is_batching];
    let _: [fn(&C<T>) -> u64; 2] = [C::bytes_read, C::bytes_written];
    let _: fn(&C<T>) -> ae::net::Traffic = C::traffic;
    let _: fn(&C<T>, Id) -> Option<ae::net::ConnectionStats> = C::stats;
    let _: Option<(Id, &T)> = table.iter().next();
    let _: Option<(Id, &mut T)> = table.iter_mut().next();
    let _: fn(&C<T>, RawFd) -> Option<Id> = C::id_of_fd;
    let _: fn(&C<T>, Id) -> Option<&T> = C::data;
    let _: fn(&mut C<T>, Id) -> Option<&mut T> = C::data_mut;
    let _: fn(&C<T>, Id) -> Option<&Stream> = C::stream;
    let _: [fn(&C<T>, Id) -> bool; 2] = [C::is_open, C::is_output_held];
    let _: [fn(&C<T>, Id) -> usize; 2] = [C::unsent, C::unconsumed];
}

fn listeners<S>(
    (listener, el): (Listener, &mut EventLoop<S>),
    (address, path): (impl Into<SocketAddr>, impl AsRef<Path>),
    on_accept: impl FnMut(&mut EventLoop<S>, &mut S, io::Result<Stream>) + 'static,
) {
    let _: [io::Result<Listener>; 2] = [Listener::tcp(address), Listener::unix(path)];
    let _: fn(&Listener) -> io::Result<Address> = Listener::local_addr;
    let _: fn(&Listener, u32) -> io::Result<()> = Listener::set_backlog;
    let _: fn(&mut Listener, usize) = Listener::set_accepts_per_iteration;
    let _: io::Result<Listening> = listener.accept_on(el, on_accept);
    let _: fn(&Listening, &mut EventLoop<S>) = Listening::close;
}

fn streams(address: impl Into<Address>) {
    let _: fn(SocketAddr) -> Address = Address::Tcp;
    let _: fn(PathBuf) -> Address = Address::Unix;
    let _: io::Result<Stream> = Stream::connect(address);
    let _: [fn(&Stream) -> io::Result<Address>; 2] = [Stream::peer_addr, Stream::local_addr];
    let _: fn(&Stream, bool) -> io::Result<()> = Stream::set_nodelay;
    let _: fn(&Stream, Option<Duration>) -> io::Result<()> = Stream::set_keepalive;
    let _: fn(&Stream) -> bool = Stream::is_tls;
    let _: fn(&Stream) -> Option<&[u8]> = Stream::peer_certificate;
    let _: fn(Stream, &[u8]) = Stream::refuse;
}

#[cfg(feature = "tls")]
fn tls(
    (path, other_path): (impl AsRef<Path> + Copy, impl AsRef<Path>),
    paths: impl IntoIterator<Item: AsRef<Path>>,
    (pem, other_pem): (impl AsRef<[u8]> + Copy, impl AsRef<[u8]>),
) {
    use ae::net::tls::{Authorities, ClientAuth, ClientSettings, Identity, ServerSettings};

    let _: io::Result<Identity> = Identity::from_files(path, other_path);
    let _: io::Result<Identity> = Identity::from_pem(pem, other_pem);
    let _: io::Result<Authorities> = Authorities::from_file(path);
    let _: io::Result<Authorities> = Authorities::from_files(paths);
    let _: io::Result<Authorities> = Authorities::from_pem(pem);
    let _: ClientAuth = ClientAuth::Off;
    let _: [fn(Authorities) -> ClientAuth; 2] = [ClientAuth::Optional, ClientAuth::Required];

    let _: fn(&Identity, ClientAuth) -> io::Result<ServerSettings> = ServerSettings::new;
    let _: fn(&Authorities, Option<&Identity>) -> io::Result<ClientSettings> = ClientSettings::new;
    let _: fn(&mut ServerSettings, Duration) = ServerSettings::set_handshake_timeout;
    let _: fn(&mut ClientSettings, Duration) = ClientSettings::set_handshake_timeout;
    let _: fn(Stream, &ServerSettings) -> io::Result<Stream> = Stream::accept_tls;
    let _: fn(Stream, &ClientSettings, &str) -> io::Result<Stream> = Stream::connect_tls;
}
