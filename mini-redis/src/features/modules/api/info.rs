//! Modules' sections of INFO. A section's name and its fields' names start with the module's.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::fmt::Display;

use super::super::context::{Context, ERR, OK, status};
use super::super::ffi::{self, CText};
use super::super::module::{Loaded, Module};
use super::{Str, functions};
use crate::commands::Report;
use crate::resp::number::format_float;
use crate::server::Server;

functions! {
    RegisterInfoFunc = register,
    InfoAddSection = begin_section,
    InfoBeginDictField = begin_dictionary,
    InfoEndDictField = end_dictionary,
    InfoAddFieldString = add_string,
    InfoAddFieldCString = add_text,
    InfoAddFieldDouble = add_double,
    InfoAddFieldLongLong = add_integer,
    InfoAddFieldULongLong = add_unsigned,
}

pub type InfoCallback = extern "C" fn(&Writer<'_>, c_int);

pub struct Writer<'a> {
    module: &'a Module,
    is_wanted: &'a dyn Fn(&str) -> bool,
    sections: &'a RefCell<Vec<Report>>,
    is_in_section: Cell<bool>,
    /// The field that is being made of several, and those.
    dictionary: RefCell<Option<(String, Vec<String>)>>,
}

/// The modules' own sections that are wanted, by their names or their module's.
pub fn info(server: &Server, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Report> {
    let sections = RefCell::default();
    for &Loaded { module, info, .. } in &server.modules.loaded {
        let writer = Writer {
            module,
            is_wanted,
            sections: &sections,
            is_in_section: false.into(),
            dictionary: None.into(),
        };
        info.inspect(|callback| callback(&writer, 0));
        end_dictionary(&writer);
    }
    sections.into_inner()
}

/// INFO's section that lists them.
pub fn summary(server: &Server, report: &mut Report) {
    let all = &server.modules.loaded;
    for Loaded { module, uses, .. } in all {
        let users = all
            .iter()
            .filter(|other| other.uses.iter().any(|used| used.is(module)));
        let users = Vec::from_iter(users.map(|it| it.module.name())).join("|");
        let uses = Vec::from_iter(uses.iter().map(|it| it.name())).join("|");
        let options = if module.has_option(Module::HANDLES_IO_ERRORS) {
            "handle-io-errors"
        } else {
            ""
        };
        let (name, version) = (module.name(), module.version());
        report.field("module", format_args!("name={name},ver={version},api=1,filters=0,usedby=[{users}],using=[{uses}],options=[{options}]"));
    }
}

impl Writer<'_> {
    fn add(&self, name: &str, value: impl Display) -> c_int {
        let value = value.to_string().replace(['\r', '\n'], " ");
        match (
            &mut *self.dictionary.borrow_mut(),
            self.sections.borrow_mut().last_mut(),
        ) {
            (Some((_, pairs)), _) => pairs.push(format!("{name}={value}")),
            (None, Some(section)) if self.is_in_section.get() => {
                section.field(format_args!("{}_{name}", self.module.name()), value)
            }
            _ => return ERR,
        }
        OK
    }
}

extern "C" fn register(context: &Context, callback: Option<InfoCallback>) -> c_int {
    let registered = ffi::with_server(|server, _| {
        server
            .modules
            .find(context.module)
            .map(|it| it.info = callback)
    });
    status(registered.flatten().is_some())
}

extern "C" fn begin_section(writer: &Writer<'_>, name: CText) -> c_int {
    end_dictionary(writer);
    let module = writer.module.name();
    let name = if name.bytes().is_empty() {
        module.into()
    } else {
        format!("{module}_{}", name.to_text())
    };
    let is_wanted = (writer.is_wanted)(&name) || (writer.is_wanted)(module);
    writer.is_in_section.set(is_wanted);
    writer
        .sections
        .borrow_mut()
        .extend(is_wanted.then(|| Report::new(&name)));
    status(is_wanted)
}

extern "C" fn begin_dictionary(writer: &Writer<'_>, name: CText) -> c_int {
    end_dictionary(writer);
    let name = name.to_text().replace(['#', ':', '\r', '\n'], "_");
    writer
        .dictionary
        .replace(writer.is_in_section.get().then_some((name, Vec::new())));
    status(writer.is_in_section.get())
}

extern "C" fn end_dictionary(writer: &Writer<'_>) -> c_int {
    writer
        .dictionary
        .take()
        .map_or(ERR, |(name, pairs)| writer.add(&name, pairs.join(",")))
}

extern "C" fn add_string(writer: &Writer<'_>, name: CText, value: &Str) -> c_int {
    writer.add(&name.to_text(), String::from_utf8_lossy(value.bytes()))
}

extern "C" fn add_text(writer: &Writer<'_>, name: CText, value: CText) -> c_int {
    writer.add(&name.to_text(), value.to_text())
}

extern "C" fn add_double(writer: &Writer<'_>, name: CText, value: f64) -> c_int {
    writer.add(&name.to_text(), &*format_float(value))
}

extern "C" fn add_integer(writer: &Writer<'_>, name: CText, value: i64) -> c_int {
    writer.add(&name.to_text(), value)
}

extern "C" fn add_unsigned(writer: &Writer<'_>, name: CText, value: u64) -> c_int {
    writer.add(&name.to_text(), value)
}
