//! Scripts get the same replies here as in Redis.

use fastrand::Rng;

use crate::programs::redis;
use crate::support::{Client, Server, Value};

/// Each line is a script, or `>` and a command.
const CASES: &str = include_str!("scripts.txt");

fn compare(cases: impl Iterator<Item = String>) {
    let servers = [Server::start(&[]), redis(&[])];
    let mut clients = servers.each_ref().map(Server::client);
    let mut differences = Vec::new();
    for case in cases {
        let run = |client: &mut Client| -> Value {
            match case.strip_prefix('>') {
                Some(command) => client.call(command),
                None => client.call_words(["EVAL", &case, "0"]),
            }
        };
        let [ours, theirs] = clients.each_mut().map(run);
        if ours != theirs && !case.starts_with("> HELLO") {
            differences.push(format!("{case}\n   here: {ours}\n  Redis: {theirs}"));
        }
    }
    assert!(differences.is_empty(), "\n{:.6000}", differences.join("\n"));
}

#[test]
#[ignore = "needs Redis"]
fn chosen_scripts_in_both_protocols() {
    for hello in ["> HELLO 2", "> HELLO 3"] {
        compare([hello].into_iter().chain(CASES.lines()).map(String::from));
    }
}

#[test]
#[ignore = "needs Redis"]
fn random_values_through_the_libraries() {
    let mut random = Rng::with_seed(7);
    compare((0..4000).map(|_| {
        let (value, a, b) = (value(&mut random, 3), number(&mut random), number(&mut random));
        let cut = random.usize(..40);
        let format = pick(&mut random, "b B >h H i3 >I6 <l f >d !4bi");
        match random.u32(..8) {
            0 => format!("return {value}"),
            1 => format!("return cjson.encode({value})"),
            2 => format!("return cjson.decode(cjson.encode({value}))"),
            3 => format!("return (pcall(cjson.decode, cjson.encode({value}):sub(1, {cut})))"),
            4 => format!("return cmsgpack.pack({value})"),
            5 => format!("return cmsgpack.unpack(cmsgpack.pack({value}):sub(1, {cut}))"),
            6 => {
                let name = pick(&mut random, "band bor bxor lshift rshift arshift rol ror bswap");
                format!("return bit.{name}({a}, {b})")
            }
            _ => format!("local s = struct.pack('{format}', {a}, {b}) return {{s, cjson.encode{{struct.unpack('{format}', s)}}}}"),
        }
    }));
}

fn pick(random: &mut Rng, words: &'static str) -> &'static str {
    random.choice(Vec::from_iter(words.split(' '))).unwrap()
}

fn number(random: &mut Rng) -> String {
    let whole = random.i64(..) >> random.u32(10..64);
    match random.u32(..3) {
        0 => format!("{whole}e-{}", random.u32(..20)),
        _ => whole.to_string(),
    }
}

/// A Lua expression. The order of a table's fields is not promised, so it has one at most.
fn value(random: &mut Rng, depth: u32) -> String {
    match random.u32(..if depth == 0 { 4 } else { 7 }) {
        0 => pick(random, "true false nil cjson.null").into(),
        1 | 2 => number(random),
        3 => format!(
            "'{}'",
            String::from_iter((0..random.u32(..40)).map(|_| format!("\\{}", random.u8(..))))
        ),
        4 => {
            let key = pick(random, "a ok double [3] [20] [-1] [0.5]");
            format!("{{{key} = {}}}", value(random, depth - 1))
        }
        _ => format!(
            "{{{}}}",
            Vec::from_iter((0..random.u32(..5)).map(|_| value(random, depth - 1))).join(", ")
        ),
    }
}
