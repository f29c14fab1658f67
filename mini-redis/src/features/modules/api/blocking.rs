//! Clients that a module makes wait: until it says so, which any thread may, or until a key is ready.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_int;
use std::mem;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use smallvec::SmallVec;

use super::super::context::{CommandCallback, Context, ERR, OK, Purpose};
use super::super::ffi::{self, Array, Handle, Held, Opaque};
use super::super::lock::{self, NoLoop, locked};
use super::super::module::Module;
use super::{Str, functions, replies};
use crate::client::{self, ClientId, WaitKind};
use crate::commands::{Origin, Services};
use crate::features::replication;
use crate::resp::Reply;
use crate::server::Server;
use crate::store::{Access, Key};

functions! {
    BlockClient = block,
    BlockClientOnKeys = block_on_keys,
    UnblockClient = unblock,
    AbortBlock = abort,
    SignalKeyAsReady = signal,
    SetDisconnectCallback = set_disconnect_callback,
    IsBlockedReplyRequest = is_reply,
    IsBlockedTimeoutRequest = is_timeout,
    BlockedClientDisconnected = is_disconnected,
    GetBlockedClientHandle = handle,
    GetBlockedClientPrivateData = data,
    GetBlockedClientReadyKey = ready_key,
    BlockClientGetPrivateData = kept_data,
    BlockClientSetPrivateData = keep_data,
}

static FOR_MODULE: WaitKind = WaitKind {
    answer_timeout: Some(answer_timeout),
    forget,
};

type FreeData = extern "C" fn(&Context, Opaque);
type OnDisconnect = extern "C" fn(&Context, Handle<Blocked>);

/// The part of a wait that a module's threads may hold.
pub struct Blocked {
    number: u64,
    pub module: &'static Module,
    pub access: Access,
    /// What its threads have replied.
    pub reply: Mutex<Reply>,
    data: Mutex<Opaque>,
    on_disconnect: Mutex<Option<OnDisconnect>>,
    is_disconnected: AtomicBool,
}

/// It lasts until the module unblocks it, even if the client has gone or timed out before.
struct Wait {
    shared: Held<Blocked>,
    /// `None` once it no longer waits.
    client: Option<ClientId>,
    arguments: SmallVec<[Held<Str>; 6]>,
    keys: Vec<Held<Str>>,
    on_reply: Option<CommandCallback>,
    on_timeout: Option<CommandCallback>,
    free_data: Option<FreeData>,
}

#[derive(Default)]
pub struct Blocking {
    last_number: u64,
    waits: BTreeMap<u64, Wait>,
    by_client: BTreeMap<ClientId, u64>,
    /// By database and name, oldest first.
    by_key: BTreeMap<(usize, Vec<u8>), BTreeSet<u64>>,
    ready: BTreeSet<(usize, Vec<u8>)>,
}

impl Blocking {
    #[inline]
    pub fn has_keys(&self) -> bool {
        !self.by_key.is_empty()
    }

    pub fn has_any_of(&self, module: &Module) -> bool {
        self.waits
            .values()
            .any(|wait| wait.shared.module.is(module))
    }

    pub fn on_keys(&self) -> impl Iterator<Item = (ClientId, &[u8])> {
        self.waits
            .values()
            .filter_map(|wait| Some((wait.client?, wait.keys.first()?.bytes())))
    }

    pub fn signal_all(&mut self, db: usize) {
        let places = self.by_key.keys().filter(|(other, _)| *other == db);
        self.ready.extend(places.cloned());
    }

    pub fn signal(&mut self, db: usize, key: &[u8]) {
        if self.has_keys() {
            self.ready
                .extend(Some((db, key.to_vec())).filter(|it| self.by_key.contains_key(it)));
        }
    }
}

extern "C" fn block(
    context: &Context,
    on_reply: Option<CommandCallback>,
    on_timeout: Option<CommandCallback>,
    free_data: Option<FreeData>,
    milliseconds: i64,
) -> Option<Handle<Blocked>> {
    begin(
        context,
        (on_reply, on_timeout, free_data),
        milliseconds,
        &[],
        Opaque::NULL,
    )
}

extern "C" fn block_on_keys(
    context: &Context,
    on_reply: Option<CommandCallback>,
    on_timeout: Option<CommandCallback>,
    free_data: Option<FreeData>,
    milliseconds: i64,
    keys: Array<Handle<Str>>,
    count: c_int,
    data: Opaque,
) -> Option<Handle<Blocked>> {
    begin(
        context,
        (on_reply, on_timeout, free_data),
        milliseconds,
        keys.first(count.max(0) as usize),
        data,
    )
}

type Callbacks = (
    Option<CommandCallback>,
    Option<CommandCallback>,
    Option<FreeData>,
);

/// Where nothing may wait, the client gets an error, and the module a wait that is already over.
fn begin(
    context: &Context,
    (on_reply, on_timeout, free_data): Callbacks,
    milliseconds: i64,
    keys: &[Handle<Str>],
    data: Opaque,
) -> Option<Handle<Blocked>> {
    let access = context.access.get();
    let may_wait = context.origin == Origin::Client
        && !access.is_replaying
        && matches!(context.purpose, Purpose::Command);
    if !may_wait {
        let place = if context.origin == Origin::Script {
            "Lua script"
        } else {
            "transaction"
        };
        replies::write_error(
            context,
            format!("ERR Blocking module command called from {place}").as_bytes(),
        );
    }
    let reply = Reply::new(context.write(|reply| reply.protocol));
    ffi::with_server(|server, _| {
        let client = context
            .client
            .filter(|&id| may_wait && !server.clients[id].is_waiting());
        let state = &mut server.modules.blocking;
        state.last_number += 1;
        let number = state.last_number;
        let shared = Held::new(Blocked {
            number,
            module: context.module,
            access,
            reply: reply.into(),
            data: data.into(),
            on_disconnect: None.into(),
            is_disconnected: false.into(),
        });
        let (handle, arguments) = (Handle::lend(&shared), context.arguments.clone());
        let keys = Vec::from_iter(keys.iter().map(|key| key.hold()));
        if let Some(id) = client {
            state.by_client.insert(id, number);
            for key in &keys {
                state
                    .by_key
                    .entry((access.db, key.bytes().into()))
                    .or_default()
                    .insert(number);
            }
            let timeout = u64::try_from(milliseconds)
                .ok()
                .filter(|&it| it > 0)
                .map(Duration::from_millis);
            client::wait(server, id, &FOR_MODULE, timeout);
        } else if !keys.is_empty() {
            lock::send(move |el, server| finish(server, el, number, false));
        }
        server.modules.blocking.waits.insert(
            number,
            Wait {
                shared,
                client,
                arguments,
                keys,
                on_reply,
                on_timeout,
                free_data,
            },
        );
        handle
    })
}

/// Calls one of a wait's callbacks. Returns its status, and what it has replied.
fn ask(
    server: &mut Server,
    services: &mut dyn Services,
    number: u64,
    callback: CommandCallback,
    purpose: impl FnOnce(Held<Blocked>) -> Purpose,
) -> (c_int, Reply) {
    let wait = &server.modules.blocking.waits[&number];
    let mut context = Context::new(wait.shared.module, purpose(wait.shared.clone()));
    (context.client, context.origin, context.arguments) =
        (wait.client, Origin::Client, wait.arguments.clone());
    context.access.set(wait.shared.access);
    context.reply.get_mut().protocol = locked(&wait.shared.reply).protocol;
    let status = context.run(server, services, |context| context.call(callback));
    (status, context.reply.take())
}

fn unblocked(key: Option<Held<Str>>) -> impl FnOnce(Held<Blocked>) -> Purpose {
    |shared| {
        let data = *locked(&shared.data);
        Purpose::Unblocked(shared, data, key)
    }
}

fn answer_timeout(server: &mut Server, id: ClientId, reply: &mut Reply) {
    let state = &server.modules.blocking;
    let number = state.by_client[&id];
    match state.waits[&number].on_timeout {
        Some(callback) => {
            reply.append(&ask(server, &mut NoLoop, number, callback, Purpose::TimedOut).1)
        }
        None => reply.null(),
    }
}

/// The client no longer waits, for whatever reason.
fn forget(server: &mut Server, id: ClientId, _: u64) {
    let state = &mut server.modules.blocking;
    let Some(wait) = state
        .by_client
        .remove(&id)
        .and_then(|number| state.waits.get_mut(&number))
    else {
        return;
    };
    let (shared, is_on_keys) = (wait.shared.clone(), !wait.keys.is_empty());
    wait.client = None;
    for key in &wait.keys {
        let place = (shared.access.db, key.bytes().to_vec());
        if state
            .by_key
            .get_mut(&place)
            .is_some_and(|all| all.remove(&shared.number) && all.is_empty())
        {
            state.by_key.remove(&place);
        }
    }
    lock::send(move |el, server| {
        if server
            .clients
            .get(id)
            .is_none_or(|client| client.is_closing)
            && server.modules.blocking.waits.contains_key(&shared.number)
        {
            shared.is_disconnected.store(true, Relaxed);
            let callback = *locked(&shared.on_disconnect);
            let mut context = Context::new(shared.module, Purpose::Other);
            callback.inspect(|callback| {
                context.run(server, el, |context| {
                    callback(context, Handle::lend(&shared))
                })
            });
        }
        // Nobody is going to unblock one that waits for keys.
        if is_on_keys {
            finish(server, el, shared.number, false);
        }
    });
}

fn finish(server: &mut Server, services: &mut dyn Services, number: u64, calls_back: bool) {
    let Some(wait) = server.modules.blocking.waits.get(&number) else {
        return;
    };
    if let Some(id) = wait.client {
        let mut reply = Reply::new(locked(&wait.shared.reply).protocol);
        let shared = wait.shared.clone();
        match wait.on_reply.filter(|_| calls_back) {
            Some(_) if !wait.keys.is_empty() => answer_timeout(server, id, &mut reply),
            Some(callback) => reply = ask(server, services, number, callback, unblocked(None)).1,
            None => {}
        }
        reply.append(&mem::take(&mut locked(&shared.reply)));
        release(server, id, reply);
    }
    let Some(wait) = server.modules.blocking.waits.remove(&number) else {
        return;
    };
    let data = *locked(&wait.shared.data);
    if let Some(free) = wait.free_data.filter(|_| data != Opaque::NULL) {
        Context::new(
            wait.shared.module,
            Purpose::Unblocked(wait.shared, data, None),
        )
        .run(server, services, |it| free(it, data));
    }
}

fn release(server: &mut Server, id: ClientId, mut reply: Reply) {
    if let Some(command) = server.clients.get(id).map(|client| client.last_command) {
        command.inspect(|&command| server.stats.count_call(command, 0));
        // For WAIT, since a thread or a callback may have written for it.
        replication::note_write(server, id);
        client::release(server, id, &mut reply);
    }
}

/// Offers one key that is ready to those that wait for it. Returns whether there was one.
pub fn serve_next_key(server: &mut Server, services: &mut dyn Services) -> bool {
    let Some(place) = server.modules.blocking.ready.pop_first() else {
        return false;
    };
    for number in server
        .modules
        .blocking
        .by_key
        .get(&place)
        .cloned()
        .unwrap_or_default()
    {
        let exists = server
            .keyspace
            .view(Access::to(place.0))
            .peek(Key::new(&place.1))
            .is_some();
        if let Some(&Wait {
            client: Some(id),
            on_reply: Some(callback),
            ..
        }) = server.modules.blocking.waits.get(&number)
            && exists
            && let (OK, reply) = ask(
                server,
                services,
                number,
                callback,
                unblocked(Some(Str::new(&place.1))),
            )
        {
            release(server, id, reply);
            finish(server, services, number, false);
        }
    }
    // A callback that opens the key to write, and finds it not ready, must not bring it up again.
    server.modules.blocking.ready.remove(&place);
    true
}

extern "C" fn unblock(blocked: Option<&Blocked>, data: Opaque) -> c_int {
    let Some(blocked) = blocked else {
        return ERR;
    };
    if data != Opaque::NULL {
        keep_data(blocked, data);
    }
    let number = blocked.number;
    lock::send(move |el, server| finish(server, el, number, true));
    OK
}

extern "C" fn abort(blocked: &Blocked) -> c_int {
    let number = blocked.number;
    set_disconnect_callback(blocked, None);
    lock::send(move |el, server| finish(server, el, number, false));
    OK
}

extern "C" fn signal(context: &Context, key: &Str) {
    ffi::with_server(|server, _| {
        server
            .modules
            .blocking
            .signal(context.access.get().db, key.bytes())
    });
}

extern "C" fn set_disconnect_callback(blocked: &Blocked, callback: Option<OnDisconnect>) {
    *locked(&blocked.on_disconnect) = callback;
}

extern "C" fn is_reply(context: &Context) -> c_int {
    matches!(context.purpose, Purpose::Unblocked(..)).into()
}

extern "C" fn is_timeout(context: &Context) -> c_int {
    matches!(context.purpose, Purpose::TimedOut(_)).into()
}

extern "C" fn is_disconnected(context: &Context) -> c_int {
    handle(context)
        .is_some_and(|blocked| blocked.is_disconnected.load(Relaxed))
        .into()
}

extern "C" fn handle(context: &Context) -> Option<Handle<Blocked>> {
    match &context.purpose {
        Purpose::Unblocked(blocked, ..)
        | Purpose::TimedOut(blocked)
        | Purpose::Thread(Some(blocked)) => Some(Handle::lend(blocked)),
        _ => None,
    }
}

extern "C" fn data(context: &Context) -> Opaque {
    match &context.purpose {
        Purpose::Unblocked(_, data, _) => *data,
        _ => handle(context).map_or(Opaque::NULL, |blocked| kept_data(&blocked)),
    }
}

extern "C" fn ready_key(context: &Context) -> Option<Handle<Str>> {
    match &context.purpose {
        Purpose::Unblocked(_, _, key) => key.as_ref().map(Handle::lend),
        _ => None,
    }
}

extern "C" fn kept_data(blocked: &Blocked) -> Opaque {
    *locked(&blocked.data)
}

extern "C" fn keep_data(blocked: &Blocked, data: Opaque) {
    *locked(&blocked.data) = data;
}
