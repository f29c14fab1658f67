//! Keys that a module has open. One holds only a name, so nothing that happens to the keyspace can spoil it.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr;
use std::rc::Weak;

use super::super::context::{Context, ERR, OK, Pool, status};
use super::super::ffi::{self, Handle, Held, Opaque, Out};
use super::super::module::Module;
use super::{Str, functions, put};
use crate::config::Config;
use crate::store::hash::Hash;
use crate::store::list::List;
use crate::store::set::Set;
use crate::store::sorted_set::SortedSet;
use crate::store::{Access, Entry, Event, Key, Kind, Text, View, string};

functions! {
    GetSelectedDb = selected,
    SelectDb = select,
    DbSize = count,
    KeyExists = exists,
    OpenKey = open,
    CloseKey = close,
    KeyType = kind,
    ValueLength = len,
    GetKeyNameFromModuleKey = name,
    GetDbIdFromModuleKey = database,
    DeleteKey = delete,
    UnlinkKey = delete,
    SignalModifiedKey = signal_change,
    GetExpire = life,
    SetExpire = set_life,
    GetAbsExpire = deadline,
    SetAbsExpire = set_deadline,
    StringSet = set_string,
    StringDMA = string_bytes,
    ScanCursorCreate = create_cursor,
    ScanCursorRestart = restart_cursor,
    ScanCursorDestroy = destroy_cursor,
    Scan = scan,
}

// The bits of a mode.
const WRITE: c_int = 1 << 1;
const NO_TOUCH: c_int = 1 << 16;
const NO_NOTIFICATION: c_int = 1 << 17;
const NO_STATISTICS: c_int = 1 << 18;
const NO_EXPIRY: c_int = 1 << 19;
const NO_EFFECTS: c_int = 1 << 20;

const NO_DEADLINE: i64 = -1;

pub struct OpenKey {
    name: Held<Str>,
    hash: u64,
    access: Access,
    pub is_writable: bool,
    /// Closing it tells WATCH and tracking that it has changed.
    signals_change: bool,
    pub pool: Weak<Pool>,
}

impl OpenKey {
    fn new(context: &Context, name: Held<Str>, mode: c_int) -> Self {
        let (mut access, is_writable) = (context.access.get(), mode & WRITE != 0);
        access.no_touch |= mode & (NO_TOUCH | NO_EFFECTS) != 0;
        Self {
            hash: Key::new(name.bytes()).hash,
            name,
            access,
            is_writable,
            signals_change: is_writable
                && !context.module.has_option(Module::SIGNALS_CHANGES_ITSELF),
            pool: context.weak_pool(),
        }
    }

    /// `None` if the server is out of reach.
    #[inline]
    pub fn with<R>(&self, use_it: impl FnOnce(&mut View<'_>, Key<'_>, &Config) -> R) -> Option<R> {
        let key = Key {
            bytes: self.name.bytes(),
            hash: self.hash,
        };
        ffi::with_server(|server, _| {
            use_it(&mut server.keyspace.view(self.access), key, &server.config)
        })
    }

    /// `None` if there is no such key.
    #[inline]
    pub fn read<R>(&self, read: impl FnOnce(&Entry) -> R) -> Option<R> {
        self.with(|view, key, _| view.peek(key).map(read))?
    }

    /// Returns the API's status.
    pub fn change(&self, change: impl FnOnce(&mut View<'_>, Key<'_>) -> bool) -> c_int {
        status(self.is_writable && self.with(|view, key, _| change(view, key)) == Some(true))
    }
}

impl Drop for OpenKey {
    fn drop(&mut self) {
        if self.signals_change {
            self.with(|view, key, _| view.note_change(key));
        }
    }
}

extern "C" fn selected(context: &Context) -> c_int {
    context.access.get().db as c_int
}

extern "C" fn select(context: &Context, db: c_int) -> c_int {
    let count = ffi::with_server(|server, _| server.config.databases);
    // A thread may choose before it takes the lock, and every server has the first.
    let Some(db) = usize::try_from(db)
        .ok()
        .filter(|&db| db < count.unwrap_or(1))
    else {
        return ERR;
    };
    context.access.set(Access {
        db,
        ..context.access.get()
    });
    OK
}

extern "C" fn count(context: &Context) -> u64 {
    let db = context.access.get().db;
    ffi::with_server(|server, _| server.keyspace.databases()[db].table().len() as u64).unwrap_or(0)
}

extern "C" fn exists(context: &Context, name: Handle<Str>) -> c_int {
    OpenKey::new(context, name.hold(), 0)
        .read(|_| ())
        .is_some()
        .into()
}

/// A missing key that is only to be read is null, which the other functions take as an empty one.
extern "C" fn open(context: &Context, name: Handle<Str>, mode: c_int) -> Option<Handle<OpenKey>> {
    let opened = OpenKey::new(context, name.hold(), mode);
    let is_there = opened.with(|view, key, _| match mode {
        _ if opened.is_writable => view.write_any(key).is_some(),
        _ if mode & (NO_STATISTICS | NO_EXPIRY | NO_EFFECTS) != 0 => view.peek(key).is_some(),
        _ if mode & NO_NOTIFICATION != 0 => view.inspect_quietly(key).is_some(),
        _ => view.read_any(key).is_some(),
    })?;
    (is_there || opened.is_writable).then(|| Pool::give(context.pool(), opened.into()))
}

extern "C" fn close(key: Option<Handle<OpenKey>>) {
    key.inspect(|&key| Pool::free(key.pool.upgrade().as_deref(), key));
}

extern "C" fn kind(key: Option<&OpenKey>) -> c_int {
    key.and_then(|key| key.read(Entry::kind))
        .map_or(0, |kind| match kind {
            Kind::String => 1,
            Kind::List => 2,
            Kind::Hash => 3,
            Kind::Set => 4,
            Kind::SortedSet => 5,
            Kind::Module => 6,
            Kind::Stream => 7,
        })
}

extern "C" fn len(key: Option<&OpenKey>) -> usize {
    let len = |entry: &Entry| match entry.kind() {
        Kind::String => Text::of(entry).bytes().len(),
        Kind::List => List::of(entry).len(),
        Kind::Hash => Hash::of(entry).len(),
        Kind::Set => Set::of(entry).len(),
        Kind::SortedSet => SortedSet::of(entry).len(),
        Kind::Stream => entry.stream().map_or(0, |stream| stream.entries.len()),
        Kind::Module => 0,
    };
    key.and_then(|key| key.read(len)).unwrap_or(0)
}

extern "C" fn name(key: Option<&OpenKey>) -> Option<Handle<Str>> {
    key.map(|key| Handle::lend(&key.name))
}

extern "C" fn database(key: Option<&OpenKey>) -> c_int {
    key.map_or(-1, |key| key.access.db as c_int)
}

extern "C" fn delete(key: Option<&OpenKey>) -> c_int {
    key.map_or(ERR, |key| {
        key.change(|view, key| {
            if let Some(entry) = view.remove(key) {
                view.changed(key, Event::WITHOUT_NOTIFICATION);
                view.discard(entry);
            }
            true
        })
    })
}

extern "C" fn signal_change(context: &Context, name: Handle<Str>) -> c_int {
    status(
        OpenKey::new(context, name.hold(), 0)
            .with(|view, key, _| view.note_change(key))
            .is_some(),
    )
}

extern "C" fn deadline(key: Option<&OpenKey>) -> i64 {
    key.and_then(|key| key.read(Entry::expires_at)?)
        .unwrap_or(NO_DEADLINE)
}

extern "C" fn life(key: Option<&OpenKey>) -> i64 {
    let left = key
        .and_then(|key| key.with(|view, key, _| Some(view.peek(key)?.expires_at()? - view.now))?);
    left.map_or(NO_DEADLINE, |left| left.max(0))
}

extern "C" fn set_deadline(key: Option<&OpenKey>, at: i64) -> c_int {
    key.filter(|_| at >= NO_DEADLINE).map_or(ERR, |key| {
        key.change(|view, key| {
            let exists = view.peek(key).is_some();
            view.set_deadline(key, Some(at).filter(|&at| at != NO_DEADLINE));
            exists
        })
    })
}

extern "C" fn set_life(key: Option<&OpenKey>, life: i64) -> c_int {
    let now = key
        .and_then(|key| key.with(|view, _, _| view.now))
        .unwrap_or(0);
    set_deadline(
        key,
        if life < 0 {
            life
        } else {
            now.saturating_add(life)
        },
    )
}

extern "C" fn set_string(key: Option<&OpenKey>, string: &Str) -> c_int {
    key.map_or(ERR, |key| {
        key.change(|view, key| {
            view.insert(key, Text::Borrowed(string.bytes()).to_entry(key.bytes));
            true
        })
    })
}

/// The bytes stay where they are until the key is next changed.
extern "C" fn string_bytes(key: Option<&OpenKey>, len: Out<'_, usize>, mode: c_int) -> *const u8 {
    let found = key.and_then(|open| {
        open.with(|view, key, _| match view.peek(key).map(Entry::kind) {
            None => None,
            Some(Kind::String) if mode & WRITE != 0 && open.is_writable => {
                let bytes = string::edit(view.write_any(key)?, 0);
                Some((bytes.as_mut_ptr().cast_const(), bytes.len()))
            }
            Some(Kind::String) => view
                .peek(key)
                .map(|it| Text::of(it).bytes())
                .map(|it| (it.as_ptr(), it.len())),
            Some(_) => Some((ptr::null(), 0)),
        })?
    });
    let (start, found_len) = found.unwrap_or((c"".as_ptr().cast(), 0));
    put(len, found_len);
    start
}

/// `None` once the scan is over.
struct Cursor(Cell<Option<u64>>);

extern "C" fn create_cursor() -> Handle<Cursor> {
    Handle::give(Cursor(Some(0).into()).into())
}

extern "C" fn restart_cursor(cursor: &Cursor) {
    cursor.0.set(Some(0));
}

extern "C" fn destroy_cursor(cursor: Handle<Cursor>) {
    cursor.reclaim();
}

type Visit = extern "C" fn(&Context, Handle<Str>, Handle<OpenKey>, Opaque);

/// Returns whether there is more.
extern "C" fn scan(context: &Context, cursor: &Cursor, visit: Visit, data: Opaque) -> c_int {
    let (mut names, db) = (Vec::new(), context.access.get().db);
    let next = cursor.0.get().and_then(|position| {
        ffi::with_server(|server, _| {
            server.keyspace.databases()[db]
                .table()
                .scan(position, |it| names.push(Str::new(it.key())))
        })
    });
    for name in names {
        let key = Held::from(OpenKey::new(context, name, 0));
        if key.read(|_| ()).is_some() {
            visit(context, Handle::lend(&key.name), Handle::lend(&key), data);
        }
    }
    cursor.0.set(next.filter(|&next| next != 0));
    ffi::set_errno(if next.is_some() { 0 } else { libc::ENOENT });
    cursor.0.get().is_some().into()
}
