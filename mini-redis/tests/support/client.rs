//! A blocking client.

use std::io::{BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;

use mini_redis::resp::inline;

use super::{PATIENCE, Value, wait_until};

pub struct Client {
    reader: BufReader<TcpStream>,
}

/// A multibulk request.
pub fn encode(words: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<u8> {
    let (mut count, mut body) = (0, Vec::new());
    for word in words {
        let word = word.as_ref();
        body.extend_from_slice(format!("${}\r\n", word.len()).as_bytes());
        body.extend_from_slice(word);
        body.extend_from_slice(b"\r\n");
        count += 1;
    }
    [format!("*{count}\r\n").into_bytes(), body].concat()
}

impl Client {
    pub fn connect(port: u16) -> Self {
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        Self {
            reader: BufReader::new(stream),
        }
    }

    pub fn stream(&self) -> &TcpStream {
        self.reader.get_ref()
    }

    #[track_caller]
    pub fn send_raw(&mut self, bytes: &[u8]) {
        self.stream().write_all(bytes).unwrap();
    }

    /// Sends a command that is written as for redis-cli, quotes and all.
    #[track_caller]
    pub fn send(&mut self, command: &str) {
        self.send_raw(&encode(inline::split(command.as_bytes()).unwrap().iter()));
    }

    #[track_caller]
    pub fn read(&mut self) -> Value {
        Value::read(&mut self.reader).unwrap()
    }

    #[track_caller]
    pub fn call(&mut self, command: &str) -> Value {
        self.send(command);
        self.read()
    }

    #[track_caller]
    pub fn call_words(&mut self, words: impl IntoIterator<Item: AsRef<[u8]>>) -> Value {
        self.send_raw(&encode(words));
        self.read()
    }

    /// Runs lines of `command => reply`, with the reply as [`Value`] displays it. A reply that ends
    /// in `...` is a prefix. With no command it only reads, and with no arrow it only sends.
    #[track_caller]
    pub fn check(&mut self, script: &str) {
        for line in script
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
        {
            let (command, expected) = line.split_once("=>").unwrap_or((line, ""));
            if !command.is_empty() {
                self.send(command);
            }
            if let expected @ [_, ..] = expected.trim().as_bytes() {
                let reply = self.read().to_string();
                let matches = (expected.strip_suffix(b"..."))
                    .map_or(reply.as_bytes() == expected, |start| {
                        reply.as_bytes().starts_with(start)
                    });
                assert!(matches, "{line}\n    but the reply is {reply}");
            }
        }
    }

    /// All that comes until the server closes the connection.
    #[track_caller]
    pub fn read_to_end(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        if let Err(error) = self.reader.read_to_end(&mut bytes) {
            assert_eq!(error.kind(), ErrorKind::ConnectionReset);
        }
        bytes
    }

    /// One field of INFO.
    #[track_caller]
    pub fn info(&mut self, field: &str) -> String {
        let (info, prefix) = (self.call("INFO everything"), format!("{field}:"));
        let value = info
            .text()
            .lines()
            .find_map(|line| line.strip_prefix(&prefix));
        value
            .unwrap_or_else(|| panic!("INFO has no {field}"))
            .to_owned()
    }

    /// Waits until cron has had over a second, in which it looks at everything.
    #[track_caller]
    pub fn wait_for_cron(&mut self) {
        let mut uptime = || self.info("uptime_in_seconds").parse::<u64>().unwrap();
        let enough = uptime() + 2;
        wait_until("a second has passed", || uptime() >= enough);
    }

    #[track_caller]
    pub fn wait_for_info(&mut self, field: &str, value: &str) {
        wait_until(&format!("{field} is {value}"), || self.info(field) == value);
    }
}
