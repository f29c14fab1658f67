//! What all the TLS connections of a server, or of a client, have in common.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use rustls::crypto::CryptoProvider;
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, ServerConfig};

use super::{Authorities, Identity};

const DEFAULT_HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds with cc alone"
)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Whether a server asks its clients for certificates.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum ClientAuth {
    /// It does not ask.
    #[default]
    Off,
    /// A client may show none. One that it shows must come from these authorities.
    Optional(Authorities),
    /// A client must show one from these authorities.
    Required(Authorities),
}

/// The settings for [`accept_tls`](crate::net::Stream::accept_tls). Clones are cheap, and can go
/// to other threads.
///
/// To change certificates, make new settings: connections keep the ones that they began with.
#[derive(Clone)]
pub struct ServerSettings {
    pub(super) config: Arc<ServerConfig>,
    pub(super) handshake_timeout: Duration,
}

impl ServerSettings {
    /// Settings for a server that shows `identity`.
    ///
    /// # Errors
    /// The TLS library refused the combination.
    pub fn new(identity: &Identity, client_auth: ClientAuth) -> io::Result<Self> {
        let provider = provider();
        let verify = |authorities: Authorities| {
            WebPkiClientVerifier::builder_with_provider(authorities.0, Arc::clone(&provider))
        };
        let verifier = match client_auth {
            ClientAuth::Off => Ok(WebPkiClientVerifier::no_client_auth()),
            ClientAuth::Optional(by) => verify(by).allow_unauthenticated().build(),
            ClientAuth::Required(by) => verify(by).build(),
        };
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_client_cert_verifier(verifier.map_err(io::Error::other)?)
            .with_cert_resolver(identity.0.clone());
        Ok(Self {
            config: Arc::new(config),
            handshake_timeout: DEFAULT_HANDSHAKE_TIMEOUT,
        })
    }

    /// Sets how long a handshake may take, from when the stream is added to a table: 10 s at first.
    pub fn set_handshake_timeout(&mut self, timeout: Duration) {
        self.handshake_timeout = timeout;
    }
}

/// The settings for [`connect_tls`](crate::net::Stream::connect_tls). Clones are cheap, and can go
/// to other threads.
#[derive(Clone)]
pub struct ClientSettings {
    pub(super) config: Arc<ClientConfig>,
    pub(super) handshake_timeout: Duration,
}

impl ClientSettings {
    /// Settings for a client that trusts `authorities` alone, and shows `identity` to a server
    /// that asks for a certificate.
    ///
    /// # Errors
    /// The TLS library refused the combination.
    pub fn new(authorities: &Authorities, identity: Option<&Identity>) -> io::Result<Self> {
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_root_certificates(Arc::clone(&authorities.0));
        let config = match identity {
            Some(identity) => builder.with_client_cert_resolver(identity.0.clone()),
            None => builder.with_no_client_auth(),
        };
        Ok(Self {
            config: Arc::new(config),
            handshake_timeout: DEFAULT_HANDSHAKE_TIMEOUT,
        })
    }

    /// Sets how long connecting and the handshake may take together, from when the stream is added
    /// to a table: 10 s at first.
    pub fn set_handshake_timeout(&mut self, timeout: Duration) {
        self.handshake_timeout = timeout;
    }
}

impl fmt::Debug for ServerSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerSettings")
            .field("handshake_timeout", &self.handshake_timeout)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for ClientSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientSettings")
            .field("handshake_timeout", &self.handshake_timeout)
            .finish_non_exhaustive()
    }
}
