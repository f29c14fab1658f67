//! The functions that modules call, a file for each subject. Each follows the API's public reference.

mod blocking;
mod call_replies;
pub mod calls;
mod command_info;
mod commands;
mod data_types;
mod event_loop;
pub mod events;
pub mod hashes;
mod info;
mod io;
mod keys;
pub mod lacking;
mod memory;
pub mod replies;
pub mod server;
pub mod settings;
pub mod strings;
mod threads;

use std::ffi::c_int;

use super::context::{ERR, OK};
use super::ffi::{CText, Out, VARIADIC};

pub use blocking::{Blocked, Blocking, serve_next_key};
pub use call_replies::CallReply;
pub use commands::{Commands, Draft};
pub use data_types::DataType;
pub use event_loop::{Timers, Watches};
pub use info::{InfoCallback, info, summary};
pub use io::Io;
pub use keys::OpenKey;
pub use settings::Setting;
pub use strings::Str;

/// A name without its prefix, and the function.
type Function = (&'static str, *const ());

/// Makes a file's part of the table, from lines of `Name = function`.
macro_rules! functions {
    ($($name:ident = $function:expr),* $(,)?) => {
        pub const FUNCTIONS: &[super::Function] = &[$((stringify!($name), $function as *const ())),*];
    };
}
use functions;

const SUBJECTS: &[(&str, &[Function])] = &[
    ("The module and the server", server::FUNCTIONS),
    ("Memory", memory::FUNCTIONS),
    ("Strings", strings::FUNCTIONS),
    ("Commands", commands::FUNCTIONS),
    ("Replies", replies::FUNCTIONS),
    ("Keys", keys::FUNCTIONS),
    ("Replication", calls::FUNCTIONS),
    ("Replies to `Call`", call_replies::FUNCTIONS),
    ("Types of data", data_types::FUNCTIONS),
    ("Saving and loading", io::FUNCTIONS),
    ("Blocked clients", blocking::FUNCTIONS),
    ("Threads", threads::FUNCTIONS),
    ("Timers and the loop", event_loop::FUNCTIONS),
    ("Events", events::FUNCTIONS),
    ("Directives", settings::FUNCTIONS),
    ("INFO", info::FUNCTIONS),
    ("With `...`", VARIADIC),
];

pub extern "C" fn find_function(name: CText, found: Out<'_, *const ()>) -> c_int {
    let name = name.to_text();
    let bare = name
        .strip_prefix("RedisModule_")
        .or(name.strip_prefix("ValkeyModule_"));
    let (Some(name), Some(found)) = (bare, found) else {
        return ERR;
    };
    let mut all = SUBJECTS.iter().flat_map(|&(_, functions)| functions);
    match all.find(|&&(known, _)| known == name) {
        Some(&(_, function)) => {
            found.write(function);
            OK
        }
        None => {
            found.write(lacking::stand_in(name));
            ERR
        }
    }
}

/// The Markdown that ends docs/mini-redis/modules.md.
pub fn reference() -> String {
    let row = |(subject, functions): &(&str, &[Function])| {
        let mut names = Vec::from_iter(functions.iter().map(|&(name, _)| name));
        names.sort_unstable();
        format!("| {subject} | `{}` |\n", names.join("`, `"))
    };
    String::from("| subject | functions |\n|---|---|\n")
        + &String::from_iter(SUBJECTS.iter().map(row))
}

fn put<T>(out: Out<'_, T>, value: T) {
    out.map(|place| place.write(value));
}
