//! MIGRATE's arguments, and the requests that they make for the target.

use std::collections::HashSet;
use std::time::Duration;

use super::exchange::Target;
use crate::client::ClientId;
use crate::commands::{Error, Outcome, parse};
use crate::config::parse_host;
use crate::formats::rdb;
use crate::journal;
use crate::resp::Args;
use crate::resp::number::parse_integer;
use crate::server::Server;
use crate::store::Key;

pub struct Request<'a> {
    target: Target,
    target_db: i64,
    /// The longest that the target may stay silent.
    pub timeout: Duration,
    keys: &'a [&'a [u8]],
    /// The words that follow AUTH.
    login: &'a [&'a [u8]],
    copies: bool,
    replaces: bool,
}

/// What is to be done once the target has answered.
pub struct Order {
    pub target: Target,
    pub db: usize,
    /// How many answers come before those to the keys.
    pub preamble: usize,
    pub keys: Vec<Box<[u8]>>,
    pub deletes: bool,
}

impl<'a> Request<'a> {
    pub fn parse(args: Args<'a>) -> Outcome<Self> {
        let (mut keys, mut login, mut copies, mut replaces) =
            (&args.from(3)[..1], &[][..], false, false);
        let mut words = args.from(6);
        while let Some(option) = words.split_off_first() {
            match &*parse::keyword(option) {
                b"COPY" => copies = true,
                b"REPLACE" => replaces = true,
                b"AUTH" => login = words.split_off(..1).ok_or(Error::SYNTAX)?,
                b"AUTH2" => login = words.split_off(..2).ok_or(Error::SYNTAX)?,
                b"KEYS" if args[3].is_empty() => keys = std::mem::take(&mut words),
                b"KEYS" => {
                    return Err(Error::new(
                        "ERR When using MIGRATE KEYS option, the key argument must be set to the empty string",
                    ));
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        let milliseconds = Some(parse::integer(args[5])?)
            .filter(|&it| it > 0)
            .unwrap_or(1000);
        Ok(Self {
            // One that is malformed fails to connect, as in Redis.
            target: Target {
                host: parse_host(args[1]).unwrap_or_default().into(),
                port: parse_integer(args[2])
                    .and_then(|port| port.try_into().ok())
                    .unwrap_or(0),
                login: login.iter().map(|word| word.to_vec()).collect(),
            },
            target_db: parse::integer(args[4])?,
            timeout: Duration::from_millis(milliseconds.min(i32::MAX.into()) as u64),
            keys,
            login,
            copies,
            replaces,
        })
    }

    /// The order, and the bytes to send. `None` if none of the keys is there.
    pub fn prepare(&self, server: &mut Server, client: ClientId) -> Option<(Order, Vec<Vec<u8>>)> {
        let (access, config) = (server.clients[client].access(), &server.config);
        let (mut view, mut digits) = (server.keyspace.view(access), itoa::Buffer::new());
        let mut requests = Vec::new();
        if !self.login.is_empty() {
            requests.push(encode(&[&[&b"AUTH"[..]], self.login].concat()));
        }
        requests.push(encode(&[
            b"SELECT",
            digits.format(self.target_db).as_bytes(),
        ]));
        let preamble = requests.len();

        let name: &[u8] = if config.cluster_enabled {
            b"RESTORE-ASKING"
        } else {
            b"RESTORE"
        };
        let (now, mut keys, mut seen) = (view.now, Vec::new(), HashSet::new());
        for &key in self.keys.iter().filter(|&key| seen.insert(key)) {
            if let Some(entry) = view.read_any(Key::new(key)) {
                let life = entry.expires_at().map_or(0, |at| (at - now).max(1));
                let payload = rdb::dump(entry, config.rdbcompression);
                let words = [
                    name,
                    key,
                    digits.format(life).as_bytes(),
                    &payload,
                    b"REPLACE",
                ];
                requests.push(encode(&words[..4 + usize::from(self.replaces)]));
                keys.push(key.into());
            }
        }
        let order = Order {
            target: self.target.clone(),
            db: access.db,
            preamble,
            keys,
            deletes: !self.copies,
        };
        (!order.keys.is_empty()).then_some((order, requests))
    }
}

fn encode(words: &[&[u8]]) -> Vec<u8> {
    let mut request = Vec::new();
    journal::encode(words, &mut request);
    request
}
