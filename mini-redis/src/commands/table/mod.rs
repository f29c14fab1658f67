//! The command table: every family's rows, by name and by id.

mod added;

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::{LazyLock, OnceLock};

use ahash::AHashMap;
use anyhow::{Context as _, bail, ensure};
use arrayvec::ArrayVec;

use super::description::{Categories, CommandId, Description, Flags};
use super::keys::{Begin, Keys, Search};
use super::row::{self, ANY_TIME, Handler, Row};
use super::{Context, Error, Origin, Outcome, Session, Wait, syntax};
use crate::hooks;
use crate::resp::Args;
use crate::store::Access;

pub use added::{add, is_taken, withdraw};

const LONGEST_NAME: usize = 256;

type Names = AHashMap<&'static [u8], CommandId>;

pub struct Command {
    pub id: CommandId,
    pub description: Description,
    handler: Handler,
    /// Whether `args[1]` is a key, for the look-ahead.
    pub starts_with_key: bool,
    /// Whether it has [`Keys::Patterns`].
    has_patterns: bool,
    is_subcommand: bool,
    subcommands: Names,
}

struct Table {
    commands: Vec<Command>,
    by_name: Names,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table {
        commands: Vec::new(),
        by_name: AHashMap::new(),
    };
    let mut rows: Vec<Row> = super::data::rows().chain(hooks::commands()).collect();
    // A container that has a row of its own comes before its subcommands.
    rows.sort_by_key(|row| row.description.name);
    rows.into_iter().for_each(|row| table.add(row));
    table
});

/// The names that clients use, if `rename-command` has changed any. The AOF and replicas get each
/// command's own name, so that they work whatever is renamed there or later.
static RENAMED: OnceLock<Names> = OnceLock::new();

/// Call it once, at the start. A command that we lack needs no hiding if `is_foreign` knows it.
pub fn rename(renames: &[[String; 2]], is_foreign: fn(&[u8]) -> bool) -> anyhow::Result<()> {
    if renames.is_empty() {
        return Ok(());
    }
    let mut names = TABLE.by_name.clone();
    for [old, new] in renames {
        let id = match names.remove(old.to_ascii_lowercase().as_bytes()) {
            Some(id) => id,
            None if find_in(&TABLE.by_name, old.as_bytes()).is_some() => {
                bail!("{old:?} has been renamed already")
            }
            None if !old.contains('|') && is_foreign(old.to_ascii_lowercase().as_bytes()) => {
                continue;
            }
            None => bail!("there is no command {old:?}"),
        };
        ensure!(
            new.len() <= LONGEST_NAME,
            "the new name of {old:?} is longer than {LONGEST_NAME} bytes"
        );
        let is_taken = !new.is_empty()
            && names
                .insert(new.to_ascii_lowercase().leak().as_bytes(), id)
                .is_some();
        ensure!(!is_taken, "the new name of {old:?} is another command's");
    }
    RENAMED.set(names).ok().context("it is done already")
}

#[inline]
pub fn has_renames() -> bool {
    RENAMED.get().is_some()
}

#[inline]
fn names_for_clients() -> &'static Names {
    RENAMED.get().unwrap_or_else(|| &TABLE.by_name)
}

/// The commands and subcommands that clients have a name for, in the order of their ids.
pub fn offered() -> impl Iterator<Item = &'static Command> {
    let named = BTreeSet::from_iter(names_for_clients().values().map(|&id| get(id).name));
    let own = (all().iter()).filter(move |command| named.contains(command.first_word()));
    own.chain(added::offered())
}

/// [`all`], and then those that modules have added, even if they have withdrawn them since.
pub fn all_ever() -> impl Iterator<Item = &'static Command> {
    all().iter().chain(added::all())
}

/// Every command and subcommand of our own, in the order of their ids.
pub fn all() -> &'static [Command] {
    &TABLE.commands
}

pub fn get(id: CommandId) -> &'static Command {
    TABLE
        .commands
        .get(usize::from(id.0))
        .unwrap_or_else(|| added::get(id))
}

/// The command that clients know by this name, in any letter case.
#[inline]
fn find(name: &[u8]) -> Option<&'static Command> {
    find_in(names_for_clients(), name).or_else(|| added::find(name, true))
}

/// Finds a command by its own name, and takes `client|id` too.
pub fn find_by_full_name(name: &[u8]) -> Option<&'static Command> {
    let mut parts = name.splitn(2, |&byte| byte == b'|');
    let command = find(parts.next()?)?;
    (parts.next()).map_or(Some(command), |sub| find_in(&command.subcommands, sub))
}

/// The command or subcommand that a client's request asks for.
pub fn lookup(args: &[&[u8]]) -> Option<&'static Command> {
    find(args.first()?)?.narrow(args)
}

/// Like [`lookup`], for a request that has been called, here or elsewhere. We pass on a command's
/// own name, and Redis the one that its client used.
pub fn lookup_called(args: &[&[u8]]) -> Option<&'static Command> {
    let name = args.first()?;
    let command = find_in(&TABLE.by_name, name)
        .or_else(|| added::find(name, false))
        .or_else(|| find(name));
    command?.narrow(args)
}

/// Refuses a request for which [`lookup`] found no command, or that has the wrong number of words.
#[inline]
pub fn check(command: Option<&'static Command>, args: Args<'_>) -> Outcome<&'static Command> {
    match command {
        Some(command) if command.accepts(args.len()) => Ok(command),
        Some(command) => Err(Error::wrong_arity(command.name)),
        None => Err(unknown_command(args)),
    }
}

#[cold]
fn unknown_command(args: Args<'_>) -> Error {
    const MOST_QUOTED: usize = 128;
    if let Some(container) = find(args[0]) {
        let advice = format!("'. Try {} HELP.", container.name.to_uppercase());
        return Error::quoting("ERR unknown subcommand '", args[1], &advice);
    }
    let mut quoted = Vec::new();
    for word in args.from(1) {
        let Some(room @ 1..) = MOST_QUOTED.checked_sub(quoted.len()) else {
            break;
        };
        quoted.extend([b"'", &word[..word.len().min(room)], b"' "].concat());
    }
    let after = if quoted.is_empty() {
        "'"
    } else {
        "', with args beginning with: "
    };
    let start = Error::quoting("ERR unknown command '", args[0], after);
    [start.text(), &quoted].concat().into()
}

#[inline]
fn find_in(names: &Names, name: &[u8]) -> Option<&'static Command> {
    let mut lower = ArrayVec::<u8, LONGEST_NAME>::try_from(name).ok()?;
    lower.make_ascii_lowercase();
    names.get(&*lower).copied().map(get)
}

impl Command {
    fn new(id: CommandId, row: Row) -> Self {
        use Keys::{AllButLast, At, Described, Pairs, Rest, Two};
        let first_keys = row.description.real_keys().next().map(|spec| spec.keys);
        Self {
            id,
            starts_with_key: matches!(
                first_keys,
                Some(
                    At(1)
                        | Two(1)
                        | Rest(1)
                        | Pairs(1)
                        | AllButLast(1)
                        | Described(Search {
                            begin: Begin::Index(1),
                            ..
                        })
                )
            ),
            has_patterns: row
                .description
                .keys
                .iter()
                .any(|spec| spec.keys == Keys::Patterns),
            is_subcommand: row.description.name.contains('|'),
            description: row.description,
            handler: row.handler,
            subcommands: AHashMap::new(),
        }
    }

    /// Runs its function and nothing else. `first_hash` is the hash of `args[1]`, if that is known.
    /// A command on data sees the keyspace with `access`, and may leave in `wait` what it wants to wait for.
    #[inline(always)]
    pub fn run(
        &self,
        session: &mut Session<'_>,
        access: Access,
        first_hash: Option<u64>,
        wait: &mut Option<Box<Wait>>,
    ) -> Outcome {
        match self.handler {
            Handler::Data(handler) => {
                let mut context = Context {
                    may_read_any_key: self.has_patterns && hooks::may_read_any_key(session, self),
                    args: session.args,
                    db: &mut session.server.keyspace.view(access),
                    reply: session.reply,
                    journal: &mut session.server.journal,
                    config: &session.server.config,
                    may_block: session.origin == Origin::Client,
                    wait,
                    first_hash,
                };
                handler(&mut context)
            }
            Handler::Server(handler) => as_one_unit(session, handler),
            Handler::Added(handler) => as_one_unit(session, |session| handler(session, self)),
        }
    }

    /// Its own name, or its container's.
    pub fn first_word(&self) -> &'static str {
        self.name
            .split_once('|')
            .map_or(self.name, |(first, _)| first)
    }

    /// The subcommand that a request asks for, if it has subcommands.
    #[inline]
    fn narrow(&'static self, args: &[&[u8]]) -> Option<&'static Self> {
        match args.get(1) {
            Some(sub) if !self.subcommands.is_empty() => find_in(&self.subcommands, sub),
            _ => Some(self),
        }
    }

    /// Whether every request that starts with its name is for it.
    #[inline]
    pub fn is_found_by_name_alone(&self) -> bool {
        self.subcommands.is_empty() && !self.is_subcommand
    }

    pub fn is_subcommand(&self) -> bool {
        self.is_subcommand
    }

    /// Whether it sees only the keyspace.
    pub fn is_data(&self) -> bool {
        matches!(self.handler, Handler::Data(_))
    }

    /// In alphabetical order.
    pub fn subcommands(&self) -> Vec<&'static Command> {
        let mut found: Vec<_> = self.subcommands.values().copied().map(get).collect();
        found.sort_by_key(|command| command.name);
        found
    }
}

/// A command on the server may run others, as EXEC does, whose writes then make one unit.
#[inline]
fn as_one_unit(
    session: &mut Session<'_>,
    run: impl FnOnce(&mut Session<'_>) -> Outcome,
) -> Outcome {
    session.server.journal.enter();
    let outcome = run(session);
    session.server.journal.leave();
    outcome
}

impl Deref for Command {
    type Target = Description;

    #[inline]
    fn deref(&self) -> &Description {
        &self.description
    }
}

impl Table {
    fn add(&mut self, row: Row) {
        let name = row.description.name;
        let Some((container, sub)) = name.split_once('|') else {
            let id = self.push(row);
            assert!(self.by_name.insert(name.as_bytes(), id).is_none(), "{name}");
            return;
        };
        let container = self.container(container, &row.description);
        let id = self.push(row);
        let subcommands = &mut self.commands[container].subcommands;
        assert!(subcommands.insert(sub.as_bytes(), id).is_none(), "{name}");
    }

    /// Finds or makes the command that holds subcommands, with its HELP.
    fn container(&mut self, name: &'static str, first: &Description) -> usize {
        let in_group = |row| row::family(first.group, Categories::empty(), [row]).remove(0);
        if !self.by_name.contains_key(name.as_bytes()) {
            let row = row::server(name, -2, Flags::empty(), |_| Err(Error::SYNTAX));
            self.add(in_group(row.doc("Holds subcommands.")));
        }
        let index = usize::from(self.by_name[name.as_bytes()].0);
        if self.commands[index].subcommands.is_empty() {
            let row = row::server(format!("{name}|help").leak(), 2, ANY_TIME, help);
            let shared = Categories::KEYSPACE
                | Categories::CONNECTION
                | Categories::STREAM
                | Categories::SCRIPTING;
            let row = row.category(first.categories & shared);
            let id = self.push(in_group(row.doc("Lists the subcommands.")));
            self.commands[index].subcommands.insert(b"help", id);
        }
        index
    }

    fn push(&mut self, row: Row) -> CommandId {
        let id = CommandId(self.commands.len() as u16);
        self.commands.push(Command::new(id, row));
        id
    }
}

fn help(session: &mut Session<'_>) -> Outcome {
    let container = find_in(&TABLE.by_name, session.args[0]).ok_or(Error::SYNTAX)?;
    if container.name == "cluster" && !session.server.config.cluster_enabled {
        return Err(Error::NO_CLUSTER);
    }
    let (name, subcommands) = (container.name.to_uppercase(), container.subcommands());
    session.reply.array(1 + 2 * subcommands.len());
    (session.reply).simple(format!(
        "{name} <subcommand> [<arg> [value] [opt] ...]. Subcommands are:"
    ));
    for subcommand in subcommands {
        let own_name = subcommand.name[name.len() + 1..].to_uppercase();
        let usage = format!("{own_name} {}", syntax::without_types(subcommand.syntax));
        session.reply.simple(usage.trim_end());
        session.reply.simple(format!("    {}", subcommand.summary));
    }
    Ok(())
}
