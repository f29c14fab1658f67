//! The real proxy, a scripted upstream behind it, and curl in front.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{HANG_GUARD, Server, line};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_http_proxy");

/// The upstream's end of a connection.
pub type Peer = BufReader<TcpStream>;

/// Starts a proxy whose upstream runs `script` for each connection, on a thread of its own.
pub fn start(flags: &[&str], script: impl Fn(Peer) + Send + Sync + 'static) -> Server {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let upstream = format!("localhost:{}", listener.local_addr().unwrap().port());
    let script = Arc::new(script);
    thread::spawn(move || {
        for stream in listener.incoming() {
            let script = script.clone();
            thread::spawn(move || script(BufReader::new(stream.unwrap())));
        }
    });
    Server::spawn(Command::new(PROGRAM).args(["0", &upstream]).args(flags))
}

/// Starts a proxy, and hands the test the upstream's end of each connection in turn.
pub fn start_by_hand(flags: &[&str]) -> (Server, impl Fn() -> Peer + use<>) {
    let (sender, peers) = mpsc::channel();
    let proxy = start(flags, move |peer| {
        peer.get_ref().set_read_timeout(Some(HANG_GUARD)).unwrap();
        sender.send(peer).unwrap();
    });
    (proxy, move || peers.recv_timeout(HANG_GUARD).unwrap())
}

/// A script that answers each request with its head.
pub fn echo_heads(mut peer: Peer) {
    while let Some(head) = read_head(&mut peer) {
        let length = head.len();
        let answer = format!("HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n{head}");
        peer.get_mut().write_all(answer.as_bytes()).unwrap();
    }
}

/// Returns `None` at the end of the connection.
pub fn read_head(peer: &mut Peer) -> Option<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        peer.read_line(&mut head).ok().filter(|&count| count > 0)?;
    }
    Some(head)
}

pub fn read_chunks(peer: &mut Peer, mut each: impl FnMut(&[u8])) {
    loop {
        let mut chunk = vec![0; usize::from_str_radix(&line(peer), 16).unwrap()];
        peer.read_exact(&mut chunk).unwrap();
        assert_eq!(line(peer), "");
        if chunk.is_empty() {
            return;
        }
        each(&chunk);
    }
}

pub fn url(proxy: &Server) -> String {
    format!("http://{}/", proxy.address)
}

/// Starts curl with no configuration from the user or the environment.
pub fn spawn_curl(arguments: &[&str], input: impl Into<Stdio>) -> Child {
    Command::new("curl")
        .args([
            "-q",
            "--noproxy",
            "*",
            "--silent",
            "--show-error",
            "--no-buffer",
        ])
        .args(["--max-time", &HANG_GUARD.as_secs().to_string()])
        .args(arguments)
        .stdin(input)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("these tests need curl")
}

/// Waits for curl to succeed, and returns the rest of its output.
pub fn output_of(curl: Child) -> Vec<u8> {
    let output = curl.wait_with_output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{complaint}");
    output.stdout
}

pub fn curl(arguments: &[&str]) -> String {
    String::from_utf8(output_of(spawn_curl(arguments, Stdio::null()))).unwrap()
}

/// Waits for curl to print exactly this.
pub fn expect_output(curl: &mut Child, expected: &str) {
    let mut output = vec![0; expected.len()];
    curl.stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut output)
        .unwrap();
    assert_eq!(output, expected.as_bytes());
}

pub fn signal(proxy: &Server, signal: Signal) {
    kill(Pid::from_raw(proxy.process.id() as i32), signal).unwrap();
}

pub fn wait_for_exit(proxy: &mut Server) -> ExitStatus {
    // Its output ends when it does, and a thread can wait for that under the hang guard.
    let (sender, ended) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(|| sender.send(proxy.output.read_to_end(&mut Vec::new())));
        if ended.recv_timeout(HANG_GUARD).is_err() {
            proxy.process.kill().unwrap();
        }
    });
    proxy.process.wait().unwrap()
}
