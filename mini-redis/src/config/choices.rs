//! Values that are one of a few names.

use log::LevelFilter;

/// Which clients may do something dangerous.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    Nobody,
    Everybody,
    /// Those on a loopback address or a Unix socket.
    Local,
}

impl Permission {
    pub(super) const NAMES: &[(&str, Self)] = &[
        ("no", Self::Nobody),
        ("yes", Self::Everybody),
        ("local", Self::Local),
    ];
}

/// Whether a TLS client must show a certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientCertificate {
    NotAsked,
    Required,
    Optional,
}

impl ClientCertificate {
    pub(super) const NAMES: &[(&str, Self)] = &[
        ("no", Self::NotAsked),
        ("yes", Self::Required),
        ("optional", Self::Optional),
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supervisor {
    None,
    Systemd,
    /// systemd, if it started the server.
    Auto,
}

impl Supervisor {
    pub(super) const NAMES: &[(&str, Self)] = &[
        ("systemd", Self::Systemd),
        ("auto", Self::Auto),
        ("no", Self::None),
    ];
}

pub(super) const LOG_LEVELS: &[(&str, LevelFilter)] = &[
    ("debug", LevelFilter::Trace),
    ("verbose", LevelFilter::Debug),
    ("notice", LevelFilter::Info),
    ("warning", LevelFilter::Warn),
    ("nothing", LevelFilter::Off),
];

/// Which keys are evicted for memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    /// Only keys with a deadline may go.
    pub is_volatile: bool,
    pub order: Order,
}

/// Which key goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    LeastRecentlyUsed,
    LeastFrequentlyUsed,
    SoonestToExpire,
    Random,
}

impl Policy {
    #[rustfmt::skip]
    pub(super) const NAMES: &[(&str, Option<Self>)] = &[
        ("volatile-lru", Some(Self { is_volatile: true, order: Order::LeastRecentlyUsed })),
        ("volatile-lfu", Some(Self { is_volatile: true, order: Order::LeastFrequentlyUsed })),
        ("volatile-random", Some(Self { is_volatile: true, order: Order::Random })),
        ("volatile-ttl", Some(Self { is_volatile: true, order: Order::SoonestToExpire })),
        ("allkeys-lru", Some(Self { is_volatile: false, order: Order::LeastRecentlyUsed })),
        ("allkeys-lfu", Some(Self { is_volatile: false, order: Order::LeastFrequentlyUsed })),
        ("allkeys-random", Some(Self { is_volatile: false, order: Order::Random })),
        ("noeviction", None),
    ];
}
