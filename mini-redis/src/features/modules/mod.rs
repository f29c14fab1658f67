//! Redis modules: shared libraries that add commands and types of data, through Redis's C API.
//!
//! `loading` opens one. It asks for each function of the `api` by name, and is handed a `context` with
//! each callback. Its threads reach the server through the `lock`. All that is `unsafe` is in `ffi`.

mod api;
mod commands;
mod context;
mod ffi;
mod loading;
mod lock;
mod module;

use std::collections::BTreeMap;

use self::api::events::{self, Events};
use self::api::{Blocking, Timers, Watches};
use self::ffi::Opaque;
use self::module::{Loaded, Module};
use crate::client::ClientId;
use crate::commands::Services;
use crate::features::blocking;
use crate::server::{Loop, Server};
use crate::store::Event;

pub use api::events::{
    apply_config, client_accepted, client_closed, cron, note_loading, role_changed, stop,
};
pub use api::settings::{change_settings, has_setting, settings, store_settings_in_config};
pub use api::{info, reference, summary};
pub use commands::{list, rows};
pub use ffi::recall_server;
pub use loading::load_configured;

#[derive(Default)]
pub struct Modules {
    loaded: Vec<Loaded>,
    /// The functions that modules offer each other, by name.
    exports: BTreeMap<Vec<u8>, (&'static Module, Opaque)>,
    /// How many calls into modules have yet to return.
    running_callbacks: usize,
    commands: api::Commands,
    events: Events,
    blocking: Blocking,
    timers: Timers,
    watches: Watches,
}

impl Modules {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.loaded.is_empty()
    }

    /// Whether any module wants to hear of changes to keys.
    #[inline]
    pub fn is_listening(&self) -> bool {
        self.events.is_listening() || self.blocking.has_keys()
    }

    pub fn key_changed(&mut self, db: usize, key: &[u8], event: Event) {
        if !self.is_listening() {
            return;
        }
        self.events.queue(
            db,
            key,
            events::class_of(event.class),
            event.name.as_bytes(),
        );
        if event.modifies() {
            self.blocking.signal(db, key);
        }
    }

    pub fn database_changed(&mut self, db: usize) {
        self.blocking.signal_all(db);
    }

    /// Each client that a module has blocked on keys, with the first of them.
    pub fn blocked(&self) -> impl Iterator<Item = (ClientId, &[u8])> {
        self.blocking.on_keys()
    }

    fn find(&mut self, module: &Module) -> Option<&mut Loaded> {
        self.loaded.iter_mut().find(|it| it.module.is(module))
    }

    /// `None` unless its OnLoad is running.
    fn loading(&mut self, module: &Module) -> Option<&mut Loaded> {
        self.find(module).filter(|it| it.is_loading)
    }
}

/// Tells modules what has happened to keys, and has them serve the clients that wait for those.
#[inline]
pub fn deliver(server: &mut Server, services: &mut dyn Services) {
    if !server.modules.is_empty() && !server.journal.is_in_command() {
        while events::deliver_next(server, services) || api::serve_next_key(server, services) {}
    }
}

#[inline]
pub fn before_sleep(el: &mut Loop, server: &mut Server) {
    if !server.modules.is_empty() {
        if let Err(error) = lock::attach(el) {
            el.stop_with_error(error);
        }
        events::before_sleep(server, el);
        lock::run_errands(el, server);
        deliver(server, el);
        blocking::serve(server, el);
    }
}

#[inline]
pub fn after_sleep(el: &mut Loop, server: &mut Server) {
    if !server.modules.is_empty() {
        events::after_sleep(server, el);
    }
}
