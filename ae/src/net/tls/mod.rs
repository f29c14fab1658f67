//! TLS 1.2 and 1.3 for servers and clients. It needs the feature `tls`.
//!
//! Wrap a [`Stream`] before you add it to a table, and nothing else changes: the handler reads and
//! writes plaintext. The handshake runs on the loop without blocking it. What is written meanwhile
//! waits, and a handshake that fails or times out ends in [`on_close`](super::Handler::on_close).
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

mod credentials;
mod session;
mod settings;

use std::io::{self, ErrorKind};

use rustls::pki_types::ServerName;
use rustls::{ClientConnection, ServerConnection};

pub use credentials::{Authorities, Identity};
pub use settings::{ClientAuth, ClientSettings, ServerSettings};

use super::Stream;
use session::Session;

impl Stream {
    /// Makes this the server's end of a TLS connection. The handshake starts once the stream is in
    /// a table.
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) if the stream already has TLS. It is then closed.
    pub fn accept_tls(self, settings: &ServerSettings) -> io::Result<Self> {
        let tls = ServerConnection::new(settings.config.clone()).map_err(io::Error::other)?;
        self.encrypted(Session::new(tls.into(), settings.handshake_timeout))
    }

    /// Makes this the client's end of a TLS connection. The handshake starts once the stream is in
    /// a table, and [`on_connect`](super::Handler::on_connect) waits for it.
    ///
    /// The server's certificate must be for `server_name`, a DNS name or an IP address.
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) if `server_name` is neither, or if the stream
    /// already has TLS. It is then closed.
    pub fn connect_tls(self, settings: &ClientSettings, server_name: &str) -> io::Result<Self> {
        let name = ServerName::try_from(server_name.to_owned()).map_err(|_| {
            let cause = format!("{server_name:?} is neither a DNS name nor an IP address");
            io::Error::new(ErrorKind::InvalidInput, cause)
        })?;
        let tls = ClientConnection::new(settings.config.clone(), name).map_err(io::Error::other)?;
        self.encrypted(Session::new(tls.into(), settings.handshake_timeout))
    }

    fn encrypted(mut self, session: Session) -> io::Result<Self> {
        if self.is_tls() {
            let cause = "the stream already has TLS";
            return Err(io::Error::new(ErrorKind::InvalidInput, cause));
        }
        self.encryption = Some(Box::new(session));
        Ok(self)
    }
}
