//! The value of `bind`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, ToSocketAddrs};

use super::value::Syntax;

const MOST_ADDRESSES: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BindAddress {
    /// `None` for an optional name that does not resolve.
    pub ip: Option<IpAddr>,
    /// Whether to start without it on a machine that does not have it.
    pub is_optional: bool,
    written: String,
}

impl BindAddress {
    fn parse(word: &str) -> Result<Self, String> {
        let is_optional = word.starts_with('-');
        let ip = match word.strip_prefix('-').unwrap_or(word) {
            "*" => Some(Ipv4Addr::UNSPECIFIED.into()),
            "::*" => Some(Ipv6Addr::UNSPECIFIED.into()),
            host => match (host, 0).to_socket_addrs() {
                // As in Redis, a name stands for one address, and IPv4 comes first.
                Ok(found) => found.map(|found| found.ip()).min_by_key(IpAddr::is_ipv6),
                Err(_) if is_optional => None,
                Err(error) => return Err(format!("cannot resolve {host:?}: {error}")),
            },
        };
        Ok(Self {
            ip,
            is_optional,
            written: word.into(),
        })
    }
}

pub(super) struct Addresses;

impl Syntax<Vec<BindAddress>> for Addresses {
    fn parse(&self, text: &str) -> Result<Vec<BindAddress>, String> {
        if text.split_ascii_whitespace().count() > MOST_ADDRESSES {
            return Err("Too many bind addresses specified.".into());
        }
        text.split_ascii_whitespace()
            .map(BindAddress::parse)
            .collect()
    }

    fn format(&self, value: &Vec<BindAddress>) -> String {
        let words: Vec<_> = value.iter().map(|address| &*address.written).collect();
        words.join(" ")
    }

    fn lines(&self, value: &Vec<BindAddress>) -> Vec<Vec<String>> {
        vec![self.format(value).split(' ').map(String::from).collect()]
    }
}
