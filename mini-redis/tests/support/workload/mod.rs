//! Seeded random commands, valid and invalid, over a few colliding keys of every type.
//!
//! No command waits for long, and no key expires while a test runs.

mod grammar;
mod libraries;
mod template;
mod words;

use fastrand::Rng;

use super::{Client, encode};
pub use grammar::FAMILIES;
use template::Template;
use words::Words;

/// A command's words.
pub type Command = Vec<Vec<u8>>;

/// One command, or a whole transaction.
pub type Step = Vec<Command>;

pub struct Workload {
    /// For each family, its templates, each as often as its weight says.
    families: Vec<Vec<Template>>,
    common: Vec<Template>,
    /// The family that gets most of the commands for now, so that its values grow.
    focus: usize,
    random: Rng,
    words: Words,
    avoided: Vec<&'static str>,
    /// How many steps are sent at a time.
    pipeline: usize,
}

impl Workload {
    pub fn new(seed: u64) -> Self {
        let names: Vec<_> = FAMILIES.iter().map(|family| family.0).collect();
        Self::of_families(seed, &names)
    }

    pub fn of_families(seed: u64, names: &[&str]) -> Self {
        let parse_family = |name: &&str| {
            let family = FAMILIES.iter().find(|family| family.0 == *name);
            Template::parse_all(family.unwrap_or_else(|| panic!("no family {name}")).1)
        };
        let mut random = Rng::with_seed(seed);
        Self {
            families: names.iter().map(parse_family).collect(),
            common: Template::parse_all(grammar::COMMON),
            focus: 0,
            avoided: Vec::new(),
            pipeline: 100,
            words: Words::new(random.fork()),
            random,
        }
    }

    /// Makes [`Self::run`] leave out the commands that have one of these words.
    pub fn avoiding(mut self, avoided: &[&'static str]) -> Self {
        self.avoided.extend(avoided);
        self
    }

    /// Leaves out the writes that `program` could not replay.
    pub fn replayable_by(self, program: &str) -> Self {
        const NOT_IN_VALKEY: &[&str] = &[
            "DIFF",
            "DIFF1",
            "ANDOR",
            "ONE",
            "AGGREGATE",
            "DELREF",
            "ACKED",
            "XDELEX",
            "XACKDEL",
            "0x10",
            "-0x1.8p1",
        ];
        self.avoiding(if program == "valkey-server" {
            NOT_IN_VALKEY
        } else {
            &[]
        })
    }

    /// Valkey 9.1 can stall in a long pipeline of these commands.
    pub fn unpipelined(self) -> Self {
        Self {
            pipeline: 1,
            ..self
        }
    }

    /// Server flags that set the packing thresholds: tiny, small or the defaults, by the seed.
    pub fn flags(seed: u64) -> Vec<&'static str> {
        let thresholds = [
            "--hash-max-listpack-entries 4 --hash-max-listpack-value 8 --list-max-listpack-size 2
             --set-max-intset-entries 5 --set-max-listpack-entries 3 --set-max-listpack-value 8
             --zset-max-listpack-entries 3 --zset-max-listpack-value 8 --stream-node-max-entries 3
             --hll-sparse-max-bytes 100",
            "--hash-max-listpack-entries 24 --hash-max-listpack-value 400 --list-max-listpack-size 9
             --set-max-intset-entries 12 --set-max-listpack-entries 24 --set-max-listpack-value 400
             --zset-max-listpack-entries 24 --zset-max-listpack-value 400
             --stream-node-max-entries 10",
            "",
        ];
        let always = "--proto-max-bulk-len 1mb --stream-node-max-bytes 0";
        let flags = [thresholds[seed as usize % thresholds.len()], always];
        flags.into_iter().flat_map(str::split_whitespace).collect()
    }

    /// The names of all that it can generate, in the command table's spelling.
    pub fn command_names() -> Vec<String> {
        let texts = FAMILIES.iter().map(|family| family.1);
        let templates = texts.chain([grammar::COMMON]).flat_map(Template::parse_all);
        templates.map(|template| template.name).collect()
    }

    pub fn step(&mut self) -> Step {
        if self.random.u32(..500) == 0 {
            self.focus = self.random.usize(..self.families.len());
        }
        if self.random.u32(..25) == 0 {
            let templates: Vec<_> = (0..self.random.u32(..6)).map(|_| self.pick()).collect();
            return self.transaction(&templates);
        }
        let template = self.pick();
        // Outside a transaction it may have to time out, which is slow.
        if template.may_block && self.random.u32(..4) > 0 {
            return self.transaction(&[template]);
        }
        vec![self.command(&template, false)]
    }

    /// Sends that many steps, in pipelines, and drops the replies.
    pub fn run(&mut self, client: &mut Client, steps: usize) {
        for done in (0..steps).step_by(self.pipeline) {
            let count = self.pipeline.min(steps - done);
            let mut commands: Vec<Command> = (0..count).flat_map(|_| self.step()).collect();
            let is_avoided = |word: &Vec<u8>| {
                self.avoided
                    .iter()
                    .any(|it| word.eq_ignore_ascii_case(it.as_bytes()))
            };
            commands.retain(|command| !command.iter().any(is_avoided));
            client.send_raw(&commands.iter().flat_map(encode).collect::<Vec<_>>());
            commands.iter().for_each(|_| drop(client.read()));
        }
    }

    fn pick(&mut self) -> Template {
        let templates = match self.random.u32(..100) {
            ..3 => &self.common,
            3..25 => &self.families[self.random.usize(..self.families.len())],
            _ => &self.families[self.focus],
        };
        templates[self.random.usize(..templates.len())].clone()
    }

    fn transaction(&mut self, templates: &[Template]) -> Step {
        let mut step = vec![vec![b"MULTI".to_vec()]];
        step.extend(templates.iter().map(|found| self.command(found, true)));
        let discards = self.random.u32(..20) == 0;
        step.push(vec![if discards { "DISCARD" } else { "EXEC" }.into()]);
        step
    }

    fn command(&mut self, template: &Template, in_transaction: bool) -> Command {
        self.words.in_transaction = in_transaction;
        let mut command = template.expand(&mut self.words);
        // No change makes up a number, which might be a short lifetime or a long timeout.
        let index = self.random.usize(1..=command.len());
        match self.random.u32(..100) {
            0 => command.truncate(index),
            1 => command.push(b"junk".to_vec()),
            2 if index < command.len() => drop(command.remove(index)),
            3 if index < command.len() => command[index] = b"junk".to_vec(),
            4..8 => (command.iter_mut()).for_each(|word| word.make_ascii_lowercase()),
            _ => {}
        }
        command
    }
}

/// A command as one would type it into redis-cli.
pub fn display(command: &Command) -> String {
    let words = command.iter().map(|word| {
        let text = word.escape_ascii().to_string();
        if text.is_empty() || text.contains([' ', '\\']) {
            format!("\"{text}\"")
        } else {
            text
        }
    });
    words.collect::<Vec<_>>().join(" ")
}
