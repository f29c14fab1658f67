//! Replying to the client. In RESP2, each of RESP3's types is written as its nearest older one.

use std::ffi::{c_int, c_long};

use super::super::context::{Context, ERR, OK, Purpose};
use super::super::ffi::{self, Array, CText};
use super::{CallReply, Str, functions};
use crate::commands::Error;
use crate::resp::Reply;

functions! {
    WrongArity = wrong_arity,
    ReplyWithError = error,
    ReplyWithSimpleString = simple,
    ReplyWithLongLong = integer,
    ReplyWithDouble = double,
    ReplyWithBool = boolean,
    ReplyWithBigNumber = big_number,
    ReplyWithString = string,
    ReplyWithStringBuffer = buffer,
    ReplyWithCString = text,
    ReplyWithEmptyString = empty_string,
    ReplyWithVerbatimString = verbatim,
    ReplyWithVerbatimStringType = verbatim_as,
    ReplyWithNull = null,
    ReplyWithNullArray = null_array,
    ReplyWithEmptyArray = empty_array,
    ReplyWithArray = array,
    ReplyWithMap = map,
    ReplyWithSet = set,
    ReplySetArrayLength = end_array,
    ReplySetMapLength = end_map,
    ReplySetSetLength = end_set,
    ReplyWithCallReply = call_reply,
}

#[inline]
fn write(context: &Context, write: impl FnOnce(&mut Reply)) -> c_int {
    context.write(write);
    OK
}

pub fn write_error(context: &Context, text: &[u8]) -> c_int {
    let is_first = context.write(|reply| reply.mark()) == context.reply_start
        && context.postponed.borrow().is_empty();
    if is_first && matches!(context.purpose, Purpose::Command) {
        // The pipeline counts it as the command's failure.
        context.failure.replace(Some(text.into()));
    } else if !context.access.get().is_replaying {
        ffi::with_server(|server, _| server.stats.count_error(text));
    }
    write(context, |reply| reply.error(text))
}

extern "C" fn wrong_arity(context: &Context) -> c_int {
    let name = context
        .arguments
        .first()
        .map_or(&b""[..], |name| name.bytes());
    write_error(
        context,
        Error::quoting("ERR wrong number of arguments for '", name, "' command").text(),
    )
}

extern "C" fn error(context: &Context, text: CText) -> c_int {
    write_error(context, text.bytes())
}

pub fn formatted_error(context: &Context, text: CText) -> c_int {
    write_error(context, text.bytes())
}

extern "C" fn simple(context: &Context, text: CText) -> c_int {
    write(context, |reply| reply.simple(text.bytes()))
}

extern "C" fn integer(context: &Context, value: i64) -> c_int {
    write(context, |reply| reply.integer(value))
}

extern "C" fn double(context: &Context, value: f64) -> c_int {
    write(context, |reply| reply.double(value))
}

extern "C" fn boolean(context: &Context, value: c_int) -> c_int {
    write(context, |reply| reply.boolean(value != 0))
}

extern "C" fn big_number(context: &Context, digits: Array<u8>, len: usize) -> c_int {
    write(context, |reply| reply.big_number(digits.first(len)))
}

extern "C" fn string(context: &Context, string: &Str) -> c_int {
    write(context, |reply| reply.bulk(string.bytes()))
}

extern "C" fn buffer(context: &Context, bytes: Array<u8>, len: usize) -> c_int {
    write(context, |reply| reply.bulk(bytes.first(len)))
}

extern "C" fn text(context: &Context, text: CText) -> c_int {
    write(context, |reply| {
        reply.bulk_or_null((!text.is_null()).then(|| text.bytes()))
    })
}

extern "C" fn empty_string(context: &Context) -> c_int {
    write(context, |reply| reply.bulk(""))
}

extern "C" fn verbatim(context: &Context, text: Array<u8>, len: usize) -> c_int {
    write(context, |reply| reply.verbatim(text.first(len)))
}

extern "C" fn verbatim_as(context: &Context, text: Array<u8>, len: usize, format: CText) -> c_int {
    write(context, |reply| {
        reply.verbatim_as(format.bytes(), text.first(len))
    })
}

extern "C" fn null(context: &Context) -> c_int {
    write(context, Reply::null)
}

extern "C" fn null_array(context: &Context) -> c_int {
    write(context, Reply::null_array)
}

extern "C" fn empty_array(context: &Context) -> c_int {
    array(context, 0)
}

/// A negative length says that it is still to come.
fn begin(context: &Context, len: c_long, header: fn(&mut Reply, usize)) -> c_int {
    write(context, |reply| match usize::try_from(len) {
        Ok(len) => header(reply, len),
        Err(_) => context.postponed.borrow_mut().push(reply.mark()),
    })
}

fn end(context: &Context, len: c_long, header: fn(&mut Reply, usize)) {
    match context.postponed.borrow_mut().pop() {
        Some(start) => context
            .write(|reply| reply.insert_at(start, |reply| header(reply, len.max(0) as usize))),
        None => log::warn!(
            "The module {} sets a length that it has not postponed",
            context.module.name()
        ),
    }
}

extern "C" fn array(context: &Context, len: c_long) -> c_int {
    begin(context, len, Reply::array)
}

extern "C" fn map(context: &Context, len: c_long) -> c_int {
    begin(context, len, Reply::map)
}

extern "C" fn set(context: &Context, len: c_long) -> c_int {
    begin(context, len, Reply::set)
}

extern "C" fn end_array(context: &Context, len: c_long) {
    end(context, len, Reply::array);
}

extern "C" fn end_map(context: &Context, len: c_long) {
    end(context, len, Reply::map);
}

extern "C" fn end_set(context: &Context, len: c_long) {
    end(context, len, Reply::set);
}

extern "C" fn call_reply(context: &Context, answer: Option<&CallReply>) -> c_int {
    let protocol = context.write(|reply| reply.protocol);
    match answer.filter(|answer| answer.fits(protocol)) {
        None => ERR,
        Some(answer) if answer.is_error() => write_error(context, answer.text()),
        Some(answer) => write(context, |reply| answer.write_to(reply)),
    }
}
