//! A module's commands: drafts while it loads, and then rows of the command table like any other.

use std::cell::RefCell;
use std::ffi::c_int;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;

use super::super::context::{CommandCallback, Context, ERR, OK, Purpose, status};
use super::super::ffi::{self, CText, Handle, Held};
use super::super::module::Module;
use super::{Str, command_info, functions, lacking};
use crate::client;
use crate::commands::description::{Categories, Description, Flags};
use crate::commands::keys::{ACCESS, Keys, RW, Search, UPDATE};
use crate::commands::row::{self, Row};
use crate::commands::table::{self, Command};
use crate::commands::{Error, Outcome, Session};

functions! {
    CreateCommand = create,
    CreateSubcommand = create_subcommand,
    GetCommand = find,
    SetCommandInfo = command_info::set,
    SetCommandACLCategories = set_categories,
    AddACLCategory = add_category,
    IsKeysPositionRequest = is_asked_for_keys,
    KeyAtPos = report_key,
    KeyAtPosWithFlags = report_key,
    IsChannelsPositionRequest = is_asked_for_channels,
    UnregisterCommandFilter = remove_filter,
}

#[rustfmt::skip]
const FLAG_WORDS: &[(&str, Flags)] = &[
    ("write", Flags::WRITE), ("readonly", Flags::READONLY), ("admin", Flags::ADMIN), ("deny-oom", Flags::DENYOOM),
    ("deny-script", Flags::NOSCRIPT), ("allow-loading", Flags::LOADING), ("pubsub", Flags::PUBSUB),
    ("allow-stale", Flags::STALE), ("no-monitor", Flags::SKIP_MONITOR), ("no-slowlog", Flags::SKIP_SLOWLOG),
    ("fast", Flags::FAST), ("no-auth", Flags::NO_AUTH), ("may-replicate", Flags::MAY_REPLICATE),
    ("blocking", Flags::BLOCKING), ("allow-busy", Flags::ALLOW_BUSY),
    ("random", Flags::empty()), ("no-mandatory-keys", Flags::empty()), ("touches-arbitrary-keys", Flags::empty()),
    ("getkeys-api", Flags::empty()), ("no-cluster", Flags::empty()),
];

pub struct Draft {
    module: &'static Module,
    /// One that only holds subcommands has none.
    callback: Option<CommandCallback>,
    pub description: RefCell<Description>,
}

#[derive(Default)]
pub struct Commands {
    /// By their ids, counted from the first that was added.
    callbacks: Vec<Option<(&'static Module, CommandCallback)>>,
}

impl Commands {
    pub fn install(
        &mut self,
        drafts: &[Held<Draft>],
        renames: &[[String; 2]],
    ) -> anyhow::Result<()> {
        let row = |draft: &Held<Draft>| Row {
            description: draft.description.borrow().clone(),
            handler: row::Handler::Added(run),
        };
        let added = table::add(drafts.iter().map(row).collect(), renames)?;
        for (draft, command) in drafts.iter().zip(added) {
            self.callbacks.resize(command.added_number() + 1, None);
            self.callbacks[command.added_number()] = draft.callback.map(|it| (draft.module, it));
        }
        Ok(())
    }

    pub fn remove_all_of(&mut self, module: &Module) {
        let own = self
            .callbacks
            .iter_mut()
            .filter_map(|it| it.take_if(|(owner, _)| owner.is(module)));
        own.for_each(drop);
        table::withdraw(|command| std::ptr::eq(command.module, module.name()));
    }
}

fn run(session: &mut Session<'_>, command: &Command) -> Outcome {
    let Some(&Some((module, callback))) = session
        .server
        .modules
        .commands
        .callbacks
        .get(command.added_number())
    else {
        return Err(match command.subcommands().is_empty() {
            true => Error::quoting("ERR unknown command '", session.args[0], "'"),
            false => Error::wrong_arity(command.name),
        });
    };
    let mut context = Context::new(module, Purpose::Command);
    (context.client, context.origin) = (Some(session.id), session.origin);
    context.access.set(session.client().access());
    context
        .arguments
        .extend(session.args.iter().map(|word| Str::new(word)));
    context.reply_start = session.reply.mark();
    mem::swap(context.reply.get_mut(), session.reply);

    let (_, lacking) =
        lacking::watch(|| context.run(session.server, session.services, |it| it.call(callback)));

    mem::swap(context.reply.get_mut(), session.reply);
    if let Some(function) = lacking {
        client::stop_waiting(session.server, session.id);
        Err(format!("ERR The module {} has failed: {function}", module.name()).into())
    } else if !context.postponed.get_mut().is_empty() {
        Err(format!(
            "ERR The module {} has left the length of its reply open",
            module.name()
        )
        .into())
    } else {
        context
            .failure
            .take()
            .map_or(Ok(()), |text| Err(text.into()))
    }
}

extern "C" fn create(
    context: &Context,
    name: CText,
    callback: Option<CommandCallback>,
    flags: CText,
    first: c_int,
    last: c_int,
    step: c_int,
) -> c_int {
    status(
        add_draft(
            context.module,
            None,
            name,
            callback,
            flags,
            [first, last, step],
        )
        .is_some(),
    )
}

extern "C" fn create_subcommand(
    parent: &Draft,
    name: CText,
    callback: Option<CommandCallback>,
    flags: CText,
    first: c_int,
    last: c_int,
    step: c_int,
) -> c_int {
    let container = parent.description.borrow().name;
    let may_hold = parent.callback.is_none() && !container.contains('|');
    status(
        may_hold
            && add_draft(
                parent.module,
                Some(container),
                name,
                callback,
                flags,
                [first, last, step],
            )
            .is_some(),
    )
}

fn add_draft(
    module: &'static Module,
    container: Option<&str>,
    name: CText,
    callback: Option<CommandCallback>,
    flags: CText,
    [first, last, step]: [c_int; 3],
) -> Option<()> {
    let name = name.to_text().to_ascii_lowercase();
    if name.is_empty()
        || !name
            .bytes()
            .all(|byte| byte.is_ascii_graphic() && !b"|@=,:".contains(&byte))
    {
        return None;
    }
    let name = container.map_or(name.clone(), |container| format!("{container}|{name}"));
    let flags = flags.to_text().to_ascii_lowercase();
    let words = Vec::from_iter(flags.split_ascii_whitespace());
    let flag_of = |word: &&str| {
        let found = FLAG_WORDS.iter().find(|(known, _)| known == word);
        found.map(|&(_, flag)| flag).or_else(|| {
            log::warn!("The command {name} has the flag {word}, which mini-redis lacks");
            None
        })
    };
    let flags = words.iter().map(flag_of).collect::<Option<Flags>>()?
        | Flags::FROM_AOF
        | Flags::FROM_MASTER;
    ffi::with_server(|server, _| {
        let loaded = server.modules.loading(module)?;
        let is_taken = table::is_taken(&name)
            || loaded
                .commands
                .iter()
                .any(|it| it.description.borrow().name == name);
        if is_taken || (words.contains(&"no-cluster") && server.config.cluster_enabled) {
            return None;
        }
        let arity = if callback.is_some() { -1 } else { -2 };
        let mut row = row::server(name.clone().leak(), arity, flags, |_| Ok(()));
        if first > 0 {
            let search = Search::range(
                first as usize,
                if last < 0 {
                    last
                } else {
                    (last - first).max(0)
                },
                step.max(1) as usize,
            );
            row = row.keys(
                Keys::Described(Box::leak(search.into())),
                RW | ACCESS | UPDATE,
            );
        }
        let mut description = Description {
            group: "module",
            module: module.name(),
            ..row.description
        };
        if let Some(callback) = callback.filter(|_| words.contains(&"getkeys-api")) {
            description.find_keys = Some(Box::leak(Box::new(move |args: &[&[u8]]| {
                ask_for_keys(module, callback, args)
            })));
        }
        loaded.commands.push(
            Draft {
                module,
                callback,
                description: description.into(),
            }
            .into(),
        );
        Some(())
    })?
}

fn ask_for_keys(module: &'static Module, callback: CommandCallback, args: &[&[u8]]) -> Vec<usize> {
    let mut context = Context::new(module, Purpose::KeyPositions(RefCell::default()));
    context
        .arguments
        .extend(args.iter().map(|word| Str::new(word)));
    if !module.is_unloaded.load(Relaxed) {
        context.call(callback);
    }
    match &context.purpose {
        Purpose::KeyPositions(positions) => positions.take(),
        _ => Vec::new(),
    }
}

extern "C" fn is_asked_for_keys(context: &Context) -> c_int {
    matches!(context.purpose, Purpose::KeyPositions(_)).into()
}

/// With flags or without, the key counts as read and written.
extern "C" fn report_key(context: &Context, position: c_int) {
    if let (Purpose::KeyPositions(positions), Ok(position @ 1..)) =
        (&context.purpose, usize::try_from(position))
        && position < context.arguments.len()
    {
        positions.borrow_mut().push(position);
    }
}

/// No command can have the flag that would get it asked.
extern "C" fn is_asked_for_channels() -> c_int {
    0
}

/// None can have been registered.
extern "C" fn remove_filter() -> c_int {
    ERR
}

extern "C" fn find(context: &Context, name: CText) -> Option<Handle<Draft>> {
    ffi::with_server(|server, _| {
        let mut drafts = server.modules.loading(context.module)?.commands.iter();
        drafts
            .find(|it| {
                it.description
                    .borrow()
                    .name
                    .as_bytes()
                    .eq_ignore_ascii_case(name.bytes())
            })
            .map(Handle::lend)
    })?
}

extern "C" fn set_categories(draft: Option<&Draft>, names: CText) -> c_int {
    let categories = names
        .to_text()
        .split_ascii_whitespace()
        .map(Categories::named)
        .collect::<Option<Categories>>();
    let changed = draft
        .zip(categories)
        .map(|(draft, categories)| draft.description.borrow_mut().categories |= categories);
    status(changed.is_some())
}

extern "C" fn add_category(context: &Context, name: CText) -> c_int {
    let name = name.to_text().to_ascii_lowercase();
    let is_name = !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let is_loading = ffi::with_server(|server, _| server.modules.loading(context.module).is_some());
    if is_name && is_loading == Some(true) && Categories::add(&name) {
        return OK;
    }
    ffi::set_errno(libc::EINVAL);
    ERR
}
