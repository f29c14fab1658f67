//! Certificates that are made afresh for each run, and a TLS peer that trusts them.

use std::io::{self, Read, Write};
use std::sync::{Arc, LazyLock};

use ae::net::tls::{Authorities, ClientAuth, ClientSettings, Identity, ServerSettings};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ClientConfig, ClientConnection, RootCertStore};
use socket2::Socket;

use super::peer::{Wire, would_not_block};

pub static TRUSTED: LazyLock<Authority> = LazyLock::new(|| Authority::new("trusted"));
pub static STRANGER: LazyLock<Authority> = LazyLock::new(|| Authority::new("stranger"));

/// A root, and a certificate for localhost that it vouches for through an intermediate.
pub struct Authority {
    pub root: rcgen::Certificate,
    pub leaf: rcgen::Certificate,
    pub chain: String,
    pub key: String,
}

impl Authority {
    fn new(name: &str) -> Self {
        let new_key = || KeyPair::generate().unwrap();
        let issuer = |role| {
            let mut params = CertificateParams::default();
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            (params.distinguished_name).push(DnType::CommonName, format!("{name} {role}"));
            params
        };
        let root = CertifiedIssuer::self_signed(issuer("root"), new_key()).unwrap();
        let middle = CertifiedIssuer::signed_by(issuer("middle"), new_key(), &root).unwrap();
        let names = ["localhost", "127.0.0.1", "::1"].map(String::from);
        let key = new_key();
        let leaf = CertificateParams::new(names)
            .unwrap()
            .signed_by(&key, &middle)
            .unwrap();
        Self {
            root: root.as_ref().clone(),
            chain: leaf.pem() + &middle.pem(),
            key: key.serialize_pem(),
            leaf,
        }
    }

    pub fn identity(&self) -> Identity {
        Identity::from_pem(&self.chain, &self.key).unwrap()
    }

    pub fn authorities(&self) -> Authorities {
        Authorities::from_pem(self.root.pem()).unwrap()
    }

    pub fn server(&self, client_auth: ClientAuth) -> ServerSettings {
        ServerSettings::new(&self.identity(), client_auth).unwrap()
    }

    pub fn client(&self, identity: Option<&Identity>) -> ClientSettings {
        ClientSettings::new(&self.authorities(), identity).unwrap()
    }
}

pub struct TlsWire(ClientConnection, Socket);

impl TlsWire {
    pub fn new(socket: Socket) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add(TRUSTED.root.der().clone()).unwrap();
        #[allow(deprecated, reason = "it picks ring, the one provider that is built")]
        let config = ClientConfig::builder()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let name = "localhost".try_into().unwrap();
        Self(
            ClientConnection::new(Arc::new(config), name).unwrap(),
            socket,
        )
    }
}

impl Wire for TlsWire {
    fn shake_hands(&mut self) -> bool {
        would_not_block(self.0.complete_io(&mut self.1).map(drop)) && !self.0.is_handshaking()
    }

    fn half_close(&mut self) {
        self.0.send_close_notify();
        self.flush().unwrap();
    }
}

impl Read for TlsWire {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.0.wants_read() && self.0.read_tls(&mut self.1)? > 0 {
            self.0.process_new_packets().map_err(io::Error::other)?;
        }
        self.0.reader().read(buffer)
    }
}

impl Write for TlsWire {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.flush()?;
        self.0.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        while self.0.wants_write() {
            self.0.write_tls(&mut self.1)?;
        }
        Ok(())
    }
}
