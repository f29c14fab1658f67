//! Certificates and keys, from PEM.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;
use std::{fmt, slice};

use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use rustls::{Error, RootCertStore};

/// A system's whole bundle of authorities is about 200 KiB.
const LARGEST_FILE: u64 = 16 << 20;

/// A certificate chain and its private key: what a server, or a client, proves itself with.
#[derive(Clone)]
pub struct Identity(pub(super) Arc<CertifiedKey>);

impl Identity {
    /// Reads the chain and the key from PEM files of at most 16 MiB, which may be the same file.
    ///
    /// The chain has its owner's certificate first, in X.509 version 3, and then any intermediates.
    /// The key is RSA (2,048 to 4,096 bits), ECDSA (P-256 or P-384) or Ed25519, with no passphrase.
    ///
    /// # Errors
    /// A file cannot be read, holds no such thing, or the key is not the certificate's. The message
    /// names the file and the cause.
    pub fn from_files(chain: impl AsRef<Path>, key: impl AsRef<Path>) -> io::Result<Self> {
        Self::parse(&Pem::read(chain.as_ref())?, &Pem::read(key.as_ref())?)
    }

    /// Like [`from_files`](Self::from_files), from the files' contents.
    ///
    /// # Errors
    /// [`InvalidData`](ErrorKind::InvalidData), with a message that says which is wrong, and why.
    pub fn from_pem(chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> io::Result<Self> {
        Self::parse(
            &Pem::new("the certificate chain", chain.as_ref()),
            &Pem::new("the private key", key.as_ref()),
        )
    }

    fn parse(chain: &Pem, key: &Pem) -> io::Result<Self> {
        let certificates = chain.certificates()?;
        let signer = any_supported_type(&key.private_key()?).map_err(|_| {
            key.invalid("not an RSA (2048 to 4096 bits), P-256, P-384 or Ed25519 key")
        })?;
        let certified = CertifiedKey::new(certificates, signer);
        match certified.keys_match() {
            Ok(()) => Ok(Self(Arc::new(certified))),
            Err(Error::InconsistentKeys(_)) => Err(key.invalid(format_args!(
                "not the key of the first certificate in {}",
                chain.origin
            ))),
            Err(error) => Err(chain.unusable_certificate(1, error)),
        }
    }
}

/// The certificate authorities whose word is taken for who a peer is.
#[derive(Clone)]
pub struct Authorities(pub(super) Arc<RootCertStore>);

impl Authorities {
    /// Reads every certificate in a PEM file of at most 16 MiB.
    ///
    /// # Errors
    /// The file cannot be read, holds no certificate, or holds a broken one. The message names the
    /// file and the cause.
    pub fn from_file(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::from_files([path])
    }

    /// Like [`from_file`](Self::from_file), for several files.
    ///
    /// # Errors
    /// Those of `from_file`, and [`InvalidInput`](ErrorKind::InvalidInput) if there are no paths.
    pub fn from_files(paths: impl IntoIterator<Item: AsRef<Path>>) -> io::Result<Self> {
        let files = paths.into_iter().map(|path| Pem::read(path.as_ref()));
        Self::parse(&files.collect::<io::Result<Vec<_>>>()?)
    }

    /// Like [`from_file`](Self::from_file), from the file's contents.
    ///
    /// # Errors
    /// [`InvalidData`](ErrorKind::InvalidData), with a message that names the cause.
    pub fn from_pem(pem: impl AsRef<[u8]>) -> io::Result<Self> {
        Self::parse(slice::from_ref(&Pem::new("the authorities", pem.as_ref())))
    }

    fn parse(sources: &[Pem]) -> io::Result<Self> {
        if sources.is_empty() {
            let cause = "no file of certificate authorities was given";
            return Err(io::Error::new(ErrorKind::InvalidInput, cause));
        }
        let mut roots = RootCertStore::empty();
        for pem in sources {
            for (number, certificate) in (1..).zip(pem.certificates()?) {
                (roots.add(certificate)).map_err(|e| pem.unusable_certificate(number, e))?;
            }
        }
        Ok(Self(Arc::new(roots)))
    }
}

/// PEM text, and what error messages call it.
struct Pem {
    origin: String,
    text: Vec<u8>,
}

impl Pem {
    fn new(origin: impl fmt::Display, text: &[u8]) -> Self {
        // A byte order mark would hide the first BEGIN line.
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        Self {
            origin: origin.to_string(),
            text: text.to_vec(),
        }
    }

    fn read(path: &Path) -> io::Result<Self> {
        let mut text = Vec::new();
        let size = File::open(path)
            .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut text))
            .map_err(|error| {
                io::Error::new(error.kind(), format!("{}: {error}", path.display()))
            })?;
        let pem = Self::new(path.display(), &text);
        if size as u64 > LARGEST_FILE {
            return Err(pem.invalid("larger than 16 MiB"));
        }
        Ok(pem)
    }

    fn certificates(&self) -> io::Result<Vec<CertificateDer<'static>>> {
        match CertificateDer::pem_slice_iter(&self.text).collect::<Result<Vec<_>, _>>() {
            Ok(none) if none.is_empty() => {
                Err(self.invalid("no certificate in PEM form (\"-----BEGIN CERTIFICATE-----\")"))
            }
            parsed => parsed.map_err(|error| self.malformed(error)),
        }
    }

    fn private_key(&self) -> io::Result<PrivateKeyDer<'static>> {
        PrivateKeyDer::from_pem_slice(&self.text).map_err(|error| match error {
            // Both of OpenSSL's forms of a protected key have this word in their header.
            _ if String::from_utf8_lossy(&self.text).contains("ENCRYPTED") => {
                self.invalid("the key has a passphrase; `openssl pkey` writes a copy without it")
            }
            pem::Error::NoItemsFound => {
                self.invalid("no private key in PEM form (\"-----BEGIN PRIVATE KEY-----\")")
            }
            error => self.malformed(error),
        })
    }

    fn malformed(&self, error: pem::Error) -> io::Error {
        match error {
            // The library prints the lines of these two as lists of numbers.
            pem::Error::MissingSectionEnd { .. } => self.invalid("bad PEM: an END line is missing"),
            pem::Error::IllegalSectionStart { .. } => self.invalid("bad PEM: a broken BEGIN line"),
            error => self.invalid(format_args!("bad PEM: {error}")),
        }
    }

    fn unusable_certificate(&self, number: usize, error: Error) -> io::Error {
        let cause = match error {
            // Its own message would call the certificate a peer's.
            Error::InvalidCertificate(cause) => cause.to_string(),
            error => error.to_string(),
        };
        self.invalid(format_args!(
            "certificate {number} is not a usable X.509 version 3 certificate: {cause}"
        ))
    }

    fn invalid(&self, cause: impl fmt::Display) -> io::Error {
        io::Error::new(ErrorKind::InvalidData, format!("{}: {cause}", self.origin))
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identity").finish_non_exhaustive()
    }
}

impl fmt::Debug for Authorities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Authorities")
            .field("len", &self.0.len())
            .finish_non_exhaustive()
    }
}
