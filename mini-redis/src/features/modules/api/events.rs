//! Telling modules what happens: to keys, and to the server.

use std::collections::VecDeque;
use std::ffi::{CString, c_char, c_int};
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use ae::net::Address;

use super::super::context::{Context, ERR, OK, Purpose, status};
use super::super::ffi::{self, CText, Handle, Held, Opaque};
use super::super::lock::NoLoop;
use super::super::module::Module;
use super::{Str, functions};
use crate::client::{self, ClientId};
use crate::commands::Services;
use crate::features::pubsub;
use crate::hooks::{self, Loading};
use crate::server::{Loop, Server};

functions! {
    SubscribeToKeyspaceEvents = subscribe_to_keys,
    NotifyKeyspaceEvent = notify,
    GetNotifyKeyspaceEvents = configured_classes,
    GetKeyspaceNotificationFlagsAll = all_classes,
    AddPostNotificationJob = add_job,
    SubscribeToServerEvent = subscribe_to_server,
    IsSubEventSupported = is_supported,
}

/// The letters of `notify-keyspace-events`, in the order of the API's bits. `L` is for loaded keys.
const CLASSES: &[u8] = b"KEg$lshzxetmLdn";

// The server's events that we tell of, and how many kinds of each there are.
const ROLE_CHANGED: u64 = 0;
const LOADING: u64 = 3;
const CLIENT_CHANGED: u64 = 4;
const SHUTDOWN: u64 = 5;
const CRON: u64 = 8;
const MODULE_CHANGED: u64 = 9;
const EVENT_LOOP: u64 = 15;
const TOLD: [(u64, u64); 7] = [
    (ROLE_CHANGED, 2),
    (LOADING, 5),
    (CLIENT_CHANGED, 2),
    (SHUTDOWN, 1),
    (CRON, 1),
    (MODULE_CHANGED, 2),
    (EVENT_LOOP, 2),
];

/// An event's number, and the version of the struct that comes with it.
#[derive(Clone, Copy)]
#[repr(C)]
struct EventId(u64, u64);

type OnKey = extern "C" fn(&Context, c_int, *const c_char, Handle<Str>) -> c_int;
type OnServer = extern "C" fn(&Context, EventId, u64, *const ());
type Job = (
    extern "C" fn(&Context, Opaque),
    Opaque,
    Option<extern "C" fn(Opaque)>,
);

#[derive(Default)]
pub struct Events {
    on_keys: Vec<(&'static Module, c_int, OnKey)>,
    on_server: Vec<(&'static Module, u64, OnServer)>,
    /// They are delivered when the command is over, so that a callback finds the keyspace whole.
    notices: VecDeque<Notice>,
    jobs: VecDeque<(&'static Module, usize, Job)>,
    /// The module whose callback is running, which does not hear of what it does there.
    listener: Option<&'static Module>,
}

struct Notice {
    db: usize,
    key: Held<Str>,
    class: c_int,
    name: CString,
    cause: Option<&'static Module>,
}

pub fn class_of(letter: u8) -> c_int {
    CLASSES
        .iter()
        .position(|&known| known == letter)
        .map_or(0, |bit| 1 << bit)
}

impl Events {
    #[inline]
    pub fn is_listening(&self) -> bool {
        !self.on_keys.is_empty()
    }

    fn wants(&self, class: c_int) -> bool {
        self.on_keys
            .iter()
            .any(|(_, classes, _)| classes & class != 0)
    }

    pub fn queue(&mut self, db: usize, key: &[u8], class: c_int, name: &[u8]) {
        if self.wants(class) {
            let (key, name) = (Str::new(key), CString::new(name).unwrap_or_default());
            self.notices.push_back(Notice {
                db,
                key,
                class,
                name,
                cause: self.listener,
            });
        }
    }

    pub fn remove_all_of(&mut self, module: &Module) {
        self.on_keys.retain(|(owner, ..)| !owner.is(module));
        self.on_server.retain(|(owner, ..)| !owner.is(module));
        self.jobs.retain(|(owner, ..)| !owner.is(module));
    }
}

/// Delivers a notice, or when there are none runs a job. Returns whether there was either.
#[inline]
pub fn deliver_next(server: &mut Server, services: &mut dyn Services) -> bool {
    let events = &mut server.modules.events;
    if let Some(notice) = events.notices.pop_front() {
        deliver(server, services, &notice);
    } else if let Some((module, db, (job, data, free))) = events.jobs.pop_front() {
        Context::new(module, Purpose::Other)
            .in_database(db)
            .run(server, services, |context| job(context, data));
        free.inspect(|free| free(data));
    } else {
        return false;
    }
    true
}

fn deliver(server: &mut Server, services: &mut dyn Services, notice: &Notice) {
    for (module, classes, callback) in server.modules.events.on_keys.clone() {
        let is_own = notice.cause.is_some_and(|it| it.is(module))
            && !module.has_option(Module::HEARS_OWN_EVENTS);
        if classes & notice.class != 0 && !is_own {
            server.modules.events.listener = Some(module);
            let mut context = Context::new(module, Purpose::Other).in_database(notice.db);
            context.run(server, services, |it| {
                callback(
                    it,
                    notice.class,
                    notice.name.as_ptr(),
                    Handle::lend(&notice.key),
                )
            });
            server.modules.events.listener = None;
        }
    }
}

pub fn apply_config(server: &mut Server) {
    server.keyspace.records_new_and_missed |=
        server.modules.events.wants(class_of(b'n') | class_of(b'm'));
}

extern "C" fn subscribe_to_keys(context: &Context, classes: c_int, callback: OnKey) -> c_int {
    let subscribed = ffi::with_server(|server, _| {
        server
            .modules
            .events
            .on_keys
            .push((context.module, classes, callback));
        apply_config(server);
    });
    status(subscribed.is_some())
}

extern "C" fn notify(context: &Context, class: c_int, name: CText, key: &Str) -> c_int {
    let db = context.access.get().db;
    let notified = ffi::with_server(|server, _| {
        if server.modules.events.is_listening() || !server.config.notify_keyspace_events.is_empty()
        {
            hooks::announce_changes(server);
            server
                .modules
                .events
                .queue(db, key.bytes(), class, name.bytes());
            let letter = CLASSES
                .get(class.trailing_zeros() as usize)
                .copied()
                .unwrap_or(0);
            pubsub::notify(server, db, key.bytes(), letter, name.bytes());
        }
    });
    status(notified.is_some())
}

extern "C" fn configured_classes() -> c_int {
    let wanted = ffi::with_server(|server, _| server.config.notify_keyspace_events);
    CLASSES
        .iter()
        .filter(|&&letter| wanted.is_some_and(|it| it.has(letter)))
        .map(|&it| class_of(it))
        .sum()
}

extern "C" fn all_classes() -> c_int {
    (1 << CLASSES.len()) - 1
}

/// A replica gets the job's writes from its master, and an AOF has them already.
extern "C" fn add_job(
    context: &Context,
    job: extern "C" fn(&Context, Opaque),
    data: Opaque,
    free: Option<extern "C" fn(Opaque)>,
) -> c_int {
    let added = ffi::with_server(|server, _| {
        let is_read_only = server.replication.is_replica() && server.config.replica_read_only;
        let may_write = !is_read_only && !server.persistence.is_loading();
        let entry = (context.module, context.access.get().db, (job, data, free));
        may_write.then(|| server.modules.events.jobs.push_back(entry))
    });
    status(added.flatten().is_some())
}

extern "C" fn subscribe_to_server(
    context: &Context,
    event: EventId,
    callback: Option<OnServer>,
) -> c_int {
    if is_supported(event, 0) == 0 {
        log::warn!(
            "The module {} asks for the server's event {}, which mini-redis does not tell of",
            context.module.name(),
            event.0
        );
        return ERR;
    }
    let subscribed = ffi::with_server(|server, _| {
        let all = &mut server.modules.events.on_server;
        all.retain(|&(module, number, _)| !module.is(context.module) || number != event.0);
        all.extend(callback.map(|callback| (context.module, event.0, callback)));
    });
    subscribed.map_or(ERR, |()| OK)
}

extern "C" fn is_supported(event: EventId, kind: u64) -> c_int {
    TOLD.iter()
        .any(|&(number, kinds)| number == event.0 && kind < kinds)
        .into()
}

/// `details` makes the struct that comes with the event, if anybody wants it.
fn tell<T>(
    server: &mut Server,
    services: &mut dyn Services,
    event: u64,
    kind: u64,
    details: impl Fn(&Server) -> T,
) {
    let mut index = 0;
    while let Some(&(module, number, callback)) = server.modules.events.on_server.get(index) {
        if number == event {
            let details = details(server);
            let pointer = if size_of::<T>() == 0 {
                ptr::null()
            } else {
                ptr::from_ref(&details).cast()
            };
            Context::new(module, Purpose::Other).run(server, services, |it| {
                callback(it, EventId(event, 1), kind, pointer)
            });
        }
        index += 1;
    }
}

pub fn before_sleep(server: &mut Server, el: &mut Loop) {
    tell(server, el, EVENT_LOOP, 0, |_| ());
}

pub fn after_sleep(server: &mut Server, el: &mut Loop) {
    tell(server, el, EVENT_LOOP, 1, |_| ());
}

pub fn stop(el: &mut Loop, server: &mut Server) {
    tell(server, el, SHUTDOWN, 0, |_| ());
}

pub fn cron(el: &mut Loop, server: &mut Server) {
    /// The version, and `hz`.
    #[repr(C)]
    struct Details(u64, i32);
    tell(server, el, CRON, 0, |server| {
        Details(1, server.config.hz as i32)
    });
}

pub fn module_changed(
    server: &mut Server,
    services: &mut dyn Services,
    module: &Module,
    is_loaded: bool,
) {
    /// The version, and the module's name and version.
    #[repr(C)]
    struct Details(u64, *const c_char, i32);
    let name = CString::new(module.name()).unwrap_or_default();
    tell(
        server,
        services,
        MODULE_CHANGED,
        u64::from(!is_loaded),
        |_| Details(1, name.as_ptr(), module.version()),
    );
}

pub fn role_changed(server: &mut Server) {
    /// The version; whether it is a master, or else its master's host and port; two ids and their offsets.
    #[repr(C)]
    struct Details(
        u64,
        c_int,
        *const c_char,
        c_int,
        [*const c_char; 2],
        [u64; 2],
    );
    let (is_replica, master) = (
        server.replication.is_replica(),
        server.replication.master().cloned(),
    );
    let (host, port) = master.map(|it| (it.host, it.port)).unwrap_or_default();
    let [(id, offset), (previous, end)] = server.replication.histories();
    let [host, id, previous] =
        [host, id, previous].map(|text| CString::new(text).unwrap_or_default());
    let ids = [id.as_ptr(), previous.as_ptr()];
    tell(server, &mut NoLoop, ROLE_CHANGED, is_replica.into(), |_| {
        Details(
            1,
            (!is_replica).into(),
            host.as_ptr(),
            port.into(),
            ids,
            [offset, end],
        )
    });
}

pub fn client_accepted(server: &mut Server, id: ClientId) {
    client_changed(server, id, 0);
}

pub fn client_closed(server: &mut Server, id: ClientId) {
    client_changed(server, id, 1);
}

fn client_changed(server: &mut Server, id: ClientId, kind: u64) {
    /// The version, flags, the id, the address and port, and the database.
    #[repr(C)]
    struct Details(u64, u64, u64, [u8; 46], u16, u16);
    let details = |server: &Server| {
        let mut details = Details(1, 0, id.number, [0; 46], 0, server.clients[id].db as u16);
        if let Some(Address::Tcp(peer)) = client::peer(server, id) {
            let ip = peer.ip().to_string();
            details.3[..ip.len()].copy_from_slice(ip.as_bytes());
            details.4 = peer.port();
        }
        details
    };
    // One with no number runs a module's own call.
    if id.number != 0 {
        tell(server, &mut NoLoop, CLIENT_CHANGED, kind, details);
    }
}

/// For the callbacks that load values, which cannot reach the server to ask.
pub static IS_LOADING: AtomicBool = AtomicBool::new(false);

pub fn note_loading(server: &mut Server, stage: Loading) {
    IS_LOADING.store(!matches!(stage, Loading::Ended | Loading::Failed), Relaxed);
    let class = class_of(b'L');
    if stage == Loading::Ended && server.modules.events.wants(class) {
        for db in 0..server.config.databases {
            let keys = Vec::from_iter(
                server.keyspace.databases()[db]
                    .table()
                    .iter()
                    .map(|it| Str::new(it.key())),
            );
            for key in keys {
                deliver(
                    server,
                    &mut NoLoop,
                    &Notice {
                        db,
                        key,
                        class,
                        name: c"loaded".into(),
                        cause: None,
                    },
                );
            }
        }
    }
    tell(server, &mut NoLoop, LOADING, stage as u64, |_| ());
}
