//! The loader of the append-only file. The input is the file, after a manifest and a blank line if
//! it starts with `file`. A failed load must change nothing, a successful one may only trim the end,
//! and what it loaded must survive a snapshot.

use std::fs;

use crate::server::{self, Folder, LIST_OF_LOG, MANIFEST};

pub fn run(input: &[u8]) {
    let blank_line = input.windows(2).position(|pair| pair == b"\n\n");
    let (manifest, log) = match blank_line.filter(|_| input.starts_with(b"file")) {
        Some(end) => (&input[..end], &input[end + 2..]),
        None => (LIST_OF_LOG, input),
    };
    if asks_for_too_much(log) {
        return;
    }
    let folder = Folder::with_log(log);
    fs::write(folder.file(MANIFEST), manifest).unwrap();
    fs::write(folder.file("empty"), "").unwrap();
    match folder.start(server::config(log.len() as u8)) {
        Ok(server) => {
            assert!(log.starts_with(&folder.log()));
            server.check_round_trips(None);
        }
        Err(_) => {
            assert_eq!(folder.log(), log);
            assert_eq!(fs::read(folder.file(MANIFEST)).unwrap(), manifest);
        }
    }
}

/// A log may make strings of 2 GiB and draw millions of items, which a fuzzer cannot afford.
fn asks_for_too_much(log: &[u8]) -> bool {
    let log = String::from_utf8_lossy(log).to_ascii_lowercase();
    let is_large = |line: &str| {
        let number = line.trim_start_matches(['-', '#']).parse::<u64>();
        number.is_ok_and(|number| (100_000..1 << 35).contains(&number))
    };
    let names = ["setrange", "setbit", "bitfield", "rand"];
    names.iter().any(|name| log.contains(name)) && log.lines().any(is_large)
}
