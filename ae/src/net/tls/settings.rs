//! What all the TLS connections of a server, or of a client, have in common.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use rustls::pki_types::ServerName;
use rustls::server::WebPkiClientVerifier;
use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, ClientConnection, ServerConfig, ServerConnection};

use super::any_name::AnyName;
use super::negotiation::Offer;
use super::session::Session;
use super::sni::Identities;
use super::{Authorities, Identity, Version, invalid_input};

const DEFAULT_HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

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
/// To change certificates, make new settings: connections keep the ones that they began with. A
/// setter that fails changes nothing.
#[derive(Clone)]
pub struct ServerSettings {
    config: Arc<ServerConfig>,
    /// What `config` was built from, since most of it cannot be changed.
    parts: Arc<(Arc<Identities>, ClientAuth, Offer)>,
    handshake_timeout: Duration,
}

impl ServerSettings {
    /// Settings for a server that shows `identity`.
    ///
    /// # Errors
    /// The TLS library refused the combination.
    pub fn new(identity: &Identity, client_auth: ClientAuth) -> io::Result<Self> {
        let identities = Arc::new(Identities::only(identity.clone()));
        Self::build(
            identities,
            client_auth,
            Offer::new(),
            DEFAULT_HANDSHAKE_TIMEOUT,
        )
    }

    /// Sets how long a handshake may take, from when the stream is added to a table: 10 s at first.
    pub fn set_handshake_timeout(&mut self, timeout: Duration) {
        self.handshake_timeout = timeout;
    }

    /// Sets the identities that are shown to clients that ask for these names by SNI. Any other
    /// client is shown the one that was given to [`new`](Self::new).
    ///
    /// Letter case is ignored. `*.example.com` stands for any one label, and an exact name beats it.
    /// [`Stream::server_name`](crate::net::Stream::server_name) tells what a client asked for.
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if a name is not a DNS name.
    #[doc(alias = "sni")]
    pub fn set_named_identities<N: AsRef<str>>(
        &mut self,
        identities: impl IntoIterator<Item = (N, Identity)>,
    ) -> io::Result<()> {
        let (old, client_auth, offer) = (*self.parts).clone();
        let mut new = Identities::only(old.default.clone());
        for (name, identity) in identities {
            new.insert(name.as_ref(), identity)?;
        }
        *self = Self::build(Arc::new(new), client_auth, offer, self.handshake_timeout)?;
        Ok(())
    }

    /// Sets the application protocols that the server speaks, best first, such as `["http/1.1"]`.
    ///
    /// A client that offers only others fails its handshake, and one that offers none is served.
    /// [`Stream::alpn_protocol`](crate::net::Stream::alpn_protocol) tells which was agreed on.
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) for more than 64, or for a name that is empty or
    /// longer than 255 bytes.
    pub fn set_alpn(&mut self, protocols: impl IntoIterator<Item: AsRef<[u8]>>) -> io::Result<()> {
        self.change_offer(|offer| offer.with_alpn(protocols))
    }

    /// Sets the versions that may be used: at first, 1.2 and 1.3.
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if none of them has a cipher suite.
    pub fn set_versions(&mut self, versions: &[Version]) -> io::Result<()> {
        self.change_offer(|offer| offer.with_versions(versions))
    }

    /// Sets the cipher suites that may be used, best first, by IANA's names in any letter case. At
    /// first all may be, and the client's order decides. A version that is left with none is not used.
    ///
    /// | version | suites |
    /// |---|---|
    /// | 1.3 | `TLS_AES_128_GCM_SHA256`, `TLS_AES_256_GCM_SHA384`, `TLS_CHACHA20_POLY1305_SHA256` |
    /// | 1.2 | the same, with `TLS_ECDHE_ECDSA_WITH_` or `TLS_ECDHE_RSA_WITH_` in place of `TLS_`, as fits the server's key |
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) for an unknown name, with the known ones in its
    /// message, or if no [version](Self::set_versions) is left.
    pub fn set_cipher_suites(
        &mut self,
        names: impl IntoIterator<Item: AsRef<str>>,
    ) -> io::Result<()> {
        self.change_offer(|offer| offer.with_cipher_suites(names))
    }

    fn change_offer(&mut self, change: impl FnOnce(&Offer) -> io::Result<Offer>) -> io::Result<()> {
        let (identities, client_auth, offer) = (*self.parts).clone();
        *self = Self::build(
            identities,
            client_auth,
            change(&offer)?,
            self.handshake_timeout,
        )?;
        Ok(())
    }

    fn build(
        identities: Arc<Identities>,
        client_auth: ClientAuth,
        offer: Offer,
        handshake_timeout: Duration,
    ) -> io::Result<Self> {
        let verify = |by: &Authorities| {
            WebPkiClientVerifier::builder_with_provider(by.0.clone(), offer.provider.clone())
        };
        let verifier = match &client_auth {
            ClientAuth::Off => Ok(WebPkiClientVerifier::no_client_auth()),
            ClientAuth::Optional(by) => verify(by).allow_unauthenticated().build(),
            ClientAuth::Required(by) => verify(by).build(),
        };
        let mut config = ServerConfig::builder_with_provider(offer.provider.clone())
            .with_protocol_versions(&offer.usable_versions())
            .map_err(io::Error::other)?
            .with_client_cert_verifier(verifier.map_err(io::Error::other)?)
            .with_cert_resolver(identities.clone());
        config.alpn_protocols = offer.alpn.clone();
        config.ignore_client_order = offer.has_chosen_suites;
        Ok(Self {
            config: Arc::new(config),
            parts: Arc::new((identities, client_auth, offer)),
            handshake_timeout,
        })
    }

    pub(super) fn new_session(&self) -> io::Result<Session> {
        let tls = ServerConnection::new(self.config.clone()).map_err(io::Error::other)?;
        Ok(Session::new(tls.into(), self.handshake_timeout))
    }
}

/// The settings for [`connect_tls`](crate::net::Stream::connect_tls). Clones are cheap, and can go
/// to other threads. A setter that fails changes nothing.
#[derive(Clone)]
pub struct ClientSettings {
    config: Arc<ClientConfig>,
    /// What `config` was built from, since most of it cannot be changed.
    parts: Arc<(Authorities, Option<Identity>, Offer)>,
    checks_name: bool,
    handshake_timeout: Duration,
}

impl ClientSettings {
    /// Settings for a client that trusts `authorities` alone, and shows `identity` to a server
    /// that asks for a certificate.
    ///
    /// # Errors
    /// The TLS library refused the combination.
    pub fn new(authorities: &Authorities, identity: Option<&Identity>) -> io::Result<Self> {
        let (authorities, identity) = (authorities.clone(), identity.cloned());
        Self::build(
            authorities,
            identity,
            Offer::new(),
            true,
            DEFAULT_HANDSHAKE_TIMEOUT,
        )
    }

    /// Sets how long connecting and the handshake may take together, from when the stream is added
    /// to a table: 10 s at first.
    pub fn set_handshake_timeout(&mut self, timeout: Duration) {
        self.handshake_timeout = timeout;
    }

    /// Sets whether a server's certificate must be for the name that was asked for, as it must at first.
    ///
    /// Without the check, anybody with a certificate from the authorities can stand in for the server.
    /// It is for a private authority whose members all trust each other, and have no fixed names.
    ///
    /// # Errors
    /// The TLS library refused the combination.
    pub fn set_name_check(&mut self, is_on: bool) -> io::Result<()> {
        let (authorities, identity, offer) = (*self.parts).clone();
        *self = Self::build(authorities, identity, offer, is_on, self.handshake_timeout)?;
        Ok(())
    }

    /// Sets the application protocols that the client offers, best first. A server may agree on none.
    ///
    /// # Errors
    /// As [for a server](ServerSettings::set_alpn).
    pub fn set_alpn(&mut self, protocols: impl IntoIterator<Item: AsRef<[u8]>>) -> io::Result<()> {
        self.change_offer(|offer| offer.with_alpn(protocols))
    }

    /// Sets the versions that may be used: at first, 1.2 and 1.3.
    ///
    /// # Errors
    /// As [for a server](ServerSettings::set_versions).
    pub fn set_versions(&mut self, versions: &[Version]) -> io::Result<()> {
        self.change_offer(|offer| offer.with_versions(versions))
    }

    /// Sets the cipher suites that the client offers, best first.
    ///
    /// # Errors
    /// As [for a server](ServerSettings::set_cipher_suites), which lists them.
    pub fn set_cipher_suites(
        &mut self,
        names: impl IntoIterator<Item: AsRef<str>>,
    ) -> io::Result<()> {
        self.change_offer(|offer| offer.with_cipher_suites(names))
    }

    fn change_offer(&mut self, change: impl FnOnce(&Offer) -> io::Result<Offer>) -> io::Result<()> {
        let (authorities, identity, offer) = (*self.parts).clone();
        *self = Self::build(
            authorities,
            identity,
            change(&offer)?,
            self.checks_name,
            self.handshake_timeout,
        )?;
        Ok(())
    }

    fn build(
        authorities: Authorities,
        identity: Option<Identity>,
        offer: Offer,
        checks_name: bool,
        handshake_timeout: Duration,
    ) -> io::Result<Self> {
        let builder = ClientConfig::builder_with_provider(offer.provider.clone())
            .with_protocol_versions(&offer.usable_versions())
            .map_err(io::Error::other)?
            .with_root_certificates(authorities.0.clone());
        let mut config = match &identity {
            Some(Identity(key)) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key.clone())))
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = offer.alpn.clone();
        if !checks_name {
            let algorithms = offer.provider.signature_verification_algorithms;
            let verifier = AnyName(authorities.clone(), algorithms);
            config
                .dangerous()
                .set_certificate_verifier(Arc::new(verifier));
        }
        Ok(Self {
            config: Arc::new(config),
            parts: Arc::new((authorities, identity, offer)),
            checks_name,
            handshake_timeout,
        })
    }

    pub(super) fn new_session(&self, server_name: &str) -> io::Result<Session> {
        let name = ServerName::try_from(server_name.to_owned()).map_err(|_| {
            invalid_input(format!(
                "{server_name:?} is neither a DNS name nor an IP address"
            ))
        })?;
        let tls = ClientConnection::new(self.config.clone(), name).map_err(io::Error::other)?;
        Ok(Session::new(tls.into(), self.handshake_timeout))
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
