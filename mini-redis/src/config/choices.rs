//! Values that are one of a few names.

use std::env;

use log::LevelFilter;
use nix::syslog::Facility;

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

/// What a replica does when a command of its master's fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PropagationError {
    /// It keeps running, and takes a full sync.
    Ignore,
    Panic,
    /// It exits if it is read-only.
    PanicOnReplicas,
}

impl PropagationError {
    pub(super) const NAMES: &[(&str, Self)] = &[
        ("ignore", Self::Ignore),
        ("panic", Self::Panic),
        ("panic-on-replicas", Self::PanicOnReplicas),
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
    Upstart,
    Systemd,
    /// Whichever of the two has started the server, if any.
    Auto,
}

impl Supervisor {
    pub(super) const NAMES: &[(&str, Self)] = &[
        ("upstart", Self::Upstart),
        ("systemd", Self::Systemd),
        ("auto", Self::Auto),
        ("no", Self::None),
    ];

    /// The one that is really there. Each leaves a variable in the environment.
    pub fn in_effect(self) -> Self {
        let is_set = |name| env::var_os(name).is_some();
        match self {
            Self::Upstart | Self::Auto if is_set("UPSTART_JOB") => Self::Upstart,
            Self::Systemd | Self::Auto if is_set("NOTIFY_SOCKET") => Self::Systemd,
            _ => Self::None,
        }
    }

    pub fn name(self) -> &'static str {
        let found = Self::NAMES.iter().find(|(_, value)| *value == self);
        found.expect("each has a name").0
    }
}

pub(super) const LOG_LEVELS: &[(&str, LevelFilter)] = &[
    ("debug", LevelFilter::Trace),
    ("verbose", LevelFilter::Debug),
    ("notice", LevelFilter::Info),
    ("warning", LevelFilter::Warn),
    ("nothing", LevelFilter::Off),
];

pub(super) const FACILITIES: &[(&str, Facility)] = &[
    ("user", Facility::LOG_USER),
    ("local0", Facility::LOG_LOCAL0),
    ("local1", Facility::LOG_LOCAL1),
    ("local2", Facility::LOG_LOCAL2),
    ("local3", Facility::LOG_LOCAL3),
    ("local4", Facility::LOG_LOCAL4),
    ("local5", Facility::LOG_LOCAL5),
    ("local6", Facility::LOG_LOCAL6),
    ("local7", Facility::LOG_LOCAL7),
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
    LeastRecentlyModified,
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
        ("volatile-lrm", Some(Self { is_volatile: true, order: Order::LeastRecentlyModified })),
        ("allkeys-lru", Some(Self { is_volatile: false, order: Order::LeastRecentlyUsed })),
        ("allkeys-lfu", Some(Self { is_volatile: false, order: Order::LeastFrequentlyUsed })),
        ("allkeys-random", Some(Self { is_volatile: false, order: Order::Random })),
        ("allkeys-lrm", Some(Self { is_volatile: false, order: Order::LeastRecentlyModified })),
        ("noeviction", None),
    ];
}
