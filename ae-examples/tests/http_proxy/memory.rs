//! Back-pressure keeps the proxy small, however much goes through it.

use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::{LazyLock, mpsc};
use std::time::Duration;
use std::{fs, thread};

use crate::harness::{output_of, read_chunks, read_head, spawn_curl, start_by_hand, url};
use crate::support::{HANG_GUARD, Server, say};

const TOTAL: usize = 200_000_000;
const MOST_KILOBYTES: usize = 15_000;
/// A write that makes no headway for this long has blocked.
const BLOCKED: Option<Duration> = Some(Duration::from_millis(200));

/// The body is this, over and over.
static BLOCK: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut block = vec![0; 1_000_000];
    fastrand::Rng::with_seed(0).fill(&mut block);
    block
});

/// Writes the body on a thread. Returns once that has blocked, or has written it all.
fn write_until_blocked(mut writer: impl Write + Send + 'static) {
    let (sender, blocked) = mpsc::channel();
    thread::spawn(move || {
        let mut sent = 0;
        while sent < TOTAL {
            match writer.write(&BLOCK[sent % BLOCK.len()..]) {
                Ok(count) => sent += count,
                Err(error) if error.kind() == ErrorKind::WouldBlock => _ = sender.send(()),
                Err(error) => panic!("{error}"),
            }
        }
        _ = sender.send(());
    });
    blocked.recv_timeout(HANG_GUARD).unwrap();
}

/// Compares what it is given with the body, and counts it.
struct Checker(usize);

impl Write for Checker {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let expected = &BLOCK[self.0 % BLOCK.len()..];
        let count = bytes.len().min(expected.len());
        assert!(bytes[..count] == expected[..count], "after {}", self.0);
        self.0 += count;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn assert_stayed_small(proxy: &Server) {
    let status = fs::read_to_string(format!("/proc/{}/status", proxy.process.id())).unwrap();
    let mut words = status.split_whitespace().skip_while(|&it| it != "VmHWM:");
    let peak: usize = words.nth(1).unwrap().parse().unwrap();
    println!("peak resident memory: {peak} kB");
    assert!(peak < MOST_KILOBYTES);
}

#[test]
fn a_large_download_to_a_slow_reader() {
    let (proxy, accept) = start_by_hand(&[]);
    let mut curl = spawn_curl(&[&url(&proxy)], Stdio::null());
    let mut peer = accept();
    read_head(&mut peer).unwrap();
    say(
        &mut peer,
        &format!("HTTP/1.1 200 OK\r\nContent-Length: {TOTAL}\r\n\r\n"),
    );
    peer.get_ref().set_write_timeout(BLOCKED).unwrap();
    write_until_blocked(peer.into_inner());

    let mut checker = Checker(0);
    io::copy(curl.stdout.as_mut().unwrap(), &mut checker).unwrap();
    output_of(curl);
    assert_eq!(checker.0, TOTAL);
    assert_stayed_small(&proxy);
}

#[test]
fn a_large_upload_to_a_slow_upstream() {
    let (proxy, accept) = start_by_hand(&[]);
    let (writer, input) = UnixStream::pair().unwrap();
    let arguments = ["-H", "Expect:", "-T", "-", &url(&proxy)];
    let curl = spawn_curl(&arguments, OwnedFd::from(input));
    let mut peer = accept();
    read_head(&mut peer).unwrap();
    writer.set_write_timeout(BLOCKED).unwrap();
    write_until_blocked(writer);

    let mut checker = Checker(0);
    read_chunks(&mut peer, |chunk| checker.write_all(chunk).unwrap());
    assert_eq!(checker.0, TOTAL);
    say(
        &mut peer,
        "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nstored",
    );
    assert_eq!(output_of(curl), b"stored");
    assert_stayed_small(&proxy);
}
