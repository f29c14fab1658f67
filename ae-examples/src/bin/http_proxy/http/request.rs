//! A client's request, rewritten for the upstream.

use std::net::IpAddr;

use super::body::{Body, Framing};
use super::headers::{Headers, append, append_framing};
use super::{Failure, MAX_HEADERS, Status};

const IDEMPOTENT_METHODS: &[&str] = &["GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"];

/// What the upstream is told of how a request came.
pub struct Route {
    pub client: IpAddr,
    pub scheme: &'static str,
    /// For an HTTP/1.0 request that names no host.
    pub default_host: String,
}

pub struct Request {
    /// As the upstream gets it.
    pub head: Vec<u8>,
    pub body: Body,
    pub is_head: bool,
    pub is_http_1_0: bool,
    pub keeps_alive: bool,
    /// Sending it twice does no harm, and it has no body, which the proxy would not have kept.
    pub can_be_repeated: bool,
    /// The client holds back its body until the upstream says `100 Continue`.
    pub awaits_continue: bool,
}

impl Request {
    pub fn parse(bytes: &[u8], route: &Route) -> Result<Self, Failure> {
        let mut room = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut room);
        let (httparse::Status::Complete(_), Some(method), Some(target)) =
            (parsed.parse(bytes)?, parsed.method, parsed.path)
        else {
            return Err(Failure::malformed("no request line"));
        };
        if method == "CONNECT" {
            return Err(Failure::new(Status::NotImplemented, "no tunnels"));
        }
        let is_http_1_0 = parsed.version == Some(0);
        let headers = Headers {
            all: parsed.headers,
            is_http_1_0,
        };
        let framing = headers.framing()?;
        let host = match Vec::from_iter(headers.values("host"))[..] {
            [host] => host,
            [] if is_http_1_0 => route.default_host.as_bytes(),
            _ => return Err(Failure::malformed("there must be one Host")),
        };

        let mut head = format!("{method} {target} HTTP/1.1\r\n").into_bytes();
        append(&mut head, "Host", host);
        // A client could claim any address or scheme, so what it says of them is dropped.
        headers.forward(&mut head, &["host", "x-forwarded-for", "x-forwarded-proto"]);
        append(&mut head, "X-Forwarded-For", route.client.to_string());
        append(&mut head, "X-Forwarded-Proto", route.scheme);
        let version = if is_http_1_0 { "1.0" } else { "1.1" };
        append(&mut head, "Via", format!("{version} http_proxy"));
        if let Some(framing) = framing {
            append_framing(&mut head, framing);
        }
        head.extend_from_slice(b"\r\n");

        let framing = framing.unwrap_or(Framing::Length(0));
        let body = Body::new(framing, framing);
        Ok(Self {
            head,
            is_head: method == "HEAD",
            is_http_1_0,
            keeps_alive: headers.keeps_alive(),
            can_be_repeated: IDEMPOTENT_METHODS.contains(&method) && body.is_complete(),
            awaits_continue: headers.lists("expect", "100-continue"),
            body,
        })
    }
}
