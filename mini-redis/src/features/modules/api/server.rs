//! What a module says of itself, and asks about the server.

use std::ffi::c_int;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Instant, SystemTime};

use super::super::context::{Context, Purpose, status};
use super::super::ffi::{self, CText, Opaque};
use super::super::module::Module;
use super::{Io, Str, functions};
use crate::allocator;
use crate::commands::Origin;
use crate::features::pubsub::{self, Scope};
use crate::features::{cluster, replication};
use crate::resp::{Protocol, REDIS_VERSION};
use crate::server::{Server, unix_milliseconds};
use crate::store::slot_of;

functions! {
    GetApi = super::find_function,
    SetModuleAttribs = identify,
    IsModuleNameBusy = is_name_taken,
    SetModuleOptions = set_options,
    ExportSharedAPI = export,
    GetSharedAPI = import,
    GetServerVersion = version,
    GetContextFlags = flags,
    GetContextFlagsAll = all_flags,
    GetClientId = client_id,
    GetUsedMemoryRatio = memory_ratio,
    AvoidReplicaTraffic = is_paused,
    PublishMessage = publish,
    ClusterKeySlot = slot,
    Milliseconds = milliseconds,
    Microseconds = microseconds,
    MonotonicMicroseconds = monotonic_microseconds,
    _Assert = fail_assertion,
}

extern "C" fn identify(context: &Context, name: CText, version: c_int) {
    let _ = context.module.identity.set((name.to_text(), version));
}

/// Some modules ask after they have told their own name.
extern "C" fn is_name_taken(name: CText) -> c_int {
    let has_it = |module: &Module| {
        module
            .identity
            .get()
            .is_some_and(|(own, _)| own.as_bytes() == name.bytes())
    };
    let is_taken = ffi::with_server(|server, _| {
        server
            .modules
            .loaded
            .iter()
            .any(|it| !it.is_loading && has_it(it.module))
    }) == Some(true);
    if is_taken {
        log::warn!("A module named {} is loaded already", name.to_text());
    }
    is_taken.into()
}

extern "C" fn set_options(context: &Context, options: c_int) {
    context.module.options.store(options, Relaxed);
}

extern "C" fn export(context: &Context, name: CText, function: Opaque) -> c_int {
    let exported = ffi::with_server(|server, _| {
        let (exports, name) = (&mut server.modules.exports, name.bytes().to_vec());
        !exports.contains_key(&name) && exports.insert(name, (context.module, function)).is_none()
    });
    status(exported == Some(true))
}

extern "C" fn import(context: &Context, name: CText) -> Opaque {
    let found = ffi::with_server(|server, _| {
        let &(owner, function) = server.modules.exports.get(name.bytes())?;
        let uses = &mut server.modules.find(context.module)?.uses;
        if !owner.is(context.module) && !uses.iter().any(|it| it.is(owner)) {
            uses.push(owner);
        }
        Some(function)
    });
    found.flatten().unwrap_or(Opaque::NULL)
}

/// A byte for each of its three numbers.
extern "C" fn version() -> c_int {
    REDIS_VERSION
        .split('.')
        .fold(0, |all, part| all << 8 | part.parse::<c_int>().unwrap_or(0))
}

extern "C" fn flags(context: Option<&Context>) -> c_int {
    let of_server = ffi::with_server(|server, _| server_flags(server)).unwrap_or(0);
    let in_child = c_int::from(allocator::is_child()) << 20;
    of_server | in_child | context.map_or(0, context_flags)
}

extern "C" fn all_flags() -> c_int {
    (1 << 24) - 1
}

/// Each is its bit in the API, and whether it is set.
fn gather<const N: usize>(flags: [(u8, bool); N]) -> c_int {
    flags
        .into_iter()
        .map(|(bit, is_set)| c_int::from(is_set) << bit)
        .sum()
}

fn context_flags(context: &Context) -> c_int {
    let (has_client, is_replaying) = (context.client.is_some(), context.access.get().is_replaying);
    gather([
        (0, context.origin == Origin::Script),
        (
            1,
            has_client && context.origin == Origin::Transaction && !is_replaying,
        ),
        // It comes from the master or the AOF.
        (12, is_replaying),
        (13, matches!(context.purpose, Purpose::Loading)),
        // It must not block.
        (
            21,
            has_client && (context.origin != Origin::Client || is_replaying),
        ),
        (22, context.write(|reply| reply.protocol) == Protocol::Resp3),
    ])
}

fn server_flags(server: &Server) -> c_int {
    let (config, is_replica) = (&server.config, server.replication.is_replica());
    let is_online = replication::age_of_copy(server).is_some_and(|age| age.is_zero());
    let (has_limit, used) = (config.maxmemory > 0, allocator::counted());
    gather([
        (2, !is_replica),
        (3, is_replica),
        (4, is_replica && config.replica_read_only),
        (5, config.cluster_enabled),
        (6, config.appendonly),
        (7, !config.save.is_empty()),
        (8, has_limit && !is_replica),
        (
            9,
            has_limit && !is_replica && config.maxmemory_policy.is_some(),
        ),
        // Memory is full, and three quarters full.
        (10, has_limit && used > config.maxmemory),
        (11, has_limit && used > config.maxmemory / 4 * 3),
        (13, server.persistence.is_loading()),
        (14, is_replica && !is_online),
        (17, is_online),
        (18, server.keyspace.is_forked),
        (23, server.replication.is_loading()),
    ])
}

extern "C" fn client_id(context: &Context) -> u64 {
    context.client.map_or(0, |client| client.number)
}

extern "C" fn memory_ratio() -> f32 {
    let limit = ffi::with_server(|server, _| server.config.maxmemory).filter(|&limit| limit > 0);
    limit.map_or(0.0, |limit| allocator::counted() as f32 / limit as f32)
}

extern "C" fn is_paused() -> c_int {
    (ffi::with_server(|server, _| server.pause.is_on()) == Some(true)).into()
}

extern "C" fn publish(_: Option<&Context>, channel: &Str, message: &Str) -> c_int {
    let deliveries = ffi::with_server(|server, _| {
        if server.cluster.is_enabled() {
            cluster::publish(server, Scope::Channel, channel.bytes(), message.bytes());
        }
        pubsub::publish(server, Scope::Channel, channel.bytes(), message.bytes())
    });
    deliveries.unwrap_or(0) as c_int
}

extern "C" fn slot(key: &Str) -> u32 {
    slot_of(key.bytes()).into()
}

extern "C" fn milliseconds() -> i64 {
    unix_milliseconds()
}

extern "C" fn microseconds() -> i64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_micros() as i64
}

extern "C" fn monotonic_microseconds() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_micros() as u64
}

pub fn log(context: Option<&Context>, level: CText, text: CText) {
    write_log(
        context.map_or("module", |context| context.module.name()),
        level,
        text,
    );
}

pub fn log_io_error(io: &Io<'_>, level: CText, text: CText) {
    write_log(io.module.name(), level, text);
}

fn write_log(name: &str, level: CText, text: CText) {
    let level = match &*level.bytes().to_ascii_lowercase() {
        b"debug" => log::Level::Trace,
        b"notice" => log::Level::Info,
        b"warning" => log::Level::Warn,
        _ => log::Level::Debug,
    };
    // In a forked child, the log's lock may be held for ever.
    if !allocator::is_child() {
        log::log!(
            level,
            "<{name}> {}",
            text.to_text().trim_end().replace(char::is_control, " ")
        );
    }
}

extern "C" fn fail_assertion(condition: CText, file: CText, line: c_int) {
    if !allocator::is_child() {
        log::error!(
            "A module's assertion has failed, at {}:{line}: {}",
            file.to_text(),
            condition.to_text()
        );
    }
    std::process::abort();
}
