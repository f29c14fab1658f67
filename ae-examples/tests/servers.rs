//! Starts each example server on a free port, and talks to it.

mod support;

use std::io::{Read, Write};
use std::net::Shutdown;
use std::{fs, thread};

use ae::net::tls::{Authorities, ClientSettings};
use ae::net::{self, ConnectionId, Connections, Handler, Input, Stream};
use ae::{EventLoop, Next};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use support::{HANG_GUARD, Server, line, say};

#[test]
fn echo_returns_more_than_the_sockets_hold() {
    let server = Server::start(env!("CARGO_BIN_EXE_echo"), &[]);
    let (mut bulk, mut other) = (server.connect(), server.connect());
    let sent: Vec<u8> = (0..=250).collect::<Vec<_>>().repeat(60_000);
    let mut writer = bulk.get_ref().try_clone().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            writer.write_all(&sent).unwrap();
            writer.shutdown(Shutdown::Write).unwrap();
        });
        say(&mut other, "meanwhile\n");
        assert_eq!(line(&mut other), "meanwhile");
        let mut received = Vec::new();
        bulk.read_to_end(&mut received).unwrap();
        assert!(received == sent);
    });
}

#[test]
fn chat_relays_lines_and_removes_a_stalled_reader() {
    let server = Server::start(env!("CARGO_BIN_EXE_chat"), &[]);
    let [mut speaker, mut listener, _stalled] = [1, 2, 3].map(|number| {
        let mut client = server.connect();
        assert_eq!(line(&mut client), format!("welcome, guest{number}"));
        client
    });
    say(&mut speaker, "hel");
    say(&mut speaker, "lo\x1b\r\n");
    assert_eq!(line(&mut listener), "guest1: hello");

    let text = "x".repeat(4000) + "\n";
    let notice = (0..20_000).find_map(|_| {
        say(&mut speaker, &text);
        Some(line(&mut listener)).filter(|heard| !heard.starts_with("guest1: x"))
    });
    assert_eq!(notice.unwrap(), "guest3 left: too much unsent output");
    assert_eq!(line(&mut speaker), "guest3 left: too much unsent output");
}

#[test]
fn group_commit_answers_after_one_sync_for_many_lines() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let mut server = Server::start(env!("CARGO_BIN_EXE_group_commit"), &[&log]);
    let mut client = server.connect();
    say(&mut client, "a\nb\nc\nunfinished");
    assert_eq!([(); 3].map(|()| line(&mut client)), ["saved"; 3]);
    assert_eq!(fs::read_to_string(&log).unwrap(), "a\nb\nc\n");
    assert_eq!(line(&mut server.output), "one sync for 6 bytes");
}

#[cfg(target_os = "linux")]
#[test]
fn group_commit_never_answers_for_a_line_that_the_disk_refused() {
    let mut server = Server::start(env!("CARGO_BIN_EXE_group_commit"), &["/dev/full".as_ref()]);
    let mut client = server.connect();
    say(&mut client, "lost\n");
    assert_eq!(client.read(&mut [0; 8]).unwrap(), 0);
    assert!(!server.process.wait().unwrap().success());
}

#[test]
fn loop_per_thread_deals_clients_out_in_turn() {
    let server = Server::start(env!("CARGO_BIN_EXE_loop_per_thread"), &[]);
    for worker in [0, 1, 2, 3, 0] {
        let mut client = server.connect();
        assert_eq!(line(&mut client), format!("worker {worker}"));
        say(&mut client, "ping\n");
        assert_eq!(line(&mut client), "ping");
    }
}

struct Caller(Connections<()>, Vec<u8>);

impl Handler for Caller {
    type Data = ();

    fn connections(&mut self) -> &mut Connections<()> {
        &mut self.0
    }

    fn on_data(&mut self, el: &mut EventLoop<Self>, _: ConnectionId, input: &mut Input) {
        self.1 = input.to_vec();
        el.stop();
    }
}

#[test]
fn tls_echo_echoes() {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let [chain, key] = ["echo.crt", "echo.key"].map(|name| folder.path().join(name));
    fs::write(&chain, made.cert.pem()).unwrap();
    fs::write(&key, made.signing_key.serialize_pem()).unwrap();
    let server = Server::start(env!("CARGO_BIN_EXE_tls_echo"), &[&chain, &key]);

    let settings = ClientSettings::new(&Authorities::from_file(&chain).unwrap(), None).unwrap();
    let stream = Stream::connect(server.address).unwrap();
    let stream = stream.connect_tls(&settings, "localhost").unwrap();
    let (mut el, mut caller) = (
        EventLoop::new().unwrap(),
        Caller(Connections::new(), Vec::new()),
    );
    let id = caller.0.add(&mut el, stream, ()).unwrap();
    caller.0.write(id, b"secret");
    el.set_before_sleep(net::flush);
    el.create_time_event(HANG_GUARD, |_, _, _| -> Next { panic!("no echo") });
    el.run(&mut caller).unwrap();
    assert_eq!(caller.1, b"secret");
}

#[test]
fn tickets_serves_limits_and_stops_as_the_guide_says() {
    let mut server = Server::start(env!("CARGO_BIN_EXE_tickets"), &[]);
    let (mut first, mut second) = (server.connect(), server.connect());
    say(&mut first, "next\r\n\nNEXT\nhelp\nne");
    assert_eq!(
        [(); 3].map(|()| line(&mut first)),
        ["1", "2", "say next or quit"]
    );
    say(&mut second, "next\n");
    assert_eq!(line(&mut second), "3");
    say(&mut first, "xt\nquit\nnext\n");
    assert_eq!(std::io::read_to_string(first).unwrap(), "4\nbye\n");

    say(&mut second, &"x".repeat(1025));
    assert_eq!(std::io::read_to_string(second).unwrap(), "");

    kill(
        Pid::from_raw(server.process.id().cast_signed()),
        Signal::SIGINT,
    )
    .unwrap();
    assert_eq!(line(&mut server.output), "issued 4 tickets");
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn the_guide_lists_the_tickets_server_as_it_is() {
    let listing = format!(
        "```rust,no_run\n{}```\n",
        include_str!("../src/bin/tickets.rs")
    );
    assert!(include_str!("../../docs/ae/guide.md").contains(&listing));
}
