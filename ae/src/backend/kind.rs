//! Choosing a backend at run time.

use std::str::FromStr;
use std::{fmt, io};

use super::Backend;

/// One of the backends that come with `ae`. The default is the best that the platform has.
///
/// ```
/// use ae::{BackendKind, EventLoop};
///
/// let kind: BackendKind = "poll".parse()?;
/// let el = EventLoop::<()>::with_backend(kind.open()?);
/// assert_eq!(el.backend_name(), "poll");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BackendKind {
    /// Linux's `epoll`. A wait costs time for the ready fds only.
    Epoll,
    /// Linux's `io_uring`, from 6.1 on and with the feature `io-uring`. It is never the default,
    /// since containers often forbid it.
    IoUring,
    /// The `kqueue` of macOS and FreeBSD. Type-checked and model-tested, not yet run.
    Kqueue,
    /// The event ports of illumos and Solaris, named `evport`. Type-checked and model-tested, not
    /// yet run.
    EventPorts,
    /// `poll`, on every system. A wait costs time for every watched fd.
    Poll,
    /// `select`, on every system. It takes only fds below `FD_SETSIZE`, usually 1,024.
    Select,
}

/// Best first.
const ALL: [BackendKind; 6] = [
    BackendKind::EventPorts,
    BackendKind::Epoll,
    BackendKind::Kqueue,
    BackendKind::IoUring,
    BackendKind::Poll,
    BackendKind::Select,
];

impl BackendKind {
    /// The backends that work on this system, best first.
    pub fn available() -> impl Iterator<Item = Self> + Clone {
        ALL.into_iter().filter(|kind| kind.is_available())
    }

    /// Opens a new backend of this kind.
    ///
    /// # Errors
    /// [`Unsupported`](io::ErrorKind::Unsupported) if this system or this build does not have it, or
    /// the kernel forbids it; otherwise the kernel's error.
    pub fn open(self) -> io::Result<Box<dyn Backend>> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Epoll => Ok(Box::new(super::epoll::Epoll::new()?)),
            #[cfg(all(target_os = "linux", feature = "io-uring"))]
            Self::IoUring => Ok(Box::new(super::io_uring::IoUring::new()?)),
            #[cfg(any(target_vendor = "apple", target_os = "freebsd"))]
            Self::Kqueue => Ok(Box::new(super::kqueue::Kqueue::new(
                super::kqueue_sys::System::new()?,
            ))),
            #[cfg(any(target_os = "illumos", target_os = "solaris"))]
            Self::EventPorts => Ok(Box::new(super::evport::EventPort::new(
                super::evport_sys::System::new()?,
            ))),
            Self::Poll => Ok(Box::<super::poll::Poll>::default()),
            Self::Select => Ok(Box::<super::select::Select>::default()),
            #[cfg(all(target_os = "linux", not(feature = "io-uring")))]
            Self::IoUring => Err(io::Error::new(
                io::ErrorKind::Unsupported,
                "the io_uring backend needs ae's feature \"io-uring\"",
            )),
            _ => Err(io::Error::new(
                io::ErrorKind::Unsupported,
                format!("the {self} backend is not available on this system"),
            )),
        }
    }

    fn is_available(self) -> bool {
        match self {
            Self::Epoll => cfg!(target_os = "linux"),
            Self::IoUring => self.open().is_ok(),
            Self::Kqueue => cfg!(any(target_vendor = "apple", target_os = "freebsd")),
            Self::EventPorts => cfg!(any(target_os = "illumos", target_os = "solaris")),
            Self::Poll | Self::Select => true,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Epoll => "epoll",
            Self::IoUring => "io_uring",
            Self::Kqueue => "kqueue",
            Self::EventPorts => "evport",
            Self::Poll => "poll",
            Self::Select => "select",
        }
    }
}

impl Default for BackendKind {
    fn default() -> Self {
        Self::available().next().unwrap_or(Self::Poll)
    }
}

impl fmt::Display for BackendKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Parses what `Display` prints, in any letter case.
impl FromStr for BackendKind {
    type Err = ParseBackendError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        ALL.into_iter()
            .find(|kind| kind.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| ParseBackendError(name.to_owned()))
    }
}

/// A name that is not a [`BackendKind`]. Its message lists the ones that are available.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseBackendError(String);

impl fmt::Display for ParseBackendError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = BackendKind::available().map(BackendKind::name).collect();
        let (name, names) = (&self.0, names.join(", "));
        write!(f, "unknown backend {name:?}; this system has {names}")
    }
}

impl std::error::Error for ParseBackendError {}
