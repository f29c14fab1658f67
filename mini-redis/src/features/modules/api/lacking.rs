//! The functions that we lack.
//!
//! A module asks for hundreds that it never calls, so it cannot be refused for asking. Null would let
//! it tell, but one that does not look would crash the server. So it gets a stand-in, which names the
//! function in the log and fails as that function would. A command that has called one is answered with
//! an error, whatever the module makes of it. And if the function has no way to fail, a call from OnLoad
//! fails the load.

use std::cell::Cell;
use std::fmt;
use std::sync::OnceLock;

use super::super::ffi;
use crate::allocator;
use crate::throttle::warn_sparingly;

/// Those whose result is a status, and those whose result may be null. Any other integer is 0.
const FAIL_WITH_STATUS: &str = include_str!("fail_with_status.txt");
const FAIL_WITH_NULL: &str = include_str!("fail_with_null.txt");

/// The name that each stand-in but the last has been given to. A forked child reads them, so they have no lock.
static NAMES: [OnceLock<String>; 24 * 24 - 1] = [const { OnceLock::new() }; _];

thread_local! {
    static CALLED: Cell<Option<Lacking>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
pub struct Lacking {
    name: &'static str,
    pub can_fail: bool,
}

impl fmt::Display for Lacking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "it needs {}, which mini-redis lacks", self.name)
    }
}

/// Runs a callback, and returns the worst that it has called of what we lack.
#[inline]
pub fn watch<R>(callback: impl FnOnce() -> R) -> (R, Option<Lacking>) {
    let outer = CALLED.take();
    (callback(), CALLED.replace(outer))
}

pub fn note(name: &'static str, can_fail: bool) {
    let lacking = Lacking { name, can_fail };
    if !allocator::is_child() {
        warn_sparingly!("A module may not work: {lacking}");
    }
    if CALLED.get().is_none_or(|earlier| earlier.can_fail) {
        CALLED.set(Some(lacking));
    }
}

/// C's functions carry no data, so each name needs one of its own.
extern "C" fn numbered<const HIGH: usize, const LOW: usize>() -> usize {
    called(HIGH * 24 + LOW)
}

#[inline(never)]
fn called(number: usize) -> usize {
    let name = NAMES.get(number).and_then(OnceLock::get).map_or(
        "one of the last functions that it asked for",
        String::as_str,
    );
    let is_in = |list: &str| {
        list.split_ascii_whitespace()
            .any(|known| Some(known) == name.strip_prefix(PREFIX))
    };
    let has_status = is_in(FAIL_WITH_STATUS);
    note(name, has_status || is_in(FAIL_WITH_NULL));
    ffi::set_errno(libc::ENOTSUP);
    has_status.into()
}

const PREFIX: &str = "RedisModule_";

macro_rules! square {
    ($($number:literal)*) => { square!(@rows [$($number)*] $($number)*) };
    (@rows $all:tt $($high:literal)*) => { [$(square!(@row $high $all)),*] };
    (@row $high:literal [$($low:literal)*]) => { [$(numbered::<$high, $low> as extern "C" fn() -> usize),*] };
}

/// The API has some 400 functions, of which we lack about half.
static STAND_INS: [[extern "C" fn() -> usize; 24]; 24] =
    square!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);

/// `name` has no prefix.
pub fn stand_in(name: &str) -> *const () {
    if matches!(name, "SaveLongDouble" | "LoadLongDouble") {
        return super::io::refuse_long_double as *const ();
    }
    let name = format!("{PREFIX}{name}");
    // The first place that has this name, or none yet.
    let number = NAMES
        .iter()
        .position(|known| *known.get_or_init(|| name.clone()) == name);
    STAND_INS.as_flattened()[number.unwrap_or(NAMES.len())] as *const ()
}
