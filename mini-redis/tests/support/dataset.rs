//! All that a server holds, in a form that is equal on two servers with the same data.

use std::collections::BTreeMap;

use super::{Client, Value, encode};

/// What XINFO STREAM FULL says about the data. The rest is times, internals and derived values.
const STREAM_FIELDS: &str = "length last-generated-id max-deleted-entry-id entries-added entries \
    groups name last-delivered-id entries-read pending consumers";

#[derive(Debug, PartialEq)]
pub struct Dataset {
    /// By database and key: the type, the deadline and the value.
    keys: BTreeMap<(u32, Vec<u8>), [Value; 3]>,
    libraries: Vec<Value>,
}

impl Dataset {
    /// Reads it over a RESP2 connection, and leaves that in database 0.
    pub fn read(client: &mut Client) -> Self {
        let info = client.call("INFO keyspace");
        let databases = (info.text().lines())
            .filter_map(|line| line.strip_prefix("db")?.split_once(':')?.0.parse().ok());
        let mut entries = BTreeMap::new();
        for db in databases {
            client.check(&format!("SELECT {db} => +OK"));
            let keys = client.call("KEYS *");
            let keys: Vec<_> = keys.items().iter().map(Value::bytes).collect();
            let types = ask(client, &keys, |_| ("TYPE", ""));
            let deadlines = ask(client, &keys, |_| ("PEXPIRETIME", ""));
            let values = ask(client, &keys, |index| reader(types[index].text()));
            for (((key, kind), deadline), value) in
                keys.iter().zip(types).zip(deadlines).zip(values)
            {
                let value = match kind.text() {
                    "hash" => with_deadlines(client, key, &value),
                    kind => normalized(kind, value),
                };
                entries.insert((db, key.to_vec()), [kind, deadline, value]);
            }
        }
        client.check("SELECT 0 => +OK");
        Self {
            keys: entries,
            libraries: libraries(client),
        }
    }

    pub fn key_count(&self) -> usize {
        self.keys.len()
    }

    /// Describes the first key on which they disagree.
    pub fn difference(&self, other: &Self) -> Option<String> {
        if self.libraries != other.libraries {
            let [first, second] = [self, other].map(|it| array(it.libraries.clone()));
            return Some(format!(
                "the libraries are\n    {first}\n  and\n    {second}"
            ));
        }
        let mut places = self.keys.keys().chain(other.keys.keys());
        let place = places.find(|place| self.keys.get(place) != other.keys.get(place))?;
        let [first, second] = [self, other].map(|dataset| match dataset.keys.get(place) {
            Some([kind, deadline, value]) => format!("{kind}, deadline {deadline}, {value}"),
            None => "missing".into(),
        });
        let (db, key) = (place.0, place.1.escape_ascii());
        Some(format!(
            "\"{key}\" in database {db} is\n    {first}\n  and\n    {second}"
        ))
    }

    #[track_caller]
    pub fn assert_same(&self, other: &Self) {
        if let Some(difference) = self.difference(other) {
            panic!("the data differs: {difference}");
        }
    }
}

/// Sends a command for each key. `words` gives what goes before and after the key with that index.
fn ask(
    client: &mut Client,
    keys: &[&[u8]],
    words: impl Fn(usize) -> (&'static str, &'static str),
) -> Vec<Value> {
    let split = |text: &'static str| text.split_whitespace().map(str::as_bytes);
    let requests = keys.iter().enumerate().map(|(index, &key)| {
        let (before, after) = words(index);
        encode(split(before).chain([key]).chain(split(after)))
    });
    client.send_raw(&requests.collect::<Vec<_>>().concat());
    keys.iter().map(|_| client.read()).collect()
}

fn reader(kind: &str) -> (&'static str, &'static str) {
    match kind {
        "string" => ("GET", ""),
        "list" => ("LRANGE", "0 -1"),
        "hash" => ("HGETALL", ""),
        "set" => ("SMEMBERS", ""),
        "zset" => ("ZRANGE", "0 -1 WITHSCORES"),
        "stream" => ("XINFO STREAM", "FULL COUNT 0"),
        _ => panic!("a key has the type {kind}"),
    }
}

/// Each field, its value and its deadline.
fn with_deadlines(client: &mut Client, key: &[u8], hash: &Value) -> Value {
    let pairs = hash.items().chunks(2);
    let count = pairs.len().to_string();
    let start = [b"HPEXPIRETIME", key, b"FIELDS", count.as_bytes()];
    let names = pairs.clone().map(|pair| pair[0].bytes());
    let deadlines = client.call_words(start.into_iter().chain(names));
    let fields = pairs.zip(deadlines.items());
    array(
        fields
            .flat_map(|(pair, deadline)| [&pair[0], &pair[1], deadline])
            .cloned(),
    )
    .sorted(3)
}

/// Their sources, in order. A server that is built without scripts has none.
fn libraries(client: &mut Client) -> Vec<Value> {
    let list = client.call("FUNCTION LIST WITHCODE");
    if list.is_error() && list.text().starts_with("ERR unknown command") {
        return Vec::new();
    }
    let source = |library: &Value| library.items().last().unwrap().clone();
    array(list.items().iter().map(source))
        .sorted(1)
        .items()
        .to_vec()
}

fn normalized(kind: &str, value: Value) -> Value {
    match kind {
        "set" => value.sorted(1),
        "zset" => array(value.items().chunks(2).flat_map(|pair| {
            // Servers spell some scores differently, and a packed set loses the sign of zero.
            let score = pair[1].text().parse::<f64>().unwrap() + 0.0;
            [
                pair[0].clone(),
                Value::Line(b',', format!("{score:?}").into()),
            ]
        })),
        "stream" => stream_fields(&value),
        _ => value,
    }
}

/// Of a stream, one of its groups or one of their consumers.
fn stream_fields(fields: &Value) -> Value {
    let is_data = |pair: &&[Value]| STREAM_FIELDS.split(' ').any(|name| name == pair[0].text());
    array(fields.items().chunks(2).filter(is_data).flat_map(|pair| {
        let value = match pair[0].text() {
            "groups" | "consumers" => array(pair[1].items().iter().map(stream_fields)),
            "pending" => array(pair[1].items().iter().map(|pending| {
                let mut parts = pending.items().to_vec();
                let delivery_time = parts.len() - 2;
                parts.remove(delivery_time);
                array(parts)
            })),
            _ => pair[1].clone(),
        };
        [pair[0].clone(), value]
    }))
}

fn array(items: impl IntoIterator<Item = Value>) -> Value {
    Value::Aggregate(b'*', items.into_iter().collect())
}

/// Copies the selected database with DUMP and RESTORE.
pub fn restore_every_key(from: &mut Client, to: &mut Client) {
    for key in from.call("KEYS *").items().iter().map(Value::bytes) {
        let payload = from.call_words([b"DUMP", key]);
        let deadline = from
            .call_words([b"PEXPIRETIME", key])
            .integer()
            .max(0)
            .to_string();
        let words = [
            b"RESTORE",
            key,
            deadline.as_bytes(),
            payload.bytes(),
            b"REPLACE",
            b"ABSTTL",
        ];
        assert_eq!(to.call_words(words).text(), "OK");
    }
}
