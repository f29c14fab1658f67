//! The requests around a command that depends on chance, on the clock or on internals. They
//! fetch what its reply is checked against, and bring both servers back in step.

use super::name_of;
use crate::support::workload::Command;

const SPARE_KEY: &[u8] = b"spare";

pub struct Request {
    pub words: Command,
    /// Which allowance applies to its reply.
    pub judged_as: String,
}

pub fn escort(command: &Command) -> Vec<Request> {
    let name = name_of(command);
    let word = |index: usize| command.get(index).map_or(&b"missing"[..], Vec::as_slice);
    let has = |option: &[u8]| command.iter().any(|word| word.eq_ignore_ascii_case(option));
    let key = word(if name == "msetex" { 2 } else { 1 });
    let on_key = |name: &str| request(&[name.as_bytes(), key]);
    let itself = Request {
        words: command.clone(),
        judged_as: name.clone(),
    };
    let undone = |requests: Vec<Request>| {
        let save = request(&[b"COPY", key, SPARE_KEY]);
        let restore = request(&[b"RENAME", SPARE_KEY, key]);
        let finish = [on_key("PEXPIRETIME"), on_key("DEL"), restore];
        [save].into_iter().chain(requests).chain(finish).collect()
    };
    let is_relative = match &*name {
        "expire" | "pexpire" | "setex" | "psetex" | "hexpire" | "hpexpire" => true,
        "set" | "getex" | "increx" | "msetex" | "hgetex" | "hsetex" => has(b"EX") || has(b"PX"),
        _ => false,
    };
    match &*name {
        "hexpire" | "hpexpire" | "hgetex" | "hsetex" if is_relative => {
            // Words that are no fields are harmless among them.
            let count = command.len().to_string();
            let on_fields = |start: &[&[u8]]| {
                let names = command.iter().map(Vec::as_slice);
                request(
                    &[
                        start,
                        &[b"FIELDS", count.as_bytes()],
                        &Vec::from_iter(names),
                    ]
                    .concat(),
                )
            };
            vec![
                itself,
                on_fields(&[b"HPEXPIRETIME", key]).judged_as("hpttl"),
                on_fields(&[b"HPEXPIREAT", key, b"4000000001000", b"XX"]),
            ]
        }
        "increx" if has(b"BYFLOAT") => undone(vec![itself]),
        _ if is_relative => vec![
            itself,
            on_key("PEXPIRETIME").judged_as("deadline from now"),
            request(&[b"PEXPIREAT", key, b"4000000001000", b"XX"]),
        ],
        "randomkey" | "scan" => vec![request(&[b"KEYS", b"*"]), itself],
        "srandmember" | "sscan" => vec![on_key("SMEMBERS"), itself],
        "hrandfield" | "hscan" => vec![on_key("HGETALL"), itself],
        "zrandmember" | "zscan" => {
            vec![
                request(&[b"ZRANGE", key, b"0", b"-1", b"WITHSCORES"]),
                itself,
            ]
        }
        "spop" => {
            let rest = on_key("SMEMBERS").judged_as("members after spop");
            undone(vec![on_key("SMEMBERS"), itself, rest])
        }
        "incrbyfloat" => undone(vec![itself, on_key("GET").judged_as("stored sum")]),
        "hincrbyfloat" => {
            let sum = request(&[b"HGET", key, word(2)]).judged_as("stored sum");
            undone(vec![itself, sum])
        }
        // Redis creates or grows the string for a write that it refuses, and tells no watcher.
        "bitfield" if has(b"FAIL") => vec![itself, request(&[b"UNWATCH"])],
        "xadd" | "xtrim" => {
            // A rough trim removes some of what the exact one does, so that one evens them out.
            let rough = command.windows(3).find(|words| words[1] == b"~");
            let exact = rough.map(|words| request(&[b"XTRIM", key, &words[0], &words[2]]));
            let exact = exact.map(|exact| exact.judged_as("rest of a rough trim"));
            let requests = [itself].into_iter().chain(exact);
            if has(b"*") {
                return undone(requests.chain([on_key("XLEN")]).collect());
            }
            requests.collect()
        }
        _ => vec![itself],
    }
}

fn request(words: &[&[u8]]) -> Request {
    let words: Command = words.iter().map(|word| word.to_vec()).collect();
    let judged_as = name_of(&words);
    Request { words, judged_as }
}

impl Request {
    fn judged_as(mut self, allowance: &str) -> Self {
        self.judged_as = allowance.into();
        self
    }
}
