//! The `cjson` library. It is not on a JSON crate, since its strings are any bytes, its numbers have
//! 14 digits and may be `inf` or hexadecimal, and scripts match on its errors.

mod decode;
mod encode;

use std::cell::Cell;
use std::ffi::CStr;
use std::ops::RangeInclusive;
use std::rc::Rc;

use mlua::{Lua, MultiValue, Table, Value};

use super::native::{Arguments, Library, Outcome, Problem};
use super::raw::trees::{self, Seen};

const DEEPEST: i64 = 1000;
const ANY: RangeInclusive<i64> = 0..=i32::MAX as i64;

/// They last until the script ends.
#[derive(Clone, Copy)]
pub struct Settings {
    /// Whether a sparse array becomes an object, and not an error.
    converts_sparse: bool,
    /// An array is sparse if its last index is above `sparse_safe`, and so many times its count.
    sparse_ratio: i64,
    sparse_safe: i64,
    encode_depth: i64,
    decode_depth: i64,
    precision: i64,
    encodes_invalid_numbers: bool,
    decodes_invalid_numbers: bool,
    /// Whether a decoded array gets a metatable, so that an empty one is encoded as `[]` again.
    marks_arrays: bool,
    /// Scripts can set and read it. There is no buffer to keep.
    keeps_buffer: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            converts_sparse: false,
            sparse_ratio: 2,
            sparse_safe: 10,
            encode_depth: DEEPEST,
            decode_depth: DEEPEST,
            precision: 14,
            encodes_invalid_numbers: false,
            decodes_invalid_numbers: true,
            marks_arrays: false,
            keeps_buffer: true,
        }
    }
}

/// The field of a metatable that marks an array.
const ARRAY_MARK: &CStr = c"__is_cjson_array";

type Setter = fn(&Arguments<'_>, &mut Settings) -> Outcome<Vec<Value>>;

#[rustfmt::skip]
const SETTERS: [(&str, Setter); 8] = [
    ("encode_sparse_array", |args, it| Ok(vec![
        switch(args, &mut it.converts_sparse)?,
        integer(args, 2, ANY, &mut it.sparse_ratio)?,
        integer(args, 3, ANY, &mut it.sparse_safe)?,
    ])),
    ("encode_max_depth", |args, it| Ok(vec![integer(args, 1, 1..=DEEPEST, &mut it.encode_depth)?])),
    ("decode_max_depth", |args, it| Ok(vec![integer(args, 1, 1..=DEEPEST, &mut it.decode_depth)?])),
    ("encode_number_precision", |args, it| Ok(vec![integer(args, 1, 1..=14, &mut it.precision)?])),
    ("encode_invalid_numbers", |args, it| Ok(vec![switch(args, &mut it.encodes_invalid_numbers)?])),
    ("decode_invalid_numbers", |args, it| Ok(vec![switch(args, &mut it.decodes_invalid_numbers)?])),
    ("decode_array_with_array_mt", |args, it| Ok(vec![switch(args, &mut it.marks_arrays)?])),
    ("encode_keep_buffer", |args, it| Ok(vec![switch(args, &mut it.keeps_buffer)?])),
];

pub fn library(lua: &Lua, shared: &Rc<Cell<Settings>>) -> mlua::Result<Table> {
    let library = Library::new(lua)?;
    let mark = lua.create_string(ARRAY_MARK.to_bytes())?;
    let settings = Rc::clone(shared);
    library.add("encode", move |args| {
        expect_one(args)?;
        let settings = settings.get();
        let encode = move |value: Seen<'_>| encode::encode(value, settings);
        let text = trees::inspect(args.lua, &args.values[0], &mark, encode)??;
        Ok(args.lua.create_string(text)?)
    })?;
    let settings = Rc::clone(shared);
    library.add("decode", move |args| {
        expect_one(args)?;
        decode::decode(args.lua, &args.string(1)?.as_bytes(), settings.get())
    })?;
    for (name, setter) in SETTERS {
        let settings = Rc::clone(shared);
        library.add(name, move |args| {
            let mut changed = settings.get();
            let values = setter(args, &mut changed)?;
            settings.set(changed);
            Ok(MultiValue::from_vec(values))
        })?;
    }
    library.table.set("null", Value::NULL)?;
    Ok(library.table)
}

fn expect_one(args: &Arguments<'_>) -> Outcome<()> {
    match args.count() {
        1 => Ok(()),
        _ => Err(Problem::Argument(1, "expected 1 argument".into())),
    }
}

/// Sets it if there is an argument, and returns it.
fn switch(args: &Arguments<'_>, setting: &mut bool) -> Outcome<Value> {
    match args.get(1) {
        None => {}
        Some(Value::Boolean(is_on)) => *setting = *is_on,
        Some(Value::String(word)) if word == "on" || word == "off" => *setting = word == "on",
        Some(_) => return Err(Problem::Argument(1, "invalid option".into())),
    }
    Ok(Value::Boolean(*setting))
}

fn integer(
    args: &Arguments<'_>,
    number: usize,
    range: RangeInclusive<i64>,
    setting: &mut i64,
) -> Outcome<Value> {
    *setting = args.integer_or(number, *setting)?;
    if !range.contains(setting) {
        let (least, most) = range.into_inner();
        return Err(Problem::Argument(
            number,
            format!("expected integer between {least} and {most}"),
        ));
    }
    Ok(Value::Integer(*setting))
}
