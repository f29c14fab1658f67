//! What a module is handed with each callback: who is asking, where replies go, and what to free afterwards.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::c_int;
use std::rc::{Rc, Weak};

use smallvec::SmallVec;

use super::api::{self, Blocked, Str};
use super::ffi::{self, Block, CText, Handle, Held, Opaque, Out};
use super::lock::locked;
use super::module::Module;
use crate::client::ClientId;
use crate::commands::{Origin, Services};
use crate::hooks;
use crate::resp::{Mark, Reply};
use crate::server::Server;
use crate::store::Access;

pub const OK: c_int = 0;
pub const ERR: c_int = 1;

pub fn status(has_worked: bool) -> c_int {
    if has_worked { OK } else { ERR }
}

pub type CommandCallback = extern "C" fn(&Context, *const Handle<Str>, c_int) -> c_int;

#[repr(C)]
pub struct Context {
    /// The one field that a module reads itself. It finds all other functions with it.
    find_function: extern "C" fn(CText, Out<'_, *const ()>) -> c_int,
    pub module: &'static Module,
    pub purpose: Purpose,
    pub client: Option<ClientId>,
    pub origin: Origin,
    pub access: Cell<Access>,
    pub arguments: SmallVec<[Held<Str>; 6]>,
    pub reply: RefCell<Reply>,
    /// Where the reply began, and its text if it is an error.
    pub reply_start: Mark,
    pub failure: RefCell<Option<Vec<u8>>>,
    /// Where the aggregates begin whose lengths are still to come.
    pub postponed: RefCell<Vec<Mark>>,
    /// It is there after AutoMemory.
    pub pool: OnceCell<Rc<Pool>>,
    pub scratch: RefCell<Vec<Block>>,
}

pub enum Purpose {
    Command,
    /// The command is only asked where its keys are.
    KeyPositions(RefCell<Vec<usize>>),
    /// A blocked client is to be answered. It has the module's data, and the key that has changed.
    Unblocked(Held<Blocked>, Opaque, Option<Held<Str>>),
    TimedOut(Held<Blocked>),
    /// For a module's thread. Its replies go to the blocked client, if it has one.
    Thread(Option<Held<Blocked>>),
    /// A value is being loaded.
    Loading,
    Other,
}

/// What is freed with the context, unless the module frees it first.
#[derive(Default)]
pub struct Pool(RefCell<Vec<(usize, Held<dyn Any>)>>);

impl Pool {
    /// Gives the module a reference, which the pool frees if there is one.
    pub fn give<T: 'static>(pool: Option<&Self>, held: Held<T>) -> Handle<T> {
        let Some(pool) = pool else {
            return Handle::give(held);
        };
        let handle = Handle::lend(&held);
        pool.0.borrow_mut().push((handle.address(), held));
        handle
    }

    /// Takes back a reference that the module gives up.
    pub fn free<T>(pool: Option<&Self>, handle: Handle<T>) {
        if pool.and_then(|pool| pool.remove(handle)).is_none() {
            handle.reclaim();
        }
    }

    pub fn remove<T>(&self, handle: Handle<T>) -> Option<Held<dyn Any>> {
        let mut items = self.0.borrow_mut();
        let index = items
            .iter()
            .rposition(|&(address, _)| address == handle.address())?;
        Some(items.swap_remove(index).1)
    }
}

impl Context {
    pub fn new(module: &'static Module, purpose: Purpose) -> Self {
        Self {
            find_function: api::find_function,
            module,
            purpose,
            client: None,
            origin: Origin::Transaction,
            access: Cell::new(Access::to(0)),
            arguments: SmallVec::new(),
            reply: RefCell::default(),
            reply_start: Mark::default(),
            failure: RefCell::default(),
            postponed: RefCell::default(),
            pool: OnceCell::new(),
            scratch: RefCell::default(),
        }
    }

    pub fn in_database(self, db: usize) -> Self {
        self.access.set(Access {
            db,
            ..self.access.get()
        });
        self
    }

    pub fn pool(&self) -> Option<&Pool> {
        self.pool.get().map(Rc::as_ref)
    }

    /// For things that are freed without their context.
    pub fn weak_pool(&self) -> Weak<Pool> {
        self.pool.get().map(Rc::downgrade).unwrap_or_default()
    }

    /// Calls a function that takes the arguments, as a command's does.
    pub fn call(&self, callback: CommandCallback) -> c_int {
        let handles: SmallVec<[_; 8]> = self.arguments.iter().map(Handle::lend).collect();
        callback(self, handles.as_ptr(), handles.len() as c_int)
    }

    /// Runs a callback with the server in reach. All that it writes makes one unit of the journal.
    pub fn run<R>(
        &mut self,
        server: &mut Server,
        services: &mut dyn Services,
        callback: impl FnOnce(&Self) -> R,
    ) -> R {
        server.journal.enter();
        let result = ffi::enter(server, services, || {
            let result = callback(self);
            // A key that is closed here still has to say that it has changed.
            self.pool.take();
            result
        });
        if !matches!(self.purpose, Purpose::Command) {
            hooks::announce_changes(server);
        }
        server.journal.leave();
        result
    }

    #[inline]
    pub fn write<R>(&self, write: impl FnOnce(&mut Reply) -> R) -> R {
        match &self.purpose {
            Purpose::Thread(Some(blocked)) => write(&mut locked(&blocked.reply)),
            // Nobody would ever take it.
            Purpose::Thread(None) => write(&mut Reply::default()),
            _ => write(&mut self.reply.borrow_mut()),
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.scratch.get_mut().drain(..).for_each(Block::free);
    }
}
