//! STARTTLS: encrypting a connection that is already in a table.

use std::io::{self, ErrorKind};

use super::session::Session;
use super::{ClientSettings, ServerSettings, invalid_input};
use crate::net::connection::{HalfClose, Phase};
use crate::net::{ConnectionId, Connections, Input};

impl<T> Connections<T> {
    /// Makes a live connection the server's end of TLS. It keeps its id and its data.
    ///
    /// - What is already queued leaves in the clear. What is written from now on waits for the
    ///   handshake, which ends in [`on_handshake`](crate::net::Handler::on_handshake) or `on_close`.
    /// - All unconsumed input is taken as the start of the handshake, so consume the peer's request
    ///   for TLS first. Plain commands that were sent behind it fail the handshake, and never reach
    ///   the handler as if they had been encrypted.
    ///
    /// From this connection's [`on_data`](crate::net::Handler::on_data), pass its `input`, which is
    /// left empty. From anywhere else, pass `None`.
    ///
    /// ```
    /// use ae::net::tls::ServerSettings;
    /// use ae::net::{ConnectionId, Connections, Input};
    ///
    /// fn on_data(table: &mut Connections<()>, tls: &ServerSettings, id: ConnectionId, input: &mut Input) {
    ///     if input.starts_with(b"STARTTLS\r\n") {
    ///         input.consume(10);
    ///         table.write(id, b"220 go ahead\r\n");
    ///         if table.accept_tls(id, tls, Some(input)).is_err() {
    ///             table.abort(id);
    ///         }
    ///     }
    /// }
    /// ```
    ///
    /// # Errors
    /// [`NotConnected`](ErrorKind::NotConnected) if the connection has gone, or either direction has
    /// ended. [`InvalidInput`](ErrorKind::InvalidInput) if it already has TLS, or if its `on_data` is
    /// running and `input` is `None`. Nothing is then changed.
    #[doc(alias = "starttls")]
    pub fn accept_tls(
        &mut self,
        id: ConnectionId,
        settings: &ServerSettings,
        input: Option<&mut Input>,
    ) -> io::Result<()> {
        self.start_tls(id, settings.new_session()?, input)
    }

    /// Like [`accept_tls`](Self::accept_tls), for the client's end. The server's certificate must be
    /// for `server_name`. A connection that has had its `on_connect` gets no second one.
    ///
    /// # Errors
    /// Those of `accept_tls`, and [`InvalidInput`](ErrorKind::InvalidInput) if `server_name` is
    /// neither a DNS name nor an IP address.
    #[doc(alias = "starttls")]
    pub fn connect_tls(
        &mut self,
        id: ConnectionId,
        settings: &ClientSettings,
        server_name: &str,
        input: Option<&mut Input>,
    ) -> io::Result<()> {
        self.start_tls(id, settings.new_session(server_name)?, input)
    }

    fn start_tls(
        &mut self,
        id: ConnectionId,
        mut session: Session,
        lent: Option<&mut Input>,
    ) -> io::Result<()> {
        let Some(slot) = self.slots.get_mut(id).filter(|slot| {
            let it = &slot.connection;
            matches!(it.phase, Phase::Open) && it.half_close == HalfClose::No && !it.at_eof
        }) else {
            let cause = "TLS needs a connection that is open both ways";
            return Err(io::Error::new(ErrorKind::NotConnected, cause));
        };
        let connection = &mut slot.connection;
        connection.stream.check_unencrypted()?;
        let Some(input) = connection.input.as_mut().or(lent) else {
            return Err(invalid_input("to start TLS from on_data, pass its input"));
        };
        session.ciphertext = input.take(input.len()).into();
        input.need(0);
        connection.wants_redelivery = false;
        connection.unencrypted = connection.output.len();
        connection.stream.encryption = Some(Box::new(session));
        slot.enqueue(&mut self.pending);
        Ok(())
    }
}
