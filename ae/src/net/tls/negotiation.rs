//! What an end offers in a handshake: versions, cipher suites and application protocols.

use std::io;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::{SupportedCipherSuite, SupportedProtocolVersion, version};

use super::invalid_input;

/// A version of TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Version {
    /// TLS 1.2.
    Tls12,
    /// TLS 1.3.
    Tls13,
}

#[derive(Clone)]
pub(super) struct Offer {
    versions: Vec<&'static SupportedProtocolVersion>,
    /// It holds the cipher suites.
    pub provider: Arc<CryptoProvider>,
    pub has_chosen_suites: bool,
    pub alpn: Vec<Vec<u8>>,
}

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds with cc alone"
)]
fn full_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

impl Offer {
    pub fn new() -> Self {
        Self {
            versions: vec![&version::TLS13, &version::TLS12],
            provider: Arc::new(full_provider()),
            has_chosen_suites: false,
            alpn: Vec::new(),
        }
    }

    pub fn with_versions(&self, versions: &[Version]) -> io::Result<Self> {
        let versions = versions.iter().map(|version| match version {
            Version::Tls12 => &version::TLS12,
            Version::Tls13 => &version::TLS13,
        });
        let versions = versions.collect();
        Self {
            versions,
            ..self.clone()
        }
        .checked()
    }

    pub fn with_cipher_suites(
        &self,
        names: impl IntoIterator<Item: AsRef<str>>,
    ) -> io::Result<Self> {
        let mut provider = full_provider();
        let known = &provider.cipher_suites;
        let find = |name: &str| {
            let suite = known
                .iter()
                .find(|suite| name_of(suite).eq_ignore_ascii_case(name));
            suite.copied().ok_or_else(|| {
                let known = Vec::from_iter(known.iter().map(name_of)).join(", ");
                invalid_input(format!("unknown cipher suite {name:?}; there are {known}"))
            })
        };
        let chosen = names.into_iter().map(|name| find(name.as_ref()));
        provider.cipher_suites = chosen.collect::<io::Result<_>>()?;
        let offer = Self {
            provider: Arc::new(provider),
            has_chosen_suites: true,
            ..self.clone()
        };
        offer.checked()
    }

    pub fn with_alpn(&self, protocols: impl IntoIterator<Item: AsRef<[u8]>>) -> io::Result<Self> {
        let alpn = Vec::from_iter(protocols.into_iter().map(|name| name.as_ref().to_vec()));
        // The list shares 64 KiB with the hello's other extensions.
        if alpn.len() > 64 || alpn.iter().any(|name| !(1..=255).contains(&name.len())) {
            return Err(invalid_input(
                "ALPN takes up to 64 protocols, of 1 to 255 bytes each",
            ));
        }
        Ok(Self {
            alpn,
            ..self.clone()
        })
    }

    /// The versions that have a cipher suite. To offer another would fail handshakes that need not.
    pub fn usable_versions(&self) -> Vec<&'static SupportedProtocolVersion> {
        let suites = &self.provider.cipher_suites;
        let mut versions = self.versions.clone();
        versions.retain(|&version| suites.iter().any(|suite| suite.version() == version));
        versions
    }

    fn checked(self) -> io::Result<Self> {
        if self.usable_versions().is_empty() {
            return Err(invalid_input(
                "that leaves no TLS version with a cipher suite",
            ));
        }
        Ok(self)
    }
}

/// IANA's name. rustls has its own prefix for the suites of TLS 1.3.
fn name_of(suite: &SupportedCipherSuite) -> String {
    let name = suite.suite().as_str().unwrap_or_default();
    name.replacen("TLS13_", "TLS_", 1)
}
