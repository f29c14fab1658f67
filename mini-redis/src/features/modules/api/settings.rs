//! A module's directives. It keeps their values, and we parse and print them for CONFIG and the config file.

use std::ffi::{CString, c_char, c_int, c_uint};
use std::rc::Rc;

use super::super::context::{Context, ERR, OK, Purpose, status};
use super::super::ffi::{self, Array, CText, Handle, Opaque};
use super::super::module::Module;
use super::{Str, functions};
use crate::client;
use crate::commands::{Error, Outcome, Session};
use crate::config::{self, Directive, Lacking, ModuleSetting};
use crate::server::Server;

functions! {
    RegisterBoolConfig = register_bool,
    RegisterNumericConfig = register_number,
    RegisterStringConfig = register_text,
    RegisterEnumConfig = register_choice,
    LoadConfigs = load,
    LoadDefaultConfigs = load,
}

const IMMUTABLE: c_uint = 1;
const HIDDEN: c_uint = 1 << 4;
const PROTECTED: c_uint = 1 << 5;
const NOT_WHILE_LOADING: c_uint = 1 << 6;
const MEMORY: c_uint = 1 << 7;
const BITS: c_uint = 1 << 8;
const UNPREFIXED: c_uint = 1 << 9;

/// Where a callback that fails may leave a string that says why.
type Why<'a> = &'a mut Option<Handle<Str>>;
type Get<T> = extern "C" fn(*const c_char, Opaque) -> T;
type Set<T> = extern "C" fn(*const c_char, T, Opaque, Why<'_>) -> c_int;
type Apply = extern "C" fn(&Context, Opaque, Why<'_>) -> c_int;

enum Kind {
    Bool(Get<c_int>, Set<c_int>),
    Number(Get<i64>, Set<i64>, [i64; 2]),
    Text(Get<Option<Handle<Str>>>, Set<Handle<Str>>),
    Choice(Get<c_int>, Set<c_int>, Vec<(String, c_int)>),
}

#[derive(Clone)]
pub struct Setting {
    declared: Rc<Declared>,
    pub is_loaded: bool,
}

struct Declared {
    module: &'static Module,
    /// As operators write it, and as the module has.
    name: String,
    own_name: CString,
    kind: Kind,
    default: Vec<u8>,
    flags: c_uint,
    apply: Option<Apply>,
    data: Opaque,
}

impl Declared {
    fn get(&self) -> Vec<u8> {
        let (name, data) = (self.own_name.as_ptr(), self.data);
        match &self.kind {
            Kind::Bool(get, _) => yes_or_no(get(name, data)),
            Kind::Number(get, ..) => get(name, data).to_string().into(),
            Kind::Text(get, _) => get(name, data)
                .map(|it| it.bytes().into())
                .unwrap_or_default(),
            Kind::Choice(get, _, choices) => name_choice(choices, get(name, data), self.flags),
        }
    }

    fn set(&self, value: &[u8]) -> Result<(), String> {
        let (name, data, text) = (
            self.own_name.as_ptr(),
            self.data,
            String::from_utf8_lossy(value),
        );
        match &self.kind {
            Kind::Bool(_, set) => config::parse_yes_or_no(&text)
                .and_then(|it| attempt(|why| set(name, it.into(), data, why))),
            Kind::Number(_, set, range) => {
                let number = config::parse_number(&text, *range, self.flags & MEMORY != 0)?;
                attempt(|why| set(name, number, data, why))
            }
            Kind::Text(_, set) => {
                attempt(|why| set(name, Handle::lend(&Str::new(value)), data, why))
            }
            Kind::Choice(_, set, choices) => {
                let find = |word: &str| {
                    choices
                        .iter()
                        .find(|(name, _)| name.eq_ignore_ascii_case(word))
                };
                let words = text.splitn(
                    if self.flags & BITS == 0 {
                        1
                    } else {
                        usize::MAX
                    },
                    ' ',
                );
                let number = words
                    .map(find)
                    .try_fold(0, |all, found| Some(all | found?.1));
                let names = || Vec::from_iter(choices.iter().map(|(name, _)| &**name)).join(", ");
                let number = number.ok_or_else(|| {
                    format!("argument(s) must be one of the following: {}", names())
                })?;
                attempt(|why| set(name, number, data, why))
            }
        }
    }
}

fn yes_or_no(value: c_int) -> Vec<u8> {
    if value == 0 { "no" } else { "yes" }.into()
}

fn name_choice(choices: &[(String, c_int)], value: c_int, flags: c_uint) -> Vec<u8> {
    let exact = choices.iter().find(|&&(_, number)| number == value);
    let parts = choices
        .iter()
        .filter(|&&(_, bits)| flags & BITS != 0 && bits != 0 && value & bits == bits);
    exact
        .map_or_else(
            || Vec::from_iter(parts.map(|(name, _)| &**name)).join(" "),
            |(name, _)| name.clone(),
        )
        .into()
}

fn attempt(callback: impl FnOnce(Why<'_>) -> c_int) -> Result<(), String> {
    let mut why = None;
    let outcome = callback(&mut why);
    let why = why.map(|why| String::from_utf8_lossy(why.reclaim().bytes()).into());
    if outcome == OK {
        Ok(())
    } else {
        Err(why.unwrap_or("the module refuses it".into()))
    }
}

fn register(
    context: &Context,
    name: CText,
    default: Vec<u8>,
    flags: c_uint,
    kind: Kind,
    apply: Option<Apply>,
    data: Opaque,
) -> c_int {
    // An older name may follow a bar.
    let (module, own_name) = (context.module, name.to_text());
    let first = own_name.split('|').next().unwrap_or_default();
    let is_name = !first.is_empty()
        && first
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let name = if flags & UNPREFIXED == 0 {
        format!("{}.{first}", module.name())
    } else {
        first.into()
    };
    let own_name = CString::new(first).unwrap_or_default();
    let registered = ffi::with_server(|server, _| {
        let word = name.as_bytes();
        let is_taken = has_setting(server, word)
            || Directive::find(word).is_some()
            || Lacking::find(word).is_some();
        let loaded = server
            .modules
            .loading(module)
            .filter(|_| is_name && !is_taken)?;
        let declared = Rc::new(Declared {
            module,
            name,
            own_name,
            kind,
            default,
            flags,
            apply,
            data,
        });
        loaded.settings.push(Setting {
            declared,
            is_loaded: false,
        });
        Some(())
    });
    status(registered.flatten().is_some())
}

extern "C" fn register_bool(
    context: &Context,
    name: CText,
    default: c_int,
    flags: c_uint,
    get: Get<c_int>,
    set: Set<c_int>,
    apply: Option<Apply>,
    data: Opaque,
) -> c_int {
    register(
        context,
        name,
        yes_or_no(default),
        flags,
        Kind::Bool(get, set),
        apply,
        data,
    )
}

extern "C" fn register_number(
    context: &Context,
    name: CText,
    default: i64,
    flags: c_uint,
    least: i64,
    greatest: i64,
    get: Get<i64>,
    set: Set<i64>,
    apply: Option<Apply>,
    data: Opaque,
) -> c_int {
    register(
        context,
        name,
        default.to_string().into(),
        flags,
        Kind::Number(get, set, [least, greatest]),
        apply,
        data,
    )
}

extern "C" fn register_text(
    context: &Context,
    name: CText,
    default: CText,
    flags: c_uint,
    get: Get<Option<Handle<Str>>>,
    set: Set<Handle<Str>>,
    apply: Option<Apply>,
    data: Opaque,
) -> c_int {
    register(
        context,
        name,
        default.bytes().into(),
        flags,
        Kind::Text(get, set),
        apply,
        data,
    )
}

extern "C" fn register_choice(
    context: &Context,
    name: CText,
    default: c_int,
    flags: c_uint,
    names: Array<CText>,
    numbers: Array<c_int>,
    count: c_int,
    get: Get<c_int>,
    set: Set<c_int>,
    apply: Option<Apply>,
    data: Opaque,
) -> c_int {
    let count = count.max(0) as usize;
    let choices = Vec::from_iter(
        names
            .first(count)
            .iter()
            .map(|it| it.to_text())
            .zip(numbers.first(count).iter().copied()),
    );
    register(
        context,
        name,
        name_choice(&choices, default, flags),
        flags,
        Kind::Choice(get, set, choices),
        apply,
        data,
    )
}

/// Gives each of the module's directives its configured value, or else its default.
extern "C" fn load(context: &Context) -> c_int {
    let values = ffi::with_server(|server, _| {
        let given = &server.config.source.module_settings;
        let settings = server.modules.loading(context.module)?.settings.iter_mut();
        Some(Vec::from_iter(settings.map(|setting| {
            setting.is_loaded = true;
            let given = given.get(&setting.declared.name.to_ascii_lowercase());
            (setting.declared.clone(), given.map(|it| it.value.clone()))
        })))
    });
    let Some(values) = values.flatten() else {
        return ERR;
    };
    for (declared, given) in values {
        if let Err(why) = declared.set(given.as_ref().map_or(&declared.default, String::as_bytes)) {
            log::warn!("{}: {why}", declared.name);
            return ERR;
        }
    }
    OK
}

fn all(server: &Server) -> impl Iterator<Item = &Rc<Declared>> {
    server
        .modules
        .loaded
        .iter()
        .flat_map(|it| &it.settings)
        .map(|it| &it.declared)
}

fn find<'a>(server: &'a Server, name: &[u8]) -> Option<&'a Rc<Declared>> {
    all(server).find(|it| it.name.as_bytes().eq_ignore_ascii_case(name))
}

pub fn has_setting(server: &Server, name: &[u8]) -> bool {
    find(server, name).is_some()
}

/// The names and values of those that are wanted, given the name in lower case and whether it is hidden.
pub fn settings(server: &Server, is_wanted: &dyn Fn(&str, bool) -> bool) -> Vec<(String, Vec<u8>)> {
    let wanted =
        all(server).filter(|it| is_wanted(&it.name.to_ascii_lowercase(), it.flags & HIDDEN != 0));
    wanted.map(|it| (it.name.clone(), it.get())).collect()
}

/// For CONFIG REWRITE.
pub fn store_settings_in_config(server: &mut Server) {
    let given = &server.config.source.module_settings;
    let values = all(server).map(|it| (it.name.to_ascii_lowercase(), it.get(), &it.default));
    let changed =
        values.filter(|(name, value, default)| value != *default || given.contains_key(name));
    let setting = |value: &[u8]| ModuleSetting {
        value: String::from_utf8_lossy(value).into(),
        error: String::new(),
    };
    server.config.source.module_settings = changed
        .map(|(name, value, _)| (name, setting(&value)))
        .collect();
}

/// Sets these, and does `then`. If anything fails, they are all set back.
pub fn change_settings(
    session: &mut Session<'_>,
    pairs: &[[&[u8]; 2]],
    then: impl FnOnce(&mut Session<'_>) -> Outcome,
) -> Outcome {
    let mut changes = Vec::new();
    for &[name, value] in pairs {
        let (server, Some(declared)) = (&*session.server, find(session.server, name)) else {
            continue;
        };
        let is_allowed =
            client::permits(server, server.config.enable_protected_configs, session.id);
        let refusal = match declared.flags {
            flags if flags & IMMUTABLE != 0 => "can't set immutable config",
            flags if flags & PROTECTED != 0 && !is_allowed => "can't set protected config",
            flags if flags & NOT_WHILE_LOADING != 0 && server.persistence.is_loading() => {
                "can't be set while loading"
            }
            _ => {
                changes.push((declared.clone(), [value.to_vec(), declared.get()]));
                continue;
            }
        };
        return Err(Error::config_set(name, refusal));
    }
    switch(session, &changes, 0)
        .and_then(|()| then(session))
        .inspect_err(|_| _ = switch(session, &changes, 1))
}

/// Each change has its new value and its old one, and `which` chooses.
fn switch(
    session: &mut Session<'_>,
    changes: &[(Rc<Declared>, [Vec<u8>; 2])],
    which: usize,
) -> Outcome {
    let failure =
        |declared: &Declared, why: String| Error::config_set(declared.name.as_bytes(), &why);
    for (declared, values) in changes {
        let outcome = ffi::enter(session.server, session.services, || {
            declared.set(&values[which])
        });
        outcome.map_err(|why| failure(declared, why))?;
    }
    for (declared, apply) in changes
        .iter()
        .filter_map(|(declared, _)| Some((declared, declared.apply?)))
    {
        let mut context = Context::new(declared.module, Purpose::Other);
        let outcome = context.run(session.server, session.services, |it| {
            attempt(|why| apply(it, declared.data, why))
        });
        outcome.map_err(|why| failure(declared, why))?;
    }
    Ok(())
}
