//! An upstream's response, rewritten for the client.

use super::body::{Body, Framing};
use super::headers::{Headers, append, append_framing};
use super::{Failure, MAX_HEADERS, Request};

pub struct Response {
    pub code: u16,
    /// As the client gets it.
    pub head: Vec<u8>,
    pub body: Body,
    /// The client can tell where the body ends without the connection closing.
    pub is_delimited: bool,
    pub keeps_client: bool,
    pub keeps_upstream: bool,
}

impl Response {
    pub fn parse(bytes: &[u8], request: &Request) -> Result<Self, Failure> {
        let mut room = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Response::new(&mut room);
        let (httparse::Status::Complete(_), Some(code @ 100..), Some(reason)) =
            (parsed.parse(bytes)?, parsed.code, parsed.reason)
        else {
            return Err(Failure::malformed("no status line"));
        };
        if code == 101 {
            return Err(Failure::malformed("it switched protocols unasked"));
        }
        let headers = Headers {
            all: parsed.headers,
            is_http_1_0: parsed.version == Some(0),
        };
        let declared = headers.framing()?.unwrap_or(Framing::UntilClose);
        let announced = match declared {
            Framing::Length(_) => declared,
            _ if request.is_http_1_0 => Framing::UntilClose,
            // In chunks, a body of unknown length does not cost the client its connection.
            _ => Framing::Chunked,
        };
        let is_interim = code < 200;
        let has_body = !(is_interim || code == 204 || code == 304 || request.is_head);
        let (incoming, outgoing) = if has_body {
            (declared, announced)
        } else {
            (Framing::Length(0), Framing::Length(0))
        };

        // After an early answer, both connections are left in the middle of the request's body.
        let is_early = !request.body.is_complete();
        let is_delimited = outgoing != Framing::UntilClose;
        let keeps_client = request.keeps_alive && is_delimited && !is_early;
        let keeps_upstream = headers.keeps_alive() && incoming != Framing::UntilClose && !is_early;

        let mut head = format!("HTTP/1.1 {code} {reason}\r\n").into_bytes();
        headers.forward(&mut head, &[]);
        if !is_interim {
            // The answer to a HEAD, and a 304, may tell the length of the body that they leave out.
            if has_body || (code != 204 && matches!(declared, Framing::Length(_))) {
                append_framing(&mut head, announced);
            }
            if !keeps_client {
                append(&mut head, "Connection", "close");
            } else if request.is_http_1_0 {
                append(&mut head, "Connection", "keep-alive");
            }
        }
        head.extend_from_slice(b"\r\n");
        if is_interim && request.is_http_1_0 {
            // Such a client would take it for the answer.
            head.clear();
        }

        Ok(Self {
            code,
            head,
            body: Body::new(incoming, outgoing),
            is_delimited,
            keeps_client,
            keeps_upstream,
        })
    }

    pub fn is_final(&self) -> bool {
        self.code >= 200
    }
}
