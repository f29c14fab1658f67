//! A module with a type of data, a command for it, and a sleep hook.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use valkey_module::alloc::ValkeyAlloc;
use valkey_module::native_types::ValkeyType;
use valkey_module::server_events::EventLoopSubevent;
use valkey_module::{Context, NextArg, ValkeyResult, ValkeyString, raw, valkey_module};
use valkey_module_macros::event_loop_event_handler;

/// The highest score that a key has been given.
struct Record(i64);

/// A type's name has nine characters, and goes into snapshots with its version.
static RECORD: ValkeyType = ValkeyType::new(
    "tally-top",
    0,
    raw::RedisModuleTypeMethods {
        version: raw::REDISMODULE_TYPE_METHOD_VERSION as u64,
        rdb_save: Some(save),
        rdb_load: Some(load),
        free: Some(free),
        // SAFETY: the other fields are numbers, and callbacks that may be null.
        ..unsafe { std::mem::zeroed() }
    },
);

unsafe extern "C" fn save(file: *mut raw::RedisModuleIO, value: *mut c_void) {
    // SAFETY: the server passes a live value of this type.
    raw::save_signed(file, unsafe { &*value.cast::<Record>() }.0);
}

extern "C" fn load(file: *mut raw::RedisModuleIO, _version: c_int) -> *mut c_void {
    let score = raw::load_signed(file);
    score.map_or(ptr::null_mut(), |it| {
        Box::into_raw(Box::new(Record(it))).cast()
    })
}

unsafe extern "C" fn free(value: *mut c_void) {
    // SAFETY: every value comes from a box, and the server frees it once.
    drop(unsafe { Box::from_raw(value.cast::<Record>()) });
}

/// `TALLY.SCORE key score` replies with the key's highest score so far.
fn score(context: &Context, args: Vec<ValkeyString>) -> ValkeyResult {
    let mut args = args.into_iter().skip(1);
    let (name, score) = (args.next_arg()?, args.next_i64()?);
    let key = context.open_key_writable(&name);
    let best = key
        .get_value::<Record>(&RECORD)?
        .map_or(score, |it| it.0.max(score));
    key.set_value(&RECORD, Record(best))?;
    // Without this, neither the AOF nor a replica would hear of it.
    context.replicate_verbatim();
    Ok(best.into())
}

static SLEEPS: AtomicI64 = AtomicI64::new(0);

#[event_loop_event_handler]
fn count_sleep(_: &Context, moment: EventLoopSubevent) {
    if moment == EventLoopSubevent::BeforeSleep {
        SLEEPS.fetch_add(1, Relaxed);
    }
}

/// `TALLY.SLEEPS` replies with how often the loop has gone to sleep.
fn sleeps(_: &Context, _: Vec<ValkeyString>) -> ValkeyResult {
    Ok(SLEEPS.load(Relaxed).into())
}

valkey_module! {
    name: "tally",
    version: 1,
    allocator: (ValkeyAlloc, ValkeyAlloc),
    data_types: [RECORD],
    commands: [
        ["tally.score", score, "write deny-oom", 1, 1, 1],
        ["tally.sleeps", sleeps, "readonly fast", 0, 0, 0],
    ],
}
