//! SetCommandInfo: a command's arity, summary, tips and keys. Its history and arguments are not kept.

use std::ffi::c_int;

use super::super::context::{ERR, OK};
use super::super::ffi::{Array, CText, Opaque};
use super::Draft;
use crate::commands::keys::{Begin, Find, KeyFlags, KeySpec, Keys, Search};

#[repr(C)]
pub struct Info<'a> {
    sizes: Option<&'a Sizes>,
    summary: CText,
    _complexity: CText,
    _since: CText,
    _history: Opaque,
    tips: CText,
    arity: c_int,
    key_specs: Array<Spec>,
}

/// Those of the module's structs, which grow from version to version.
#[repr(C)]
struct Sizes {
    _version: c_int,
    _history_entry: usize,
    key_spec: usize,
}

#[repr(C)]
struct Spec {
    _notes: CText,
    flags: u64,
    begin_kind: c_int,
    /// A keyword, or in its first bytes an index.
    begin: CText,
    start_from: c_int,
    _padding: c_int,
    find_kind: c_int,
    find: [c_int; 3],
}

// The kinds of both halves of a specification.
const BY_INDEX: c_int = 2;
const BY_KEYWORD: c_int = 3;
const OMITTED: c_int = 0;
const RANGE: c_int = 2;
const COUNTED: c_int = 3;

pub extern "C" fn set(draft: Option<&Draft>, info: &Info<'_>) -> c_int {
    let (Some(draft), Some(sizes)) = (draft, info.sizes) else {
        return ERR;
    };
    let mut description = draft.description.borrow_mut();
    if info.arity != 0 {
        description.arity = info.arity;
    }
    description.summary = info.summary.to_text().leak();
    description.tips = Vec::from_iter(info.tips.to_text().leak().split_ascii_whitespace()).leak();
    let specs = info
        .key_specs
        .until(sizes.key_spec, |spec| spec.begin_kind == 0);
    if !specs.is_empty() {
        description.keys = specs.iter().map(Spec::translate).collect();
    }
    OK
}

impl Spec {
    fn translate(&self) -> KeySpec {
        // The API has these two the other way round.
        let mut flags = KeyFlags::from_bits_truncate(self.flags as u16 & 0x1ff);
        flags.set(KeyFlags::INCOMPLETE, self.flags & 1 << 9 != 0);
        flags.set(KeyFlags::VARIABLE_FLAGS, self.flags & 1 << 10 != 0);
        let keys = self.search().map_or(Keys::Patterns, |search| {
            Keys::Described(Box::leak(search.into()))
        });
        KeySpec { keys, flags }
    }

    fn search(&self) -> Option<Search> {
        let begin = match self.begin_kind {
            BY_INDEX => Begin::Index(self.begin.as_integer().try_into().ok()?),
            BY_KEYWORD => Begin::Keyword(self.begin.to_text().leak(), self.start_from),
            _ => return None,
        };
        let [first, second, third] = self.find;
        let natural = |number: c_int| usize::try_from(number).ok();
        let find = match self.find_kind {
            OMITTED => Find::Range {
                last: 0,
                step: 1,
                limit: 0,
            },
            RANGE => Find::Range {
                last: first,
                step: natural(second)?.max(1),
                limit: natural(third)?,
            },
            COUNTED => Find::Counted {
                count_at: natural(first)?,
                first: natural(second)?,
                step: natural(third)?.max(1),
            },
            _ => return None,
        };
        Some(Search { begin, find })
    }
}
