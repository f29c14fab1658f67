//! TLS 1.2 and 1.3 for servers and clients. It needs the feature `tls`.
//!
//! Wrap a [`Stream`] before you add it to a table, and nothing else changes: the handler reads and
//! writes plaintext. The handshake runs on the loop without blocking it. What is written meanwhile
//! waits, and a handshake that fails or times out ends in [`on_close`](super::Handler::on_close).
//!
//! For STARTTLS, [`Connections::accept_tls`](super::Connections::accept_tls) and
//! [`connect_tls`](super::Connections::connect_tls) do the same to a connection that is in a table.
//!
//! ```no_run
//! use ae::net::tls::{Authorities, ClientAuth, ClientSettings, Identity, ServerSettings};
//! # use ae::net::Stream;
//! # fn wrap(accepted: Stream, address: std::net::SocketAddr) -> std::io::Result<()> {
//!
//! let identity = Identity::from_files("server.crt", "server.key")?;
//! let server = ServerSettings::new(&identity, ClientAuth::Off)?;
//! let inbound = accepted.accept_tls(&server)?;
//!
//! let client = ClientSettings::new(&Authorities::from_file("ca.crt")?, None)?;
//! let outbound = Stream::connect(address)?.connect_tls(&client, "db.example.com")?;
//! # Ok(())
//! # }
//! ```

mod any_name;
mod credentials;
mod negotiation;
mod session;
mod settings;
mod sni;
mod upgrade;

use std::io::{self, ErrorKind};

pub use credentials::{Authorities, Identity};
pub use negotiation::Version;
pub use settings::{ClientAuth, ClientSettings, ServerSettings};

use super::Stream;

impl Stream {
    /// Makes this the server's end of a TLS connection. The handshake starts once the stream is in
    /// a table, and ends with [`on_handshake`](super::Handler::on_handshake).
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) if the stream already has TLS. It is then closed.
    pub fn accept_tls(mut self, settings: &ServerSettings) -> io::Result<Self> {
        self.check_unencrypted()?;
        self.encryption = Some(Box::new(settings.new_session()?));
        Ok(self)
    }

    /// Makes this the client's end of a TLS connection. The handshake starts once the stream is in
    /// a table, and [`on_connect`](super::Handler::on_connect) follows it, however the stream was made.
    ///
    /// The server's certificate must be for `server_name`, a DNS name or an IP address.
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) if `server_name` is neither, or if the stream
    /// already has TLS. It is then closed.
    pub fn connect_tls(mut self, settings: &ClientSettings, server_name: &str) -> io::Result<Self> {
        self.check_unencrypted()?;
        self.encryption = Some(Box::new(settings.new_session(server_name)?));
        self.owes_connect_notice = true;
        Ok(self)
    }

    fn check_unencrypted(&self) -> io::Result<()> {
        if self.is_tls() {
            return Err(invalid_input("the stream already has TLS"));
        }
        Ok(())
    }
}

fn invalid_input(cause: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, cause.into())
}
