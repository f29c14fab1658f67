//! What a module saves a value to, or loads it from: a sequence of fields that each have a type.

use std::cell::{OnceCell, RefCell};
use std::ffi::c_int;
use std::io;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Error, Result, anyhow};

use super::super::context::{Context, Purpose};
use super::super::ffi::{Array, Block, Handle, Held, Out};
use super::super::module::Module;
use super::events::IS_LOADING;
use super::{Str, functions, put};
use crate::formats::rdb::NextField;
use crate::store::Field;

functions! {
    SaveUnsigned = save_integer,
    SaveSigned = save_integer,
    SaveFloat = save_float,
    SaveDouble = save_double,
    SaveString = save_string,
    SaveStringBuffer = save_bytes,
    LoadUnsigned = load_integer,
    LoadSigned = load_integer,
    LoadFloat = load_float,
    LoadDouble = load_double,
    LoadString = load_string,
    LoadStringBuffer = load_bytes,
    IsIOError = has_failed,
    GetContextFromIO = context,
    GetKeyNameFromIO = key_name,
    EmitAOF = emit_command,
}

type Write<'a> = &'a mut dyn FnMut(Field<'_>) -> io::Result<()>;

enum End<'a> {
    Saving(Write<'a>),
    Loading(NextField<'a>),
}

pub struct Io<'a> {
    pub module: &'static Module,
    key: &'a [u8],
    end: RefCell<End<'a>>,
    /// After the first, nothing more is read or written.
    failure: OnceCell<Error>,
    /// These two are made if the module asks for them.
    context: OnceCell<Box<Context>>,
    key_name: OnceCell<Held<Str>>,
}

impl<'a> Io<'a> {
    pub fn saving(module: &'static Module, key: &'a [u8], write: Write<'a>) -> Self {
        Self::new(module, key, End::Saving(write))
    }

    pub fn loading(module: &'static Module, key: &'a [u8], next: NextField<'a>) -> Self {
        Self::new(module, key, End::Loading(next))
    }

    fn new(module: &'static Module, key: &'a [u8], end: End<'a>) -> Self {
        let (failure, context, key_name) = Default::default();
        Self {
            module,
            key,
            end: end.into(),
            failure,
            context,
            key_name,
        }
    }

    pub fn finish_saving(self) -> io::Result<()> {
        self.finish_loading()
            .map_err(|error| error.downcast().unwrap_or_else(io::Error::other))
    }

    pub fn finish_loading(self) -> Result<()> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }

    fn save(&self, field: Field<'_>) {
        if let (End::Saving(write), None) = (&mut *self.end.borrow_mut(), self.failure.get())
            && let Err(error) = write(field)
        {
            self.failure.get_or_init(|| error.into());
        }
    }

    /// `None` if the next field is missing, or `take` finds it to be of the wrong type.
    fn load<T>(&self, take: impl FnOnce(Field<'static>) -> Option<T>) -> Option<T> {
        let (End::Loading(next), None) = (&mut *self.end.borrow_mut(), self.failure.get()) else {
            return None;
        };
        let unexpected = || anyhow!("it is not what the module {} expects", self.module.name());
        let value = next().and_then(|field| field.and_then(take).ok_or_else(unexpected));
        value.map_err(|error| self.failure.set(error)).ok()
    }

    /// A module that does not look for errors would read through a null, so it gets an empty string.
    fn load_bytes(&self) -> Option<Vec<u8>> {
        let bytes = self.load(|field| match field {
            Field::Bytes(bytes) => Some(bytes.into_owned()),
            _ => None,
        });
        bytes.or((!self.module.has_option(Module::HANDLES_IO_ERRORS)).then(Vec::new))
    }
}

/// Rust has no such type. The usual stand-in would let the save or the load succeed, with a field missing.
pub extern "C" fn refuse_long_double(io: &Io<'_>) {
    io.failure.get_or_init(|| {
        anyhow!(
            "the module {} stores a long double, which mini-redis lacks",
            io.module.name()
        )
    });
}

extern "C" fn save_integer(io: &Io<'_>, value: u64) {
    io.save(Field::Integer(value));
}

extern "C" fn save_float(io: &Io<'_>, value: f32) {
    io.save(Field::Float(value));
}

extern "C" fn save_double(io: &Io<'_>, value: f64) {
    io.save(Field::Double(value));
}

extern "C" fn save_string(io: &Io<'_>, string: &Str) {
    io.save(Field::Bytes(string.bytes().into()));
}

extern "C" fn save_bytes(io: &Io<'_>, bytes: Array<u8>, len: usize) {
    io.save(Field::Bytes(bytes.first(len).into()));
}

extern "C" fn load_integer(io: &Io<'_>) -> u64 {
    io.load(|field| {
        if let Field::Integer(value) = field {
            Some(value)
        } else {
            None
        }
    })
    .unwrap_or(0)
}

extern "C" fn load_float(io: &Io<'_>) -> f32 {
    io.load(|field| {
        if let Field::Float(value) = field {
            Some(value)
        } else {
            None
        }
    })
    .unwrap_or(0.0)
}

extern "C" fn load_double(io: &Io<'_>) -> f64 {
    io.load(|field| {
        if let Field::Double(value) = field {
            Some(value)
        } else {
            None
        }
    })
    .unwrap_or(0.0)
}

extern "C" fn load_string(io: &Io<'_>) -> Option<Handle<Str>> {
    io.load_bytes().map(|bytes| Handle::give(Str::new(&bytes)))
}

extern "C" fn load_bytes(io: &Io<'_>, len: Out<'_, usize>) -> Block {
    let bytes = io.load_bytes();
    put(len, bytes.as_ref().map_or(0, Vec::len));
    bytes.map_or(Block::NULL, |bytes| Block::copy_of(&bytes))
}

extern "C" fn has_failed(io: &Io<'_>) -> c_int {
    io.failure.get().is_some().into()
}

extern "C" fn context<'a>(io: &'a Io<'_>) -> &'a Context {
    // RESTORE loads a value too, and is no load.
    let is_loading = matches!(*io.end.borrow(), End::Loading(_)) && IS_LOADING.load(Relaxed);
    let purpose = if is_loading {
        Purpose::Loading
    } else {
        Purpose::Other
    };
    io.context
        .get_or_init(|| Context::new(io.module, purpose).into())
}

extern "C" fn key_name(io: &Io<'_>) -> Handle<Str> {
    Handle::lend(io.key_name.get_or_init(|| Str::new(io.key)))
}

/// It belongs in the callback that rewrites a value as commands, which we never call.
extern "C" fn emit_command(io: &Io<'_>) {
    io.failure.get_or_init(|| {
        anyhow!(
            "the module {} calls EmitAOF outside a rewrite",
            io.module.name()
        )
    });
}
