//! The values that name another server.

use std::fmt;

use super::value::{Integer, Syntax};

/// That of DNS.
const LONGEST_HOST: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Master {
    pub host: String,
    pub port: u16,
}

impl fmt::Display for Master {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// A name or an address. It has no byte that means something in INFO or in a config file.
pub fn parse_host(word: &[u8]) -> Option<&str> {
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b".-_:%".contains(byte);
    let is_host = (1..=LONGEST_HOST).contains(&word.len()) && word.iter().all(is_allowed);
    str::from_utf8(word).ok().filter(|_| is_host)
}

/// Empty for none.
pub(super) struct Host;

impl Syntax<String> for Host {
    fn parse(&self, text: &str) -> Result<String, String> {
        if !text.is_empty() && parse_host(text.as_bytes()).is_none() {
            return Err("argument must be a host name or an IP address".into());
        }
        Ok(text.into())
    }

    fn format(&self, host: &String) -> String {
        host.clone()
    }
}

/// `no one`, or nothing, for none.
pub(super) struct HostAndPort;

impl Syntax<Option<Master>> for HostAndPort {
    fn parse(&self, text: &str) -> Result<Option<Master>, String> {
        match Vec::from_iter(text.split_ascii_whitespace())[..] {
            [] => Ok(None),
            [no, one] if no.eq_ignore_ascii_case("no") && one.eq_ignore_ascii_case("one") => {
                Ok(None)
            }
            [host, port] => Ok(Some(Master {
                host: Host.parse(host)?,
                port: Integer(0, 65_535).parse(port)?,
            })),
            _ => Err("it takes a host and a port, or `no one`".into()),
        }
    }

    fn format(&self, master: &Option<Master>) -> String {
        (master.as_ref()).map_or_else(String::new, |Master { host, port }| {
            format!("{host} {port}")
        })
    }

    /// None takes a line too, which overrides one in an included file.
    fn lines(&self, master: &Option<Master>) -> Vec<Vec<String>> {
        vec![match master {
            Some(Master { host, port }) => vec![host.clone(), port.to_string()],
            None => vec!["no".into(), "one".into()],
        }]
    }
}
