//! A library to preload into the server, which makes calls on files fail or wait.
//!
//! A symbolic link in the folder `$FAULTS`, named like `sync-fails`, turns a fault on for the files
//! whose paths contain its target, in which `$` is the end. Syncs and renames are listed in `trace`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, mem, thread};

const RTLD_NEXT: isize = -1;
const EIO: c_int = 5;
const EINVAL: c_int = 22;
const ENOSPC: c_int = 28;
const ENOLCK: c_int = 37;

type Transfer = extern "C" fn(c_int, *const c_void, usize) -> isize;

unsafe extern "C" {
    fn dlsym(handle: isize, name: *const c_char) -> *const c_void;
    fn __errno_location() -> *mut c_int;
}

/// The C library's function, whose type must be `F`.
unsafe fn real<F>(name: &CStr) -> F {
    unsafe { mem::transmute_copy(&dlsym(RTLD_NEXT, name.as_ptr())) }
}

fn control(name: &str) -> PathBuf {
    PathBuf::from(env::var_os("FAULTS").unwrap()).join(name)
}

fn path_of(fd: c_int) -> String {
    let path = fs::read_link(format!("/proc/self/fd/{fd}")).unwrap_or_default();
    path.to_string_lossy().into_owned()
}

fn is_on(fault: &str, fd: c_int) -> bool {
    let is_in_path = |part: PathBuf| (path_of(fd) + "$").contains(part.to_str().unwrap());
    fs::read_link(control(fault)).is_ok_and(is_in_path)
}

fn trace(event: &str, path: &str) {
    let line = format!("{event} {}\n", path.rsplit('/').next().unwrap());
    let file = fs::File::options().append(true).create(true).open(control("trace"));
    file.unwrap().write_all(line.as_bytes()).unwrap();
}

fn fail(error: c_int) -> c_int {
    unsafe { *__errno_location() = error };
    -1
}

fn sync(name: &CStr, fd: c_int) -> c_int {
    if is_on("sync-waits", fd) {
        trace("waiting", &path_of(fd));
    }
    while is_on("sync-waits", fd) {
        thread::sleep(Duration::from_millis(1));
    }
    if is_on("sync-fails", fd) {
        return fail(EIO);
    }
    if is_on("is-share", fd) && PathBuf::from(path_of(fd)).is_dir() {
        return fail(EINVAL);
    }
    trace("sync", &path_of(fd));
    unsafe { real::<extern "C" fn(c_int) -> c_int>(name)(fd) }
}

#[unsafe(no_mangle)]
extern "C" fn fsync(fd: c_int) -> c_int {
    sync(c"fsync", fd)
}

#[unsafe(no_mangle)]
extern "C" fn fdatasync(fd: c_int) -> c_int {
    sync(c"fdatasync", fd)
}

#[unsafe(no_mangle)]
extern "C" fn flock(fd: c_int, operation: c_int) -> c_int {
    if is_on("is-share", fd) {
        return fail(ENOLCK);
    }
    unsafe { real::<extern "C" fn(c_int, c_int) -> c_int>(c"flock")(fd, operation) }
}

/// A full disk takes all but the last byte.
#[unsafe(no_mangle)]
extern "C" fn write(fd: c_int, bytes: *const c_void, len: usize) -> isize {
    match len - usize::from(len > 0 && is_on("write-fails", fd)) {
        0 if len > 0 => fail(ENOSPC) as isize,
        len => unsafe { real::<Transfer>(c"write")(fd, bytes, len) },
    }
}

#[unsafe(no_mangle)]
extern "C" fn read(fd: c_int, bytes: *const c_void, mut len: usize) -> isize {
    if is_on("read-crawls", fd) {
        thread::sleep(Duration::from_millis(1));
        len = len.min(64);
    }
    unsafe { real::<Transfer>(c"read")(fd, bytes, len) }
}

#[unsafe(no_mangle)]
extern "C" fn rename(from: *const c_char, to: *const c_char) -> c_int {
    trace("rename", &unsafe { CStr::from_ptr(to) }.to_string_lossy());
    unsafe { real::<extern "C" fn(*const c_char, *const c_char) -> c_int>(c"rename")(from, to) }
}

// These two keep the tests away from the machine's own log.

#[unsafe(no_mangle)]
extern "C" fn openlog(ident: *const c_char, _: c_int, facility: c_int) {
    trace(&format!("openlog {facility}"), &unsafe { CStr::from_ptr(ident) }.to_string_lossy());
}

/// The server's format is always `%s`.
#[unsafe(no_mangle)]
extern "C" fn syslog(priority: c_int, _: *const c_char, text: *const c_char) {
    trace(&format!("syslog {priority}"), &unsafe { CStr::from_ptr(text) }.to_string_lossy());
}

/// The target of the fault is a thread's name.
#[unsafe(no_mangle)]
extern "C" fn ppoll(fds: *mut c_void, count: u64, timeout: *const c_void, mask: *const c_void) -> c_int {
    let name = fs::read_to_string("/proc/thread-self/comm").unwrap_or_default();
    if fs::read_link(control("poll-fails")).is_ok_and(|target| target.as_os_str() == name.trim()) {
        return fail(EIO);
    }
    type Poll = extern "C" fn(*mut c_void, u64, *const c_void, *const c_void) -> c_int;
    unsafe { real::<Poll>(c"ppoll")(fds, count, timeout, mask) }
}
