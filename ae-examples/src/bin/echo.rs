//! An echo server on bare file events: what `ae::net` would do for you.
//!
//! Each client is watched in one direction at a time. While its echo has not all been sent it is
//! not read, so a client that never reads costs one buffer and no more.

use std::error::Error;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::time::Duration;

use ae::{EventLoop, Interest, Next};

fn main() -> Result<(), Box<dyn Error>> {
    let port = std::env::args()
        .nth(1)
        .map_or(Ok(7000), |port| port.parse())?;
    let listener = TcpListener::bind(("127.0.0.1", port))?;
    listener.set_nonblocking(true)?;
    println!("listening on {}", listener.local_addr()?);

    let mut el = EventLoop::new()?;
    el.create_file_event(
        listener,
        Interest::READABLE,
        |el, _, listener, _| match listener.accept().and_then(|(stream, _)| serve(el, stream)) {
            Err(error) if error.kind() != ErrorKind::WouldBlock => rest(el, listener),
            _ => {}
        },
    )?;
    Ok(el.run(&mut ())?)
}

fn serve(el: &mut EventLoop<()>, stream: TcpStream) -> io::Result<()> {
    stream.set_nonblocking(true)?;
    let mut unsent = Vec::new();
    el.create_file_event(stream, Interest::READABLE, move |el, _, stream, _| {
        let outcome = echo(stream, &mut unsent);
        let next = if unsent.is_empty() {
            Interest::READABLE
        } else {
            Interest::WRITABLE
        };
        let failed = outcome.is_err_and(|error| error.kind() != ErrorKind::WouldBlock);
        if failed || el.set_interest(stream, next).is_err() {
            // The loop owns the stream, so this closes it.
            el.delete_file_event(stream, Interest::READABLE | Interest::WRITABLE);
        }
    })
}

fn echo(mut stream: &TcpStream, unsent: &mut Vec<u8>) -> io::Result<()> {
    if unsent.is_empty() {
        let mut buffer = [0; 16 * 1024];
        match stream.read(&mut buffer)? {
            0 => return Err(ErrorKind::UnexpectedEof.into()),
            read => unsent.extend_from_slice(&buffer[..read]),
        }
    }
    let sent = stream.write(unsent)?;
    unsent.drain(..sent);
    Ok(())
}

/// Out of descriptors, the listener stays readable. Trying again at once would spin.
fn rest(el: &mut EventLoop<()>, listener: &TcpListener) {
    let fd = listener.as_raw_fd();
    let _ = el.set_interest(&fd, Interest::empty());
    el.create_time_event(Duration::from_millis(100), move |el, _, _| {
        let _ = el.set_interest(&fd, Interest::READABLE);
        Next::Stop
    });
}
