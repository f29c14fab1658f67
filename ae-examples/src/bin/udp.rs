//! A UDP echo server on a bare file event. Datagrams need no buffering, so the standard library's
//! socket is all that it takes. Talk to it with `nc -u 127.0.0.1 7000`.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::net::UdpSocket;
use std::time::Duration;

use ae::{EventLoop, Interest, Next};

/// Without a limit, a flood would keep the callback from returning, and no timer would run.
const DATAGRAMS_PER_TURN: usize = 32;
/// No datagram is longer. The kernel would silently cut one that did not fit in the buffer.
const LONGEST_DATAGRAM: usize = 65_535;
const REPORT_INTERVAL: Duration = Duration::from_secs(1);

/// What has happened since the last report. A line for each error would let a peer flood the log.
#[derive(Default)]
struct Tally {
    turns: u64,
    echoed: u64,
    errors: u64,
    last_error: Option<io::Error>,
}

/// What is left after a turn keeps the socket readable, so the next iteration calls this again.
fn take_turn(socket: &UdpSocket, buffer: &mut [u8], tally: &mut Tally) {
    tally.turns += 1;
    for _ in 0..DATAGRAMS_PER_TURN {
        let outcome = match socket.recv_from(buffer) {
            // A length of 0 is an empty datagram. UDP has no end of file.
            Ok((length, peer)) => socket.send_to(&buffer[..length], peer),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return,
            Err(error) => Err(error),
        };
        match outcome {
            Ok(_) => tally.echoed += 1,
            // An error concerns one datagram, and the socket still serves everyone else. A reply
            // that the kernel has no room for is dropped too, as the network might have done.
            Err(error) => {
                tally.errors += 1;
                tally.last_error = Some(error);
            }
        }
    }
}

fn report(tally: Tally) {
    if tally.turns > 0 {
        println!("echoed {} in {} turns", tally.echoed, tally.turns);
    }
    if let Some(error) = tally.last_error {
        eprintln!("{} errors, of which the last was: {error}", tally.errors);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let port = std::env::args().nth(1).unwrap_or("7000".into());
    let socket = UdpSocket::bind(("127.0.0.1", port.parse()?))?;
    socket.set_nonblocking(true)?;
    println!("listening on {}", socket.local_addr()?);

    let (mut el, mut buffer) = (EventLoop::new()?, vec![0; LONGEST_DATAGRAM]);
    el.create_file_event(socket, Interest::READABLE, move |_, tally, socket, _| {
        take_turn(socket, &mut buffer, tally);
    })?;
    el.create_time_event(REPORT_INTERVAL, |_, tally, _| {
        report(std::mem::take(tally));
        Next::After(REPORT_INTERVAL)
    });
    Ok(el.run(&mut Tally::default())?)
}

/// No client can make the server's socket fail, so this uses a connected one. Linux tells that kind
/// when a datagram has found nobody listening.
#[cfg(target_os = "linux")]
#[test]
fn an_error_is_counted_and_the_next_datagram_is_served() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let peer = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    socket.connect(peer.local_addr().unwrap()).unwrap();
    // While it is connected to itself, the peer refuses all others.
    peer.connect(peer.local_addr().unwrap()).unwrap();
    socket.send(b"refused").unwrap();
    peer.connect(socket.local_addr().unwrap()).unwrap();
    peer.send(b"next").unwrap();

    let mut tally = Tally::default();
    take_turn(&socket, &mut [0; 8], &mut tally);
    assert_eq!((tally.errors, tally.echoed), (1, 1));
}
