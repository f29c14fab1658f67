//! The rows that modules add while the server runs. They are looked for only when our own have no match.
//!
//! An I/O thread may be holding one, or a transaction its id, so none is ever freed and no id is reused.

use std::sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard};

use anyhow::ensure;
use arrayvec::ArrayVec;

use super::{Command, LONGEST_NAME, Names, TABLE, names_for_clients};
use crate::commands::description::CommandId;
use crate::commands::row::Row;

static ADDED: LazyLock<RwLock<Added>> = LazyLock::new(RwLock::default);

#[derive(Default)]
struct Added {
    /// In the order of their ids.
    commands: Vec<&'static Command>,
    /// By their own names, and by those that `rename-command` leaves clients.
    names: [Names; 2],
}

fn added() -> RwLockReadGuard<'static, Added> {
    ADDED.read().unwrap_or_else(PoisonError::into_inner)
}

impl Command {
    /// Its place among those that were added.
    pub fn added_number(&self) -> usize {
        number_of(self.id)
    }
}

fn number_of(id: CommandId) -> usize {
    usize::from(id.0) - TABLE.commands.len()
}

pub fn all() -> Vec<&'static Command> {
    added().commands.clone()
}

pub fn offered() -> Vec<&'static Command> {
    let mut ids = Vec::from_iter(added().names[1].values().copied());
    ids.sort_by_key(|id| id.0);
    ids.into_iter()
        .map(get)
        .flat_map(|it| [vec![it], it.subcommands()].concat())
        .collect()
}

#[inline(never)]
pub fn get(id: CommandId) -> &'static Command {
    added().commands[number_of(id)]
}

#[inline(never)]
pub fn find(name: &[u8], is_for_client: bool) -> Option<&'static Command> {
    let (mut lower, added) = (ArrayVec::<u8, LONGEST_NAME>::try_from(name).ok()?, added());
    lower.make_ascii_lowercase();
    Some(added.commands[number_of(*added.names[usize::from(is_for_client)].get(&*lower)?)])
}

/// Whether a new command could not have this name, which is in lower case.
pub fn is_taken(name: &str) -> bool {
    let (name, added) = (name.as_bytes(), added());
    let mut all = [&TABLE.by_name, names_for_clients()]
        .into_iter()
        .chain(&added.names);
    name.len() > LONGEST_NAME || all.any(|names| names.contains_key(name))
}

/// Adds all of the rows or none, and returns their commands. A subcommand's container must be among them.
pub fn add(rows: Vec<Row>, renames: &[[String; 2]]) -> anyhow::Result<Vec<&'static Command>> {
    let mut added = ADDED.write().unwrap_or_else(PoisonError::into_inner);
    let first = TABLE.commands.len() + added.commands.len();
    ensure!(
        first + rows.len() <= u16::MAX.into(),
        "more than {} commands have been added since the start",
        u16::MAX
    );
    let mut commands = Vec::from_iter(
        (first as u16..)
            .zip(rows)
            .map(|(id, row)| Command::new(CommandId(id), row)),
    );
    for (id, name) in Vec::from_iter(commands.iter().map(|it| (it.id, it.name))) {
        if let Some((container, own_name)) = name.split_once('|') {
            let containers = commands.iter_mut().filter(|it| it.name == container);
            containers.for_each(|it| _ = it.subcommands.insert(own_name.as_bytes(), id));
            continue;
        }
        let renamed = renames
            .iter()
            .find(|[old, _]| old.eq_ignore_ascii_case(name));
        let for_clients = renamed.map_or(name, |[_, new]| new.to_ascii_lowercase().leak());
        added.names[0].insert(name.as_bytes(), id);
        added.names[1].extend((!for_clients.is_empty()).then_some((for_clients.as_bytes(), id)));
    }
    let commands = Vec::from_iter(&*commands.leak());
    added.commands.extend(&commands);
    Ok(commands)
}

/// Takes their names away.
pub fn withdraw(is_gone: impl Fn(&Command) -> bool) {
    let Added { commands, names } = &mut *ADDED.write().unwrap_or_else(PoisonError::into_inner);
    for names in names {
        names.retain(|_, &mut id| !is_gone(commands[number_of(id)]));
    }
}
