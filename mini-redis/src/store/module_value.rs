//! A value that belongs to a module. The store holds it, and asks the module for all else.

use std::any::Any;
use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use super::{Entry, Object};

/// A module saves a value as a sequence of these.
pub enum Field<'a> {
    Integer(u64),
    Float(f32),
    Double(f64),
    Bytes(Cow<'a, [u8]>),
}

/// Dropping it has the module free it, on whichever thread that is.
pub trait ModuleValue: Any + Send + Sync {
    /// As TYPE gives it.
    fn type_name(&self) -> &'static str;

    /// As a snapshot gives it, with the version of its encoding.
    fn id_of_type(&self) -> u64;

    fn heap_bytes(&self, samples: usize) -> usize;

    fn free_effort(&self) -> usize;

    /// It has left this key, and may be freed later.
    fn unlink(&self, key: &[u8]);

    /// The error is the reply to COPY.
    fn copy(&self, from: &[u8], to: &[u8]) -> Result<Arc<dyn ModuleValue>, &'static str>;

    fn save(
        &self,
        key: &[u8],
        write: &mut dyn FnMut(Field<'_>) -> io::Result<()>,
    ) -> io::Result<()>;

    /// The parts of its digest. `None` ends a sequence of them, and the sequences have no order.
    fn digest(&self) -> Vec<Option<Vec<u8>>>;
}

impl Entry {
    #[inline]
    pub fn module_value(&self) -> Option<&dyn ModuleValue> {
        match self.object()? {
            Object::Module(value) => Some(&**value),
            _ => None,
        }
    }

    /// As TYPE gives it.
    pub fn type_name(&self) -> &'static str {
        self.module_value()
            .map_or(self.kind().name(), ModuleValue::type_name)
    }

    /// Like [`Self::copy_as`], which would share a module's value. Its module may refuse.
    pub fn duplicate_as(&self, key: &[u8]) -> Result<Self, &'static str> {
        match self.module_value() {
            Some(value) => Ok(Self::with_object(
                key,
                Object::Module(value.copy(self.key(), key)?),
            )),
            None => Ok(self.copy_as(key)),
        }
    }

    /// Call it when the value leaves its key.
    #[inline]
    pub(super) fn unlink(&self) {
        self.module_value()
            .inspect(|value| value.unlink(self.key()));
    }
}
