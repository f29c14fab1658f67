//! Choosing a server's certificate by the name that the client asks for.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use rustls::pki_types::DnsName;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use super::{Identity, invalid_input};

#[derive(Debug)]
pub(super) struct Identities {
    pub default: Identity,
    /// In lower case, as rustls gives the client's.
    by_name: HashMap<String, Identity>,
}

impl Identities {
    pub fn only(default: Identity) -> Self {
        let by_name = HashMap::new();
        Self { default, by_name }
    }

    pub fn insert(&mut self, name: &str, identity: Identity) -> io::Result<()> {
        let plain = name.trim_end_matches('.').to_ascii_lowercase();
        if DnsName::try_from(plain.strip_prefix("*.").unwrap_or(&plain)).is_err() {
            return Err(invalid_input(format!("{name:?} is not a DNS name")));
        }
        self.by_name.insert(plain, identity);
        Ok(())
    }

    fn named(&self, name: &str) -> Option<&Identity> {
        let name = name.trim_end_matches('.');
        self.by_name.get(name).or_else(|| {
            let (_, parent) = name.split_once('.')?;
            self.by_name.get(&format!("*.{parent}"))
        })
    }
}

impl ResolvesServerCert for Identities {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let named = hello.server_name().and_then(|name| self.named(name));
        Some(named.unwrap_or(&self.default).0.clone())
    }
}
