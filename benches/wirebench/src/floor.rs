//! A server that parses nothing and stores nothing: what is left is the kernel's share.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};

use crate::poller::Poller;

const LISTENER: usize = usize::MAX;

/// Answers `+OK` to every `*` received, with one read and one write per ready client.
pub fn serve(port: u16) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    let mut poller = Poller::new()?;
    poller.watch(&listener, LISTENER)?;
    println!("Ready to accept connections");
    let mut clients: Vec<Option<TcpStream>> = Vec::new();
    let mut input = [0; 16 * 1024];
    let replies = b"+OK\r\n".repeat(input.len());
    let (mut ready, mut owed) = (Vec::new(), Vec::new());
    loop {
        ready.extend(poller.wait(u16::MAX)?);
        for token in ready.drain(..) {
            if token == LISTENER {
                let (stream, _) = listener.accept()?;
                stream.set_nodelay(true)?;
                poller.watch(&stream, clients.len())?;
                clients.push(Some(stream));
            } else if let Some(stream) = &mut clients[token] {
                match stream.read(&mut input) {
                    Ok(0) | Err(_) => clients[token] = None,
                    Ok(read) => owed.push((token, count_requests(&input[..read]))),
                }
            }
        }
        for (token, requests) in owed.drain(..) {
            if let Some(stream) = &mut clients[token]
                && stream.write_all(&replies[..requests * 5]).is_err()
            {
                clients[token] = None;
            }
        }
    }
}

fn count_requests(bytes: &[u8]) -> usize {
    // Byte-wide sums over short chunks vectorise.
    bytes
        .chunks(128)
        .map(|chunk| usize::from(chunk.iter().map(|&b| u8::from(b == b'*')).sum::<u8>()))
        .sum()
}
