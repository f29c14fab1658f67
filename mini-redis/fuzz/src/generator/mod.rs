//! Commands from a fuzzer's bytes: a line of a grammar, a seed for its words, and perhaps an edit.

#[expect(dead_code, reason = "only the server's tests use the rest")]
#[path = "../../../tests/support/workload/grammar.rs"]
mod data_grammar;
mod grammar;
#[path = "../../../tests/support/workload/libraries.rs"]
mod libraries;
#[expect(dead_code, reason = "only the server's tests use the rest")]
#[path = "../../../tests/support/workload/template.rs"]
mod template;
#[path = "../../../tests/support/workload/words.rs"]
mod words;

use arbitrary::{Result, Unstructured};
use fastrand::Rng;
use mini_redis::commands::table;
use mini_redis::resp::number::parse_integer;

use template::Template;
use words::Words;

pub type Command = Vec<Vec<u8>>;

const LONGEST_RAW_WORD: usize = 24;

thread_local! {
    static FAMILIES: Vec<(&'static str, Vec<Template>)> = (data_grammar::FAMILIES.iter())
        .chain(grammar::FAMILIES)
        .map(|&(name, lines)| (name, Template::parse_all(lines)))
        .collect();
}

pub struct Generator(Words);

impl Generator {
    pub fn new() -> Self {
        Self(Words::new(Rng::with_seed(0)))
    }

    /// Any command, called directly or by a script. `None` if it is one that must not be sent.
    pub fn command(&mut self, input: &mut Unstructured<'_>) -> Result<Option<Command>> {
        let family = FAMILIES.with(|all| input.choose(all).map(|family| family.0))?;
        let mut command = self.of_family(family, input.arbitrary::<u16>()?.into());
        let (edit, place) = input.arbitrary::<(u8, u8)>()?;
        // The name stays.
        let place = 1 + usize::from(place) % command.len();
        let replaced = place..command.len().min(place + 1);
        match edit % 16 {
            1 => command.truncate(place),
            2 => drop(command.drain(replaced)),
            3 => command.extend_from_within(place..),
            4 => command.insert(place, raw_word(input)?),
            5 | 6 => drop(command.splice(replaced, [raw_word(input)?])),
            7 | 8 => drop(command.splice(replaced, [number(input)?])),
            _ => {}
        }
        let is_allowed = is_contained(&command) && is_affordable(&command);
        if let Some(script) = grammar::CALLERS.get(usize::from(edit / 16) ^ 15) {
            command.splice(..0, ["EVAL", script, "0"].map(Vec::from));
        }
        Ok(is_allowed.then_some(command))
    }

    pub fn of_family(&mut self, name: &str, seed: u64) -> Command {
        self.0.random.seed(seed);
        FAMILIES.with(|all| {
            let (_, templates) = all.iter().find(|family| family.0 == name).unwrap();
            let template = self.0.random.choice(templates).unwrap();
            template.expand(&mut self.0)
        })
    }
}

/// A script that hands the fuzzer's words to one of Lua's libraries.
pub fn library_call(input: &mut Unstructured<'_>) -> Result<Command> {
    let script = input.choose(grammar::LIBRARY_CALLS)?;
    let mut command = Command::from(["EVAL", script, "0"].map(Vec::from));
    command.extend([raw_word(input)?, raw_word(input)?, number(input)?]);
    Ok(command)
}

fn raw_word(input: &mut Unstructured<'_>) -> Result<Vec<u8>> {
    let len = input.int_in_range(0..=LONGEST_RAW_WORD)?;
    Ok(input.bytes(len.min(input.len()))?.into())
}

/// Near a power of two.
fn number(input: &mut Unstructured<'_>) -> Result<Vec<u8>> {
    let (power, offset) = input.arbitrary::<(u8, i8)>()?;
    let sign = if power < 128 { 1 } else { -1 };
    let number = sign * (1i128 << (power % 128 % 65)) + i128::from(offset / 16);
    Ok(number.to_string().into())
}

/// Whether it surely cannot fork, connect, listen, stop, sleep or write a file, nor lock out the
/// client that reads the data at the end. An edit can turn one subcommand into another.
fn is_contained(command: &Command) -> bool {
    let words = Vec::from_iter(command.iter().map(Vec::as_slice));
    let Some(found) = table::lookup(&words) else {
        return true;
    };
    let is_settable = |name: &&[u8]| {
        let mut known = grammar::SETTINGS.split_whitespace();
        known.any(|word| word.as_bytes() == *name)
    };
    match found.name {
        "config|set" => words[2..].iter().step_by(2).all(is_settable),
        "acl|setuser" => words.get(2).is_none_or(|user| user != b"default"),
        name => {
            let is_same = |template: &Template| template.name == name;
            found.is_data() || FAMILIES.with(|all| all.iter().flat_map(|it| &it.1).any(is_same))
        }
    }
}

/// Millions of random draws are within the server's limits, and take a fuzzer a minute.
pub fn is_affordable(command: &Command) -> bool {
    let is_huge = |word: &Vec<u8>| matches!(parse_integer(word), Some(-10_000_000..-1_000));
    !(command[0].windows(4).any(|part| part == b"RAND") && command.iter().any(is_huge))
}
