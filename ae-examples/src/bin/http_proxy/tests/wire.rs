//! Writing and reading HTTP for the tests. It shares no code with the proxy, so it can judge it.

use fastrand::Rng;

#[derive(Clone)]
pub struct Message {
    pub head: String,
    pub body: Vec<u8>,
}

impl Message {
    /// A request's target, or a response's status code.
    pub fn subject(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        Some(headers.find(|it| it.0.eq_ignore_ascii_case(name))?.1)
    }

    pub fn is_delimited(&self) -> bool {
        self.header("content-length").is_some() || self.header("transfer-encoding").is_some()
    }
}

/// Reads a head, and moves `bytes` past it.
pub fn read_head(bytes: &mut &[u8]) -> Option<Message> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head += read_line(bytes)?;
    }
    let body = Vec::new();
    Some(Message { head, body })
}

/// Reads the body that the head of `message` declares. Returns `None` if it is not all there.
pub fn read_body(message: &mut Message, bytes: &mut &[u8]) -> Option<()> {
    if let Some(length) = message.header("content-length") {
        assert_eq!(message.header("transfer-encoding"), None);
        message.body = bytes.split_off(..length.parse().unwrap())?.to_vec();
    } else if message.header("transfer-encoding") == Some("chunked") {
        loop {
            let size = usize::from_str_radix(read_line(bytes)?.trim_end(), 16).unwrap();
            message.body.extend_from_slice(bytes.split_off(..size)?);
            assert_eq!(read_line(bytes)?, "\r\n");
            if size == 0 {
                break;
            }
        }
    }
    Some(())
}

fn read_line<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    let end = bytes.iter().position(|&byte| byte == b'\n')?;
    Some(str::from_utf8(bytes.split_off(..=end)?).unwrap())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    Length,
    Chunked,
    UntilClose,
}

pub const FRAMINGS: [Framing; 3] = [Framing::Length, Framing::Chunked, Framing::UntilClose];
pub const OK: &str = "HTTP/1.1 200 OK\r\n";

pub fn ok(body: &[u8]) -> Vec<u8> {
    with_length(OK, body)
}

/// `start` is a head without its framing and its empty line.
pub fn with_length(start: &str, body: &[u8]) -> Vec<u8> {
    let head = format!("{start}Content-Length: {}\r\n\r\n", body.len());
    [head.as_bytes(), body].concat()
}

pub fn framed(start: &str, framing: Framing, body: &[u8], rng: &mut Rng) -> Vec<u8> {
    match framing {
        Framing::Length => with_length(start, body),
        Framing::Chunked => chunked(start, body, rng),
        Framing::UntilClose => [start.as_bytes(), b"\r\n", body].concat(),
    }
}

fn chunked(start: &str, mut body: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = format!("{start}Transfer-Encoding: chunked\r\n\r\n").into_bytes();
    while !body.is_empty() {
        let chunk = body.split_off(..rng.usize(1..=body.len())).unwrap();
        let extension = if rng.bool() { ";name=value" } else { "" };
        bytes.extend_from_slice(format!("{:X}{extension}\r\n", chunk.len()).as_bytes());
        bytes.extend_from_slice(chunk);
        bytes.extend_from_slice(b"\r\n");
    }
    let trailer = if rng.bool() { "Checksum: 1\r\n" } else { "" };
    bytes.extend_from_slice(format!("0\r\n{trailer}\r\n").as_bytes());
    bytes
}
