//! The reply to a command that a module has called, as a tree that it can walk.

use std::ffi::c_int;
use std::ops::Range;
use std::ptr;
use std::rc::{Rc, Weak};

use super::super::context::{Context, ERR, OK, Pool};
use super::super::ffi::{Handle, Held, Out};
use super::{Str, functions, put};
use crate::resp::number::{parse_float_leniently, parse_integer};
use crate::resp::{Protocol, Reply};

functions! {
    FreeCallReply = free,
    CallReplyType = kind,
    CallReplyLength = len,
    CallReplyProto = encoded,
    CallReplyStringPtr = string,
    CallReplyInteger = integer,
    CallReplyDouble = double,
    CallReplyBool = boolean,
    CallReplyBigNumber = big_number,
    CallReplyVerbatim = verbatim,
    CallReplyArrayElement = array_item,
    CallReplySetElement = set_item,
    CallReplyMapElement = map_item,
    CreateStringFromCallReply = to_string,
}

/// RESP's first bytes, in the order of the API's numbers for them.
const KINDS: &[u8] = b"$-:*_%~#,(=";

struct Whole {
    /// A zero follows them.
    bytes: Vec<u8>,
    pool: Weak<Pool>,
}

pub struct CallReply {
    whole: Rc<Whole>,
    is_root: bool,
    /// One of [`KINDS`].
    kind: u8,
    encoded: Range<usize>,
    text: Range<usize>,
    items: Vec<Held<Self>>,
}

impl CallReply {
    /// `None` if the command has not replied.
    pub fn give(context: &Context, reply: &mut Reply) -> Option<Handle<Self>> {
        let whole = Rc::new(Whole {
            bytes: [reply.flatten(), b"\0"].concat(),
            pool: context.weak_pool(),
        });
        let root = Self {
            is_root: true,
            ..Self::parse(&whole, 0)?
        };
        Some(Pool::give(context.pool(), root.into()))
    }

    fn parse(whole: &Rc<Whole>, start: usize) -> Option<Self> {
        let bytes = &whole.bytes;
        let mut text = start + 1..start + memchr::memchr(b'\r', bytes.get(start..)?)?;
        let (mut kind, mut end, mut items) = (bytes[start], text.end + 2, Vec::new());
        let count = parse_integer(bytes.get(text.clone())?).and_then(|it| usize::try_from(it).ok());
        match (kind, count) {
            (b'$' | b'*', None) => kind = b'_',
            (b'$' | b'=', Some(len)) => (text, end) = (end..end + len, end + len + 2),
            (b'*' | b'~' | b'>' | b'%', Some(count)) => {
                for _ in 0..count << u8::from(kind == b'%') {
                    let item = Self::parse(whole, end)?;
                    end = item.encoded.end;
                    items.push(item.into());
                }
            }
            (b'+', _) => kind = b'$',
            _ => {}
        }
        (end < bytes.len()).then(|| Self {
            whole: whole.clone(),
            is_root: false,
            kind,
            encoded: start..end,
            text,
            items,
        })
    }

    pub fn text(&self) -> &[u8] {
        &self.whole.bytes[self.text.clone()]
    }

    pub fn is_error(&self) -> bool {
        self.kind == b'-'
    }

    /// Whether a client of this protocol could read it.
    pub fn fits(&self, protocol: Protocol) -> bool {
        let is_old = || b"$+-:*".contains(&self.whole.bytes[self.encoded.start]);
        protocol == Protocol::Resp3
            || (is_old() && self.items.iter().all(|item| item.fits(protocol)))
    }

    pub fn write_to(&self, reply: &mut Reply) {
        reply.raw(&self.whole.bytes[self.encoded.clone()]);
    }
}

fn of_kind<'a>(reply: Option<&'a CallReply>, kinds: &[u8]) -> Option<&'a CallReply> {
    reply.filter(|reply| kinds.contains(&reply.kind))
}

fn lend(bytes: Option<&[u8]>, len: Out<'_, usize>) -> *const u8 {
    put(len, bytes.map_or(0, <[u8]>::len));
    bytes.map_or(ptr::null(), <[u8]>::as_ptr)
}

/// Its items go with the root, and not before.
extern "C" fn free(reply: Option<Handle<CallReply>>) {
    if let Some(reply) = reply.filter(|reply| reply.is_root) {
        Pool::free(reply.whole.pool.upgrade().as_deref(), reply);
    }
}

extern "C" fn kind(reply: Option<&CallReply>) -> c_int {
    let number = reply.and_then(|reply| KINDS.iter().position(|&kind| kind == reply.kind));
    number.map_or(-1, |number| number as c_int)
}

extern "C" fn len(reply: Option<&CallReply>) -> usize {
    reply.map_or(0, |reply| match reply.kind {
        b'$' | b'-' => reply.text.len(),
        b'%' => reply.items.len() / 2,
        _ => reply.items.len(),
    })
}

extern "C" fn encoded(reply: Option<&CallReply>, len: Out<'_, usize>) -> *const u8 {
    lend(
        reply.map(|reply| &reply.whole.bytes[reply.encoded.clone()]),
        len,
    )
}

extern "C" fn string(reply: Option<&CallReply>, len: Out<'_, usize>) -> *const u8 {
    lend(of_kind(reply, b"$-").map(CallReply::text), len)
}

extern "C" fn integer(reply: Option<&CallReply>) -> i64 {
    of_kind(reply, b":")
        .and_then(|reply| parse_integer(reply.text()))
        .unwrap_or(i64::MIN)
}

extern "C" fn double(reply: Option<&CallReply>) -> f64 {
    of_kind(reply, b",").map_or(i64::MIN as f64, |reply| {
        parse_float_leniently(reply.text()).unwrap_or(f64::NAN)
    })
}

extern "C" fn boolean(reply: Option<&CallReply>) -> c_int {
    of_kind(reply, b"#").map_or(c_int::MIN, |reply| (reply.text() == b"t").into())
}

extern "C" fn big_number(reply: Option<&CallReply>, len: Out<'_, usize>) -> *const u8 {
    lend(of_kind(reply, b"(").map(CallReply::text), len)
}

/// Three letters of format and a colon come before its text.
extern "C" fn verbatim(
    reply: Option<&CallReply>,
    len: Out<'_, usize>,
    format: Out<'_, *const u8>,
) -> *const u8 {
    let whole = of_kind(reply, b"=").map(CallReply::text);
    put(format, lend(whole, None));
    lend(whole.and_then(|text| text.get(4..)), len)
}

fn item(reply: Option<&CallReply>, kind: u8, index: usize) -> Option<Handle<CallReply>> {
    of_kind(reply, &[kind])?.items.get(index).map(Handle::lend)
}

extern "C" fn array_item(reply: Option<&CallReply>, index: usize) -> Option<Handle<CallReply>> {
    item(reply, b'*', index)
}

extern "C" fn set_item(reply: Option<&CallReply>, index: usize) -> Option<Handle<CallReply>> {
    item(reply, b'~', index)
}

extern "C" fn map_item(
    reply: Option<&CallReply>,
    index: usize,
    key: Out<'_, Handle<CallReply>>,
    value: Out<'_, Handle<CallReply>>,
) -> c_int {
    let first = index.saturating_mul(2);
    let Some((found_key, found_value)) = item(reply, b'%', first).zip(item(reply, b'%', first | 1))
    else {
        return ERR;
    };
    put(key, found_key);
    put(value, found_value);
    OK
}

extern "C" fn to_string(reply: Option<&CallReply>) -> Option<Handle<Str>> {
    let reply = of_kind(reply, b"$-:")?;
    Some(Pool::give(
        reply.whole.pool.upgrade().as_deref(),
        Str::new(reply.text()),
    ))
}
