//! What requests and responses have in common: the headers about framing and the connection.

use std::collections::BTreeSet;

use httparse::Header;

use super::body::Framing;
use super::{Failure, Status};

/// These are not passed on. Most are about one hop, and the framing is written anew.
const NOT_FORWARDED: &[&str] = &[
    "connection",
    "content-length",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub struct Headers<'a> {
    pub all: &'a [Header<'a>],
    pub is_http_1_0: bool,
}

impl Headers<'_> {
    pub fn values(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        let named = self
            .all
            .iter()
            .filter(|it| it.name.eq_ignore_ascii_case(name));
        named.map(|header| header.value)
    }

    /// The items of a list, which may be spread over several headers.
    fn items(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        self.values(name)
            .flat_map(|value| value.split(|&byte| byte == b','))
            .map(<[u8]>::trim_ascii)
    }

    pub fn lists(&self, name: &str, item: &str) -> bool {
        self.items(name)
            .any(|it| it.eq_ignore_ascii_case(item.as_bytes()))
    }

    /// Whether the sender means to keep the connection after this exchange.
    pub fn keeps_alive(&self) -> bool {
        !self.lists("connection", "close")
            && (!self.is_http_1_0 || self.lists("connection", "keep-alive"))
    }

    /// The framing that the message declares. Any that could be read in two ways is refused.
    pub fn framing(&self) -> Result<Option<Framing>, Failure> {
        let mut length = None;
        for item in self.items("content-length") {
            let this =
                parse_length(item).ok_or_else(|| Failure::malformed("bad Content-Length"))?;
            if length.replace(this).is_some_and(|other| other != this) {
                return Err(Failure::malformed("conflicting Content-Lengths"));
            }
        }
        let codings = Vec::from_iter(self.items("transfer-encoding"));
        let Some((last, others)) = codings.split_last() else {
            return Ok(length.map(Framing::Length));
        };
        if length.is_some() {
            Err(Failure::malformed(
                "both Content-Length and Transfer-Encoding",
            ))
        } else if self.is_http_1_0 || !last.eq_ignore_ascii_case(b"chunked") {
            Err(Failure::malformed("bad Transfer-Encoding"))
        } else if !others.is_empty() {
            Err(Failure::new(
                Status::NotImplemented,
                "only chunked is known",
            ))
        } else {
            Ok(Some(Framing::Chunked))
        }
    }

    /// Appends the headers that are meant for the far end, but for those that are `replaced`.
    pub fn forward(&self, head: &mut Vec<u8>, replaced: &[&str]) {
        let fixed = NOT_FORWARDED.iter().chain(replaced).map(|it| it.as_bytes());
        let dropped = fixed.chain(self.items("connection"));
        let dropped = BTreeSet::from_iter(dropped.map(<[u8]>::to_ascii_lowercase));
        for header in self.all {
            if !dropped.contains(header.name.to_ascii_lowercase().as_bytes()) {
                append(head, header.name, header.value);
            }
        }
    }
}

/// `parse` alone would take a plus sign.
fn parse_length(digits: &[u8]) -> Option<u64> {
    let text = str::from_utf8(digits).ok()?;
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

pub fn append(head: &mut Vec<u8>, name: &str, value: impl AsRef<[u8]>) {
    for part in [name.as_bytes(), b": ", value.as_ref(), b"\r\n"] {
        head.extend_from_slice(part);
    }
}

pub fn append_framing(head: &mut Vec<u8>, framing: Framing) {
    match framing {
        Framing::Length(length) => append(head, "Content-Length", length.to_string()),
        Framing::Chunked => append(head, "Transfer-Encoding", "chunked"),
        Framing::UntilClose => {}
    }
}
