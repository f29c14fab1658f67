//! A module's type of data: its callbacks, behind the traits that the store and the formats know.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::c_int;
use std::io;
use std::mem::offset_of;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};

use super::super::context::{Context, ERR, OK};
use super::super::ffi::{self, Array, CText, Handle, Held, Opaque, Versioned};
use super::super::module::Module;
use super::{Io, OpenKey, Str, functions};
use crate::formats::rdb::{self, ModuleType, Moment, NextField};
use crate::store::{Entry, Field, ModuleValue, Object};

functions! {
    CreateDataType = create,
    GetTypeMethodVersion = newest_version,
    ModuleTypeSetValue = set_value,
    ModuleTypeGetType = type_of,
    ModuleTypeGetValue = value_of,
    GetKeyNameFromOptCtx = source_name,
    GetToKeyNameFromOptCtx = target_name,
    DigestAddStringBuffer = digest_bytes,
    DigestAddLongLong = digest_integer,
    DigestEndSequence = end_sequence,
}

const MOST_VERSIONS: c_int = 1024;

/// The API's struct. Each version has added some at its end.
#[derive(Default)]
#[repr(C)]
struct Methods {
    _version: u64,
    load: Option<extern "C" fn(&Io<'_>, c_int) -> Opaque>,
    save: Option<extern "C" fn(&Io<'_>, Opaque)>,
    /// Our AOF's base is always a snapshot, so nothing is rewritten as commands.
    _rewrite: usize,
    memory: Option<extern "C" fn(Opaque) -> usize>,
    digest: Option<extern "C" fn(&Digest, Opaque)>,
    free: Option<extern "C" fn(Opaque)>,
    load_auxiliary: Option<extern "C" fn(&Io<'_>, c_int, c_int) -> c_int>,
    save_auxiliary: Option<extern "C" fn(&Io<'_>, c_int)>,
    auxiliary_moments: c_int,
    free_effort: Option<extern "C" fn(Handle<Str>, Opaque) -> usize>,
    unlink: Option<extern "C" fn(Handle<Str>, Opaque)>,
    copy: Option<extern "C" fn(Handle<Str>, Handle<Str>, Opaque) -> Opaque>,
    _defrag: usize,
    memory_2: Option<extern "C" fn(&Names, Opaque, usize) -> usize>,
    free_effort_2: Option<extern "C" fn(&Names, Opaque) -> usize>,
    unlink_2: Option<extern "C" fn(&Names, Opaque)>,
    copy_2: Option<extern "C" fn(&Names, Opaque) -> Opaque>,
    /// Unlike the first, it leaves no trace in a snapshot if it saves nothing.
    save_auxiliary_2: Option<extern "C" fn(&Io<'_>, c_int)>,
}

pub struct DataType {
    pub module: &'static Module,
    name: String,
    id: u64,
    methods: Methods,
}

struct Value {
    kind: &'static DataType,
    pointer: Opaque,
}

/// The key that a callback is about, and for a copy the new one.
struct Names(Held<Str>, Held<Str>);

impl Names {
    fn of(key: &[u8]) -> Self {
        Self(Str::new(key), Str::new(b""))
    }
}

#[derive(Default)]
struct Digest(RefCell<Vec<Option<Vec<u8>>>>);

extern "C" fn create(
    context: &Context,
    name: CText,
    version: c_int,
    methods: Versioned<Methods>,
) -> Option<&'static DataType> {
    let id = rdb::module_type_id(name.bytes(), version as u64)
        .filter(|_| (0..MOST_VERSIONS).contains(&version))?;
    let methods = methods.read(|version| match version {
        ..=1 => offset_of!(Methods, load_auxiliary),
        2 => offset_of!(Methods, free_effort),
        3 => offset_of!(Methods, memory_2),
        4 => offset_of!(Methods, save_auxiliary_2),
        _ => size_of::<Methods>(),
    });
    ffi::with_server(|server, _| {
        let (module, name) = (context.module, name.to_text());
        let is_taken = server
            .modules
            .loaded
            .iter()
            .flat_map(|it| &it.types)
            .any(|it| it.name == name);
        let loaded = server.modules.loading(module).filter(|_| !is_taken)?;
        loaded.types.push(Box::leak(Box::new(DataType {
            module,
            name,
            id,
            methods,
        })));
        loaded.types.last().copied()
    })?
}

extern "C" fn newest_version() -> c_int {
    5
}

extern "C" fn set_value(key: Option<&OpenKey>, kind: &'static DataType, pointer: Opaque) -> c_int {
    key.map_or(ERR, |key| {
        key.change(|view, key| {
            view.insert(
                key,
                Entry::with_object(key.bytes, Object::Module(Arc::new(Value { kind, pointer }))),
            );
            true
        })
    })
}

#[inline]
fn read<R>(key: Option<&OpenKey>, read: fn(&Value) -> R) -> Option<R> {
    key?.read(|entry| (entry.module_value()? as &dyn Any).downcast_ref().map(read))?
}

extern "C" fn type_of(key: Option<&OpenKey>) -> Option<&'static DataType> {
    read(key, |value| value.kind)
}

extern "C" fn value_of(key: Option<&OpenKey>) -> Opaque {
    read(key, |value| value.pointer).unwrap_or(Opaque::NULL)
}

extern "C" fn source_name(names: &Names) -> Handle<Str> {
    Handle::lend(&names.0)
}

extern "C" fn target_name(names: &Names) -> Handle<Str> {
    Handle::lend(&names.1)
}

extern "C" fn digest_bytes(digest: &Digest, bytes: Array<u8>, len: usize) {
    digest.0.borrow_mut().push(Some(bytes.first(len).into()));
}

extern "C" fn digest_integer(digest: &Digest, value: i64) {
    digest.0.borrow_mut().push(Some(value.to_string().into()));
}

extern "C" fn end_sequence(digest: &Digest) {
    digest.0.borrow_mut().push(None);
}

impl ModuleValue for Value {
    fn type_name(&self) -> &'static str {
        &self.kind.name
    }

    fn id_of_type(&self) -> u64 {
        self.kind.id
    }

    fn heap_bytes(&self, samples: usize) -> usize {
        match (self.kind.methods.memory_2, self.kind.methods.memory) {
            (Some(measure), _) => measure(&Names::of(b""), self.pointer, samples),
            (None, measure) => measure.map_or(0, |measure| measure(self.pointer)),
        }
    }

    fn free_effort(&self) -> usize {
        let effort = match (
            self.kind.methods.free_effort_2,
            self.kind.methods.free_effort,
        ) {
            (Some(estimate), _) => estimate(&Names::of(b""), self.pointer),
            (None, estimate) => estimate.map_or(1, |estimate| {
                estimate(Handle::lend(&Str::new(b"")), self.pointer)
            }),
        };
        // To the API, 0 is more than any number.
        effort.wrapping_sub(1).saturating_add(1)
    }

    fn unlink(&self, key: &[u8]) {
        match (self.kind.methods.unlink_2, self.kind.methods.unlink) {
            (Some(unlink), _) => unlink(&Names::of(key), self.pointer),
            (None, Some(unlink)) => unlink(Handle::lend(&Str::new(key)), self.pointer),
            (None, None) => {}
        }
    }

    fn copy(&self, from: &[u8], to: &[u8]) -> Result<Arc<dyn ModuleValue>, &'static str> {
        let names = Names(Str::new(from), Str::new(to));
        let pointer = match (self.kind.methods.copy_2, self.kind.methods.copy) {
            (Some(copy), _) => copy(&names, self.pointer),
            (None, Some(copy)) => {
                copy(Handle::lend(&names.0), Handle::lend(&names.1), self.pointer)
            }
            (None, None) => return Err("ERR not supported for this module key"),
        };
        match pointer {
            Opaque::NULL => Err("ERR module key failed to copy"),
            _ => Ok(Arc::new(Self {
                kind: self.kind,
                pointer,
            })),
        }
    }

    fn save(
        &self,
        key: &[u8],
        write: &mut dyn FnMut(Field<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let io = Io::saving(self.kind.module, key, write);
        self.kind
            .methods
            .save
            .inspect(|save| save(&io, self.pointer));
        io.finish_saving()
    }

    fn digest(&self) -> Vec<Option<Vec<u8>>> {
        let digest = Digest::default();
        self.kind
            .methods
            .digest
            .inspect(|add| add(&digest, self.pointer));
        digest.0.into_inner()
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        self.kind.methods.free.inspect(|free| free(self.pointer));
    }
}

impl ModuleType for DataType {
    fn id(&self) -> u64 {
        self.id
    }

    fn load(
        &'static self,
        version: u16,
        key: &[u8],
        next: NextField<'_>,
    ) -> Result<Arc<dyn ModuleValue>> {
        let io = Io::loading(self.module, key, next);
        let pointer = self
            .methods
            .load
            .map_or(Opaque::NULL, |load| load(&io, version.into()));
        let value = (pointer != Opaque::NULL).then(|| Value {
            kind: self,
            pointer,
        });
        io.finish_loading()?;
        Ok(Arc::new(value.with_context(|| {
            format!("the module {} refuses it", self.module.name())
        })?))
    }

    fn load_auxiliary(&self, version: u16, moment: Moment, next: NextField<'_>) -> Result<()> {
        let io = Io::loading(self.module, b"", next);
        let status = self
            .methods
            .load_auxiliary
            .map_or(ERR, |load| load(&io, version.into(), moment as c_int));
        io.finish_loading()?;
        ensure!(
            status == OK,
            "the module {} refuses its own data",
            self.module.name()
        );
        Ok(())
    }

    fn save_auxiliary(
        &self,
        moment: Moment,
        write: &mut dyn FnMut(Field<'_>) -> io::Result<()>,
    ) -> io::Result<bool> {
        let methods = &self.methods;
        let save = methods.save_auxiliary_2.or(methods.save_auxiliary);
        let Some(save) = save.filter(|_| methods.auxiliary_moments & moment as c_int != 0) else {
            return Ok(false);
        };
        let io = Io::saving(self.module, b"", write);
        save(&io, moment as c_int);
        io.finish_saving()
            .map(|()| methods.save_auxiliary_2.is_none())
    }
}
