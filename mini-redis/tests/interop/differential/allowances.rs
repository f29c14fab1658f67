//! Every way in which mini-redis may differ from Redis in the differential test.
//!
//! Where Redis is wrong, as docs/mini-redis/compatibility.md lists, the workload does not go.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use bigdecimal::BigDecimal;

use crate::support::Value;

/// Data commands that tell only of internals, which the tests of `maxmemory` check.
pub const NOT_GENERATED: &[&str] = &[
    "dump",
    "restore",
    "restore-asking",
    "memory|usage",
    "object|freq",
    "pfselftest",
    // Redis lacks it.
    "delifeq",
];

/// Fields of XINFO that are newer than Redis 7.2.
const NEWER_FIELDS: &str = "idmp-duration idmp-maxsize pids-tracked iids-tracked iids-added \
    iids-duplicates nacked-count";
/// Fields of XINFO that describe how Redis stores a stream.
const INTERNAL_FIELDS: &str = "radix-tree-keys radix-tree-nodes";
/// Fields of XINFO that hold a time or an age.
const CLOCK_FIELDS: &str = "idle inactive seen-time active-time";

/// Two replies that are not equal.
pub struct Case<'a> {
    pub words: &'a [Vec<u8>],
    pub ours: &'a Value,
    pub theirs: &'a Value,
    /// Our replies to the earlier requests of the step, which `escort` has chosen.
    pub earlier: &'a [Value],
    /// The most milliseconds that have passed between the two servers running a command.
    pub skew: i64,
}

pub fn allows(name: &str, case: &Case<'_>) -> bool {
    let (ours, theirs) = (case.ours, case.theirs);
    // An error repeats at most 128 bytes of a word.
    if name == "function|load" && ours.is_error() && theirs.is_error() {
        return ours.bytes().len() > 128 && theirs.bytes().starts_with(ours.bytes());
    }
    // Of several names that are taken, either may be the one that is reported.
    if name == "function|restore" && ours.is_error() && theirs.is_error() {
        return [ours, theirs]
            .iter()
            .all(|error| error.text().ends_with(" already exists"));
    }
    // In the word that an error repeats, Redis stops at a NUL, and drops a last line break.
    if ours.is_error() && theirs.is_error() {
        let is_cut = |word: &Vec<u8>| word.contains(&0) || matches!(word[..], [.., b'\r' | b'\n']);
        let unknown = ["ERR unknown subcommand", "ERR unknown argument"];
        let starts_both = |start: &&str| {
            [ours, theirs]
                .iter()
                .all(|error| error.bytes().starts_with(start.as_bytes()))
        };
        return case.words.iter().any(is_cut) && unknown.iter().any(starts_both);
    }
    if ours.is_error() || theirs.is_error() || !is_same_type(ours, theirs) {
        return false;
    }
    match name {
        // Redis promises no order.
        "keys" | "hkeys" | "hvals" | "smembers" | "sinter" | "sunion" | "sdiff" => {
            ours.sorted(1) == theirs.sorted(1)
        }
        "hgetall" => ours.sorted(2) == theirs.sorted(2),
        "geosearch"
        | "georadius"
        | "georadius_ro"
        | "georadiusbymember"
        | "georadiusbymember_ro" => {
            let is_sorted =
                case.has("ASC") || case.has("DESC") || (case.has("COUNT") && !case.has("ANY"));
            !is_sorted && ours.sorted(1) == theirs.sorted(1)
        }
        // Redis compares items only up to a NUL.
        "sort" | "sort_ro" if case.has("ALPHA") && !case.has("STORE") => {
            let start = |item: &Value| match item {
                Value::Bulk(bytes) => bytes.split(|&byte| byte == 0).next().map(Vec::from),
                _ => None,
            };
            all_pairs(ours, theirs, |a, b| {
                start(a).is_some() && start(a) == start(b)
            })
        }
        "function|list" => ours.sorted(1) == theirs.sorted(1),
        "scan" => case.is_valid_scan(1, 1, 1),
        "sscan" => case.is_valid_scan(2, 1, 1),
        "hscan" => case.is_valid_scan(2, 2, if case.has("NOVALUES") { 1 } else { 2 }),
        "zscan" => case.is_valid_scan(2, 2, 2),

        // Chance.
        "randomkey" | "srandmember" | "spop" => case.is_valid_draw(1),
        "hrandfield" | "zrandmember" => case.is_valid_draw(2),
        "members after spop" if case.back(1).is_error() => ours.sorted(1) == theirs.sorted(1),
        "members after spop" => {
            let mut members = [leaves(ours), leaves(case.back(1))].concat();
            members.sort();
            members.into_iter().eq(case.back(2).sorted(1).items())
        }

        // The clock.
        "pttl" | "deadline from now" => case.is_same_time(ours, theirs),
        "ttl" => ours.integer().abs_diff(theirs.integer()) <= case.skew as u64 / 1000 + 1,
        "hpttl" => all_pairs(ours, theirs, |a, b| case.is_same_time(a, b)),
        "httl" => all_pairs(ours, theirs, |a, b| {
            a.integer() >= 0 && a.integer().abs_diff(b.integer()) <= case.skew as u64 / 1000 + 1
        }),
        "xadd" => case.has("*") && case.is_id_from_the_clock(),
        "xpending" => case.is_same_pending(ours, theirs),
        "xinfo|stream" => case.is_same_stream_info(ours, theirs),
        "xinfo|groups" | "xinfo|consumers" => {
            all_pairs(ours, theirs, |a, b| case.is_same_stream_info(a, b))
        }

        // Internals. The tests of each type check its encodings.
        "object|encoding" | "object|refcount" | "object|idletime" => true,

        // Trimming with `~` goes by whole nodes, and Redis may keep an empty one.
        "xtrim" => case.has("~"),
        "rest of a rough trim" => true,

        // Digits past the fifteenth.
        "incrbyfloat" | "hincrbyfloat" => is_same_sum(ours, theirs, case.words.last().unwrap()),
        "increx" if case.has("BYFLOAT") => {
            let sum = theirs.items()[0].bytes();
            all_pairs(ours, theirs, |a, b| is_same_sum(a, b, sum))
        }
        "stored sum" => ours == case.back(1),

        _ => false,
    }
}

/// A step's notifications, as they are compared. Of a rough trim and the exact one after it, either
/// may find nothing to remove.
pub fn notifications(mut events: Vec<String>) -> Vec<String> {
    events.dedup_by(|next, event| next == event && event.contains(":xtrim "));
    // SORT looks up a set's members in that set's order.
    for misses in events.chunk_by_mut(|a, b| a.contains(":keymiss ") && b.contains(":keymiss ")) {
        misses.sort();
    }
    events
}

impl Case<'_> {
    fn has(&self, option: &str) -> bool {
        (self.words.iter()).any(|word| word.eq_ignore_ascii_case(option.as_bytes()))
    }

    fn back(&self, requests: usize) -> &Value {
        &self.earlier[self.earlier.len() - requests]
    }

    /// Whether all of `found` are in the whole collection, which the request before has fetched.
    /// An item is a name, or a name and a value: the widths say which.
    fn is_part(&self, found: &[&Value], whole_width: usize, width: usize) -> bool {
        let whole = leaves(self.back(1));
        let whole: BTreeMap<_, _> = (whole.chunks(whole_width))
            .map(|item| (item[0].bytes(), item[width - 1].bytes()))
            .collect();
        // ZSCAN of a large set spells scores in more digits than other commands, in Redis too.
        let score = |text: &[u8]| str::from_utf8(text).unwrap().parse::<f64>().unwrap();
        let is_same =
            |a, b| a == b || (self.words[0].eq_ignore_ascii_case(b"ZSCAN") && score(a) == score(b));
        (found.chunks(width)).all(|item| {
            (whole.get(item[0].bytes()))
                .is_some_and(|value| is_same(value, item[width - 1].bytes()))
        })
    }

    /// A scan that both finish in one call finds the same. Any other finds only what is there.
    fn is_valid_scan(&self, cursor_index: usize, whole_width: usize, width: usize) -> bool {
        let (ours, theirs) = (self.ours.items(), self.theirs.items());
        if [
            &self.words[cursor_index],
            ours[0].bytes(),
            theirs[0].bytes(),
        ] == [b"0"; 3]
        {
            // SORT unpacks a sorted set in Redis, whose scores are then spelled differently.
            let names = |found: &Value| {
                Vec::from_iter(found.sorted(width).items().iter().step_by(width).cloned())
            };
            return names(&ours[1]) == names(&theirs[1])
                && self.is_part(&leaves(&ours[1]), whole_width, width);
        }
        self.is_part(&leaves(&ours[1]), whole_width, width)
    }

    /// As many as Redis drew, all from the collection, and distinct unless the count is negative.
    fn is_valid_draw(&self, whole_width: usize) -> bool {
        let width = if self.words.len() > 3 { 2 } else { 1 };
        let drawn = leaves(self.ours);
        let may_repeat = (self.words.get(2)).is_some_and(|count| count.starts_with(b"-"));
        let distinct: BTreeSet<_> = drawn.chunks(width).collect();
        is_same_shape(self.ours, self.theirs)
            && self.is_part(&drawn, whole_width, width)
            && (may_repeat || distinct.len() * width == drawn.len())
    }

    /// An age is the difference of two times, so it can be off by twice the skew.
    fn is_same_time(&self, ours: &Value, theirs: &Value) -> bool {
        matches!((ours, theirs), (&Value::Integer(a), &Value::Integer(b))
            if a == b || (a >= 0 && b >= 0 && (a - b).abs() <= 2 * self.skew))
    }

    fn is_id_from_the_clock(&self) -> bool {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
        let time = |id: &Value| id.text().strip_suffix("-0")?.parse::<i64>().ok();
        (time(self.ours).zip(time(self.theirs)))
            .is_some_and(|(ours, theirs)| ours <= now && (ours - theirs).abs() <= self.skew)
    }

    /// Each entry ends with a time or an age, and a count.
    fn is_same_pending(&self, ours: &Value, theirs: &Value) -> bool {
        all_pairs(ours, theirs, |ours, theirs| match (ours, theirs) {
            (Value::Aggregate(_, ours), Value::Aggregate(_, theirs))
                if let ([a @ .., our_time, b], [c @ .., their_time, d]) =
                    (&ours[..], &theirs[..]) =>
            {
                (a, b) == (c, d) && self.is_same_time(our_time, their_time)
            }
            _ => false,
        })
    }

    fn is_same_stream_info(&self, ours: &Value, theirs: &Value) -> bool {
        let is_in = |list: &str, name: &Value| list.split(' ').any(|found| found == name.text());
        let [our_fields, their_fields] = [ours, theirs].map(|info| {
            let fields = info.items().chunks(2);
            Vec::from_iter(fields.filter(|field| !is_in(NEWER_FIELDS, &field[0])))
        });
        let is_same = |name: &Value, ours, theirs| match name.text() {
            _ if ours == theirs || is_in(INTERNAL_FIELDS, name) => true,
            _ if is_in(CLOCK_FIELDS, name) => self.is_same_time(ours, theirs),
            "pending" => self.is_same_pending(ours, theirs),
            "groups" | "consumers" => {
                all_pairs(ours, theirs, |a, b| self.is_same_stream_info(a, b))
            }
            _ => false,
        };
        is_same_type(ours, theirs)
            && our_fields.len() == their_fields.len()
            && (our_fields.iter().zip(their_fields))
                .all(|(a, b)| a[0] == b[0] && is_same(&a[0], &a[1], &b[1]))
    }
}

/// Digits count from the first of the sum or of the other term, whichever is larger.
fn is_same_sum(ours: &Value, theirs: &Value, term: &[u8]) -> bool {
    let number = |text: &[u8]| BigDecimal::parse_bytes(text, 10).unwrap();
    let (ours, theirs) = (number(ours.bytes()), number(theirs.bytes()));
    (ours - &theirs).abs() * 10_u64.pow(15) <= theirs.abs().max(number(term).abs())
}

fn is_same_type(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Aggregate(a, _), Value::Aggregate(b, _)) => a == b,
        (Value::Line(a, _), Value::Line(b, _)) => a == b,
        _ => std::mem::discriminant(ours) == std::mem::discriminant(theirs),
    }
}

fn is_same_shape(ours: &Value, theirs: &Value) -> bool {
    match ours {
        Value::Aggregate(..) => all_pairs(ours, theirs, is_same_shape),
        _ => is_same_type(ours, theirs),
    }
}

/// Whether two aggregates have the same type and length, and their items agree one by one.
fn all_pairs(ours: &Value, theirs: &Value, agree: impl Fn(&Value, &Value) -> bool) -> bool {
    matches!((ours, theirs), (Value::Aggregate(our_type, a), Value::Aggregate(their_type, b))
        if (our_type, a.len()) == (their_type, b.len())
            && a.iter().zip(b).all(|(a, b)| a == b || agree(a, b)))
}

fn leaves(value: &Value) -> Vec<&Value> {
    match value {
        Value::Aggregate(_, items) => items.iter().flat_map(leaves).collect(),
        _ => vec![value],
    }
}
