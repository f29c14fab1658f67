//! Which commands a selector allows: the rules that start with `+` and `-`.

use super::error::SYNTAX;
use crate::commands::description::{Categories, CommandId, Description};

/// Every command's description, in the order of their ids.
pub type Catalogue = [&'static Description];

const UNKNOWN: &str = "Unknown command or category name in ACL";

// Rules that were written for Redis may name what we lack. They are kept, and match nothing until
// a module adds it.
const REDIS_COMMANDS: &str = include_str!("redis_commands.txt");
const MODULE_PREFIXES: [&str; 8] = [
    "bf.", "cf.", "cms.", "ft.", "json.", "tdigest.", "topk.", "ts.",
];
const OTHER_CATEGORIES: [&str; 9] = [
    "array",
    "bloom",
    "cms",
    "cuckoo",
    "json",
    "search",
    "tdigest",
    "timeseries",
    "topk",
];

#[derive(Clone, Default)]
pub struct CommandRules {
    /// Whether the rules start from `+@all` or from `-@all`.
    starts_with_all: bool,
    /// The rules after that, in lower case.
    written: Vec<String>,
    /// What they come to, by command id. Empty while there are none.
    verdicts: Vec<Verdict>,
}

#[derive(Clone)]
enum Verdict {
    Allowed,
    /// Unless the first argument is one of these, as after `+select|0`.
    Denied(Vec<String>),
}

impl CommandRules {
    pub fn all(is_allowed: bool) -> Self {
        Self {
            starts_with_all: is_allowed,
            ..Self::default()
        }
    }

    pub fn allow_everything(&self) -> bool {
        self.starts_with_all && self.written.iter().all(|rule| rule.starts_with('+'))
    }

    pub fn allow(&self, command: CommandId, first_argument: Option<&[u8]>) -> bool {
        match self.verdicts.get(usize::from(command.0)) {
            None => self.starts_with_all,
            Some(Verdict::Allowed) => true,
            Some(Verdict::Denied(exceptions)) => first_argument.is_some_and(|given| {
                exceptions
                    .iter()
                    .any(|word| given.eq_ignore_ascii_case(word.as_bytes()))
            }),
        }
    }

    /// Works the verdicts out again, for a catalogue that has grown.
    pub fn extend_to(&mut self, catalogue: &Catalogue) {
        let written = std::mem::take(&mut self.written);
        self.verdicts.clear();
        for rule in &written {
            // It was valid when it was given, and no name ever leaves the catalogue.
            let _ = self.apply(rule.as_bytes(), catalogue);
        }
        self.written = written;
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        let first = if self.starts_with_all {
            "+@all"
        } else {
            "-@all"
        };
        [first]
            .into_iter()
            .chain(self.written.iter().map(String::as_str))
    }

    /// `rule` starts with `+` or `-`.
    pub fn apply(&mut self, rule: &[u8], catalogue: &Catalogue) -> Result<(), &'static str> {
        let rule = str::from_utf8(rule).or(Err(UNKNOWN))?.to_ascii_lowercase();
        let (is_allowed, name) = (rule.starts_with('+'), &rule[1..]);
        if name == "@all" {
            *self = Self::all(is_allowed);
            return Ok(());
        }
        self.verdicts
            .resize(catalogue.len(), Verdict::plain(self.starts_with_all));
        let verdicts = catalogue.iter().zip(&mut self.verdicts);
        if let Some(category) = name.strip_prefix('@') {
            let category = find_category(category).ok_or(UNKNOWN)?;
            let members = verdicts.filter(|(command, _)| command.categories.intersects(category));
            members.for_each(|(_, verdict)| *verdict = Verdict::plain(is_allowed));
        } else if is_command(name, catalogue) {
            let members = verdicts.filter(|(command, _)| is_within(command.name, name));
            members.for_each(|(_, verdict)| *verdict = Verdict::plain(is_allowed));
        } else if is_allowed {
            let (parent, argument) = split_first_argument(name, catalogue)?;
            for (_, verdict) in verdicts.filter(|(command, _)| command.name == parent) {
                if let Verdict::Denied(exceptions) = verdict
                    && !exceptions.iter().any(|word| word == argument)
                {
                    exceptions.push(argument.into());
                }
            }
        } else {
            return Err(UNKNOWN);
        }
        self.written.retain(|older| !is_within(&older[1..], name));
        self.written.push(rule);
        Ok(())
    }
}

impl Verdict {
    fn plain(is_allowed: bool) -> Self {
        if is_allowed {
            Self::Allowed
        } else {
            Self::Denied(Vec::new())
        }
    }
}

/// In any letter case. A category of Redis's that we lack is empty.
pub fn find_category(name: &str) -> Option<Categories> {
    let is_other = OTHER_CATEGORIES
        .iter()
        .any(|other| name.eq_ignore_ascii_case(other));
    Categories::named(name).or(is_other.then(Categories::empty))
}

/// Whether `name` is `parent`, or one of its subcommands.
fn is_within(name: &str, parent: &str) -> bool {
    (name.strip_prefix(parent)).is_some_and(|rest| rest.is_empty() || rest.starts_with('|'))
}

fn known_names(catalogue: &Catalogue) -> impl Iterator<Item = &'static str> {
    let ours = catalogue.iter().map(|command| command.name);
    ours.chain(REDIS_COMMANDS.split_ascii_whitespace())
}

/// Whether Redis has a command with this name, in lower case.
pub fn is_redis_command(name: &[u8]) -> bool {
    str::from_utf8(name).is_ok_and(|name| is_command(name, &[]))
}

fn is_command(name: &str, catalogue: &Catalogue) -> bool {
    known_names(catalogue).any(|known| known == name)
        || MODULE_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
}

fn split_first_argument<'a>(
    name: &'a str,
    catalogue: &Catalogue,
) -> Result<(&'a str, &'a str), &'static str> {
    let (parent, argument) = name.rsplit_once('|').ok_or(UNKNOWN)?;
    let is_subcommand = |known: &str| known != parent && is_within(known, parent);
    if !is_command(parent, catalogue) {
        Err(UNKNOWN)
    } else if parent.contains('|') {
        Err("Allowing first-arg of a subcommand is not supported")
    } else if argument.is_empty() {
        Err(SYNTAX)
    } else if known_names(catalogue).any(is_subcommand) {
        Err(UNKNOWN)
    } else {
        Ok((parent, argument))
    }
}
