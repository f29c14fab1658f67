//! One connection's TLS state, driven over a non-blocking socket.

use std::collections::VecDeque;
use std::io::{self, BufRead, ErrorKind, IoSlice, Write};
use std::time::Duration;

use crate::net::buffer_pool::BUFFER_SIZE;
use crate::net::encryption::Encryption;
use crate::net::socket::{Socket, is_transient};

/// rustls takes 4 KiB at a time, so this is enough for the largest record. The limit stops a peer
/// whose records hold no text from keeping the loop to itself.
const READS_PER_TURN: usize = 5;

/// The most that one system call reads. It is about two records.
const READ_SIZE: usize = 32 << 10;

pub(super) struct Session {
    tls: rustls::Connection,
    handshake_timeout: Duration,
    /// What has been read from the socket, and not yet given to rustls.
    pub ciphertext: VecDeque<u8>,
    /// It waits until the text that came ahead of it has been read.
    failure: Option<io::Error>,
}

impl Session {
    /// Reads about one record of TLS.
    fn read_record(
        &mut self,
        socket: &Socket,
        buffer: &mut Vec<u8>,
        most: usize,
    ) -> io::Result<usize> {
        for _ in 0..READS_PER_TURN {
            if self.tls.wants_read() {
                self.receive(socket)?;
            }
        }
        let most = most.min(buffer.capacity() - buffer.len());
        let mut plaintext = self.tls.reader();
        let mut total = 0;
        while total < most {
            let text = match plaintext.fill_buf() {
                Ok(text @ [_, ..]) => &text[..text.len().min(most - total)],
                Err(error) if total == 0 => return Err(error),
                _ => break,
            };
            buffer.extend_from_slice(text);
            let count = text.len();
            plaintext.consume(count);
            total += count;
        }
        Ok(total)
    }

    pub fn new(tls: rustls::Connection, handshake_timeout: Duration) -> Self {
        Self {
            tls,
            handshake_timeout,
            ciphertext: VecDeque::new(),
            failure: None,
        }
    }

    /// Reads once, and decrypts every record that is whole.
    fn receive(&mut self, socket: &Socket) -> io::Result<()> {
        if let Some(error) = self.failure.take() {
            return Err(error);
        }
        // rustls would make a system call for every 4 KiB.
        if self.ciphertext.is_empty() {
            let mut bytes = Vec::with_capacity(READ_SIZE);
            socket.receive(&mut bytes, READ_SIZE)?;
            self.ciphertext = bytes.into();
        }
        let read = self.tls.read_tls(&mut self.ciphertext)?;
        if self.ciphertext.is_empty() {
            self.ciphertext = VecDeque::new();
        }
        if read == 0 {
            let cause = if self.tls.is_handshaking() {
                "the peer closed the connection during the TLS handshake"
            } else {
                "the peer closed the connection without a TLS close_notify"
            };
            return Err(io::Error::new(ErrorKind::UnexpectedEof, cause));
        }
        if let Err(error) = self.tls.process_new_packets() {
            // The alert tells the peer why, if the socket has room for it.
            let _ = self.send_held(socket);
            let error = io::Error::new(ErrorKind::InvalidData, format!("TLS: {error}"));
            if !matches!(self.tls.reader().fill_buf(), Ok([_, ..])) {
                return Err(error);
            }
            self.failure = Some(error);
        }
        Ok(())
    }
}

impl Encryption for Session {
    fn handshake_timeout(&self) -> Duration {
        self.handshake_timeout
    }

    fn is_handshaking(&self) -> bool {
        self.tls.is_handshaking()
    }

    fn continue_handshake(&mut self, socket: &Socket) -> io::Result<()> {
        for _ in 0..READS_PER_TURN {
            match self.receive(socket) {
                Ok(()) if self.is_handshaking() => {}
                Err(error) if !is_transient(&error) => return Err(error),
                _ => break,
            }
        }
        match self.send_held(socket) {
            // The peer may have sent its text and left. The next write fails too, and that delivers it.
            Err(_) if !self.is_handshaking() => Ok(()),
            outcome => outcome,
        }
    }

    fn read(&mut self, socket: &Socket, buffer: &mut Vec<u8>, most: usize) -> io::Result<usize> {
        let mut total = self.read_record(socket, buffer, most)?;
        while total > 0 && most > BUFFER_SIZE + total {
            match self.read_record(socket, buffer, most - total) {
                Ok(more @ 1..) => total += more,
                // What has been read comes first, and the failure with the next read.
                Err(error) if !is_transient(&error) => {
                    self.failure = Some(error);
                    break;
                }
                _ => break,
            }
        }
        Ok(total)
    }

    fn holds_input(&self) -> bool {
        let holds_text = !self.tls.is_handshaking() && !self.tls.wants_read();
        holds_text || !self.ciphertext.is_empty() || self.failure.is_some()
    }

    fn write(&mut self, socket: &Socket, mut slices: &mut [IoSlice<'_>]) -> io::Result<usize> {
        let mut total = 0;
        // rustls takes 64 KiB at a time, so no more than that waits as ciphertext.
        while !slices.is_empty() && !self.holds_output() {
            let taken = self.tls.writer().write_vectored(slices)?;
            if taken == 0 {
                return Err(ErrorKind::WriteZero.into());
            }
            IoSlice::advance_slices(&mut slices, taken);
            total += taken;
            self.send_held(socket)?;
        }
        Ok(total)
    }

    fn holds_output(&self) -> bool {
        self.tls.wants_write()
    }

    fn send_held(&mut self, mut socket: &Socket) -> io::Result<()> {
        while self.tls.wants_write() {
            match self.tls.write_tls(&mut socket) {
                Ok(1..) => {}
                Err(error) if !is_transient(&error) => return Err(error),
                _ => break,
            }
        }
        Ok(())
    }

    fn finish(&mut self) {
        self.tls.send_close_notify();
    }

    fn peer_certificate(&self) -> Option<&[u8]> {
        // Until the handshake is over, the peer has not shown that the certificate is its own.
        let chain = self.tls.peer_certificates();
        Some(chain.filter(|_| !self.tls.is_handshaking())?.first()?)
    }

    fn alpn_protocol(&self) -> Option<&[u8]> {
        self.tls.alpn_protocol()
    }

    fn server_name(&self) -> Option<&str> {
        match &self.tls {
            rustls::Connection::Server(server) => server.server_name(),
            rustls::Connection::Client(_) => None,
        }
    }
}
