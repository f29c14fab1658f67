//! The values of the `cluster-*` directives, and what follows from them.

use anyhow::{Context, ensure};
use bitflags::bitflags;

use super::Config;
use super::value::{OneOf, Syntax};

/// How far the bus's port is above the clients', unless it is given.
pub const BUS_PORT_OFFSET: u16 = 10_000;

/// How a node is named to clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndpointType {
    Ip,
    Hostname,
    /// By its port alone, for clients that reach all nodes through one host.
    Unknown,
}

impl EndpointType {
    pub(super) const NAMES: &[(&str, Self)] = &[
        ("ip", Self::Ip),
        ("hostname", Self::Hostname),
        ("unknown-endpoint", Self::Unknown),
    ];
}

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct SlotMetrics: u8 {
        const CPU = 1;
        const NET = 1 << 1;
        const MEM = 1 << 2;
    }
}

pub(super) struct Metrics;

const METRICS: OneOf<SlotMetrics> = OneOf(&[
    ("no", SlotMetrics::empty()),
    ("yes", SlotMetrics::all()),
    ("cpu", SlotMetrics::CPU),
    ("net", SlotMetrics::NET),
    ("mem", SlotMetrics::MEM),
]);

impl Syntax<SlotMetrics> for Metrics {
    fn parse(&self, text: &str) -> Result<SlotMetrics, String> {
        text.split(' ').map(|word| METRICS.parse(word)).collect()
    }

    fn format(&self, metrics: &SlotMetrics) -> String {
        match metrics.is_empty() || metrics.is_all() {
            true => METRICS.format(metrics),
            false => Vec::from_iter(metrics.iter().map(|it| METRICS.format(&it))).join(" "),
        }
    }
}

/// Something that other nodes write into their nodes.conf: its greatest length, and what it may have
/// besides letters and digits.
pub(super) struct Announced(pub usize, pub &'static str);

impl Syntax<String> for Announced {
    fn parse(&self, text: &str) -> Result<String, String> {
        let Self(longest, marks) = *self;
        match text.len() <= longest
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        {
            true => Ok(text.into()),
            false => Err(format!(
                "argument must be at most {longest} letters, digits or any of {marks}"
            )),
        }
    }

    fn format(&self, text: &String) -> String {
        text.clone()
    }
}

impl Config {
    /// As INFO and HELLO give it.
    pub fn mode(&self) -> &'static str {
        if self.cluster_enabled {
            "cluster"
        } else {
            "standalone"
        }
    }

    pub fn bus_port(&self) -> anyhow::Result<u16> {
        let (name, port) = if self.tls_cluster {
            ("tls-port", self.tls_port)
        } else {
            ("port", self.port)
        };
        ensure!(
            port != 0,
            "a cluster's node needs a {name}, while tls-cluster is {}",
            if self.tls_cluster { "yes" } else { "no" }
        );
        let given = Some(self.cluster_port).filter(|&port| port != 0);
        given.or(port.checked_add(BUS_PORT_OFFSET)).with_context(|| {
            format!("the bus's port would be {BUS_PORT_OFFSET} above {port}; lower {name}, or set cluster-port")
        })
    }

    pub(super) fn fit_to_cluster(&mut self) -> anyhow::Result<()> {
        if self.cluster_enabled {
            ensure!(
                self.replicaof.is_none(),
                "replicaof is not allowed with cluster-enabled; use CLUSTER REPLICATE"
            );
            self.databases = 1;
        }
        Ok(())
    }
}
